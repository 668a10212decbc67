"""Numbers as people write them: `1.234,5`, `$195,918`, `16,41,000`, `1.5 kg`, `11.2%`, `(71)`, `<0.5` and `3+`."""

import re
import unicodedata
from typing import NamedTuple

from rowcast.models.columns import faults
from rowcast.models.columns.spellings import LONGEST_VALUE

_CURRENCY_SIGNS = "$¢£¥\u20a0-\u20c0฿"  # A range of a regular expression, with € and ₹ in it.
_CURRENCY_CODES = "USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|AED|SGD|HKD|KRW"
_CURRENCY = re.compile(rf"[A-Z]{{0,2}}[{_CURRENCY_SIGNS}]|{_CURRENCY_CODES}|(?:Rs|Rp|kr|Fr|zł|Kč)\.?")

_NUMERAL = re.compile(
    rf"""
    (?P<bound>[<>≤≥]=?)?
    (?P<signs_1>[-+( ]*+) (?P<currency>{_CURRENCY.pattern})? (?P<signs_2>[-+( ]*+)
    (?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?) (?P<exponent>[eE][+-]?[0-9]{{1,4}})?
    (?:[.,/]-)?  # A price may end so, to show that it has no cents.
    (?P<signs_3>[+) ]*+) (?P<unit>(?:[^\W\d_]|[°%‰/"{_CURRENCY_SIGNS}])[^\d()+,;:-]{{0,15}}?[23]?)? (?P<signs_4>[-+) ]*)
    """,
    re.VERBOSE,
)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}

_FULL_WIDTH = {0xFEE0 + code: code for code in range(ord("!"), ord("~") + 1)}
_TO_ASCII = _FULL_WIDTH | str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")


def _digits_pattern(decimal: str, group: str) -> re.Pattern[str]:
    in_threes = rf"[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+"
    as_in_india = rf"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    return re.compile(rf"(?:{in_threes}|{as_in_india}|[0-9]*)(?:[{decimal}][0-9]+)?")


_DIGITS_BY_DECIMAL = {".": _digits_pattern(".", group=","), ",": _digits_pattern(",", group=".")}
OTHER_MARK = {".": ",", ",": "."}
COULD_BE_EITHER = "[1-9][0-9]{0,2}[.,][0-9]{3}"
_COULD_BE_EITHER = re.compile(COULD_BE_EITHER)


class Marks(NamedTuple):
    """How to read `1.234` and `1,234`, which every other number settles by itself. A sign in neither is refused."""

    decimal: str
    thousands: str = ""


class Numeral(NamedTuple):
    """A written number, taken apart."""

    sign: str
    digits: str  # With their marks.
    exponent: int
    unit: str  # Whether it stood before or after the digits.
    open_ended: bool  # It is the end of a scale, as `<0.5` and `3+` are.

    def decimal_marks(self) -> list[str]:
        """The decimal marks with which the digits make sense."""
        if self.unit in ("$", "£", "₹", "¥") and "," in self.digits and _COULD_BE_EITHER.fullmatch(self.digits):
            return ["."]  # These currencies are not written with three decimals after a comma.
        return [mark for mark, pattern in _DIGITS_BY_DECIMAL.items() if pattern.fullmatch(self.digits)]

    def value(self, marks: Marks, shift: int = 0) -> float:
        """The number times 10 to the `shift`, or a fault."""
        possible = self.decimal_marks()
        if not possible:
            return faults.MISPLACED_MARK
        decimal = possible[0]
        if len(possible) > 1 and _COULD_BE_EITHER.fullmatch(self.digits):
            mark = self.digits[-4]
            if mark not in marks.decimal + marks.thousands:
                return faults.AMBIGUOUS_MARK
            decimal = OTHER_MARK[mark] if mark in marks.thousands else mark
        ungrouped = self.digits.replace(OTHER_MARK[decimal], "").replace(" ", "").replace("'", "")
        # Shifting in the text gives exactly the float that a workbook holds for 11.2%, which dividing would not.
        return float(f"{self.sign}{ungrouped.replace(',', '.')}e{self.exponent + shift}")


def split_numeral(text: str) -> Numeral | None:
    """The parts of a text that is one number, however it is dressed."""
    if len(text) > LONGEST_VALUE:
        return None
    if not text.isascii():
        text = text.translate(_TO_ASCII)
    match = _NUMERAL.fullmatch(" ".join(text.split()))
    if match is None:
        return None
    bound, signs_1, currency, signs_2, digits, exponent, signs_3, unit, signs_4 = match.groups("")
    signs_after = signs_3 + signs_4
    sign = _SIGNS.get((signs_1 + signs_2 + signs_after).replace(" ", ""))
    if sign is None:
        return None
    whole_unit = f"{currency} {unit}".strip()
    return Numeral(sign, digits, int(exponent[1:] or 0), whole_unit, bool(bound) or "+" in signs_after)


def unit_key(unit: str) -> str:
    """What the spellings of one unit have in common: `sq. ft` and `SqFt`, or `year` and `years`."""
    key = unicodedata.normalize("NFKC", unit).casefold().replace(".", "").replace(" ", "")
    return key.removesuffix("s") if len(key) > 2 else key


def is_currency(unit: str) -> bool:
    return _CURRENCY.fullmatch(unit) is not None
