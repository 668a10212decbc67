"""Imports an ONNX model, and publishes it. Importing this raises RefusedError where training is not installed."""

from dataclasses import asdict
from pathlib import Path

from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError, RefusedError
from rowcast.models.store.artifact import REPORT
from rowcast.models.store.store import Store
from rowcast.models.tables.data_rows import data_rows
from rowcast.models.tables.files import Source, read_whole, source_name
from rowcast.models.tables.reading import FileOptions
from rowcast.workflows.training import TURN, Trained, require_writable
from rowcast.workflows.training_options import check_threshold

try:
    from rowcast.training import report
    from rowcast.training.importing.assembly import Choices as Choices
    from rowcast.training.importing.assembly import assemble
    from rowcast.training.importing.onnx_file import read_onnx
    from rowcast.training.recipe import Data, check_name
except ModuleNotFoundError as error:
    raise RefusedError(f"Importing needs {error.name}: use a full install of rowcast, or its `train` image.") from None


def import_version(
    store: Store, name: str, path: Path, source: Source, choices: Choices, options: FileOptions, keep_rows: bool
) -> Trained:
    """The store is left as it was, unless all goes well."""
    check_name(name)
    check_threshold(choices.threshold)
    require_writable(store.root / name)
    file = read_onnx(path)
    table = read_whole(source, Matcher([Column(name=choices.target)]), options)
    data = Data(file=source.name if isinstance(source, Path) else "", **asdict(options))
    with TURN:
        try:
            table, notes = data_rows(table, keep_rows)
            imported = assemble(name, file, table, choices, data, notes)
        except InvalidInputError as error:
            raise RefusedError(f"Cannot import {path} with {source_name(source)}:\n{error}") from None
        page = report.draft(imported)
    version = store.publish(imported.model, page)
    return Trained(version, store.folder(name, version) / REPORT)
