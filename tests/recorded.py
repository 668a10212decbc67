"""Records for tests, made as a server makes them but without one."""

import json
from datetime import UTC, datetime
from types import SimpleNamespace

from rowcast.app.engine.tally import Tally
from rowcast.app.formats.recorded import to_rows
from rowcast.app.http.dialects import NATIVE
from rowcast.app.http.query import Query
from rowcast.app.settings import Settings
from rowcast.models.recording.folder import RecordFolder
from rowcast.models.recording.parquet import to_bytes


def record(root, model, rows, time="2024-05-01T12:00", request_id="a", keep=()):
    """Adds a file that holds one request of these JSON rows."""
    batches = []
    plan = NATIVE.plan(model, Query(keep=tuple(keep)), {}, Settings(record=root), Tally())
    plan.record = batches.append
    plan.answer(
        [plan.reader.read(json.dumps(rows).encode())], [SimpleNamespace(request_id=request_id.encode(), size=0)]
    )
    moment = datetime.fromisoformat(time).replace(tzinfo=UTC)
    frame = to_rows(batches)
    frame = frame.with_columns(frame["time"].clear(frame.height).fill_null(moment))
    folder = RecordFolder(root, model.name)
    folder.add(moment, to_bytes(frame))
    return folder
