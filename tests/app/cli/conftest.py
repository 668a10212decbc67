import functools
import io
import os
import signal
import sys
from types import SimpleNamespace
from unittest.mock import patch

import joblib
import pytest

from rowcast.app.cli.main import main


@pytest.fixture
def run(capsys):
    """Runs a command in this process, which must succeed, or with `ok=False` fail with a message."""

    def run(*args, ok=True, answer=""):
        with (
            patch.multiple(sys, argv=["rowcast", *map(str, args)], stdin=io.StringIO(answer)),
            patch.dict(os.environ),
            patch.object(signal, "signal"),
            pytest.raises(SystemExit) as stopped,
        ):
            main()
        code = stopped.value.code
        out, err = capsys.readouterr()
        err += code if isinstance(code, str) else ""
        assert (not code) == ok, err
        return SimpleNamespace(stdout=out, stderr=err)

    return run


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """An empty folder to train in, quickly: small networks, no other processes and no plots."""
    from rowcast.training import infer_recipe, report

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ROWCAST_STORE", raising=False)
    monkeypatch.setattr(report, "render", lambda training: "<p>Report</p>")
    small = functools.partial(infer_recipe.NetworkFitter, hidden=(4,), members=1, steps=5, teachers=())
    monkeypatch.setattr(infer_recipe, "NetworkFitter", small)
    with joblib.parallel_config(backend="sequential"):
        yield tmp_path
