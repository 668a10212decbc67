"""The one place where an error becomes a response, in FastAPI's shapes or the Open Inference Protocol's."""

import json
import traceback

from rowcast.app.formats.base import Output
from rowcast.app.logs import log
from rowcast.models.errors import DamagedVersionError, InvalidInputError, Problem, RowcastError


class Errors:
    """Writes errors as FastAPI does: `{"detail": ...}`, with a list of problems for invalid input."""

    key = "detail"

    def write(self, error: BaseException, single: bool = False) -> Output:
        """A `single` object has no row to name. A fault of the server's is logged, and the caller told only that."""
        if isinstance(error, InvalidInputError):
            return self._invalid(error, single)
        if isinstance(error, DamagedVersionError):
            log.error("%s", error)
            return self.message(500, "That version is damaged in the store. The server's log names the file.")
        if isinstance(error, RowcastError) and error.status != 500:
            return self.message(error.status, str(error))
        # An exception's own text may quote feature values, so only its type and place are logged.
        frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
        log.error("%s\n%s", type(error).__name__, frames)
        return self.message(500, "The model failed on this request. The server's log says where.")

    def message(self, status: int, detail: object) -> Output:
        content = json.dumps({self.key: detail}, separators=(",", ":")).encode()
        return Output(content, status=status)

    def _invalid(self, error: InvalidInputError, single: bool) -> Output:
        return self.message(error.status, [_as_detail(problem, single) for problem in error.problems])


class OpenInferenceErrors(Errors):
    """Writes errors as the protocol does: `{"error": "text"}`, with 400 for invalid input."""

    key = "error"

    def _invalid(self, error: InvalidInputError, single: bool) -> Output:
        return self.message(400, " ".join(map(_as_text, error.problems)))


def _as_detail(problem: Problem, single: bool) -> dict[str, object]:
    location: list[str | int] = [problem.part]
    if problem.row is not None and not single:
        location.append(problem.row)
    if problem.column is not None:
        location.append(problem.column)
    message = f"{problem.place}: {problem.message}" if problem.place else problem.message
    detail: dict[str, object] = {"loc": location, "msg": message, "type": problem.type}
    if problem.line is not None:
        detail["line"] = problem.line
    return detail


def _as_text(problem: Problem) -> str:
    where = []
    if problem.row is not None:
        where.append(f"row {problem.row}")
    if problem.column:
        where.append(problem.column)
    if not where:
        return problem.message
    return f"{', '.join(where)}: {problem.message}"
