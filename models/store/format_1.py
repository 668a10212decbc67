"""Upgrades the manifest of artifact format 1, which rowcast 0.1.0 wrote. The files on disk are left as they are.

Format 1 did not list a strategy's parts. They lay side by side, and were known by their file names. Its
versions took keys and categories literally, and go on doing so.
"""

from typing import Any

_CLASSIFIERS = {
    "weights.safetensors": "linear",
    "network.safetensors": "network",
    "rules.json": "rules",
}


def upgrade(document: dict[str, Any]) -> dict[str, Any]:
    """The same manifest in format 2."""
    parts = {}
    for name, strategy in document["strategies"].items():
        prefix = f"{name}."
        files = {file.removeprefix(prefix): file for file in document["files"] if file.startswith(prefix)}
        parts[name] = _listing(strategy["kind"], files)
    notes = document["recipe"].get("data", {}).get("notes", [])
    features = [feature | {"literal": True} for feature in document["features"]]
    return document | {"format_version": 2, "features": features, "parts": parts, "notes": notes}


def _listing(kind: str, files: dict[str, str]) -> dict[str, Any]:
    """`files` holds the full names of a strategy's files, by what follows the strategy's name in them."""
    if kind == "formula":
        others = {ending: file for ending, file in files.items() if ending != "formula.json"}
        (classifier,) = (_CLASSIFIERS[ending] for ending in others if ending in _CLASSIFIERS)
        return {"kind": kind, "data": files["formula.json"], "parts": {"classifier": _listing(classifier, others)}}

    listing: dict[str, Any] = {"kind": kind, "parts": {}}
    for ending, file in files.items():
        if ending == "scaler.safetensors":
            listing["parts"]["encoder"] = {"kind": "scaler", "arrays": file, "parts": {}}
        elif ending.endswith(".json"):
            listing["data"] = file
        else:
            listing["arrays"] = file
    return listing
