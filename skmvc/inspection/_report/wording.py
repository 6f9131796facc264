"""Numbers, traits, lists and warnings, formatted as a reader would write them."""

import re
from collections.abc import Sequence

import numpy as np

from .._drawing import shorten
from .._traits import Trait

_DIGITS = 3  # significant ones, unless two means would then look the same
_MAX_DIGITS = 12
_CELL_DIGITS = 4
_GROUPED_FROM = 10_000  # a smaller number may be a year, so its thousands get no comma
_SECONDS_PER_DAY = 86_400
_UNITS_PER_DAY = {"days": 1, "h": 24, "min": 24 * 60, "s": _SECONDS_PER_DAY}
_SMALLEST_PVALUE = 0.001  # smaller ones depend on the far tail of a normal approximation

_ITEM = r"""'[^']*'|"[^"]*"|-?\d+"""
_PYTHON_LIST = re.compile(rf"(?<!\w)\[(?:{_ITEM})(?:, (?:{_ITEM}))*\]")


def trait_values(trait: Trait) -> list[str]:
    """Format a trait's value inside its cluster and outside it, in the user's units."""
    if trait.type in ("category", "word", "flag"):
        return list(map(percent, trait.means))
    texts = _TIME_FORMATS.get(trait.type, _numbers)(trait.means)
    if trait.is_middle:
        own, lowest, highest = texts
        return [own, f"{lowest} to {highest}"]
    if trait.type == "count" and min(trait.nonzero) < 0.5:
        pairs = zip(texts, trait.nonzero, strict=True)
        return [f"{text} (in {percent(share)})" for text, share in pairs]
    return texts


def cell(value: str | float | None, column_type: str) -> str:
    """Format one value of a table. A missing value gives an empty string."""
    if isinstance(value, str):
        return shorten(value)
    if value is None or np.isnan(value):
        return ""
    if column_type in _TIME_FORMATS:
        return _TIME_FORMATS[column_type]([value])[0].removesuffix(" 00:00:00")
    if _GROUPED_FROM <= abs(value) < 10**_MAX_DIGITS:
        return f"{value:.0f}"
    if 10 <= abs(value) < _GROUPED_FROM:
        return f"{value:.2f}".rstrip("0").rstrip(".")
    return f"{value:.{_CELL_DIGITS}g}"


def number(value: float, digits: int = _DIGITS) -> str:
    """Format a number with this many significant digits, but never round its whole part."""
    if 10**digits - 1 <= abs(value) < 10**_MAX_DIGITS:
        return f"{value:,.0f}" if abs(value) >= _GROUPED_FROM else f"{value:.0f}"
    return f"{value:.{digits}g}"


def percent(share: float) -> str:
    """Format a share. Only exactly none is "0%", and only exactly all is "100%"."""
    text = f"{abs(share):.0%}"
    if 0 < round(share, 12) < 1:
        return {"0%": "<1%", "100%": ">99%"}.get(text, text)
    return text


def pvalue(p: float) -> str:
    return f"p < {_SMALLEST_PVALUE}" if p < _SMALLEST_PVALUE else f"p = {p:.3f}"


def count(n: int, noun: str) -> str:
    """Format a number of things, as in "1 row" and "2 rows"."""
    return f"{number(n)} {noun}{'' if n == 1 else 's'}"


def listed(items: Sequence[str], max_items: int = 8) -> str:
    """Join items, as in "a, b and c"."""
    if len(items) > max_items:
        items = [*items[:max_items], f"{len(items) - max_items} more"]
    if len(items) == 1:
        return items[0]
    return f"{', '.join(items[:-1])} and {items[-1]}"


def plain_warning(text: str) -> str:
    """Write out the Python lists in a warning: ``['a', 'b']`` becomes ``'a' and 'b'``."""
    return _PYTHON_LIST.sub(lambda match: listed(re.findall(_ITEM, match[0])), text)


def _numbers(values: Sequence[float]) -> list[str]:
    """Format numbers with enough digits to tell them apart."""
    for digits in range(_DIGITS, _MAX_DIGITS + 1):
        texts = [number(value, digits) for value in values]
        if len(set(texts)) == len(texts):
            break
    return texts


def _dates(days: Sequence[float]) -> list[str]:
    """Format days since 1970, with the time of day if they lie within a day of each other."""
    times = (np.array(days) * _SECONDS_PER_DAY).round().astype("datetime64[s]")
    texts = np.datetime_as_string(times, "D" if np.ptp(days) > 1 else "s")
    return [text.replace("T", " ") for text in texts]


def _durations(days: Sequence[float]) -> list[str]:
    """Format durations in the largest unit of which the longest has at least one."""
    longest = max(map(abs, days))
    unit = next((name for name, per_day in _UNITS_PER_DAY.items() if longest * per_day >= 1), "s")
    return [f"{text} {unit}" for text in _numbers([d * _UNITS_PER_DAY[unit] for d in days])]


def _times_of_day(days: Sequence[float]) -> list[str]:
    """Format times of day, with seconds unless they are whole minutes or lie far apart."""
    seconds = np.rint(np.array(days) * _SECONDS_PER_DAY).astype(int)
    texts = [f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}" for s in seconds]
    if (seconds % 60).any() and np.ptp(seconds) < 3600:
        return texts
    return [text.rpartition(":")[0] for text in texts]


_TIME_FORMATS = {"date": _dates, "duration": _durations, "time of day": _times_of_day}
