"""Compressed request bodies, unpacked no further than the size limit."""

import zlib

from rowcast.app.formats.base import body_too_large
from rowcast.models.errors import InvalidInputError

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def decompress(encoding: bytes, body: bytes, limit: int) -> bytes:
    """`encoding` is the value of Content-Encoding."""
    encoding = encoding.lower()
    if encoding in (b"", b"identity"):
        return body
    if encoding not in (b"gzip", b"deflate"):
        raise InvalidInputError("Content-Encoding must be gzip or deflate.")
    stream = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        unpacked = stream.decompress(body, limit + 1)
    except zlib.error:
        unpacked = b""
    if len(unpacked) > limit:
        raise body_too_large(limit)
    if not stream.eof or stream.unused_data:
        raise InvalidInputError(f"The body is not one whole {encoding.decode()} stream, as Content-Encoding says.")
    return unpacked
