"""The id that ties a request to its line in the log, and to its rows in the record."""

import re
from collections.abc import Mapping
from random import getrandbits

REQUEST_ID = b"x-request-id"

_is_usable = re.compile(rb"[ -~]{1,200}").fullmatch


def id_for(headers: Mapping[bytes, bytes], is_recording: bool) -> bytes:
    """The caller's id, if it is short and plain ASCII. Otherwise a new one while recording, and else none."""
    given = headers.get(REQUEST_ID)
    if given and _is_usable(given):
        return given
    return b"%032x" % getrandbits(128) if is_recording else b""
