"""Finds the programs, other than Python's, that these tests run."""

import os
import shutil
import subprocess

import pytest


def program(*commands):
    """The first of these commands that is installed, as arguments. Without one the test is skipped, or in CI fails."""
    search = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])  # Where Debian puts haproxy.
    for command in commands:
        name, *plugin = command.split()
        path = shutil.which(name, path=search)
        if path and (not plugin or subprocess.run([path, *plugin, "version"], capture_output=True).returncode == 0):
            return [path, *plugin]
    return (pytest.fail if os.getenv("CI") else pytest.skip)(f"needs {' or '.join(commands)} on PATH")
