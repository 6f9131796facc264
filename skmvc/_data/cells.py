"""The cells of a table's column as numbers, days or strings, whatever container they came in."""

import datetime as dt
import re
import unicodedata
from numbers import Integral
from typing import Any

import numpy as np
import regex

WORDS = ("category", "text")  # the types whose cells are strings; the others' are floats
_SPELT_GAPS = frozenset(["", "nan", "NaN", "NaT", "<NA>"])  # what astype(str) makes of a gap
TRUTHS = {"true": "True", "false": "False"}
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)
_WHOLE = re.compile(r"(-?\d+)\.0+")
_ISO_DATE = re.compile(r"(\d{4})[-/](\d\d?)(?:[-/](\d\d?)([T ].+)?)?")
_CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_DAY = dt.timedelta(days=1)

# Scripts that put no spaces between words: those of China and Japan, whose words mostly have two
# characters, and alphabets such as Thai, whose words have about three graphemes.
IDEOGRAPH = r"[\w&&[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]]"
UNSPACED_LETTER = r"[\w&&\p{Line_Break=Complex_Context}]"

_RUN = regex.compile(
    rf"(?V1)({IDEOGRAPH}+)|({UNSPACED_LETTER}+)|([\w--{IDEOGRAPH}--{UNSPACED_LETTER}]{{2,}})"
)
_ASCII_WORD = regex.compile(r"\w\w+", regex.ASCII)  # the same rule, and several times as quick
_GRAPHEME = regex.compile(r"\X")


class UnreadableCell(ValueError):
    """A cell that is not of the type asked for. It is the one argument."""


def is_pil_image(cell: Any) -> bool:
    return hasattr(cell, "getbands")


def is_gap(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.strip() in _SPELT_GAPS
    if isinstance(cell, float):
        return cell != cell
    if isinstance(cell, np.ndarray):  # which is slow to spell
        return False
    return cell is None or (not isinstance(cell, int) and spell(cell) in _SPELT_GAPS)


def spell(cell: Any) -> str:
    """One spelling for each value, since readers and gaps turn 1 into 1.0 or "1"."""
    if isinstance(cell, np.datetime64):
        cell = cell.astype("M8[us]").item() or "NaT"
    if isinstance(cell, dt.date):
        return str(cell).partition(" 00:00:00")[0]
    text = (
        cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
    ).strip()
    if isinstance(cell, Integral):
        return text
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else TRUTHS.get(text.lower(), text)


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def parse_days(text: str) -> float | None:
    """The days in a date that starts with its year, or in a time of day; None for other text."""
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = map(float, clock.groups("0"))
        return dt.timedelta(hours=hours, minutes=minutes, seconds=seconds) / _DAY
    if not (date := _ISO_DATE.fullmatch(text)):
        return None
    year, month, day, time = date.groups("")
    try:
        written = f"{year}-{month:0>2}-{day or 1:0>2}{time.removesuffix(' UTC')}"
        return cell_days(dt.datetime.fromisoformat(written))
    except ValueError:
        return None


def cell_days(cell: Any) -> float:
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = cell.astype(f"{cell.dtype.kind}8[us]").item()
    if isinstance(cell, dt.datetime):
        cell = (cell if cell.tzinfo else cell.replace(tzinfo=dt.UTC)) - _EPOCH
    days = cell / _DAY if isinstance(cell, dt.timedelta) else parse_days(spell(cell))
    if days is None:
        raise UnreadableCell(spell(cell))
    return days


def split_words(text: str) -> list[str]:
    """The words of two or more characters, in lower case and with their vowel signs.

    Where a script has no spaces, overlapping n-grams stand in for words, as in search engines.
    """
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    words: list[str] = []
    for ideographs, letters, word in _RUN.findall(unicodedata.normalize("NFKC", text).lower()):
        words += [word] if word else _ngrams(ideographs, 2) if ideographs else _ngrams(letters, 3)
    return words


def _ngrams(run: str, n: int) -> list[str]:
    graphemes = _GRAPHEME.findall(run)
    return ["".join(graphemes[i : i + n]) for i in range(max(len(graphemes) - n, 0) + 1)]
