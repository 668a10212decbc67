"""The targets for the 13-feature linear model: against its peers, and with each option on against itself."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import polars as pl

from benchmarks import CACHE, contenders, formats, stores, tables
from benchmarks.calls import Call
from benchmarks.errors import WrongAnswerError
from benchmarks.processes import Command
from benchmarks.scoreboard import Target
from benchmarks.trials import File, Scoring, Serving, Starting, Training, Workload

FILE_ROWS = 2_000_000
ORIGIN = "https://app.example"


@cache
def _question(model: str, strategy: str | None, count: int) -> formats.Question:
    """Without a strategy it is the baseline, asked with no query string as a peer would be."""
    if strategy is None:
        rows = tables.houses(count)
        expected = stores.predictions(stores.baseline(), model, "linear", rows).select("price")
    else:
        rows = tables.inputs(model, count)
        expected = stores.predictions(stores.built_in(), model, strategy, rows)
    return formats.Question(model, strategy, rows, expected)


def _workload(
    encode: formats.Format,
    rows: int = 1,
    connections: int = 64,
    model: str = "house-price",
    strategy: str | None = None,
) -> Workload:
    count = 128 if rows == 1 else 4

    def calls() -> list[Call]:
        question = _question(model, strategy, count * rows)
        return [encode(question.part(index * rows, rows)) for index in range(count)]

    return Workload(calls, rows, connections)


@cache
def _file() -> File:
    rows = tables.houses(FILE_ROWS)
    path = CACHE / "houses.csv"
    expected = stores.predictions(stores.baseline(), "house-price", "linear", rows.tail(10_000))
    rows.write_csv(path)

    def check(output: Path) -> None:
        actual = pl.read_csv(output, schema_overrides=expected.schema)
        if actual.height != FILE_ROWS or actual.columns != expected.columns:
            raise WrongAnswerError(f"wrote {actual.height} rows of {actual.columns}")
        formats.compare(actual.tail(expected.height), expected.select("price", "out_of_range"))

    return File(path, FILE_ROWS, check)


def _scorer(source: Path, output: Path) -> Command:
    return stores.predict_command(stores.baseline(), "house-price", "linear", source, output)


def _with_headers(headers: dict[str, str], question: formats.Question) -> Call:
    call = formats.json(question)
    return replace(call, headers={**call.headers, **headers})


def _with_ids(keep: bool, question: formats.Question) -> Call:
    expected = question.expected.with_row_index("id", 10**6) if keep else question.expected
    call = formats.json(replace(question, rows=question.rows.with_row_index("id", 10**6), expected=expected))
    return replace(call, path=question.path(keep="id")) if keep else call


def _ours(workload: Workload, label: str = "rowcast", **settings: str) -> Serving:
    return Serving(label, partial(contenders.rowcast, **settings), workload)


SINGLE = _workload(formats.json)
LONE = replace(SINGLE, connections=1)
# A few connections keep a server's core busy while wrk reads the last answer.
NAMED = _workload(formats.json, rows=1000, connections=4)
TENSOR_JSON = _workload(partial(formats.protocol, binary=False), rows=1000, connections=4)
# Triton is fastest with enough requests waiting to batch them.
TENSOR_BINARY = _workload(partial(formats.protocol, binary=True, datatype="FP32"), rows=10_000, connections=16)
ARROW = _workload(formats.arrow, rows=10_000, connections=16)


def against_peers() -> list[Target]:
    single = _ours(SINGLE)
    batched = Serving("mosec, batched", partial(contenders.mosec, batched=True), SINGLE)
    unbatched = Serving("mosec, unbatched", partial(contenders.mosec, batched=False), LONE)
    fastapi = Serving("plain FastAPI", contenders.fastapi, NAMED)
    mlserver = Serving("MLServer", contenders.mlserver, TENSOR_JSON)
    triton = Serving("PyTriton, binary", contenders.pytriton, TENSOR_BINARY)
    first = _workload(formats.json_array)
    starts = Starting("rowcast", contenders.rowcast, first), Starting("plain FastAPI", contenders.fastapi, first)
    scorers = Scoring("rowcast", _scorer, _file), Scoring("pandas, scikit-learn", contenders.pandas_scorer, _file)
    return [
        Target("single", "Single rows, 64 connections", "rows/s", single, batched, 1.6, 2.2),
        Target("single", "Memory after that load", "MB PSS", single, batched, 0.65, 0.5),
        Target("lone", "Lone request, p50", "ms", _ours(LONE), unbatched, 0.7, 0.5),
        Target("json", "1,000 named JSON rows", "rows/s", _ours(NAMED), fastapi, 6, 10),
        Target("protocol-json", "1,000 rows, protocol JSON", "rows/s", _ours(TENSOR_JSON), mlserver, 1.2, 2),
        Target("binary", "10,000 rows, protocol binary", "rows/s", _ours(TENSOR_BINARY), triton, 3, 5),
        Target("binary", "10,000 rows, Arrow in FP64", "rows/s", _ours(ARROW), triton, 1.7, 3),
        Target("start", "Start to first prediction", "s", *starts, 1.5, 1.1),
        Target("file", "rowcast predict, 2 million CSV rows", "rows/s", *scorers, 4.5, 8),
        Target("train", "rowcast train, two cores", "s", Training("rowcast"), None, 30, 12),
    ]


def other_strategies() -> list[Target]:
    trials = {
        f"{model} {strategy}": Serving(
            f"our {model} {strategy}",
            contenders.rowcast_built_in,
            _workload(formats.json, model=model, strategy=strategy),
        )
        for model, strategies in stores.STRATEGIES.items()
        for strategy in strategies
    }
    linear = trials.pop("house-price linear")
    return [Target("strategies", f"Single rows, {name}", "rows/s", each, linear, 0.8) for name, each in trials.items()]


def options() -> list[Target]:
    plain = _ours(SINGLE, "ours without")
    from_a_page = _workload(partial(_with_headers, {"Origin": ORIGIN}))
    identified = _workload(partial(_with_headers, {"Authorization": "Bearer sesame", "X-Request-ID": "order-17"}))
    recording = Serving("rowcast", contenders.rowcast_recording, SINGLE, works_afterwards=True)
    kept = _ours(_workload(partial(_with_ids, True), rows=1000, connections=4))
    unkept = _ours(_workload(partial(_with_ids, False), rows=1000, connections=4), "ours without")
    return [
        Target("options", "With CORS", "rows/s", _ours(from_a_page, cors_origins=ORIGIN), plain, 0.9, 0.97),
        Target("options", "With the access log", "rows/s", _ours(SINGLE, access_log="true"), plain, 0.7, 0.85),
        Target("options", "With a record", "rows/s", recording, plain, 0.7, 0.85),
        Target("options", "With a key and request ids", "rows/s", _ours(identified, api_key="sesame"), plain),
        Target("options", "One row as CSV", "rows/s", _ours(_workload(formats.csv)), plain, 0.33, 0.6),
        Target("options", "Without the fast lane", "rows/s", _ours(SINGLE, fast_lane="false"), plain),
        Target("keep", "1,000 JSON rows with keep=", "rows/s", kept, unkept, 0.8, 0.9),
    ]
