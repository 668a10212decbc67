"""The targets for a table's default model, against mosec and pandas with CatBoost, and for an imported pipeline."""

import hashlib
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import CACHE, formats, stores, tables, venvs
from benchmarks.calls import Call
from benchmarks.contenders import Launch
from benchmarks.errors import WrongAnswerError
from benchmarks.processes import Command, run
from benchmarks.scoreboard import Target
from benchmarks.trials import File, Scoring, Serving, Trial, Workload

FILE_ROWS = 1_000_000
_SENT_ROWS = 4000
_MOSEC_OPTIONS = ("--address", "127.0.0.1", "--log-level", "error")

Score = Callable[[Path, Path], Command]  # It takes the file to read and the file to write.


@dataclass
class Subject:
    """A table, and each contender's model of it. Whatever takes long is made on first use, and kept between runs."""

    table: Path
    target: str

    @cached_property
    def folder(self) -> Path:
        digest = hashlib.sha256(self.table.read_bytes() + self.target.encode()).hexdigest()[:12]
        folder = CACHE / "real" / f"{self.table.stem}-{digest}"
        folder.mkdir(parents=True, exist_ok=True)
        # The rows that are sent are not those that were learnt, so some have categories that neither has seen.
        tables.split(self.table, folder, last_fifth=False)
        return folder

    @cached_property
    def rows(self) -> pl.DataFrame:
        held_out = pl.read_csv(self.folder / "test.csv", infer_schema_length=None, null_values="NA").drop(self.target)
        return held_out[np.random.default_rng(0).integers(held_out.height, size=FILE_ROWS)]

    @cached_property
    def trained(self) -> Path:
        data = self.folder / "train.csv"
        return stores.published(self.folder.name, ["train", "real", "--data", data, "--target", self.target])

    @cached_property
    def imported(self) -> Path:
        self.peer("pipeline", "pipeline_peer.py", "pipeline.onnx")
        model = self.folder / "pipeline.onnx"
        words: Command = ["import", "real", model, "--data", self.folder / "test.csv", "--target", self.target]
        return stores.published(f"{self.folder.name}-imported", words)

    def peer(self, venv: str, script: str, model_file: str) -> Command:
        command: Command = [venvs.python(venv), venvs.PEERS / script]
        if not (self.folder / model_file).exists():
            run([*command, "train", self.folder, self.folder / "train.csv", self.target])
        return command

    def calls(self, score: Score, rows: int) -> list[Call]:
        """A server's answers are held against what the same contender gives from a file."""
        sent = self.rows.head(_SENT_ROWS)
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(scratch, "rows.csv")
            output = Path(scratch, "answers.csv")
            sent.write_csv(source)
            run(score(source, output))
            expected = pl.read_csv(output, columns=[0], infer_schema_length=None)
        question = formats.Question("real", None, sent, expected)
        return [formats.json(question.part(index * rows, rows)) for index in range(128 if rows == 1 else 4)]

    def file(self) -> File:
        def check(output: Path) -> None:
            answers = pl.read_csv(output, columns=[0], infer_schema=False).to_series()
            if answers.count() != FILE_ROWS:
                raise WrongAnswerError(f"wrote {answers.count()} answers")

        self.rows.write_csv(self.folder / "many.csv")
        return File(self.folder / "many.csv", FILE_ROWS, check)


@dataclass(frozen=True)
class _Contender:
    label: str
    subject: Subject
    score: Score
    serve: Callable[[bool], Command]  # It takes whether to batch.

    def serving(self, rows: int, connections: int) -> Serving:
        workload = Workload(partial(self.subject.calls, self.score, rows), rows, connections)
        return Serving(self.label, lambda: Launch(self.serve(rows == 1 and connections > 1)), workload)


def _ours(subject: Subject, store: Callable[[], Path]) -> _Contender:
    return _Contender(
        "rowcast",
        subject,
        lambda source, output: [stores.ROWCAST, "predict", "real", source, "-o", output, "--store", store()],
        lambda batched: stores.serve_command(store()),
    )


def _theirs(subject: Subject, label: str, peer: Callable[[], Command]) -> _Contender:
    return _Contender(
        label,
        subject,
        lambda source, output: [*peer(), "score", subject.folder, source, output],
        lambda batched: [*peer(), "serve", subject.folder, *_MOSEC_OPTIONS, *(["--batched"] if batched else [])],
    )


def targets(subject: Subject) -> list[Target]:
    ours = _ours(subject, lambda: subject.trained)
    imported = _ours(subject, lambda: subject.imported)
    catboost = _theirs(
        subject, "mosec, CatBoost", partial(subject.peer, "learners", "catboost_peer.py", "columns.json")
    )
    pipeline = _theirs(
        subject, "mosec, the pipeline", partial(subject.peer, "pipeline", "pipeline_peer.py", "pipeline.onnx")
    )
    scorers = Scoring("rowcast", ours.score, subject.file), Scoring("pandas, CatBoost", catboost.score, subject.file)
    rows: list[tuple[str, str, str, Trial, Trial, float, float]] = [
        ("single", "single rows, 64 connections", "rows/s", ours.serving(1, 64), catboost.serving(1, 64), 1.5, 3),
        ("lone", "lone request, p50", "ms", ours.serving(1, 1), catboost.serving(1, 1), 0.6, 0.33),
        ("json", "1,000 named JSON rows", "rows/s", ours.serving(1000, 4), catboost.serving(1000, 4), 1, 2),
        ("file", "rowcast predict, a million CSV rows", "rows/s", *scorers, 1, 2),
        ("imported", "an imported pipeline", "rows/s", imported.serving(1, 64), pipeline.serving(1, 64), 2, 5),
    ]
    return [
        Target(f"real-{name}", f"{subject.table.stem}: {work}", unit, own, theirs, must, aim)
        for name, work, unit, own, theirs, must, aim in rows
    ]


def subjects(folder: Path | None) -> list[Subject]:
    """The tables that the folder's tables.json lists, other than those of classes; or else a made-up one."""
    if folder is None:
        CACHE.mkdir(exist_ok=True)
        tables.bookings(4000).write_csv(CACHE / "bookings.csv")
        return [Subject(CACHE / "bookings.csv", tables.BOOKINGS_TARGET)]
    listed = json.loads((folder / "tables.json").read_text("utf-8"))
    return [
        Subject(folder / f"{name}.csv", table["target"])
        for name, table in listed.items()
        if table.get("task", "regression") == "regression"
    ]
