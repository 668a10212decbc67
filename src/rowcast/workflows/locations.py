"""Which store is meant when none is named, and how a suggested command names another."""

import os
import shlex
from pathlib import Path

DEFAULT_STORE = Path("artifacts")


def usual_store() -> Path:
    return Path(os.environ.get("ROWCAST_STORE") or DEFAULT_STORE)


def command(root: Path, words: str) -> str:
    """A command to suggest, which works on the store at `root` if it is pasted."""
    if root == usual_store():
        return f"rowcast {words}"
    return f"rowcast {words} --store {shlex.quote(str(root))}"
