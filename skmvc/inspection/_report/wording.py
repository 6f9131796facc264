"""Numbers, traits and lists as a reader would write them."""

from collections.abc import Sequence

import numpy as np

from .._drawing import NAME_LENGTH, clipped
from .._traits import Trait

_DIGITS = 3  # significant ones, unless the two sides then look the same
_MAX_DIGITS = 12
_CELL_DIGITS = 4
_GROUPED = 10_000  # a smaller number may be a year, so its thousands get no comma
_SECONDS_PER_DAY = 86_400
_SMALLEST_P = 0.001  # below it, the digits say more of the null model than of the data


def sides(trait: Trait) -> list[str]:
    """The trait inside its cluster and outside, in the user's units."""
    if trait.type in ("category", "word", "flag"):
        return list(map(percent, trait.means))
    texts = _TIMES.get(trait.type, _numbers)(*trait.means)
    if trait.is_middle:
        return [texts[0], f"{texts[1]} to {texts[2]}"]
    if trait.type == "count" and min(trait.nonzero) < 0.5:
        return [f"{text} (in {percent(s)})" for text, s in zip(texts, trait.nonzero, strict=True)]
    return texts


def cell(value: str | float | None, kind: str) -> str:
    """One value of a table; nothing for a gap."""
    if isinstance(value, str):
        return clipped(value, NAME_LENGTH)
    if value is None or np.isnan(value):
        return ""
    if kind in _TIMES:
        return _TIMES[kind](value)[0].removesuffix(" 00:00:00")
    decimals = f"{value:.2f}".rstrip("0").rstrip(".")
    return decimals if 10 <= abs(value) < 10**_MAX_DIGITS else f"{value:.{_CELL_DIGITS}g}"


def number(value: float, digits: int = _DIGITS) -> str:
    if 10**digits - 1 <= abs(value) < 10**_MAX_DIGITS:
        return f"{value:,.0f}" if abs(value) >= _GROUPED else f"{value:.0f}"
    return f"{value:.{digits}g}"


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    share, text = round(share, 12) + 0.0, f"{abs(share):.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 0 < share < 1 else text


def pvalue(p: float) -> str:
    if np.isnan(p):
        return "not tested"
    return f"p < {_SMALLEST_P}" if p < _SMALLEST_P else f"p = {p:.3f}"


def count(n: int, noun: str) -> str:
    return f"{number(n)} {noun}{'' if n == 1 else 's'}"


def listed(items: Sequence[str], most: int = 8) -> str:
    """As in "a, b and c"."""
    items = [*items[:most], f"{len(items) - most} more"] if len(items) > most else items
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _numbers(*means: float) -> list[str]:
    for digits in range(_DIGITS, _MAX_DIGITS + 1):
        texts = [number(mean, digits) for mean in means]
        if len(set(texts)) == len(texts):
            break
    return texts


def _dates(*days: float) -> list[str]:
    times = (np.array(days) * _SECONDS_PER_DAY).round().astype("datetime64[s]")
    texts = np.datetime_as_string(times, "D" if np.ptp(days) > 1 else "s")
    return [text.replace("T", " ") for text in texts]


def _durations(*days: float) -> list[str]:
    units = ("days", 1), ("h", 24), ("min", 24 * 60), ("s", _SECONDS_PER_DAY)
    unit, per_day = next((u for u in units if max(map(abs, days)) * u[1] >= 1), units[-1])
    return [f"{text} {unit}" for text in _numbers(*(value * per_day for value in days))]


def _clocks(*days: float) -> list[str]:
    """With seconds, unless they are whole minutes or lie far apart."""
    seconds = np.rint(np.array(days) * _SECONDS_PER_DAY).astype(int)
    is_fine = (seconds % 60).any() and np.ptp(seconds) < 3600
    return [f"{s // 3600:02}:{s // 60 % 60:02}" + f":{s % 60:02}" * int(is_fine) for s in seconds]


_TIMES = {"date": _dates, "duration": _durations, "clock": _clocks}
