"""Runs rowcast as users do: as real processes, on real sockets."""

import contextlib
import io
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import httpx
import pytest

ROOT = Path(__file__).parent.parent
ROWCAST = str(Path(sys.executable).with_name("rowcast"))


def environment(**settings):
    """Ours without its rowcast settings; `max_rows=5` becomes ROWCAST_MAX_ROWS."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ROWCAST_")}
    return inherited | {f"ROWCAST_{name.upper()}": str(value) for name, value in settings.items()}


def rowcast(*args, ok=True, env=None, **options):
    """Runs a command, which must succeed, or with `ok=False` fail without a traceback."""
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    done = subprocess.run(
        [ROWCAST, *map(str, args)], capture_output=True, text=True, env=env or environment(), timeout=300, **options
    )
    assert (done.returncode == 0) == ok and "Traceback" not in done.stderr, done.stderr
    return done


def in_this_process(*args, ok=True, answer="", cwd="."):
    """As `rowcast`, without the seconds that a new process spends on imports."""
    from rowcast.app.cli.main import main

    streams = {"stdin": io.StringIO(answer), "stdout": _text_stream(), "stderr": _text_stream()}
    with (
        patch.multiple(sys, argv=["rowcast", *map(str, args)], **streams),
        patch.dict(os.environ),
        patch.object(signal, "signal"),
        contextlib.chdir(cwd),
        pytest.raises(SystemExit) as stopped,
    ):
        main()
    code = stopped.value.code
    out, err = (streams[name].buffer.getvalue().decode() for name in ("stdout", "stderr"))
    err += code if isinstance(code, str) else ""
    assert (not code) == ok, err
    return SimpleNamespace(stdout=out, stderr=err)


def _text_stream():
    return io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)


def eventually(probe, seconds=60):
    """The probe's first true result. The limit only stops a hung test; it is no speed target."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "never happened"
        time.sleep(0.02)
    return result


@dataclass
class Server:
    process: subprocess.Popen
    port: int
    http: httpx.Client
    log_path: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return self.log_path.read_text()

    def suspend(self):
        """Returns only once it has stopped: until then it could still answer."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)


@contextlib.contextmanager
def serving(store, command=(ROWCAST, "serve"), **settings):
    """A server on a free port, once it answers."""
    env = environment(**{"store": store, "port": 0, "drain_seconds": 0} | settings)
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(command, env=env, stderr=log, stdin=subprocess.DEVNULL, cwd=ROOT)
        try:
            path = Path(log.name)

            def announced():
                assert process.poll() is None, path.read_text()
                return re.search(r"http://127\.0\.0\.1:(\d+)", path.read_text())

            address = eventually(announced)
            with httpx.Client(base_url=address[0], timeout=60, trust_env=False) as http:
                http.get("/health").raise_for_status()
                yield Server(process, int(address[1]), http, path)
        finally:
            process.send_signal(signal.SIGTERM)
            try:
                process.wait(40)
            finally:
                process.kill()
