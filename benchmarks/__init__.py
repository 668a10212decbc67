"""Benchmarks, run from a checkout as `python -m benchmarks.<name>`."""

from pathlib import Path

from rowcast.app.settings import Settings

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".bench"
MAX_BYTES, MAX_ROWS, MAX_EXPLAINED_ROWS = (
    Settings.model_fields[name].default for name in ("max_body_bytes", "max_rows", "max_explain_rows")
)
