"""Turns a request's headers into calls of the engine. FastAPI's endpoint and the fast lane both come through here."""

import hmac
from collections.abc import Mapping
from functools import partial

from rowcast.app.engine.job import Deliver, Job, Read, Unpack
from rowcast.app.engine.plan import Plan
from rowcast.app.engine.service import Service
from rowcast.app.engine.tally import Tally
from rowcast.app.formats.base import Rows
from rowcast.app.formats.tensor.reader import TensorReader
from rowcast.app.http.access_log import AccessLog
from rowcast.app.http.compression import unpacker
from rowcast.app.http.cors import Cors
from rowcast.app.http.replies import JSON_LENGTH
from rowcast.app.settings import Settings
from rowcast.models.errors import InvalidInputError, UnauthorizedError

PlanKey = tuple[bytes, bytes | None, bytes | None]


def plan_key(url: bytes, headers: Mapping[bytes, bytes]) -> PlanKey:
    """All of a request that its plan depends on."""
    return url, headers.get(b"content-type"), headers.get(b"accept")


class Gateway:
    """One worker's engine, and what HTTP adds to it.

    Attributes:
        draining: The worker is stopping, so it should get no new traffic.
        access_log: `rowcast serve` sets it if asked to. Other servers have their own.
        traced: FastAPI has recorded telemetry of a prediction, so no request may go round it.
    """

    def __init__(self, settings: Settings, tally: Tally) -> None:
        self.settings = settings
        self.service = Service(settings, tally)
        self.registry = self.service.registry
        self.is_recording = settings.record is not None
        origins = settings.cors_origins.replace(",", " ").split()
        self.cors = Cors(origins) if origins else None
        self.access_log: AccessLog | None = None
        self.draining = False
        self.traced = False
        self._api_key = settings.api_key.get_secret_value().strip().encode() if settings.api_key else None

    def authorize(self, headers: Mapping[bytes, bytes]) -> None:
        """Raises UnauthorizedError if there is an API key, and the request does not bear it."""
        if self._api_key is None:
            return
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        if not hmac.compare_digest(key.strip(), self._api_key) or scheme.lower() != b"bearer":
            raise UnauthorizedError("Send the API key in the header `Authorization: Bearer <key>`.")

    def admit(self, plan: Plan, headers: Mapping[bytes, bytes], size: int, deliver: Deliver, request_id: bytes) -> Job:
        """As `Service.admit`, for a body that is packed and laid out as its headers say."""
        read: Read = plan.reader.read
        if JSON_LENGTH in headers and isinstance(plan.reader, TensorReader):
            read = partial(_read_binary_tensors, plan.reader, headers[JSON_LENGTH])
        unpack: Unpack | None = None
        if b"content-encoding" in headers:
            unpack = unpacker(headers[b"content-encoding"])
        return self.service.admit(plan, size, read, unpack, deliver, request_id)


def _read_binary_tensors(reader: TensorReader, json_length: bytes, body: bytes) -> Rows:
    # Python refuses to convert thousands of digits, so the header's own length is checked first.
    if not json_length.isdigit() or len(json_length) > 12 or int(json_length) > len(body):
        raise InvalidInputError("Inference-Header-Content-Length must be the length of the JSON in the body.")
    return reader.read(body, int(json_length))
