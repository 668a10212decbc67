"""Reads an ONNX file, and refuses what is none, or is not whole by itself."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError, Message

from rowcast.models.errors import RefusedError
from rowcast.models.predictors.onnx_session import OnnxError, Session

MAX_BYTES = 256 * 2**20

_EXPORT = "Export the model to ONNX in the program that made it; docs/importing.md has the lines for each library."
# How a pickle begins, and the archives and compressed files that joblib and torch wrap one in.
_PICKLED = (b"\x80", b"PK", b"\x78", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x04\x22\x4d\x18", b"\x5d\x00")
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".sav", ".pt", ".pth")
_CATEGORY_LISTS = ("cats_strings", "keys_strings", "classes_strings")
_MISSING_GOES_LEFT = "nodes_missing_value_tracks_true"


@dataclass(frozen=True)
class OnnxFile:
    path: Path
    content: bytes
    proto: onnx.ModelProto
    session: Session

    @property
    def nodes(self) -> list[onnx.NodeProto]:
        return [part for part in _parts(self.proto) if isinstance(part, onnx.NodeProto)]

    def used_names(self) -> set[str]:
        return {name for node in self.nodes for name in node.input} | {output.name for output in self.session.outputs}

    def is_regressor(self) -> bool:
        """Whether it says so itself. A network does not."""
        return any(node.op_type.endswith("Regressor") for node in self.nodes)

    def declared_labels(self) -> tuple[int | str, ...]:
        """A classifier's labels in the order of its scores, if the file lists them."""
        for node in reversed(self.nodes):
            for attribute in node.attribute:
                if attribute.name.startswith("classlabels") and (attribute.strings or attribute.ints):
                    return (*(label.decode() for label in attribute.strings), *attribute.ints)
        for tensor in self.proto.graph.initializer:
            if tensor.name == "classes":  # As skl2onnx has them for a network.
                return tuple(onnx.numpy_helper.to_array(tensor).ravel().tolist())
        return ()

    def may_loop(self) -> bool:
        return any(node.op_type == "Loop" for node in self.nodes)

    def categories(self) -> set[str]:
        """All the texts that its encoders know, of whichever input."""
        lists = [each for node in self.nodes for each in node.attribute if each.name in _CATEGORY_LISTS]
        return {text.decode(errors="replace") for each in lists for text in each.strings}

    def padded_categories(self) -> dict[str, str]:
        """pandas keeps the space after a CSV file's comma, and we do not. A model may know its categories only so."""
        known = self.categories()
        return {bare: text for text in sorted(known) if (bare := text.lstrip(" ")) and bare not in known}

    def with_blanks_sent_left(self) -> Session | None:
        """The model with blanks taking the other branch of every tree that skl2onnx has exported without their way.

        If that changes an answer, a blank has reached such a tree, and the answer is not the original's.
        """
        if self.proto.producer_name != "skl2onnx":
            return None
        changed = onnx.ModelProto()
        changed.CopyFrom(self.proto)
        attributes = [attribute for node in changed.graph.node for attribute in node.attribute]
        unset = [each for each in attributes if each.name == _MISSING_GOES_LEFT and not any(each.ints)]
        for attribute in unset:
            attribute.ints[:] = [1] * len(attribute.ints)
        return Session(changed.SerializeToString()) if unset else None


def read_onnx(path: Path) -> OnnxFile:
    with path.open("rb") as stream:
        content = stream.read(MAX_BYTES + 1)
    if content.startswith(_PICKLED) or path.suffix.lower() in _PICKLE_SUFFIXES:
        raise RefusedError(
            f"{path} looks like a pickle, a joblib or torch file, or an archive, and is not ONNX. Loading such a file "
            f"can run any code, so rowcast never does. {_EXPORT}"
        )
    if len(content) > MAX_BYTES:
        raise RefusedError(f"{path} is too large: the limit for a model is {MAX_BYTES // 2**20} MiB.")
    proto = onnx.ModelProto()
    try:
        proto.ParseFromString(content)
    except DecodeError:
        proto.Clear()
    if not (proto.graph.output and proto.opset_import):
        raise RefusedError(f"{path} is not a whole ONNX file: it is truncated, damaged or of another kind. {_EXPORT}")
    # ONNX Runtime would read such files from the current folder, and the version would be useless without them.
    if any(isinstance(part, onnx.TensorProto) and part.external_data for part in _parts(proto)):
        raise RefusedError(
            f"{path} keeps its weights in outside files, as external data. Export it as one file; in torch, add "
            "external_data=False."
        )
    try:
        return OnnxFile(path, content, proto, Session(content))
    except OnnxError as error:
        raise RefusedError(f"{path} {_why_it_cannot_run(error)}") from None


def _why_it_cannot_run(error: OnnxError) -> str:
    message = str(error)
    reason = error.reason
    if re.search("not a registered function|No Op registered|Could not find an implementation", message):
        return f"uses an operator that ONNX Runtime does not know ({reason}). Export it with standard operators only."
    advice = " Export it with float32 inputs, and not float64." if "tensor(double)" in message else ""
    return f"cannot be run by ONNX Runtime ({reason}).{advice}"


def _parts(message: Message) -> Iterator[Message]:
    """Every message within this one, however deep: graphs can hold graphs, and nodes tensors."""
    for field in message.DESCRIPTOR.fields:
        if field.message_type and (field.is_repeated or message.HasField(field.name)):
            held: Any = getattr(message, field.name)
            for part in held if field.is_repeated else [held]:
                yield part
                yield from _parts(part)
