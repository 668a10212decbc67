"""Benchmarks, run from a checkout as `python -m benchmarks.<name>`."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".bench"
