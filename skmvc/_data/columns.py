"""One column of a table, and its type: numbers, dates, categories, free text or ids."""

import datetime as dt
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
import regex

from .._runtime import Message
from .cells import (
    EMOJI,
    IDEOGRAPH,
    UNSPACED_LETTER,
    as_days,
    is_missing,
    is_number,
    is_time_of_day,
    parse_days,
    spell,
)
from .containers import is_pandas, series_values
from .notation import MAX_CODES, MOST, read_money, share_of_cells, written_type
from .photos import are_photos, is_pil_image

STRING_TYPES = ("category", "text")  # cells of the other types are floats, except for photos

_NUMBER_CLASSES = (Real, Decimal, np.bool_)
_DURATION_CLASSES = (dt.timedelta, np.timedelta64)
_TIME_CLASSES = (dt.date, dt.time, np.datetime64, dt.timedelta, np.timedelta64)
_MAX_MISTYPED = 0.01  # a larger share of unreadable dates is a second format, not a typing error

_MAX_PHRASES = 50  # more distinct phrases than this are free text, however often each recurs
_MIN_PROSE_WORDS = 3  # on average; names have two, and are told from short phrases by capitals
_OPTION_SEPARATORS = "|;,"
_MAX_OPTIONS = 200  # of a multiple-choice question; a longer list is read as free text

_MIN_ID_ROWS = 8  # fewer strings may all differ by chance
_MIN_ID_SHARE = 0.95  # of distinct values, since ids and names repeat now and then
_MIN_SERIAL_ROWS = 20  # this many measurements seldom all differ within a short range
_MAX_SERIAL_RANGE = 2  # times the number of rows, which allows for rows that were left out

# A word or a code between spaces or list separators, or an emoji. In Chinese and Japanese each
# character counts as one, and in scripts such as Thai every six characters do.
_WORD = regex.compile(
    rf"(?V1){IDEOGRAPH}|{UNSPACED_LETTER}{{1,6}}|{EMOJI}|(?<![^\s,;|(\"])[^\W\d_]\w*+(?![@/\-])"
)
_WORD_WITHOUT_DIGITS = regex.compile(rf"(?V1)[\p{{L}}\p{{M}}\p{{Join_Control}}]+|{EMOJI}")
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(u?u?id|guid|identifier|key|mrn|barcode|no|nr)\.?|id[\W_].*|index|row|#"
    r"|(patient|sample|subject|customer|user|record|case|row|serial|account|order)"
    r"[\W_]?(id|num|number|code)|__index_level_\d+__)|.*[a-z](Id|ID)"
)
# One letter, or pairs of letters as in the genotypes "Aa" and "aabb".
_CASE_MAY_MATTER = re.compile(r".|((.)\2)+")


class UnreadableCell(ValueError):
    """A cell is not of the type that was asked for. Its text is the only argument."""


@dataclass(frozen=True, eq=False)
class Column:
    """The cells of one column, which can be read as numbers, as days or as strings."""

    view: str
    name: str | int
    values: np.ndarray
    categorical: pd.CategoricalDtype | None = None  # the column's dtype, if it is of that kind

    @classmethod
    def from_series(cls, view: str, name: str | int, series: pd.Series) -> Self:
        is_categorical = isinstance(series.dtype, pd.CategoricalDtype)
        return cls(view, name, series_values(series), series.dtype if is_categorical else None)

    def __str__(self) -> str:
        return f"Column {self.name!r} of view {self.view!r}"

    @cached_property
    def stored_as(self) -> str:
        """The class of the cells: "nothing", "booleans", "numbers", "times" or "strings"."""
        kind = self.values.dtype.kind
        if kind in "biufmM":
            if np.isnan(self.values).all():
                return "nothing"
            return {"b": "booleans", "m": "times", "M": "times"}.get(kind, "numbers")
        classes = {type(cell) for cell in self.values.tolist() if not is_missing(cell)}
        if not classes:
            return "nothing"
        self._check_single_values(classes)
        families = {
            "booleans": (bool, np.bool_),
            "times": _TIME_CLASSES,
            "numbers": _NUMBER_CLASSES,
        }
        for family, members in families.items():
            if all(issubclass(cls, members) for cls in classes):
                return family
        return "strings"  # which any other value, such as an interval or a UUID, converts to

    @cached_property
    def strings(self) -> np.ndarray:
        """An array of objects with a string for each cell, or None where it is missing."""
        return self._convert(spell, object)

    @cached_property
    def counts(self) -> Counter[str]:
        """The number of cells that hold each of the ``strings``."""
        return Counter(text for text in self.strings if text is not None)

    def numbers(self) -> np.ndarray:
        """Convert the cells to floats, or raise ``UnreadableCell``."""
        if self.values.dtype.kind in "biuf":
            return self.values.astype(np.float64)
        return self._convert(_as_number, np.float64)

    def days(self) -> np.ndarray:
        """Convert the cells as ``as_days`` does, or raise ``UnreadableCell``."""
        kind = self.values.dtype.kind
        if kind in "mM":
            times = self.values.astype(f"{kind}8[us]")
            return (times - np.zeros((), times.dtype)) / np.timedelta64(1, "D")
        return self._convert(_as_days, np.float64)

    @cached_property
    def mistyped_dates(self) -> np.ndarray:
        """A mask of the cells that are not dates, if they are few enough to be typing errors."""
        unreadable = {text for text in self.counts if parse_days(text) is None}
        if sum(self.counts[text] for text in unreadable) > _MAX_MISTYPED * self.counts.total():
            unreadable = set()
        return np.array([text in unreadable for text in self.strings], dtype=bool)

    def _convert(self, convert: Callable[[Any], Any], dtype: type) -> np.ndarray:
        """Apply ``convert`` once to each distinct value that is not missing."""
        missing = None if dtype is object else np.nan
        if self.stored_as == "nothing":
            return np.full(len(self.values), missing, dtype)
        cells = list(self.values)  # tolist would turn times into integers, and lengthen float32
        converted = {
            cell: missing if is_missing(cell) else convert(cell) for cell in dict.fromkeys(cells)
        }
        return np.array([converted[cell] for cell in cells], dtype)

    def _check_single_values(self, classes: set[type]) -> None:
        for cls in classes:
            if is_pil_image(cls):
                raise TypeError(f"{self} holds photos. Pass it as a view of its own.")
            if issubclass(cls, Collection | complex) and not issubclass(cls, str | bytes):
                raise TypeError(
                    Message(
                        f"{self} holds values of type {cls.__name__}, but each cell of the "
                        "argument must be a string, a real number or a date.",
                        fix="Pass vectors as a view of their own, with np.stack(column), and join "
                        "lists of words into one string.",
                        command_fix="Give the column to --drop.",
                    )
                )


def iter_columns(view: str, table: Any, names: tuple[str, ...] | None) -> Iterator[Column]:
    """Yield the columns of a DataFrame, a Series, or an array of one or two dimensions."""
    if is_pandas(table):
        for j, (_, series) in enumerate(pd.DataFrame(table).items()):
            yield Column.from_series(view, names[j] if names else j, series)
    else:
        for j, values in enumerate(table.T if table.ndim > 1 else [table]):
            yield Column(view, names[j] if names else j, values)


def _as_number(cell: Any) -> float:
    if isinstance(cell, _NUMBER_CLASSES) and not isinstance(cell, _TIME_CLASSES):
        return float(cell)
    text = spell(cell)
    if text in ("True", "False"):
        return float(text == "True")
    if is_number(text):
        return float(text)
    amount = read_money(text)
    if amount is None:
        raise UnreadableCell(text)
    return amount.value


def _as_days(cell: Any) -> float:
    days = as_days(cell)
    if days is None:
        raise UnreadableCell(spell(cell))
    return days


def infer_type(column: Column, *, strict: bool = True) -> str:
    """Return a column's type: "number", "date", "category", "text", "id" or "either".

    "either" is for booleans and empty columns, which are numbers in a table of numbers and
    categories in any other. Numbers and dates in a local notation, such as "1,5" and "01/02/2024",
    have several readings. They raise a ``ValueError`` if ``strict``, and are strings otherwise.
    """
    if column.stored_as in ("nothing", "booleans"):
        return "either"
    if column.categorical is None and column.stored_as != "strings":
        return "date" if column.stored_as == "times" else "number"
    if column.categorical is not None and column.categorical.ordered:
        return "category"
    counts = column.counts
    is_unique = len(counts) >= max(_MIN_ID_ROWS, _MIN_ID_SHARE * counts.total())
    if is_unique and (is_id_name(column.name) or are_photos(column.strings)):
        return "id"
    if column.categorical is None:
        plain_type = _type_in_plain_notation(column)
        if plain_type is not None:
            return plain_type
        if strict:
            _refuse_local_notation(column)
    if _option_separator(counts):
        return "category"
    if _is_prose(counts):
        return "text"
    return "id" if is_unique else "category"


def is_id_name(name: str | int) -> bool:
    """Tell whether a column is named like an id, as "patient_id" and "CustomerID" are."""
    return _ID_NAME.fullmatch(str(name).strip()) is not None


def _type_in_plain_notation(column: Column) -> str | None:
    """Return the type of strings that all spell booleans, numbers, money or ISO dates."""
    counts = column.counts
    if counts.keys() <= {"True", "False"}:
        return "either"
    if all(map(is_number, counts)):
        # An array of strings has no other way to hold numbers, so its digits are not codes.
        may_be_codes = column.values.dtype.kind not in "US" and len(counts) <= MAX_CODES
        return (
            "category" if may_be_codes and all(map(str.isdigit, counts)) else written_type(counts)
        )
    if _is_one_currency(counts):
        return "number"
    n_dates = sum(parse_days(text) is not None for text in counts)
    if n_dates == len(counts) or (n_dates and column.mistyped_dates.any()):
        return "date"
    return None


def _is_one_currency(texts: Iterable[str]) -> bool:
    currencies = set()
    for text in texts:
        if not is_number(text):
            amount = read_money(text)
            if amount is None:
                return False
            currencies.add(amount.unit)
    return len(currencies) == 1


def _refuse_local_notation(column: Column) -> None:
    """Raise a ``ValueError`` if strings that could not be read are meant as numbers or dates."""
    meant = written_type(column.counts)
    if meant == "date":
        example = next(text for text in column.counts if parse_days(text) is None)
        raise ValueError(
            Message(
                f"{column} holds dates, but {example!r} is not of the form 2024-12-31.",
                fix="Convert the column, as with pd.to_datetime(column, format=..., "
                "errors='coerce'), or drop it.",
                command_fix="Correct it, give it to --missing, or give the column to --drop.",
            )
        )
    if meant == "number":
        others = [text for text in column.counts if not is_number(text)]
        example = next((text for text in others if not read_money(text)), others[0])
        raise ValueError(
            Message(
                f"{column} looks like numbers, but {example!r} is not a plain number.",
                fix="Read the file with the right sep=, decimal=, thousands= and na_values=, and "
                "remove units, mixed currencies and any rows that are not samples. If the values "
                "are categories, give the column a categorical dtype.",
                command_fix="Correct it, or give the column to --category or --drop.",
            )
        )


def _is_prose(counts: Counter[str]) -> bool:
    """Tell whether strings are many different phrases of several words each."""
    phrases = _distinct_phrases(counts)
    if len(phrases) <= min(_MAX_PHRASES, counts.total() / 2):
        return False
    mean_words = sum(map(len, phrases)) / len(phrases)
    may_be_names = share_of_cells(filter(str.istitle, counts), counts) >= MOST
    return mean_words >= (_MIN_PROSE_WORDS if may_be_names else _MIN_PROSE_WORDS - 1)


def _distinct_phrases(texts: Iterable[str]) -> set[tuple[str, ...]]:
    """Reduce each text to its words, so that "visit of patient 12" and "... 13" are one phrase.

    A code such as E11 counts as a word if it occurs at several positions in the texts. The parts of
    an id such as "donor d1 well a3" always keep their positions.
    """
    phrases = {tuple(_WORD.findall(text)) for text in texts}
    placed_words = {(position, word) for words in phrases for position, word in enumerate(words)}
    n_positions = Counter(word for _, word in placed_words)
    kept = {w for w, n in n_positions.items() if n > 1 or _WORD_WITHOUT_DIGITS.fullmatch(w)}
    return {tuple(word for word in words if word in kept) for words in phrases}


def holds_language(column: Column) -> bool:
    """Tell whether strings that are not prose suit a text encoder: names, or recurring phrases."""
    if column.categorical is not None:
        return False
    texts = column.counts.keys()
    if infer_type(column) == "id":
        n_names = sum(not re.search(r"[\d@_]", text) for text in texts)
        return n_names >= MOST * len(texts)
    n_words = sum(len(_WORD.findall(text)) for text in texts)
    return n_words >= _MIN_PROSE_WORDS * len(texts)


def find_numeric_ids(numbers: np.ndarray, names: Sequence[str | int]) -> list[int]:
    """Find the columns of distinct whole numbers that are named like ids or number the rows."""
    head = np.sort(numbers[:_MIN_SERIAL_ROWS], axis=0)
    is_candidate = (np.diff(head, axis=0) != 0).all(axis=0) & ~(np.floor(head) < head).any(axis=0)
    ids, shuffled = [], []
    for j in np.flatnonzero(is_candidate).tolist():
        values = numbers[:, j].astype(np.float64)
        values = values[np.isfinite(values)]
        if len(np.unique(values)) < max(2, len(values)) or (values % 1).any():
            continue
        is_serial = len(values) >= _MIN_SERIAL_ROWS
        is_serial = is_serial and bool(np.ptp(values) < _MAX_SERIAL_RANGE * len(values))
        if is_id_name(names[j]) or (is_serial and (np.diff(values) > 0).all()):
            ids.append(j)
        elif is_serial and "rank" not in str(names[j]).lower():
            shuffled.append(j)
    # Several shuffled serial numbers are ranks, which are measurements.
    return ids + shuffled if len(shuffled) == 1 else ids


@dataclass(frozen=True)
class ColumnDetails:
    """What a column's type does not tell, and its cells no longer show once they are read."""

    time_form: str | None = None  # for the type "date": "date", "duration" or "clock"
    order: tuple[str, ...] | None = None  # the levels of an ordered category, lowest first
    separator: str | None = None  # between the options, where a cell holds several

    @classmethod
    def of(cls, column: Column, column_type: str) -> Self:
        if column_type == "date":
            return cls(time_form=_time_form(column))
        if column_type != "category":
            return cls()
        if column.categorical is not None and column.categorical.ordered:
            levels = series_values(column.categorical.categories.to_series())
            return cls(order=tuple(dict.fromkeys(map(spell, levels))))
        return cls(separator=_option_separator(column.counts))


def _time_form(column: Column) -> str:
    first = next((cell for cell in column.values if not is_missing(cell)), None)
    if isinstance(first, _DURATION_CLASSES):
        return "duration"
    return "clock" if is_time_of_day(spell(first)) else "date"


def split_options(cell: str, separator: str) -> set[str]:
    """Split the answer to a multiple-choice question, such as "comedy|war", into its options."""
    return {option.strip() for option in cell.split(separator)} - {""}


def _option_separator(answers: Collection[str]) -> str | None:
    """Find the separator, if any, that splits distinct answers into fewer distinct options.

    Strings such as "Paris, France" and "Lyon, France" have more parts than there are strings.
    """
    most_options = min(len(answers) - 1, _MAX_OPTIONS)
    for separator in _OPTION_SEPARATORS:
        options: set[str] = set()
        for answer in answers:
            options |= split_options(answer, separator)
            if len(options) > most_options:
                break
        if 0 < len(options) <= most_options:
            return separator
    return None


def case_variants(counts: Counter[str]) -> dict[str, str]:
    """Map the categories that differ from a commoner one only in case, as "PARIS" from "Paris"."""
    groups = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        groups[text.lower()].append(text)
    variants = {}
    for lower, (commonest, *others) in groups.items():
        if not _CASE_MAY_MATTER.fullmatch(lower):
            usual_forms = lower, lower.upper(), lower.title(), lower.capitalize()
            variants.update({text: commonest for text in others if text in usual_forms})
    return variants
