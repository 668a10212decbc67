"""Keeps what a worker answers, without ever making a caller wait for the disk.

Batches are gathered for a second, one thread turns them into Parquet, and another writes that. If the first falls
behind, whoever adds a batch does its work, which slows the server and loses nothing. If the second does, the disk is
at fault, and files are dropped. A third thread tidies the folder.
"""

import math
import threading
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from queue import Queue, ShutDown
from time import monotonic

from rowcast.app.engine.metrics import count_records
from rowcast.app.engine.tally import Tally
from rowcast.app.formats.base import Answered
from rowcast.app.formats.recorded import to_rows
from rowcast.app.logs import log
from rowcast.app.settings import MIB
from rowcast.models.errors import RefusedError
from rowcast.models.recording.columns import TIME
from rowcast.models.recording.folder import RecordFolder, make_root, recorded_models
from rowcast.models.recording.parquet import stacked, to_bytes
from rowcast.models.recording.upkeep import tidy

_GATHER_SECONDS = 1
_FULL_BYTES = 16 * MIB  # This much is turned into Parquet before its second is over.
_OVERFULL_BYTES = 48 * MIB
_MAX_UNWRITTEN_BYTES = 128 * MIB
_TIDY_SECONDS = 600
_LOG_SECONDS = 10
_MICROSECONDS_A_DAY = 86_400_000_000


@dataclass(frozen=True)
class _File:
    model: str
    start: datetime
    rows: int
    content: bytes


class Recorder:
    """Making one raises RefusedError if the folder cannot be written to."""

    def __init__(self, root: Path, keep_days: int | None, tally: Tally) -> None:
        make_root(root)
        self._root = root
        self._keep_days = keep_days
        self._tally = tally
        self._lock = threading.Lock()  # It guards the batches, and the counts of bytes and of dropped rows.
        self._batches: list[Answered] = []
        self._batch_bytes = 0
        self._files: Queue[_File] = Queue()
        self._unwritten_bytes = 0
        self._unlogged_rows = 0
        self._logged = -math.inf
        self._is_full = threading.Event()
        self._is_closing = threading.Event()
        self._encoder = threading.Thread(target=self._keep_encoding, daemon=True)
        self._writer = threading.Thread(target=self._keep_writing, daemon=True)

    def start(self) -> None:
        self._encoder.start()
        self._writer.start()
        threading.Thread(target=self._keep_tidying, daemon=True).start()

    def add(self, batch: Answered) -> None:
        """Any thread may call it."""
        with self._lock:
            self._batches.append(batch)
            self._batch_bytes += batch.size
        if self._batch_bytes >= _OVERFULL_BYTES:
            self._encode()
        elif self._batch_bytes >= _FULL_BYTES:
            self._is_full.set()

    def close(self) -> None:
        """Returns once all that has been added is on the disk, or has been dropped."""
        self._is_closing.set()
        self._is_full.set()
        self._encoder.join()
        self._encode()
        self._files.shutdown()
        self._writer.join()
        if self._unlogged_rows:
            log.error("%d more rows were dropped from the record", self._unlogged_rows)

    def _keep_encoding(self) -> None:
        while not self._is_closing.is_set():
            self._is_full.wait(_GATHER_SECONDS)
            self._is_full.clear()
            self._encode()

    def _encode(self) -> None:
        with self._lock:
            batches = self._batches
            self._batches = []
            self._batch_bytes = 0
        by_file: dict[tuple[str, int], list[Answered]] = defaultdict(list)
        for batch in batches:
            by_file[batch.model.name, batch.microseconds // _MICROSECONDS_A_DAY].append(batch)
        for (model, _), own in by_file.items():
            try:
                self._queue(_to_file(model, own))
            except BaseException as error:  # A panic in a Rust library is no Exception.
                self._drop(model, sum(len(batch.x) for batch in own), f"of a fault ({type(error).__name__})")

    def _queue(self, file: _File) -> None:
        with self._lock:
            has_room = self._unwritten_bytes < _MAX_UNWRITTEN_BYTES
            if has_room:
                self._unwritten_bytes += len(file.content)
        if has_room:
            self._files.put(file)
        else:
            self._drop(file.model, file.rows, "the disk is too slow")

    def _keep_writing(self) -> None:
        while True:
            try:
                file = self._files.get()
            except ShutDown:
                return
            try:
                RecordFolder(self._root, file.model).add(file.start, file.content)
                count_records(self._tally, file.model, written=file.rows)
            except OSError as error:
                self._drop(file.model, file.rows, f"{self._root} cannot be written to ({error.strerror})")
            with self._lock:
                self._unwritten_bytes -= len(file.content)

    def _drop(self, model: str, rows: int, cause: str) -> None:
        count_records(self._tally, model, dropped=rows)
        with self._lock:
            self._unlogged_rows += rows
            if monotonic() < self._logged + _LOG_SECONDS:
                return
            rows = self._unlogged_rows
            self._unlogged_rows = 0
            self._logged = monotonic()
        log.error("Dropped %d rows from the record, because %s", rows, cause)

    def _keep_tidying(self) -> None:
        merge_from = date.min
        while not self._is_closing.is_set():
            try:
                for model in recorded_models(self._root):
                    self._tidy(model, merge_from)
            except OSError as error:
                log.warning("Could not tidy the record: %s", error)
            merge_from = datetime.now(UTC).date() - timedelta(days=1)
            self._is_closing.wait(_TIDY_SECONDS)

    def _tidy(self, model: str, merge_from: date) -> None:
        try:
            tidy(RecordFolder(self._root, model), self._keep_days, merge_from)
        except BlockingIOError:
            pass  # Another worker is at it, or someone is reading. The next round will do.
        except (OSError, RefusedError) as error:
            log.warning("Could not tidy the record of %s: %s", model, error)


def _to_file(model: str, batches: list[Answered]) -> _File:
    by_shape: dict[Hashable, list[Answered]] = defaultdict(list)
    for batch in batches:
        by_shape[batch.shape].append(batch)
    rows = stacked([to_rows(alike) for alike in by_shape.values()])
    return _File(model, rows[TIME][rows[TIME].arg_min() or 0], rows.height, to_bytes(rows))
