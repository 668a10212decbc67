"""Writes a worksheet whose cells read back as they were."""

import io
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl

from rowcast.models.errors import RefusedError

_MAX_ROWS = 1_048_575
_MAX_DIGITS = 15  # A spreadsheet keeps no more of a number.
_FIRST_SAFE_MONTH = (1900, 3)  # Spreadsheets count days from 1900, and wrongly give it a 29 February.
_DATE_WIDTH = 19  # In a narrower column, a spreadsheet shows a date as ####.
_OPTIONS = {
    "strings_to_formulas": False,
    "strings_to_urls": False,
    "nan_inf_to_errors": True,
    "remove_timezone": True,
    "default_date_format": "yyyy-mm-dd hh:mm:ss",
}


def write_xlsx(scan: pl.LazyFrame, path: Path) -> None:
    """It leaves scratch files in the path's folder if it fails."""
    path.write_bytes(to_xlsx(scan, scratch=path.parent))


def to_xlsx(scan: pl.LazyFrame, scratch: Path | None = None) -> bytes:
    """With a `scratch` folder, the rows wait there instead of in memory."""
    import xlsxwriter

    if scan.select(pl.len()).collect().item() > _MAX_ROWS:
        raise RefusedError(f"A worksheet holds at most {_MAX_ROWS:,} rows. Write .csv or .parquet instead.")
    # The archive is put together in memory: on a full disk, zipfile would fail once more as it is collected.
    archive = io.BytesIO()
    storage = {"constant_memory": True, "tmpdir": str(scratch)} if scratch else {"in_memory": True}
    book = xlsxwriter.Workbook(archive, _OPTIONS | storage)
    _fill(book.add_worksheet(), scan)
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # It wraps the OSError.
    return archive.getvalue()


def _fill(sheet: Any, scan: pl.LazyFrame) -> None:
    # Whatever the options say, xlsxwriter would make an array formula of a text such as "{=A1}".
    sheet.add_write_handler(str, type(sheet).write_string)
    sheet.add_write_handler(int, _write_long_number)
    sheet.add_write_handler(Decimal, _write_long_number)
    sheet.add_write_handler(date, _write_early_date)
    sheet.add_write_handler(datetime, _write_early_date)
    schema = scan.collect_schema()
    for column, dtype in enumerate(schema.dtypes()):
        if dtype.is_temporal():
            sheet.set_column(column, column, _DATE_WIDTH)
    sheet.write_row(0, 0, schema.names())
    rows = (row for block in scan.collect_batches() for row in block.iter_rows())
    for number, row in enumerate(rows, 1):
        # xlsxwriter cuts a long text short and drops the rest of its row, and says so only by this code.
        error_code = sheet.write_row(number, 0, row)
        if error_code:
            raise RefusedError(f"Row {number} has a text too long for a worksheet. Write .csv or .parquet instead.")


def _write_early_date(sheet: Any, row: int, column: int, day: date, cell_format: Any = None) -> Any:
    """A date from before a spreadsheet's calendar becomes text. None leaves any other to xlsxwriter."""
    if (day.year, day.month) >= _FIRST_SAFE_MONTH:
        return None
    return sheet.write_string(row, column, str(day), cell_format)


def _write_long_number(sheet: Any, row: int, column: int, number: int | Decimal, cell_format: Any = None) -> Any:
    """An exact number that would lose digits, such as a long id, becomes text. None leaves any other to xlsxwriter."""
    text = format(Decimal(number), "f")
    digits = text.rstrip("0") if "." in text else text
    if len(digits.replace(".", "").lstrip("-0")) <= _MAX_DIGITS:
        return None
    return sheet.write_string(row, column, text, cell_format)
