"""Makes a version live, unless that would break today's callers."""

from rowcast.models.errors import DamagedVersionError, RefusedError
from rowcast.models.store.compatibility import breaking_changes, lost_offers
from rowcast.models.store.store import Store
from rowcast.workflows.locations import command


def promote(store: Store, name: str, version: int, force: bool = False) -> list[str]:
    """`force` lets a version go live even if it would break callers, but never if it is damaged.

    Returns:
        What callers lose by a rollback, or by a change to or from an imported version. That stops neither.
    """
    candidate = store.manifest(name, version)
    try:
        live = store.manifest(name)
    except DamagedVersionError:
        live = candidate  # Promotion is the way out of a damaged live version.
    changes = breaking_changes(live, candidate)
    lost = lost_offers(live, candidate)
    # An imported version and a trained one never have the same strategies.
    if not (store.was_live(name, version) or live.is_imported or candidate.is_imported):
        changes += lost
    if changes and not force:
        anyway = command(store.root, f"promote {name} {version} --force")
        raise RefusedError(
            f"{name} version {version} would break callers of version {store.live(name)}: {'; '.join(changes)}. "
            f"To make it live anyway: {anyway}"
        )
    store.promote(name, version)
    return lost
