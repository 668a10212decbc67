"""What mypy must know of the installed package: what each kind of table is answered with. It is never run."""

from typing import Any, assert_type

import polars as pl

import rowcast

model = rowcast.train("rent", pl.DataFrame(), target="Rent")
assert_type(model, rowcast.Model)
assert_type(model.predict("flats.csv"), pl.DataFrame)
assert_type(model.predict(pl.DataFrame(), keep=["Id"]), pl.DataFrame)
assert_type(model.predict({"area": 1}), dict[str, Any])
assert_type(rowcast.Client("").predict("rent", [{"area": 1}], explain=True), list[dict[str, Any]])
assert_type(rowcast.evaluate("rent", "flats.csv").results[0].scores, dict[str, float])
rowcast.lod("rent")  # type: ignore[attr-defined]
