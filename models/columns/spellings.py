"""How people write numbers, blanks, yes and no."""

import re

NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)

BLANK_MARKS = frozenset({"", "?", "n/a", "#n/a", "<na>", "null"})

# These are blanks among numbers, but among words they may be words: NA is Namibia.
BLANK_WORDS = frozenset({"na", "none", "-", "."})

TRUTH = {"true": 1.0, "yes": 1.0, "y": 1.0, "t": 1.0, "false": 0.0, "no": 0.0, "n": 0.0, "f": 0.0}

# Longer text is no number, and is not normalised, since that can take quadratic time.
LONGEST_VALUE = 400
