"""Reads a workbook that a caller has sent, as a file is read."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rowcast.app.formats.base import Rows
from rowcast.app.formats.intake import Intake
from rowcast.app.formats.xlsx.sizes import checked_copy
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.files import is_damage
from rowcast.models.tables.reading import FileOptions
from rowcast.models.tables.table import Table
from rowcast.models.tables.workbook import read_workbook


@dataclass(frozen=True)
class XlsxReader:
    intake: Intake
    sheet: str | None = None

    def read(self, body: bytes) -> Rows:
        return self.intake.from_text(self._blocks(checked_copy(body, self.intake.limits.max_bytes)))

    def _blocks(self, workbook: io.BytesIO) -> Iterator[Table]:
        try:
            yield from read_workbook(workbook, self.intake.model.matcher, FileOptions(sheet=self.sheet))
        except InvalidInputError as error:
            problems = (replace(each, message=each.message.replace("--sheet", "sheet=")) for each in error.problems)
            raise InvalidInputError(problems) from None
        except BaseException as error:
            if is_damage(error):
                raise InvalidInputError("The workbook cannot be read. Is it damaged?") from None
            raise
