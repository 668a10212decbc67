"""What is sent back, and the one place where an error becomes a response."""

import json
import traceback

import msgspec

from rowcast.app.logs import log
from rowcast.models.errors import DamagedVersionError, InvalidInputError, Problem, RowcastError

Headers = tuple[tuple[bytes, bytes], ...]

JSON = (b"content-type", b"application/json")
CLOSE = (b"connection", b"close")
_ERROR_HEADERS: dict[int, Headers] = {
    401: ((b"www-authenticate", b"Bearer"),),
    408: (CLOSE,),
    503: ((b"retry-after", b"1"),),
}


class Reply(msgspec.Struct, gc=False):
    status: int
    headers: Headers
    body: bytes


def error_reply(error: BaseException, protocol: bool = False, single: bool = False) -> Reply:
    """In FastAPI's shapes, or the inference `protocol`'s. A `single` object has no row to name."""
    status = error.status if isinstance(error, RowcastError) else 500
    detail: object = str(error)
    if isinstance(error, DamagedVersionError):
        log.error("%s", error)
        detail = "That version is damaged in the store. The server's log names the file."
    elif status == 500:
        # An exception's own text may quote feature values, so only its type and place are logged.
        log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)).rstrip())
        detail = "The model failed on this request. The server's log says where."
    elif isinstance(error, InvalidInputError) and protocol:
        status, detail = 400, " ".join(map(_as_text, error.problems))
    elif isinstance(error, InvalidInputError):
        detail = [_as_detail(problem, single) for problem in error.problems]
    return status_reply(status, detail, protocol)


def status_reply(status: int, detail: object, protocol: bool) -> Reply:
    body = json.dumps({"error" if protocol else "detail": detail}, separators=(",", ":")).encode()
    return Reply(status, (JSON, *_ERROR_HEADERS.get(status, ())), body)


def _as_detail(problem: Problem, single: bool) -> dict[str, object]:
    loc = [problem.part, None if single else problem.row, problem.column]
    message = f"{problem.place}: {problem.message}" if problem.place else problem.message
    return {"loc": [step for step in loc if step is not None], "msg": message, "type": problem.type}


def _as_text(problem: Problem) -> str:
    where = ", ".join(filter(None, ["" if problem.row is None else f"row {problem.row}", problem.column]))
    return f"{where}: {problem.message}" if where else problem.message
