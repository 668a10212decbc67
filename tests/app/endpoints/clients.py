"""Runs the clients whose requirements conflict with ours, from their own environment."""

import os
import subprocess

import pytest

from tests.processes import ROOT

_BIN = ROOT / ".venv/clients/bin"


def lacking(reason):
    """A developer's machine may lack a tool; CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def run_client(program, *args, **options):
    if not (_BIN / program).exists():
        lacking("needs .venv/clients, which `make install` builds")
    env = os.environ | {"PATH": f"{_BIN}{os.pathsep}{os.environ['PATH']}", "NO_PROXY": "127.0.0.1"}
    done = subprocess.run([_BIN / program, *args], capture_output=True, text=True, env=env, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
