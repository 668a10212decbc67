"""The id that ties a request to its line in the log, and to its rows in the record."""

import re
from random import getrandbits

REQUEST_ID = b"x-request-id"

_is_usable = re.compile(rb"[ -~]{1,200}").fullmatch


def id_for(given: bytes | None, is_recording: bool) -> bytes:
    """The caller's id, if it is short and plain ASCII. Otherwise a new one while recording, and else none."""
    if given and _is_usable(given):
        return given
    return b"%032x" % getrandbits(128) if is_recording else b""
