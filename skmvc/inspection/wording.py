"""Markers and p-values in words, for the report."""

import numpy as np

from .._markers import SHARES, Contrast

_DIGITS = 3  # significant ones, unless the two sides then look the same
_MAX_DIGITS = 12
_SECONDS_PER_DAY = 86_400
_SMALLEST_P = 0.001  # below it, the digits say more of the null model than of the data


def sides(marker: Contrast) -> tuple[str, str]:
    """The marker inside its cluster and outside, in the user's units."""
    means = marker.mean_inside, marker.mean_outside
    if marker.type in SHARES:
        inside, outside = (f"{mean:.0%}" for mean in means)
    elif marker.type == "date":
        inside, outside = _dates(*means)
    elif marker.type == "duration":
        inside, outside = _durations(*means)
    else:
        inside, outside = _numbers(*means)
    if marker.type == "count":
        inside += f" ({marker.nonzero_inside:.0%})"
        outside += f" ({marker.nonzero_outside:.0%})"
    return inside, outside


def pvalue(p: float) -> str:
    if np.isnan(p):
        return "not tested"
    return f"< {_SMALLEST_P}" if p < _SMALLEST_P else f"{p:.3f}"


def _numbers(*means: float) -> list[str]:
    for digits in range(_DIGITS, _MAX_DIGITS + 1):
        texts = [
            f"{mean:,.0f}" if abs(mean) >= 10**digits - 1 else f"{mean:,.{digits}g}"
            for mean in means
        ]
        if texts[0] != texts[1]:
            break
    return texts


def _dates(*days: float) -> list[str]:
    times = (np.array(days) * _SECONDS_PER_DAY).round().astype("datetime64[s]")
    texts = np.datetime_as_string(times, "D" if abs(days[0] - days[1]) > 1 else "s")
    return [text.replace("T", " ") for text in texts]


def _durations(*days: float) -> list[str]:
    units = ("days", 1), ("h", 24), ("min", 24 * 60), ("s", _SECONDS_PER_DAY)
    unit, per_day = next((u for u in units if max(map(abs, days)) * u[1] >= 1), units[-1])
    return [f"{text} {unit}" for text in _numbers(*(value * per_day for value in days))]
