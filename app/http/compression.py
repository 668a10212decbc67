"""Compressed request bodies, unpacked no further than the size limit."""

import zlib

from rowcast.app.formats.base import body_too_large
from rowcast.models.errors import InvalidInputError


def decompress(body: bytes, encoding: bytes, limit: int) -> bytes:
    encoding = encoding.lower()
    if encoding in (b"", b"identity"):
        return body
    if encoding not in (b"gzip", b"deflate"):
        raise InvalidInputError("Content-Encoding must be gzip or deflate.")
    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)  # Either wrapper.
    try:
        unpacked = stream.decompress(body, limit + 1)
    except zlib.error:
        unpacked = b""
    if len(unpacked) > limit:
        raise body_too_large(limit)
    if not stream.eof or stream.unused_data:
        raise InvalidInputError(f"The body is not one whole {encoding.decode()} stream, as Content-Encoding says.")
    return unpacked
