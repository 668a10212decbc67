"""Makes a version live, unless that would break today's callers."""

from rowcast.models.errors import DamagedVersionError, RefusedError
from rowcast.models.store.compatibility import breaking_changes
from rowcast.models.store.store import Store
from rowcast.workflows.locations import command


def promote(store: Store, name: str, version: int, force: bool = False) -> None:
    """`force` lets a version go live even if it would break callers, but never if it is damaged."""
    candidate = store.manifest(name, version)
    try:
        changes = breaking_changes(store.manifest(name), candidate)
    except DamagedVersionError:
        changes = []  # Promotion is the way out of a damaged live version.
    if changes and not force:
        anyway = command(store.root, f"promote {name} {version} --force")
        raise RefusedError(
            f"{name} version {version} would break callers of version {store.live(name)}: {'; '.join(changes)}. "
            f"To make it live anyway: {anyway}"
        )
    store.promote(name, version)
