"""rowcast in someone else's process, which it must leave as it found it."""

import os
import signal
import subprocess
import sys

import nbformat
import psutil
from nbclient import NotebookClient

from tests.processes import ROWCAST, environment, eventually

RECIPE = """
name = "rent"
features = [{name = "area"}]
target.name = "rent"
strategies.linear.kind = "linear"
"""
STATE = """
import logging, os, signal, sys
def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    settings = {name: value for name, value in os.environ.items() if "THREADS" in name}
    return handlers, signal.pthread_sigmask(signal.SIG_BLOCK, []), settings, list(logging.root.handlers)
before = state()
"""


def python(script, folder, **settings):
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=folder, env=environment(**settings), capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_importing_and_predicting_load_no_learner_or_server_and_need_no_pyarrow(store, flats, tmp_path):
    script = f"""{STATE}
sys.modules["pyarrow"] = None
import rowcast
assert "numpy" not in sys.modules
from rowcast import *
import pandas
answer = load("grade").predict(pandas.read_csv({str(flats)!r}))
assert state() == before
print(answer["grade"].nunique(), sys.modules.keys() & {{"torch", "sklearn", "matplotlib", "fastapi", "uvicorn"}})
"""
    assert python(script, tmp_path, store=store) == "3 set()\n"


def test_training_in_the_callers_own_process_restores_its_settings(flats, tmp_path):
    script = f"""{STATE}
import joblib, matplotlib, rowcast, threadpoolctl, torch, sklearn.ensemble
matplotlib.use("pdf")
torch.set_num_threads(3)
def libraries():
    pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    return torch.get_num_threads(), torch.get_rng_state().tolist(), pools, dict(matplotlib.rcParams)
settings = libraries()
with joblib.parallel_config(backend="sequential"):
    rowcast.train("rent.toml", {str(flats)!r})
assert state() == before and libraries() == settings
"""
    (tmp_path / "rent.toml").write_text(RECIPE + 'strategies.nn = {kind = "network", steps = 20, teachers = ["trees"]}')
    python(script, tmp_path)


def test_a_notebook_trains_on_its_own_thread_and_on_another(flats, tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    (tmp_path / "rent.toml").write_text(RECIPE)
    cells = [
        f"import pandas, rowcast\nflats = pandas.read_csv({str(flats)!r})",
        "model = rowcast.train('rent.toml', flats[:50], store='store')\nmodel",
        "from concurrent.futures import ThreadPoolExecutor\n"
        "model = ThreadPoolExecutor().submit(rowcast.train, 'rent.toml', flats, store='store').result()\n"
        "len(model.predict(flats))",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("text") or output["data"]["text/plain"] for cell in notebook.cells for output in cell.outputs]
    assert shown[0].startswith("<rowcast.Model rent version 1: rent by") and shown[1:] == ["120"]
    assert (tmp_path / "store/rent/2").exists()


def test_ctrl_c_ends_a_training_and_its_workers_without_a_traceback(tmp_path):
    with subprocess.Popen(
        [ROWCAST, "train", "house-price"],
        cwd=tmp_path,
        env=environment() | {"LOKY_MAX_CPU_COUNT": "2"},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Background jobs inherit it as ignored.
    ) as process:
        parent = psutil.Process(process.pid)
        eventually(lambda: any(child.cpu_times().user > 0.5 for child in parent.children()) or os.cpu_count() == 1)
        os.killpg(process.pid, signal.SIGINT)
        said = process.communicate(timeout=60)[1]  # This ends only once no worker holds the pipe.
    assert process.returncode == 130 and "Traceback" not in said, said
    assert not list(tmp_path.iterdir())
