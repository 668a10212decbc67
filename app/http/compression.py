"""Compressed request bodies, unpacked no further than the size limit."""

import gzip
import io
import zlib

from rowcast.app.engine.job import Unpack
from rowcast.app.formats.base import body_too_large
from rowcast.models.errors import InvalidInputError, UnsupportedEncodingError

_GZIP_SIGNATURE = b"\x1f\x8b"


def unpacker(content_encoding: bytes) -> Unpack | None:
    """What unpacks a body that has this header. It is None if the body is not packed."""
    listed = (encoding.strip() for encoding in content_encoding.lower().split(b","))
    encodings = [encoding for encoding in listed if encoding not in (b"", b"identity")]
    if not encodings:
        return None
    if encodings not in ([b"gzip"], [b"x-gzip"], [b"deflate"]):
        raise UnsupportedEncodingError("Content-Encoding must be gzip or deflate.")
    return _decompress


def _decompress(body: bytes, limit: int) -> bytes:
    """Clients mix up the two names, so the body's own first bytes say which it is."""
    try:
        if body.startswith(_GZIP_SIGNATURE):
            # Unlike zlib, this reads on through a body of several members.
            unpacked = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit + 1)
        else:
            unpacked = _inflate(body, limit)
    except OSError, EOFError, zlib.error:
        raise InvalidInputError("The body is not whole gzip or deflate data, as Content-Encoding says.") from None
    if len(unpacked) > limit:
        raise body_too_large(limit)
    return unpacked


def _inflate(body: bytes, limit: int) -> bytes:
    stream = zlib.decompressobj()
    unpacked = stream.decompress(body, limit + 1)
    if len(unpacked) <= limit and (not stream.eof or stream.unused_data):
        raise EOFError
    return unpacked
