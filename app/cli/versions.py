"""`rowcast list`, `promote` and `remove`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rowcast.app.cli.display import confirm, print_table, say, score_cells
from rowcast.app.cli.options import Name, StoreOption, Yes
from rowcast.models.errors import DamagedVersionError, RefusedError
from rowcast.workflows.locations import DEFAULT_STORE, command

if TYPE_CHECKING:
    from rowcast.models.store.store import Store


def list_versions(store: StoreOption = DEFAULT_STORE) -> None:
    """Show each version, its held-out scores, and which is live."""
    from rowcast.models.store.store import Store

    models = Store(store)
    if not models.names():
        say(f"The store {store} holds no models. To train the built-ins: {command(store, 'train')}")
    damage = []
    for name in models.names():
        for version in models.versions(name):
            try:
                show_version(models, name, version)
                models.live(name)  # This raises for a model that has no live version, and so cannot be served.
            except DamagedVersionError as error:
                if str(error) not in damage:
                    damage.append(str(error))
    if damage:
        raise DamagedVersionError("\n".join(damage))


def promote(
    name: Name,
    version: Annotated[int, Argument(help="The version to make live. An older one is a rollback.")],
    force: Annotated[bool, Option("--force", help="Promote even if it would break today's callers.")] = False,
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Verify a version and make it live. Running servers follow within 2 s."""
    from rowcast.models.store.store import Store
    from rowcast.workflows import promotion

    lost = promotion.promote(Store(store), name, version, force)
    say(f"{name} version {version} is live.")
    if lost:
        say(f"Unlike the version before it, {'; '.join(lost)}.")


def remove(
    name: Name,
    version: Annotated[int | None, Argument(help="The version to delete. By default, the whole model.")] = None,
    yes: Yes = False,
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Delete a version that is not live, or a whole model. Running servers follow within 2 s."""
    from rowcast.models.columns.names import suggestion
    from rowcast.models.store.store import Store

    models = Store(store)
    doomed = ", ".join(map(str, models.removable(name, version)))
    if doomed:
        what = f"{name} version {version}" if version else f"{name} and all its versions ({doomed})"
        question = f"Delete {what} for good?"
        outcome = f"Removed {what}."
    else:
        say(f"The store {store} holds no model {name!r}.{suggestion(name, models.names())}")
        question = f"Have servers that still hold {name} stop serving it?"
        outcome = f"Servers that still hold {name} will stop serving it."
    if not yes and not confirm(question):
        raise RefusedError("Nothing was removed. To remove without being asked, add --yes.")
    models.remove(name, version)
    say(outcome)


def promote_or_say_how(store: Store, name: str, version: int, is_asked: bool, force: bool) -> None:
    if is_asked:
        promote(name, version, force, store.root)
    elif version != store.live(name):
        switch = command(store.root, f"promote {name} {version}")
        say(f"{name} version {store.live(name)} is still live. To switch: {switch}")


def show_version(store: Store, name: str, version: int) -> None:
    manifest = store.manifest(name, version)
    title = f"{name} version {version}"
    if store.is_live(name, version):
        title += " (live)"
    if manifest.recipe.get("baseline"):
        title += " (baseline)"
    print(f"{title} {'imported' if manifest.is_imported else 'trained'} {manifest.created}")
    print(manifest.scoring)
    rows = []
    for strategy, scores in manifest.scores.items():
        label = f"{strategy} (default)" if strategy == manifest.default_strategy else strategy
        rows.append({"strategy": label} | score_cells(scores, manifest.margins[strategy]))
    print_table(rows)
    for caution in manifest.cautions:
        print(caution)
    print()
