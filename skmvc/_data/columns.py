"""Telling what a column is from its values: numbers, dates, categories, free text or ids."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import filterfalse
from numbers import Real
from typing import Any

import numpy as np
import regex

from .cells import (
    IDEOGRAPH,
    TRUTHS,
    UNSPACED_LETTER,
    UnreadableCell,
    cell_days,
    is_gap,
    is_number,
    is_pil_image,
    parse_days,
    spell,
)
from .containers import is_categorical, is_frame, iter_series, series_values
from .notation import CURRENCY_SIGNS, read_money
from .photos import are_photos

_NUMBERS = (Real, Decimal, np.bool_)
_TIMES = (dt.date, dt.time, dt.timedelta, np.datetime64, np.timedelta64)
_MAX_SLIPS = 0.01  # more unreadable dates than this are in a second format

_MOST = 0.8  # this share of numbers or dates makes the other cells mistakes, not categories
_NEARLY_ALL = 0.95  # the same, where the numbers are so few and plain that they may be codes
_MAX_CODES = 12  # whole numbers stored as text are codes if they are no more varied than months
_MAX_PHRASES = 50  # more distinct phrases than this are free text, however often each recurs
_MIN_PROSE_WORDS = 3  # on average; names have two, and are told from short phrases by capitals
_MIN_ID_ROWS = 8  # fewer strings may all differ by chance
_ID_SHARE = 0.95  # of distinct values, since ids and names repeat now and then

_NO_VALUE = re.compile(
    r"n[./ ]?[ad]\.?|#.+[!?]|#n/a|null|none|nil|missing|unknown|not \w+|[-\u2013\u2014?.*]+|\\n",
    re.IGNORECASE,
)
_QUANTITY = re.compile(
    rf"(?P<before>[-+\u2212<>=≤≥~('{CURRENCY_SIGNS}\s]*|(?:USD|EUR|GBP|CHF)\s-?)"
    r"(?P<digits>[.,]?\d+(?:[.,'\u2019\s]\d+)*)(?:[eE][-+]?\d+)?"
    r"(?![A-Z]$)\s?(?P<unit>[^\d\s]{0,10}[23]?)"  # but 12B is a seat or a well
)
_MEASURE = re.compile(rf"[mkµu]?[gml]|cm|mL|lbs?|oz|ft|%|°[CF]?|[{CURRENCY_SIGNS}]")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_LOCAL_DATE = re.compile(
    rf"(\d\d?([-/.])\d\d?\2(\d\d){{1,2}}|\d{{4}}\.\d\d\.\d\d"
    rf"|([a-z]+, )?(\d\d?(st|nd|rd|th|\.)?[- ]{_MONTH}|{_MONTH} \d\d?(st|nd|rd|th)?)"
    r",?[- ]\d{2,4})(,? \d\d?:\d\d.*)?",
    re.IGNORECASE,
)
# A word or a code between spaces or list separators; in Chinese and Japanese, each character; in
# Thai and its like, every six characters.
_WORD = regex.compile(
    rf"(?V1){IDEOGRAPH}|{UNSPACED_LETTER}{{1,6}}|(?<![^\s,;|(\"])[^\W\d_]\w*+(?![@/\-])"
)
_LETTERS = regex.compile(r"[\p{L}\p{M}\p{Join_Control}]+")
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(u?u?id|guid|identifier|key|mrn|barcode|no|nr)\.?|id[\W_].*|index|row|#"
    r"|(patient|sample|subject|customer|user|record|case|row|serial|account|order)"
    r"[\W_]?(id|num|number|code)|__index_level_\d+__)|.*[a-z](Id|ID)"
)

_MIN_RUNNING_ROWS = 20  # so many measurements seldom all differ within so short a range
_MAX_SPREAD = 2  # a running number's range over its count, which allows for rows left out


@dataclass(frozen=True, eq=False)
class Column:
    view: str
    name: str | int
    values: np.ndarray
    is_categorical: bool = False  # by its dtype, whatever its values are

    def __str__(self) -> str:
        return f"Column {self.name!r} of view {self.view!r}"

    @cached_property
    def holds(self) -> str:
        """What the cells are as stored: "nothing", "booleans", "numbers", "times" or "strings"."""
        kind = self.values.dtype.kind
        if kind in "biufmM":
            if np.isnan(self.values).all():
                return "nothing"
            return "booleans" if kind == "b" else "times" if kind in "mM" else "numbers"
        classes = {type(cell) for cell in self.values.tolist() if not is_gap(cell)}
        for cls in classes:
            if is_pil_image(cls):
                raise TypeError(f"{self} holds photos. Pass it as a view of its own.")
            # Any other single value, such as an interval or a UUID, is read as it is spelt.
            if issubclass(cls, Collection | complex) and not issubclass(cls, str | bytes):
                raise TypeError(
                    f"{self} holds values of type {cls.__name__}, but each cell of the argument "
                    "must be a string, a real number or a date. Pass vectors as a view of their "
                    "own, with np.stack(column), and join lists of words into one string."
                )
        families = {"booleans": (bool, np.bool_), "times": _TIMES, "numbers": _NUMBERS}
        fitting = (k for k, v in families.items() if all(issubclass(c, v) for c in classes))
        return next(fitting, "strings") if classes else "nothing"

    @cached_property
    def strings(self) -> np.ndarray:
        """Objects: a string for each cell, or None."""
        return self._convert(spell, object)

    def numbers(self) -> np.ndarray:
        if self.values.dtype.kind in "biuf":
            return self.values.astype(np.float64)
        return self._convert(_number, np.float64)

    def days(self) -> np.ndarray:
        """Dates as days since 1970 in UTC, and durations and times of day as days."""
        kind = self.values.dtype.kind
        if kind in "mM":
            exact = self.values.astype(f"{kind}8[us]")
            return (exact - np.zeros((), exact.dtype)) / np.timedelta64(1, "D")
        return self._convert(cell_days, np.float64)

    @cached_property
    def mistyped_dates(self) -> np.ndarray:
        """Which cells are not dates, if they are so few that they must be slips of the keyboard."""
        texts = [text for text in dict.fromkeys(self.strings) if text is not None]
        unreadable = {text for text in texts if parse_days(text) is None}
        slips = np.array([text in unreadable for text in self.strings], dtype=bool)
        return slips & (slips.sum() <= _MAX_SLIPS * np.count_nonzero(self.strings))

    def _convert(self, convert: Callable[[Any], Any], dtype: type) -> np.ndarray:
        gap = None if dtype is object else np.nan
        if self.holds == "nothing":
            return np.full(len(self.values), gap, dtype)
        # NumPy's own scalars, since tolist would make integers of times and lengthen float32.
        cells = list(self.values)
        known = {cell: gap if is_gap(cell) else convert(cell) for cell in dict.fromkeys(cells)}
        return np.array([known[cell] for cell in cells], dtype)


def iter_columns(view: str, table: Any, names: tuple[str, ...] | None) -> Iterator[Column]:
    """The columns of a frame, a series, or an array of one or two dimensions."""
    if is_frame(table):
        for i, series in enumerate(iter_series(table)):
            values = series_values(series)
            if values.ndim > 1:
                raise TypeError(
                    f"Column {names[i] if names else i!r} of view {view!r} holds several values in "
                    "each cell. Pass vectors as a view of their own, with column.to_numpy()."
                )
            yield Column(view, names[i] if names else i, values, is_categorical(series))
        return
    for i, values in enumerate(table.T if table.ndim > 1 else [table]):
        yield Column(view, names[i] if names else i, values)


def _number(cell: Any) -> float:
    if isinstance(cell, _NUMBERS) and not isinstance(cell, _TIMES):
        return float(cell)
    text = spell(cell)
    if text in TRUTHS.values():
        return float(text == "True")
    if is_number(text):
        return float(text)
    if amount := read_money(text):
        return amount.value
    raise UnreadableCell(text)


def recognize_type(column: Column) -> str:
    """One of "number", "date", "category" and "text"; or "id"; or "either".

    "either" is for booleans and empty columns, which are numbers in a table of numbers and
    categories in any other.
    """
    if column.holds in ("nothing", "booleans"):
        return "either"
    if column.holds != "strings" and not column.is_categorical:
        return "date" if column.holds == "times" else "number"
    counts = Counter(cell for cell in column.strings if cell is not None)
    is_unique = len(counts) >= max(_MIN_ID_ROWS, _ID_SHARE * counts.total())
    if is_unique and (is_id_name(column.name) or are_photos(column.strings)):
        return "id"
    if not column.is_categorical and (found := _numbers_or_dates(column, counts)):
        return found
    return "text" if _is_prose(counts) else "id" if is_unique else "category"


def has_meaning(column: Column) -> bool:
    """Whether an encoder could read strings that are not prose: recurring phrases, or names."""
    texts = {text for text in column.strings if text is not None}
    if column.is_categorical:
        return False
    if recognize_type(column) == "id":
        return sum(not re.search(r"[\d@_]", text) for text in texts) >= _MOST * len(texts)
    return sum(len(_WORD.findall(text)) for text in texts) >= _MIN_PROSE_WORDS * len(texts)


def is_id_name(name: str | int) -> bool:
    return _ID_NAME.fullmatch(str(name).strip()) is not None


def is_placeholder(text: str) -> bool:
    """Whether this is what people write where they have no number, such as "n/a" or "?"."""
    return _NO_VALUE.fullmatch(text) is not None


def is_local_date(text: str) -> bool:
    """Whether this is a date in any other form than 2024-12-31."""
    return _LOCAL_DATE.fullmatch(text) is not None


def _numbers_or_dates(column: Column, counts: Counter[str]) -> str | None:
    """The type of strings that spell numbers or dates; an error if they do so badly."""
    if counts.keys() <= {"True", "False"}:
        return "either"
    if all(map(is_number, counts)):
        if any(re.match(r"0\d", text) for text in counts):  # a postcode, say
            return None
        is_code = len(counts) <= _MAX_CODES and all(map(str.isdigit, counts))
        # An array of strings had no other way to hold its numbers.
        return None if is_code and column.values.dtype.kind not in "US" else "number"
    if _is_one_currency(counts):
        return "number"
    filled = Counter({text: n for text, n in counts.items() if not is_placeholder(text)})
    if not filled:
        return None
    dates = {text for text in filled if parse_days(text) is not None}
    if len(dates) == len(counts) or (dates and column.mistyped_dates.any()):
        return "date"
    if _share(dates | set(filter(is_local_date, filled)), filled) >= _MOST:
        raise ValueError(
            f"{column} holds dates, but {next(t for t in counts if t not in dates)!r} is not of "
            "the form 2024-12-31. Convert the column, as with pd.to_datetime(column, format=..., "
            "errors='coerce'), or drop it."
        )
    if is_numbers_in_disguise(filled):
        offender = min(filterfalse(is_number, counts), key=lambda text: bool(read_money(text)))
        raise ValueError(
            f"{column} looks like numbers, but {offender!r} is not a plain number. Read the file "
            "with the right sep=, decimal=, thousands= and na_values=, and remove units, mixed "
            "currencies and any rows that are not samples. If the values are categories, give the "
            "column a categorical dtype."
        )
    return None


def _is_one_currency(texts: Iterable[str]) -> bool:
    currencies = set()
    for text in filterfalse(is_number, texts):
        if not (amount := read_money(text)):
            return False
        currencies.add(amount.unit)
    return len(currencies) == 1


def is_numbers_in_disguise(counts: Counter[str]) -> bool:
    """Whether these strings are mostly measurements, however they are written."""
    if all(map(is_number, counts)):  # so the rest were placeholders, such as "n/a"
        return True
    found = {text: match for text in counts if (match := _QUANTITY.fullmatch(text))}
    share = _share(set(found), counts)
    if share < _MOST:
        return False
    # "1st", "4WD" and "3+" are categories, unless there are too many of them.
    return (
        len(found) > _MAX_CODES
        or _NEARLY_ALL <= share < 1
        or any(not match["digits"].isdigit() for match in found.values())
        or any(_MEASURE.fullmatch(m["unit"] or m["before"].strip()) for m in found.values())
    )


def _is_prose(counts: Counter[str]) -> bool:
    phrases = _phrases(counts)
    if len(phrases) <= min(_MAX_PHRASES, counts.total() / 2):
        return False
    n_words = sum(map(len, phrases)) / len(phrases)
    is_names = _share(set(filter(str.istitle, counts)), counts) >= _MOST
    return n_words >= (_MIN_PROSE_WORDS if is_names else _MIN_PROSE_WORDS - 1)


def _phrases(texts: Iterable[str]) -> set[tuple[str, ...]]:
    """Distinct by their words alone, so that "visit of patient 12" counts once.

    A code such as E11 is a word if it turns up in several places. Each part of an id keeps its own.
    """
    phrases = {tuple(_WORD.findall(text)) for text in texts}
    places = Counter(word for _, word in {pair for words in phrases for pair in enumerate(words)})
    kept = {word for word, count in places.items() if count > 1 or _LETTERS.fullmatch(word)}
    return {tuple(word for word in words if word in kept) for words in phrases}


def _share(chosen: set[str], counts: Counter[str]) -> float:
    return sum(counts[text] for text in chosen) / counts.total()


def find_id_numbers(numbers: np.ndarray, names: Sequence[str | int]) -> list[int]:
    """The columns of distinct whole numbers that are named like an id or number the rows."""
    head = np.sort(numbers[:_MIN_RUNNING_ROWS], axis=0)
    possible = (np.diff(head, axis=0) != 0).all(axis=0) & ~(np.floor(head) < head).any(axis=0)
    found, shuffled = [], []
    for i in np.flatnonzero(possible).tolist():
        values = numbers[:, i].astype(np.float64)
        values = values[np.isfinite(values)]
        if len(np.unique(values)) < max(2, len(values)) or (values % 1).any():
            continue
        if is_id_name(names[i]):
            found.append(i)
        elif len(values) >= _MIN_RUNNING_ROWS and np.ptp(values) < _MAX_SPREAD * len(values):
            if (np.diff(values) > 0).all():
                found.append(i)
            elif "rank" not in str(names[i]).lower():
                shuffled.append(i)
    # Several shuffled ones are ranks, which are measurements.
    return found + shuffled if len(shuffled) == 1 else found
