"""`rowcast list`, `promote` and `remove`."""

import contextlib
from pathlib import Path

import typer

from rowcast.app.cli.display import command, print_scores, say
from rowcast.models.errors import DamagedVersionError, RefusedError
from rowcast.models.store.compatibility import breaking_changes
from rowcast.models.store.store import Store


def show(root: Path) -> None:
    store = Store(root)
    if not store.names():
        say(f"The store {root} holds no models. To train the built-ins: {command(root, 'train')}")
    damage = []
    for name in store.names():
        for version in store.versions(name):
            try:
                show_version(store, name, version)
                store.live(name)  # Without one, the model cannot be served.
            except DamagedVersionError as error:
                damage.append(str(error))
    if damage:
        raise DamagedVersionError("\n".join(dict.fromkeys(damage)))


def show_version(store: Store, name: str, version: int) -> None:
    manifest = store.manifest(name, version)
    marks = ["live"] * store.is_live(name, version)
    marks += ["baseline"] * bool(manifest.recipe.get("baseline"))
    print(f"{name} version {version}", *(f"({mark})" for mark in marks), f"trained {manifest.created}")
    print(manifest.scoring)
    print_scores(
        [
            ({"strategy": f"{strategy} (default)" if strategy == manifest.default_strategy else strategy}, s.scores)
            for strategy, s in manifest.strategies.items()
        ]
    )
    print()


def promote(root: Path, name: str, version: int, force: bool) -> None:
    store = Store(root)
    candidate = store.manifest(name, version)
    with contextlib.suppress(DamagedVersionError):  # Promotion is the way out of a damaged live version.
        if not force and (changes := breaking_changes(store.manifest(name), candidate)):
            raise RefusedError(
                f"{name} version {version} would break callers of version {store.live(name)}: {'; '.join(changes)}. "
                f"To make it live anyway: {command(root, f'promote {name} {version} --force')}"
            )
    store.promote(name, version)
    say(f"{name} version {version} is live.")


def remove(root: Path, name: str, version: int | None, confirmed: bool) -> None:
    store = Store(root)
    doomed = store.removable(name, version)
    what = f"{name} version {version}" if version else f"{name} and all its versions ({', '.join(map(str, doomed))})"
    with contextlib.suppress(typer.Abort):  # Nobody is there to answer.
        confirmed = confirmed or typer.confirm(f"Delete {what} for good?", err=True)
    if not confirmed:
        raise RefusedError("Nothing was removed. To remove without being asked, add --yes.")
    store.remove(name, version)
    say(f"Removed {what}.")
