"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Name = Annotated[
    str,
    Argument(help="The model, as `rowcast list` names it."),
]
StoreOption = Annotated[
    Path,
    Option("--store", envvar="ROWCAST_STORE", metavar="DIR", help="The folder of models."),
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="The file's encoding, if not UTF-8, UTF-16 or Windows-1252."),
]
Sheet = Annotated[
    str | None,
    Option(metavar="NAME", help="The workbook's sheet. By default, the one that holds the columns."),
]
DecimalMark = Annotated[
    str | None,
    Option("--decimal", metavar="MARK", help="The decimal mark, . or , for a file whose numbers do not show it."),
]
KeepRows = Annotated[
    bool,
    Option("--keep-rows", help="Rows that look like totals or notes are data."),
]
Threshold = Annotated[
    float | None,
    Option(metavar="P", help="Of two classes, answer the positive one from this probability up."),
]
Since = Annotated[
    str | None,
    Option(metavar="TIME", help="Only records from this day or time, in UTC, or from so long ago, such as 7d."),
]
Until = Annotated[
    str | None,
    Option(metavar="TIME", help="Only records up to the end of this day, or before this time."),
]
OutcomesFile = Annotated[
    Path | None,
    Option("--outcomes", metavar="FILE", help="What really happened to the rows of a record folder."),
]
On = Annotated[
    str | None,
    Option(metavar="COL", help="What the record and the outcomes share: a kept column, or request_id."),
]
Output = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        metavar="OUT",
        help="A .csv, .tsv, .parquet, .arrow, .json(l) or .xlsx file. [default: CSV to stdout]",
    ),
]
Yes = Annotated[
    bool,
    Option("--yes", "-y", help="Do not ask first."),
]
Positive = Annotated[
    str | None,
    Option(metavar="CLASS", help="Of two classes. By default yes, true or 1, or else the rarer."),
]
Promote = Annotated[
    bool,
    Option("--promote", help="Make the version live. A first version always is."),
]
