import io
import os
import signal
import sys
from types import SimpleNamespace
from unittest.mock import patch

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
