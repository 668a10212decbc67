"""Each way of asking for predictions over HTTP, as a `Call` that knows the right answer."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import numpy as np
import polars as pl

from benchmarks import tensors
from benchmarks.calls import Answer, Call
from benchmarks.errors import WrongAnswerError

JSON = {"Content-Type": "application/json"}


@dataclass(frozen=True)
class Question:
    """Rows for a model, and the flat columns that the answer must hold."""

    model: str
    strategy: str | None
    rows: pl.DataFrame
    expected: pl.DataFrame

    def part(self, offset: int, length: int) -> Question:
        rows = self.rows.slice(offset, length)
        expected = self.expected.slice(offset, length)
        return Question(self.model, self.strategy, rows, expected)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"strategy": self.strategy} if self.strategy else {}

    def path(self, **query: str) -> str:
        return f"/predict/{self.model}?{urlencode(self.parameters | query)}".removesuffix("?")

    def check(self, read: Callable[[Answer], pl.DataFrame]) -> Callable[[Answer], None]:
        return lambda answer: compare(read(answer), self.expected)


Format = Callable[[Question], Call]


def json_array(question: Question) -> Call:
    return Call(question.path(), question.rows.write_json().encode(), JSON, question.check(_read_json))


def json(question: Question) -> Call:
    """A lone row goes as an object, and more as an array."""
    return Call(question.path(), _json_body(question.rows), JSON, question.check(_read_json))


def explain(question: Question) -> Call:
    check = question.check(_read_explained)
    return Call(question.path(explain="true"), _json_body(question.rows), JSON, check)


def csv(question: Question) -> Call:
    check = question.check(lambda answer: read_csv(answer.body))
    return Call(question.path(), question.rows.write_csv().encode(), {"Content-Type": "text/csv"}, check)


def arrow(question: Question) -> Call:
    body = io.BytesIO()
    question.rows.write_ipc_stream(body)
    headers = {"Content-Type": "application/vnd.apache.arrow.stream"}
    check = question.check(lambda answer: pl.read_ipc_stream(answer.body))
    return Call(question.path(), body.getvalue(), headers, check)


def parquet(question: Question) -> Call:
    body = io.BytesIO()
    question.rows.write_parquet(body)
    check = question.check(lambda answer: pl.read_parquet(answer.body))
    return Call(question.path(), body.getvalue(), {"Content-Type": "application/vnd.apache.parquet"}, check)


def protocol(question: Question, *, binary: bool, datatype: str = "FP64") -> Call:
    """Asks for the expected outputs alone, so that every contender has the same answer to write."""
    fields = {
        "outputs": [{"name": name} for name in question.expected.columns],
        "parameters": question.parameters | ({"binary_data_output": True} if binary else {}),
    }
    body, headers = tensors.encode(question.rows, fields, binary=binary, datatype=datatype)
    return Call(f"/v2/models/{question.model}/infer", body, headers, question.check(tensors.decode))


def compare(actual: pl.DataFrame, expected: pl.DataFrame) -> None:
    """Raise unless every expected column is there: text exactly, numbers to float32's precision."""
    if actual.height != expected.height or not set(expected.columns) <= set(actual.columns):
        raise WrongAnswerError(
            f"expected {expected.height} rows of {expected.columns}, got {actual.height} of {actual.columns}"
        )
    for want in expected:
        got = actual[want.name].cast(want.dtype)
        if want.dtype.is_numeric():
            same = np.isclose(got.to_numpy(), want.to_numpy(), rtol=1e-5, atol=1e-4)
        else:
            same = (got.fill_null("") == want.fill_null("")).to_numpy()
        if not same.all():
            row = int(same.argmin())
            raise WrongAnswerError(f"{want.name} of row {row} is {got[row]!r}, expected {want[row]!r}")


def read_csv(content: bytes) -> pl.DataFrame:
    """All as text, which `compare` casts: a guess from the first rows could be wrong."""
    return pl.read_csv(content, infer_schema=False)


def _json_body(rows: pl.DataFrame) -> bytes:
    return (rows.write_ndjson().rstrip() if rows.height == 1 else rows.write_json()).encode()


def _read_json(answer: Answer) -> pl.DataFrame:
    document = pl.read_json(answer.body, infer_schema_length=None)
    one = "prediction" in document.columns
    table = (document["prediction"] if one else document["predictions"][0]).struct.unnest()
    return flattened(table)


def flattened(table: pl.DataFrame) -> pl.DataFrame:
    """Answers to JSON rows, with the columns of a table's answer."""
    if "probabilities" in table.columns:
        classes = table["probabilities"].struct.unnest()
        table = table.hstack(classes.rename(lambda label: f"probability_{label}"))
    lists = [name for name, dtype in table.schema.items() if isinstance(dtype, pl.List)]
    return table.with_columns(pl.col(lists).cast(pl.List(pl.String)).list.join(" "))


def _read_explained(answer: Answer) -> pl.DataFrame:
    """As `_read_json`, having checked that each explanation adds up to the number that it explains."""
    table = _read_json(answer)
    target = table.to_series(0)
    if not target.dtype.is_numeric():
        if "rule" in table.columns:
            return table
        target = table.select(pl.selectors.starts_with("probability_")).max_horizontal()
    if "explanation" not in table.columns:
        raise WrongAnswerError("the answer has no explanation")
    total = table["explanation"].struct.unnest().unnest("contributions").sum_horizontal()
    compare(pl.DataFrame({"explained": total}), pl.DataFrame({"explained": target}))
    return table
