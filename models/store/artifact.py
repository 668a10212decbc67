"""A version as files: a manifest that checksums itself and the rest. Nothing in them is ever executed."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from rowcast.models.device import Device
from rowcast.models.errors import DamagedVersionError, RowcastError
from rowcast.models.manifest import FORMAT_VERSION, Manifest
from rowcast.models.model import Model
from rowcast.models.predictors.base import Parts

MANIFEST, REPORT = "manifest.json", "report.html"


def to_files(model: Model, report: str) -> dict[str, bytes]:
    files = {REPORT: report.encode()}
    for strategy, parts in model.parts.items():
        for name, part in parts.items():
            files[f"{strategy}.{name}"] = _json(part) if name.endswith(".json") else _tensors(part)
    document = {
        "format_version": FORMAT_VERSION,
        **model.manifest.model_dump(mode="json"),
        "files": {name: _sha256(content) for name, content in files.items()},
    }
    return files | {MANIFEST: _json(document | {"checksum": _sha256(_json(document))})}


def read_manifest(folder: Path) -> tuple[Manifest, dict[str, str]]:
    """The manifest, and the checksum of each other file."""
    path = folder / MANIFEST
    try:
        document = json.loads(_read(path))
        if document["format_version"] > FORMAT_VERSION:
            raise DamagedVersionError(
                f"{path} has the newer format {document['format_version']}, and this rowcast reads format "
                f"{FORMAT_VERSION}. Upgrade rowcast."
            )
        if document.pop("checksum") != _sha256(_json(document)):
            raise ValueError("its checksum does not match")
        del document["format_version"]
        checksums = document.pop("files")
        return Manifest.model_validate(document), checksums
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(path, f"is damaged ({type(error).__name__}: {error})") from None


def read_file(folder: Path, name: str, checksums: dict[str, str]) -> bytes:
    content = _read(folder / name)
    if _sha256(content) != checksums[name]:
        raise _damaged(folder / name, "is damaged (its checksum does not match)")
    return content


def read_model(folder: Path, name: str, version: int, gpu: Device | None = None) -> Model:
    """Verifies every file, builds the model from those same bytes, and warms each strategy."""
    manifest, checksums = read_manifest(folder)
    parts: dict[str, Parts] = {strategy: {} for strategy in manifest.strategies}
    contents = {file: read_file(folder, file, checksums) for file in checksums}
    try:
        for file in (file for file in contents if file != REPORT):
            strategy, _, part = file.partition(".")
            load = json.loads if part.endswith(".json") else safetensors.numpy.load
            parts[strategy][part] = load(contents[file])
        model = Model(name, version, manifest, parts, gpu)
        rows = np.repeat(model.typical, max(1, min(gpu.min_rows, gpu.block_rows)) if gpu else 1, axis=0)
        for strategy in parts:
            if not all(np.isfinite(output).all() for output in model.run(rows, strategy).values()):
                raise ValueError(f"{strategy} does not give finite numbers")
    except (ValueError, LookupError, SafetensorError, RowcastError) as error:
        raise _damaged(folder, f"cannot be run by this rowcast ({type(error).__name__}: {error})") from None
    return model


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise _damaged(path, f"cannot be read ({error.strerror})") from None


def _damaged(path: Path, reason: str) -> DamagedVersionError:
    return DamagedVersionError(
        f"{path} {reason}. Restore it, `rowcast promote` another version, or `rowcast train --force --promote`."
    )


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _json(document: dict[str, Any]) -> bytes:
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False).encode() + b"\n"


def _tensors(arrays: dict[str, Any]) -> bytes:
    # safetensors writes an array's memory as it lies, which would scramble a strided or transposed one.
    return safetensors.numpy.save({name: np.array(array, order="C") for name, array in arrays.items()})
