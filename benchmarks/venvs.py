"""A virtual environment for each peer, since their dependencies conflict with ours and with each other."""

import sys
from functools import cache
from pathlib import Path

from benchmarks import CACHE
from benchmarks.errors import NotInstalledError, ProcessError
from benchmarks.processes import run

PEERS = Path(__file__).with_name("peers")
OLDER_PYTHON = {"mlserver": "python3.11", "pytriton": "python3.11"}  # Neither runs on ours.


@cache
def python(peer: str) -> Path:
    """The peer's interpreter, installed on first use and again when its lock changes."""
    lock = PEERS / "locks" / f"{peer}.txt"
    venv = CACHE / "venvs" / peer
    interpreter = venv / "bin" / "python"
    receipt = venv / "installed.txt"
    if interpreter.exists() and receipt.exists() and receipt.read_text() == lock.read_text():
        return interpreter
    print(f"Installing {peer}", file=sys.stderr)
    try:
        run([OLDER_PYTHON.get(peer, sys.executable), "-m", "venv", "--clear", venv])
        # The lock is complete, and older versions of pip fail to resolve MLServer's dependencies.
        run([interpreter, "-m", "pip", "install", "--quiet", "--no-deps", "--requirement", lock])
    except (ProcessError, FileNotFoundError) as error:
        raise NotInstalledError(f"{peer} could not be installed: {error}") from error
    receipt.write_text(lock.read_text())
    return interpreter
