"""Numbers as people write them: with a currency or a unit, and with marks between thousands."""

import re
import unicodedata
from typing import NamedTuple

CURRENCY_SIGNS = "$€£¥₹"

_CURRENCY = rf"[{CURRENCY_SIGNS}]|USD|EUR|GBP|CHF"
_PARTS = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>{_CURRENCY})? ?(?P<inner>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?P<exponent>[eE][-+]?\d+)?(?P<closing>[-)]?)"
    rf" ?(?P<unit>{_CURRENCY}|[%‰]|°?[^\W\d_]+(?:/[^\W\d_]+)?[23]?|°)?(?P<last>\)?)"
)
_NEGATIVE = {"": False, "+": False, "-": True, "()": True}  # accountants write (5) and 5- for -5
_DIGITS = {
    # Thousands are in threes; in India, all but the last group are in twos.
    point: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{comma}' ])(\d{{2,3}}\2)*\d{{3}})({re.escape(point)}\d+)?"
    )
    for point, comma in (".,", ",.")
}
_POINT_OR_THOUSANDS = re.compile(r"(?<![\d,])[1-9]\d{0,2}\.\d{3}(?!\d)")
_PLAIN_MARKS = str.maketrans("\u2212\u2019", "-'")


class Quantity(NamedTuple):
    value: float
    unit: str  # or a currency, or ""

    @property
    def is_money(self) -> bool:
        return re.fullmatch(_CURRENCY, self.unit) is not None


def read_quantity(text: str, decimal: str = ".") -> Quantity | None:
    """The number in text such as ``-$1,200.50`` or ``12 kg``; None if that is not all it holds."""
    parts = _PARTS.fullmatch(unicodedata.normalize("NFKC", text).translate(_PLAIN_MARKS))
    if not parts and text.startswith("(") and text.endswith(")"):  # as in ($5)
        return read_quantity(f"-{text[1:-1]}", decimal)
    if not parts or not _DIGITS[decimal].fullmatch(parts["digits"]):
        return None
    is_negative = _NEGATIVE.get("".join(parts.group("sign", "inner", "closing", "last")))
    if is_negative is None or (parts["currency"] and parts["unit"]):
        return None
    whole, _, fraction = parts["digits"].partition(decimal)
    value = float(f"{''.join(filter(str.isdigit, whole))}.{fraction}{parts['exponent'] or ''}")
    return Quantity(-value if is_negative else value, parts["currency"] or parts["unit"] or "")


def read_money(text: str) -> Quantity | None:
    """An amount with a currency, unless it is like ``€1.200``, which countries read differently."""
    amount = read_quantity(text)
    return amount if amount and amount.is_money and not _POINT_OR_THOUSANDS.search(text) else None
