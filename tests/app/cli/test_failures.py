"""Commands that are killed, or whose disk fills."""

import contextlib
import resource
import signal
import subprocess

import psutil
import pytest

from tests.processes import ROWCAST, environment, eventually, rowcast
from tests.samples import write_flats


@pytest.mark.skipif(len(psutil.Process().cpu_affinity()) < 2, reason="one core trains without workers")
@pytest.mark.parametrize(
    ("victim", "number", "status", "last_words"),
    [
        ("command", signal.SIGTERM, 143, "rows of boston.csv"),
        ("command", signal.SIGKILL, -9, "rows of boston.csv"),
        ("worker", signal.SIGKILL, 1, "A training process was killed"),
    ],
)
def test_a_killed_training_leaves_no_process_and_no_file(tmp_path, victim, number, status, last_words):
    env = environment() | {"TMPDIR": str(tmp_path), "JOBLIB_TEMP_FOLDER": str(tmp_path), "LOKY_MAX_CPU_COUNT": "2"}
    command = [ROWCAST, "train", "house-price"]
    with subprocess.Popen(command, cwd=tmp_path, env=env, stderr=subprocess.PIPE, text=True) as process:
        parent = psutil.Process(process.pid)
        busy = eventually(lambda: [child for child in parent.children() if child.cpu_times().user > 0.5])
        family = parent.children()
        try:
            (parent if victim == "command" else busy[0]).send_signal(number)
            said = process.communicate(timeout=60)[1]  # This ends only once no process holds the pipe.
        finally:
            for child in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.kill()
    assert process.returncode == status and "Traceback" not in said and "Warning" not in said, said
    assert last_words in said and not [path for path in tmp_path.rglob("*") if path.is_file()]


def with_room_for(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize(
    ("suffix", "room"),
    [("csv", 9000), ("parquet", 9000), ("xlsx", 9000), ("xlsx", 200_000), ("json", 200_000), ("jsonl", 200_000)],
)
def test_a_full_disk_gets_one_message_and_leaves_nothing(store, tmp_path, suffix, room):
    flats, folder = write_flats(tmp_path / "flats.csv", rows=2500), tmp_path / "out"
    folder.mkdir()
    output, env = folder / f"scored.{suffix}", environment(store=store) | {"TMPDIR": str(folder)}
    said = rowcast("predict", "rent", flats, "-o", output, ok=False, env=env, preexec_fn=with_room_for(room)).stderr
    assert said.startswith(f"rowcast: Cannot write {output}: ") and "too large" in said and said.count("\n") == 1
    assert not list(folder.iterdir())


def test_a_disk_that_fills_while_publishing_leaves_no_scratch(tmp_path):
    words = ("train", "house-price", "--baseline", "--store", tmp_path)
    assert "too large" in rowcast(*words, ok=False, preexec_fn=with_room_for(9000)).stderr.splitlines()[-1]
    assert not list((tmp_path / "house-price").iterdir())
