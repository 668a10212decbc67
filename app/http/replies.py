"""The headers that an output is sent with."""

from rowcast.app.engine.plan import Plan
from rowcast.app.formats.base import OK, Output

Header = tuple[bytes, bytes]

JSON_LENGTH = b"inference-header-content-length"
CLOSE = (b"connection", b"close")

_BY_STATUS = {
    401: (b"www-authenticate", b"Bearer"),
    408: CLOSE,
    415: (b"accept-encoding", b"gzip, deflate"),
    503: (b"retry-after", b"1"),
}


def reply_headers(output: Output, plan: Plan | None = None) -> list[Header]:
    """All but the length. An answer's say which version and strategy the `plan` used."""
    headers = [(b"content-type", output.media_type.encode())]
    if output.json_length is not None:
        headers.append((JSON_LENGTH, b"%d" % output.json_length))
    if plan and output.status == OK:
        headers.append((b"x-model-version", b"%d" % plan.model.version))
        headers.append((b"x-model-strategy", plan.strategy.encode()))
    if output.skipped_rows:
        headers.append((b"x-skipped-rows", b"%d" % output.skipped_rows))
    if output.status in _BY_STATUS:
        headers.append(_BY_STATUS[output.status])
    return headers
