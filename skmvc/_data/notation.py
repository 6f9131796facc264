"""Numbers and dates as people write them: with units, currencies, and local marks and orders."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from .cells import is_number, is_placeholder, parse_days

MOST = 0.8  # in a column with this share of numbers or dates, the other cells are mistakes
MAX_CODES = 12  # whole numbers may be codes for categories if they are no more varied than months
_NEARLY_ALL = 0.95  # in place of ``MOST``, where the numbers may be such codes

_CURRENCY_SIGNS = "$€£¥₹"
_CURRENCY = rf"[{_CURRENCY_SIGNS}]|USD|EUR|GBP|CHF"
_QUANTITY = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>{_CURRENCY})? ?(?P<inner>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?P<exponent>[eE][-+]?\d+)?(?P<closing>[-)]?)"
    rf" ?(?P<unit>{_CURRENCY}|[%‰]|°?[^\W\d_]+(?:/[^\W\d_]+)?[23]?|°)?(?P<last>\)?)"
)
_IS_NEGATIVE = {"": False, "+": False, "-": True, "()": True}  # accountants write (5) and 5- for -5
_DIGITS_BY_DECIMAL_MARK = {
    # Thousands come in groups of three. In India, all but the last group have two digits.
    decimal: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{thousands}' ])(\d{{2,3}}\2)*\d{{3}})({re.escape(decimal)}\d+)?"
    )
    for decimal, thousands in (".,", ",.")
}
_POINT_OR_THOUSANDS = re.compile(r"(?<![\d,])[1-9]\d{0,2}\.\d{3}(?!\d)")
_TO_ASCII_MARKS = str.maketrans("\u2212\u2019", "-'")

# Looser than ``_QUANTITY``: it also matches what is meant as a number but cannot be read as one.
_LIKE_A_QUANTITY = re.compile(
    rf"(?P<before>[-+\u2212<>=≤≥~('{_CURRENCY_SIGNS}\s]*|(?:USD|EUR|GBP|CHF)\s-?)"
    r"(?P<digits>[.,]?\d+(?:[.,'\u2019\s]\d+)*)(?:[eE][-+]?\d+)?"
    r"(?![A-Z]$)\s?(?P<unit>[^\d\s]{0,10}[23]?)"  # but 12B is a seat or a well
)
_COMMON_UNIT = re.compile(rf"[mkµu]?[gml]|cm|mL|lbs?|oz|ft|%|°[CF]?|[{_CURRENCY_SIGNS}]")
_LEADING_ZERO = re.compile(r"0\d")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_LOCAL_DATE = re.compile(
    rf"(\d\d?([-/.])\d\d?\2(\d\d){{1,2}}|\d{{4}}\.\d\d\.\d\d"
    rf"|([a-z]+, )?(\d\d?(st|nd|rd|th|\.)?[- ]{_MONTH}|{_MONTH} \d\d?(st|nd|rd|th)?)"
    r",?[- ]\d{2,4})(,? \d\d?:\d\d.*)?",
    re.IGNORECASE,
)


class Quantity(NamedTuple):
    """A number with its unit or currency, which is "" if it has none."""

    value: float
    unit: str

    @property
    def is_money(self) -> bool:
        return re.fullmatch(_CURRENCY, self.unit) is not None


def read_quantity(text: str, decimal: str = ".") -> Quantity | None:
    """Read text such as ``-$1,200.50`` or ``12 kg``. Any other text gives None."""
    parts = _QUANTITY.fullmatch(unicodedata.normalize("NFKC", text).translate(_TO_ASCII_MARKS))
    if not parts and text.startswith("(") and text.endswith(")"):  # as in ($5)
        return read_quantity(f"-{text[1:-1]}", decimal)
    if not parts or not _DIGITS_BY_DECIMAL_MARK[decimal].fullmatch(parts["digits"]):
        return None
    is_negative = _IS_NEGATIVE.get("".join(parts.group("sign", "inner", "closing", "last")))
    if is_negative is None or (parts["currency"] and parts["unit"]):
        return None
    grouped, _, fraction = parts["digits"].partition(decimal)
    whole = "".join(filter(str.isdigit, grouped))
    value = float(f"{whole}.{fraction}{parts['exponent'] or ''}")
    return Quantity(-value if is_negative else value, parts["currency"] or parts["unit"] or "")


def read_money(text: str) -> Quantity | None:
    """Read an amount with a currency, but not one like ``€1.200``, which has two readings."""
    amount = read_quantity(text)
    if amount is None or not amount.is_money or _POINT_OR_THOUSANDS.search(text):
        return None
    return amount


def decimal_mark(text: str) -> str | None:
    """Return the only decimal mark with which this is a number: "," for "1,5", None for "1,500"."""
    if "." not in text and "," not in text:
        return None
    marks = [mark for mark in ".," if read_quantity(text, mark)]
    return marks[0] if len(marks) == 1 else None


def is_local_date(text: str) -> bool:
    """Tell whether this is a date in any other form than 2024-12-31."""
    return _LOCAL_DATE.fullmatch(text) is not None


def written_type(counts: Counter[str]) -> str | None:
    """Tell whether strings mostly spell "number"s or "date"s, in any notation; None if neither.

    ``counts`` has the number of cells of each distinct string. Placeholders are not counted.
    """
    counts = Counter({text: n for text, n in counts.items() if not is_placeholder(text)})
    if not counts:
        return None
    if all(map(is_number, counts)):
        is_code = any(map(_LEADING_ZERO.match, counts))  # such as a postcode
        return None if is_code else "number"
    dates = [text for text in counts if is_local_date(text) or parse_days(text) is not None]
    if share_of_cells(dates, counts) >= MOST:
        return "date"
    return "number" if _are_measurements(counts) else None


def share_of_cells(texts: Iterable[str], counts: Counter[str]) -> float:
    """Return the share of a column's cells that hold one of these distinct strings."""
    return sum(counts[text] for text in texts) / counts.total()


def _are_measurements(counts: Counter[str]) -> bool:
    """Tell measurements such as "1,5" and "12 kg" from categories such as "1st", "4WD" and "3+"."""
    candidates = {text: _LIKE_A_QUANTITY.fullmatch(text) for text in counts}
    matches = {text: match for text, match in candidates.items() if match}
    share = share_of_cells(matches, counts)
    if share < MOST:
        return False
    has_marks = any(not match["digits"].isdigit() for match in matches.values())
    units = (match["unit"] or match["before"].strip() for match in matches.values())
    has_unit = any(map(_COMMON_UNIT.fullmatch, units))
    return len(matches) > MAX_CODES or _NEARLY_ALL <= share < 1 or has_marks or has_unit
