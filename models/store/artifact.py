"""A version as files: a manifest that checksums itself and the rest. None of them is a pickle."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from rowcast.models.arrays import Integers
from rowcast.models.device import Device
from rowcast.models.errors import DamagedVersionError, RowcastError
from rowcast.models.manifest import Manifest
from rowcast.models.model import Model
from rowcast.models.parts import Part
from rowcast.models.store import format_1

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
REPORT = "report.html"
_LEARNT_RECORDS = "learnt-records.safetensors"

# A part as the manifest lists it: its "kind", the files of its "arrays" and "data", and its own "parts".
Listing = dict[str, Any]


@dataclass(frozen=True)
class Index:
    """All that a version's manifest file holds."""

    manifest: Manifest
    listings: dict[str, Listing]  # By strategy.
    checksums: dict[str, str]  # By file, for every file but the manifest.


def to_files(model: Model, report: str, learnt_records: Integers | None = None) -> dict[str, bytes]:
    """The contents of a version's files, by name."""
    files = {REPORT: report.encode()}
    if learnt_records is not None:
        files[_LEARNT_RECORDS] = _tensors({"fingerprints": np.sort(learnt_records)})
    listings = {strategy: _add_part(files, strategy, part) for strategy, part in model.parts.items()}
    document = {
        "format_version": FORMAT_VERSION,
        **model.manifest.model_dump(mode="json"),
        "parts": listings,
        "files": {name: _sha256(content) for name, content in files.items()},
    }
    document["checksum"] = _sha256(_json(document))
    files[MANIFEST] = _json(document)
    return files


def read_index(folder: Path) -> Index:
    """Reads and verifies the manifest, in any released format. Raises DamagedVersionError if it cannot."""
    path = folder / MANIFEST
    try:
        document = json.loads(_read(path))
        stored_format = document["format_version"]
        if stored_format > FORMAT_VERSION:
            raise DamagedVersionError(
                f"{path} has the newer format {stored_format}, and this rowcast reads format {FORMAT_VERSION}. "
                "Upgrade rowcast."
            )
        checksum = document.pop("checksum")
        if checksum != _sha256(_json(document)):
            raise ValueError("its checksum does not match")
        if stored_format == 1:
            document = format_1.upgrade(document)
        del document["format_version"]
        listings = document.pop("parts")
        checksums = document.pop("files")
        return Index(Manifest.model_validate(document), listings, checksums)
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(path, f"is damaged ({type(error).__name__}: {error})") from None


def read_file(folder: Path, name: str, index: Index) -> bytes:
    content = _read(folder / name)
    if _sha256(content) != index.checksums[name]:
        raise _damaged(folder / name, "is damaged (its checksum does not match)")
    return content


def read_learnt_records(folder: Path) -> Integers | None:
    index = read_index(folder)
    if _LEARNT_RECORDS not in index.checksums:
        return None
    return safetensors.numpy.load(read_file(folder, _LEARNT_RECORDS, index))["fingerprints"]


def read_model(folder: Path, name: str, version: int, gpu: Device | None = None) -> Model:
    """Verifies every file, builds the model from those same bytes, and warms each strategy."""
    index = read_index(folder)
    files = {file: read_file(folder, file, index) for file in index.checksums}
    try:
        parts = {strategy: _read_part(files, listing) for strategy, listing in index.listings.items()}
        model = Model(name, version, index.manifest, parts, gpu)
        _warm(model)
    except (ValueError, LookupError, SafetensorError, RowcastError) as error:
        raise _damaged(folder, f"cannot be run by this rowcast ({type(error).__name__}: {error})") from None
    return model


def _add_part(files: dict[str, bytes], prefix: str, part: Part) -> Listing:
    """Adds the files of the part and of those that it holds, such as `nn.encoder.scaler.safetensors`."""
    listing: Listing = {"kind": part.kind}
    if part.arrays:
        listing["arrays"] = f"{prefix}.{part.kind}.safetensors"
        files[listing["arrays"]] = _tensors(part.arrays)
    if part.data:
        listing["data"] = f"{prefix}.{part.kind}.json"
        files[listing["data"]] = _json(part.data)
    listing["parts"] = {role: _add_part(files, f"{prefix}.{role}", held) for role, held in part.parts.items()}
    return listing


def _read_part(files: dict[str, bytes], listing: Listing) -> Part:
    arrays = safetensors.numpy.load(files[listing["arrays"]]) if "arrays" in listing else {}
    data = json.loads(files[listing["data"]]) if "data" in listing else {}
    parts = {role: _read_part(files, held) for role, held in listing["parts"].items()}
    return Part(listing["kind"], arrays, data, parts)


def _warm(model: Model) -> None:
    """Runs each strategy once, so that no caller meets a slow or broken first run."""
    for strategy in model.predictors:
        outputs = model.run(model.typical, strategy)
        if not all(np.isfinite(output).all() for output in outputs.values()):
            raise ValueError(f"{strategy} does not give finite numbers")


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
    contiguous = {name: np.array(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous)
