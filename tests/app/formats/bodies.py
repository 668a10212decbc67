"""Request bodies in each format, and the readers and writers without a server around them."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from rowcast.app.engine.tally import Tally
from rowcast.app.http.dialects import NATIVE
from rowcast.app.http.query import Query
from rowcast.app.settings import Settings
from rowcast.models.store.artifact import read_model

JSON, CSV, ARROW = "application/json", "text/csv", "application/vnd.apache.arrow.stream"
PARQUET = "application/vnd.apache.parquet"


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue().encode()


def as_arrow(table, batch_rows=None, **options):
    table = pa.Table.from_pylist(table) if isinstance(table, list) else table
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as stream:
        stream.write_table(table, batch_rows)
    return sink.getvalue()


def as_parquet(table, **options):
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(table) if isinstance(table, list) else table, sink, **options)
    return sink.getvalue()


ENCODERS = {JSON: lambda rows: json.dumps(rows).encode(), CSV: as_csv, ARROW: as_arrow}


def post(server, path, body, sent=JSON, accept="*/*"):
    return server.http.post(f"/predict/{path}", content=body, headers={"Content-Type": sent, "Accept": accept})


def rows_of(response):
    """An answer's rows, in whichever format it came."""
    assert response.status_code == 200, response.text
    kind = response.headers["content-type"].split(";")[0]
    if kind == PARQUET:
        return pq.read_table(io.BytesIO(response.content)).to_pylist()
    if kind == ARROW:
        return pa.ipc.open_stream(response.content).read_all().to_pylist()
    return list(csv.DictReader(io.StringIO(response.text))) if kind == CSV else response.json()["predictions"]


def sheet_rows(content):
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


def close_to(row, **tolerance):
    return {name: pytest.approx(cell, **tolerance) if isinstance(cell, float) else cell for name, cell in row.items()}


def problems_of(response):
    assert (response.status_code, response.headers["content-type"]) == (422, JSON), response.text
    problems = response.json()["detail"]
    assert 1 <= len(problems) <= 20 and all(set(problem) - {"line"} == {"loc", "msg", "type"} for problem in problems)
    return problems


def plan_for(store, name, sent=JSON, accept="*/*", keep=(), dialect=NATIVE):
    headers = {b"content-type": sent.encode(), b"accept": accept.encode()}
    return dialect.plan(read_model(store / name / "1", name, 1, None), Query(keep=keep), headers, Settings(), Tally())


def answer(plan, body, *json_length):
    rows = plan.reader.read(body, *json_length)
    return plan.for_rows(rows).answer([rows])[0].content
