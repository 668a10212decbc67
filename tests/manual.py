"""Finds the manual's examples, and runs its commands."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from tests.processes import ROOT, ROWCAST, environment, in_this_process


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def shell(command, folder, server=None):
    command = command.replace("localhost:8000", server.url) if server else command
    env = environment() | {"PATH": f"{Path(ROWCAST).parent}{os.pathsep}{os.environ['PATH']}", "no_proxy": "*"}
    done = subprocess.run(["sh", "-c", command], cwd=folder, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def quickly(command):
    """A line that begins with `rowcast`. In a `workplace`, a training takes a second in place of ten."""
    return in_this_process(*shlex.split(command, comments=True)[1:])
