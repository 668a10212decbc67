"""Finds the programs, other than Python's, that tests run."""

import contextlib
import os
import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright

from tests.processes import ROOT

_CLIENTS = ROOT / ".venv/clients/bin"


def program(*commands):
    """The first of these commands that is installed, as arguments. Without one the test is skipped, or in CI fails."""
    search = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])  # Where Debian puts haproxy.
    for command in commands:
        name, *plugin = command.split()
        path = shutil.which(name, path=search)
        if path and (not plugin or subprocess.run([path, *plugin, "version"], capture_output=True).returncode == 0):
            return [path, *plugin]
    return (pytest.fail if os.getenv("CI") else pytest.skip)(f"needs {' or '.join(commands)}")


def run_client(name, *args, **options):
    """Runs a client whose requirements conflict with ours, from the environment that `make install` builds for it."""
    (path,) = program(str(_CLIENTS / name))
    env = os.environ | {"PATH": f"{_CLIENTS}{os.pathsep}{os.environ['PATH']}", "NO_PROXY": "127.0.0.1"}
    done = subprocess.run([path, *args], capture_output=True, text=True, env=env, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextlib.contextmanager
def chromium():
    """A headless browser that can reach nothing but this machine."""
    (path,) = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        no_network = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=path, args=[no_network, "--no-proxy-server", "--disable-gpu"])
