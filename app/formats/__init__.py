"""The formats of bodies and answers, and which of them a request asks for."""

from collections.abc import Mapping
from email.message import Message

from app.formats.base import ARROW, CSV, JSON, Reader, Writer
from app.formats.json_reader import JsonReader
from app.formats.json_writer import JsonWriter
from app.formats.tensor_reader import TensorReader
from app.formats.tensor_writer import TensorWriter
from app.settings import Settings
from models.model import Model


def choose_formats(
    model: Model, keep: tuple[str, ...], headers: Mapping[bytes, bytes], protocol: bool, settings: Settings
) -> tuple[Reader, Writer]:
    keep = tuple(dict.fromkeys(keep))
    if protocol:
        return TensorReader(model, settings), TensorWriter(model)
    content = _media(headers.get(b"content-type", b""))
    sent = content.get_content_type() if content.get_content_type() in (CSV, ARROW) else JSON
    wanted = _accepted(headers.get(b"accept", b""), sent)
    reader: Reader = JsonReader(model, keep, settings)
    if sent == wanted == JSON:
        return reader, JsonWriter(model)

    from app.formats import tables  # It imports polars, which a JSON-only server never needs.

    if sent != JSON:
        reader = tables.TableReader(model, keep, settings, sent, content.get_content_charset())
    return reader, JsonWriter(model) if wanted == JSON else tables.TableWriter(wanted)


def _media(header: bytes) -> Message:
    message = Message()
    message["content-type"] = header.decode("latin-1")
    return message


def _accepted(header: bytes, sent: str) -> str:
    """The caller's favourite among our formats; in a tie, the one that it sent."""
    weights = {sent: 0.0}
    for media in map(_media, header.split(b",")[:32]):
        if media.get_content_type() in (JSON, CSV, ARROW):
            try:
                weights[media.get_content_type()] = float(str(media.get_param("q", "1")))
            except ValueError:
                continue
    return max(weights, key=weights.__getitem__)
