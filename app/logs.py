"""One line per event on stderr, as text or JSON."""

import json
import logging
import os
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

from rowcast.app.settings import Settings

log = logging.getLogger("rowcast")
request_id = ContextVar("request_id", default="")


@dataclass(frozen=True)
class LineMaker:
    log_format: str
    level: str
    logger: str

    def at_this_time(self) -> Callable[[str, str], str]:
        """A function from a message and a request's id, which may be empty, to a line."""
        if self.log_format == "text":
            opening = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {self.level} "
            return lambda message, own_id: opening + message + _field(" request_id=", own_id)
        now = time.strftime("%Y-%m-%dT%H:%M:%S%z")
        fields = {"time": now, "level": self.level.lower(), "logger": self.logger, "pid": os.getpid()}
        opening = f'{json.dumps(fields).removesuffix("}")}, "message": '
        return lambda message, own_id: opening + json.dumps(message) + _field(', "request_id": ', own_id) + "}"


def _field(label: str, value: str) -> str:
    return label + json.dumps(value) if value else ""


class _Formatter(logging.Formatter):
    def __init__(self, log_format: str) -> None:
        super().__init__()
        self._log_format = log_format

    def format(self, record: logging.LogRecord) -> str:
        make_line = LineMaker(self._log_format, record.levelname, record.name).at_this_time()
        line = make_line(record.getMessage(), getattr(record, "request_id", ""))
        if not record.exc_info:
            return line
        exception = self.formatException(record.exc_info)
        if self._log_format == "text":
            return f"{line}\n{exception}"
        return json.dumps(json.loads(line) | {"exception": exception})


def _as_our_access_line(record: logging.LogRecord) -> bool:
    """Plain uvicorn logs requests itself. Its lines get their request's id, and lose their query."""
    record.request_id = request_id.get()
    if isinstance(record.args, tuple):
        record.args = tuple(arg.partition("?")[0] if isinstance(arg, str) else arg for arg in record.args)
    return True


def configure(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings.log_format))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("uvicorn.access").addFilter(_as_our_access_line)
