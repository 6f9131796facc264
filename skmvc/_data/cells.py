"""What one cell of a table holds: a missing value, a plain number, an ISO date, or words."""

import datetime as dt
import re
import unicodedata
from numbers import Integral
from typing import Any

import numpy as np
import regex

# The package's one vocabulary of missing values. Each part is trusted less than the one before.
#
# What ``astype(str)`` makes of NaN, NaT and NA, which is always missing. "None" may be a category.
MISSING_TEXTS = frozenset(["", "nan", "NaN", "NaT", "<NA>"])
# What R, Excel and databases write for one. It is missing in a file that the command reads.
NULL_WORDS = MISSING_TEXTS | {"NA", "N/A", "#N/A", "NULL", "null"}
# What people type for one. It may be a real category, but it is no number and no date.
_PLACEHOLDER = re.compile(
    r"n[./ ]?[ad]\.?|#.+[!?]|#n/a|null|none|nil|missing|unknown|not \w+|[-\u2013\u2014?.*]+|\\n",
    re.IGNORECASE,
)

_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+")
_BOOLEANS = {"true": "True", "false": "False"}

_ISO_DATE = re.compile(r"(\d{4})[-/](\d\d?)(?:[-/](\d\d?)([T ].+)?)?")
_TIME_OF_DAY = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_DAY = dt.timedelta(days=1)

# Unicode's classes of characters (UTS 18), which the ``re`` module lacks. Chinese and Japanese put
# no spaces between words, which mostly have two ideographs. Nor do alphabets such as Thai, whose
# words have about three graphemes.
IDEOGRAPH = r"[\w&&[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]]"
UNSPACED_LETTER = r"[\w&&\p{Line_Break=Complex_Context}]"
EMOJI = r"[\p{Extended_Pictographic}--\w]|\p{Regional_Indicator}{2}"

_RUN_OF_ONE_SCRIPT = regex.compile(
    rf"(?V1)({IDEOGRAPH}+)|({UNSPACED_LETTER}+)|([\w--{IDEOGRAPH}--{UNSPACED_LETTER}]{{2,}})"
)
_ASCII_WORD = regex.compile(r"\w\w+", regex.ASCII)  # the same rule, and several times as fast
_EMOJI = regex.compile(f"(?V1){EMOJI}")
_GRAPHEME = regex.compile(r"\X")


def is_missing(cell: Any) -> bool:
    """Tell whether a cell is None, NaN, NaT or NA, or a string in ``MISSING_TEXTS``."""
    if isinstance(cell, str):
        return cell.strip() in MISSING_TEXTS
    if isinstance(cell, float):
        return cell != cell
    if isinstance(cell, int | np.ndarray):
        return False
    return cell is None or spell(cell) in MISSING_TEXTS


def is_placeholder(text: str) -> bool:
    """Tell whether this is what people type where they have no number, such as "n/a" or "?"."""
    return _PLACEHOLDER.fullmatch(text) is not None


def spell(cell: Any) -> str:
    """Convert a value to a string that does not depend on its type.

    Readers and missing values turn 1 into 1.0 or "1", and all three give "1".
    """
    if isinstance(cell, np.datetime64):
        cell = cell.astype("M8[us]").item() or "NaT"
    if isinstance(cell, dt.date):
        return str(cell).partition(" 00:00:00")[0]
    if isinstance(cell, Integral):
        return str(cell)
    if isinstance(cell, bytes):
        cell = cell.decode(errors="backslashreplace")
    text = str(cell).strip()
    whole = _WHOLE_FLOAT.fullmatch(text)
    return whole[1] if whole else _BOOLEANS.get(text.lower(), text)


def is_number(text: str) -> bool:
    """Tell whether this is a number as programs write it, such as "-1.5e3"."""
    return _NUMBER.fullmatch(text) is not None


def is_time_of_day(text: str) -> bool:
    """Tell whether this is a time such as "14:30" or "14:30:05"."""
    return _TIME_OF_DAY.fullmatch(text) is not None


def parse_days(text: str) -> float | None:
    """Convert a date that starts with its year, or a time of day, as ``as_days`` does.

    Any other text gives None.
    """
    clock = _TIME_OF_DAY.fullmatch(text)
    if clock:
        hours, minutes, seconds = map(float, clock.groups("0"))
        return dt.timedelta(hours=hours, minutes=minutes, seconds=seconds) / _DAY
    date = _ISO_DATE.fullmatch(text)
    if not date:
        return None
    year, month, day, time = date.groups("")
    padded = f"{year}-{month:0>2}-{day or 1:0>2}{time.removesuffix(' UTC')}"
    try:
        return as_days(dt.datetime.fromisoformat(padded))
    except ValueError:
        return None


def as_days(cell: Any) -> float | None:
    """Convert a date to days since 1970 in UTC, and a duration or a time of day to days.

    Any other value gives None.
    """
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = cell.astype(f"{cell.dtype.kind}8[us]").item()
    if isinstance(cell, dt.datetime):
        cell = (cell if cell.tzinfo else cell.replace(tzinfo=dt.UTC)) - _EPOCH
    return cell / _DAY if isinstance(cell, dt.timedelta) else parse_days(spell(cell))


def split_words(text: str) -> list[str]:
    """Split a text in any script into its words of two or more characters, in lower case.

    Where a script has no spaces, overlapping n-grams stand in for words, as in search engines.
    Each emoji is a word too. Saved models hold these words, so the way in which letters are split
    must never change.
    """
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    text = unicodedata.normalize("NFKC", text).lower()
    words = []
    for ideographs, unspaced_letters, word in _RUN_OF_ONE_SCRIPT.findall(text):
        if ideographs:
            words += _ngrams(ideographs, 2)
        elif unspaced_letters:
            words += _ngrams(unspaced_letters, 3)
        else:
            words.append(word)
    return words + _EMOJI.findall(text)


def _ngrams(run: str, n: int) -> list[str]:
    graphemes = _GRAPHEME.findall(run)
    return ["".join(graphemes[i : i + n]) for i in range(max(len(graphemes) - n, 0) + 1)]
