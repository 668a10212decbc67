"""How each contender is started, all the peers with the weights of rowcast's baseline."""

import json
import shutil
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import CACHE, stores, tables, venvs
from benchmarks.errors import WrongAnswerError
from benchmarks.processes import Command, run

RECORD = CACHE / "record"


@dataclass(frozen=True)
class Launch:
    command: Command
    env: dict[str, str] = field(default_factory=dict)


def rowcast(**settings: str) -> Launch:
    """`access_log="true"` becomes the variable ROWCAST_ACCESS_LOG."""
    variables = {f"ROWCAST_{name.upper()}": value for name, value in settings.items()}
    return Launch(stores.serve_command(stores.baseline()), variables)


def rowcast_recording() -> Launch:
    shutil.rmtree(RECORD, ignore_errors=True)
    return rowcast(record=str(RECORD))


def rowcast_built_in() -> Launch:
    return Launch(stores.serve_command(stores.built_in()))


def fastapi() -> Launch:
    return Launch(_peer("fastapi", "fastapi_server.py"))


def mosec(*, batched: bool) -> Launch:
    options = ["--address", "127.0.0.1", "--log-level", "error", *(["--batched"] if batched else [])]
    return Launch([*_peer("mosec", "mosec_server.py"), *options])


def mlserver() -> Launch:
    return Launch(_peer("mlserver", "mlserver_server.py"))


def pytriton() -> Launch:
    command = _peer("pytriton", "pytriton_server.py")
    # Triton's Python backend links to libpython, and does not know where this one keeps it.
    folder = run([command[0], "-c", "import sysconfig; print(sysconfig.get_config_var('LIBDIR'))"])
    return Launch(command, {"LD_LIBRARY_PATH": folder.strip()})


def pandas_scorer(source: Path, output: Path) -> Command:
    return _peer("pandas", "pandas_scorer.py", source, output)


def _peer(venv: str, script: str, *arguments: Path) -> Command:
    return [venvs.python(venv), venvs.PEERS / script, *arguments, "--model", _model_file()]


@cache
def _model_file() -> Path:
    """Recover the baseline from its answers, so that the peers depend on no file format of ours."""
    rows = tables.houses(1000)
    answers = stores.predictions(stores.baseline(), "house-price", "linear", rows)
    prices = answers["price"].to_numpy()
    unclipped = prices > 0
    design = rows.with_columns(intercept=pl.lit(1.0)).to_numpy()[unclipped]
    theta = np.linalg.lstsq(design, prices[unclipped])[0]
    if not np.allclose(design @ theta, prices[unclipped], atol=1e-4):
        raise WrongAnswerError("the baseline's answers are not linear in its features")
    seen = tables.boston()
    margins = answers["price_high"].to_numpy() - prices
    model = {
        "features": rows.columns,
        "weights": theta[:-1].tolist(),
        "intercept": theta[-1],
        "lowest": seen.min().row(0),
        "highest": seen.max().row(0),
        "margin": margins.mean(),
        "columns": answers.columns,
    }
    path = CACHE / "linear.json"
    path.write_text(json.dumps(model))
    return path
