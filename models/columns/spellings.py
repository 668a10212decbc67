"""How people write numbers, blanks, yes and no."""

import re
from collections.abc import Iterable

NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)

BLANK_MARKS = frozenset({"", "?", "n/a", "#n/a", "<na>", "null"})

# These are blanks among numbers, but among words they may be words: NA is Namibia, and Nan is a province.
BLANK_WORDS = frozenset({"na", "nan", "none", "-", ".", "\N{EN DASH}", "\N{EM DASH}"})

TRUTH = {"true": 1.0, "yes": 1.0, "y": 1.0, "t": 1.0, "false": 0.0, "no": 0.0, "n": 0.0, "f": 0.0}
TRUTH_OR_DIGIT = TRUTH | {"1": 1.0, "0": 0.0, "1.0": 1.0, "0.0": 0.0}

# What a spreadsheet shows for a formula that failed, such as #DIV/0! or #NAME?.
FORMULA_ERROR = re.compile(r"#[a-z/0_]+[!?]", re.IGNORECASE)
# What the workbook reader puts in a cell whose formula has never been calculated.
UNCALCULATED = "#UNCALCULATED!"

# Longer text is no number, and is not normalised, since that can take quadratic time.
LONGEST_VALUE = 400


def is_yes_or_no(spellings: Iterable[str]) -> bool:
    """Whether these are ways to write yes and no, with both among them. F, T and N together are not."""
    words = {text.lower() for text in spellings}
    if {TRUTH_OR_DIGIT.get(word) for word in words} != {0, 1}:
        return False
    return not (words & {"y", "n"} and words & {"t", "f"})
