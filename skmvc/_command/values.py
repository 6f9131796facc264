"""The cells of a column, as people type them, turned into numbers, dates or clean text."""

import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._data import (
    Quantity,
    is_local_date,
    is_number,
    is_placeholder,
    read_quantity,
    spell,
    written_type,
)
from .dialect import Dialect

_GAPS = frozenset(["", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null"])  # as programs write them
_PADDED = re.compile(r"0\d+")  # a postcode, say
_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]")
_SWAPPED_MARKS = str.maketrans(".,", ",.")
_BEFORE_CLOCK = re.compile(r",? (?=\d\d?:\d\d)")
_MONTHS = 12
_MOST = 0.8  # this share of dates makes the other cells mistakes
_MAX_LEVELS = 50  # more distinct values are text, whose spelling may vary


class _Unreadable(Exception):
    """A cell's text, what is wrong with it, and the fix."""


@dataclass
class ValueReader:
    """Reads columns by ``types``, where it has their names, and else by what they hold."""

    dialect: Dialect
    types: dict[str, str]
    day_first: dict[str, bool] = field(default_factory=dict)  # it gains the columns that are read

    def read(self, column: pd.Series, file: str) -> Any:
        """The column's values. Its index says which line of ``file`` each is on."""
        name, wanted = str(column.name), self.types.get(str(column.name))
        if column.dtype != object and not isinstance(column.dtype, pd.StringDtype):
            return self._typed(column, wanted)
        codes, cells = pd.factorize(column.to_numpy(object))
        if wanted in (None, "number") and (numbers := self._plain_numbers(cells)) is not None:
            return np.append(numbers, np.nan)[codes]
        texts = [self._text(cell) for cell in cells]
        counts: Counter[str] = Counter()
        for text, count in zip(texts, np.bincount(codes[codes >= 0]).tolist(), strict=True):
            if text is not None:
                counts[text] += count
        try:
            values = self._values(counts, name, f"In {file}, column {name!r}", wanted)
        except _Unreadable as error:
            text, problem = error.args
            line = column.index[np.argmax(codes == texts.index(text))]
            raise ValueError(
                f"column {name!r} has {text!r:.60} on line {line}, {problem}"
            ) from None
        read = pd.Series(
            [*(text and values.get(text) for text in texts), None], dtype=object
        ).to_numpy()[codes]
        if all(isinstance(value, float) for value in values.values()):
            return read.astype(np.float64)
        return pd.Categorical(read) if wanted == "category" else read

    def _typed(self, column: pd.Series, wanted: str | None) -> Any:
        if self.dialect.missing:
            column = column.mask(column.map(spell).isin(self.dialect.missing))
        return (column.astype("category") if wanted == "category" else column).array

    def _plain_numbers(self, cells: np.ndarray) -> np.ndarray | None:
        """The usual case, done at once: a table may have thousands of columns."""
        if self.dialect.missing:
            return None
        if self.dialect.decimal == ",":
            swapped = (c.translate(_SWAPPED_MARKS) if isinstance(c, str) else c for c in cells)
            cells = np.fromiter(swapped, object, len(cells))
        try:
            numbers = np.where((cells == "") | (cells == "NA"), np.nan, cells).astype(np.float64)
        except (TypeError, ValueError):
            return None
        # Python's float also takes codes such as 007 and 1_2.
        whole = (cell for cell in cells[np.floor(numbers) == numbers] if isinstance(cell, str))
        return None if any("_" in c or _PADDED.fullmatch(c.strip()) for c in whole) else numbers

    def _text(self, cell: Any) -> str | None:
        if isinstance(cell, str):
            text = unicodedata.normalize("NFC", cell).strip()
        elif isinstance(cell, float):  # a workbook's own number, which has no decimal mark
            text = spell(cell).replace(".", self.dialect.decimal or ".")
        else:
            text = spell(cell)
        missing = self.dialect.missing
        return (
            None
            if text in _GAPS or text in missing or (missing and spell(text) in missing)
            else text
        )

    def _values(
        self, counts: Counter[str], name: str, where: str, wanted: str | None
    ) -> dict[str, Any]:
        """What each text stands for. One that is left out is a gap."""
        filled = Counter({text: n for text, n in counts.items() if not is_placeholder(text)})
        wanted = wanted or written_type(counts)
        if wanted not in ("number", "date"):
            _warn_of_spellings(counts, where)
            return {text: text for text in counts}
        if gaps := [text for text in counts if text not in filled]:
            n_gaps = sum(counts[text] for text in gaps)
            warnings.warn(
                f"{where} has {n_gaps} cell(s) such as {gaps[0]!r}, which were read as gaps.",
                stacklevel=1,
            )
        return (
            self._numbers(list(filled), where)
            if wanted == "number"
            else self._dates(list(filled), name)
        )

    def _numbers(self, texts: list[str], where: str) -> dict[str, float]:
        decimal = self.dialect.decimal or "."
        other = "." if decimal == "," else ","
        truths = {
            text: float(spell(text) == "True") for text in texts if spell(text) in ("True", "False")
        }
        found = {}
        for text in texts:
            if decimal == "." and is_number(text):
                found[text] = Quantity(float(text), "")
            elif quantity := read_quantity(text, decimal):
                found[text] = quantity
            elif read_quantity(text, other):
                raise _Unreadable(
                    text,
                    f"but the decimal mark was taken to be {decimal!r}. If it is {other!r} in all "
                    f'the files, give --decimal "{other}"',
                )
            elif text not in truths:
                raise _Unreadable(
                    text,
                    "which is not a number. Correct it or remove its row, call it a gap with "
                    "--missing, or give the column to --category or --drop",
                )
        # A sum of money need not repeat its currency, but 5 beside 5k is in another unit.
        has_money = any(quantity.is_money for quantity in found.values())
        units = {q.unit: text for text, q in found.items() if q.unit or (q.value and not has_money)}
        if len(units) > 1:
            first, second, *_ = units.values()
            raise _Unreadable(
                second,
                f"but also {first!r}. Write the column in one unit, or give it to --category or "
                "--drop",
            )
        commas = [text for text in found if "," in text]
        # Money has no third decimal, so $1,200 is in no doubt.
        is_doubtful = commas and not has_money and all(read_quantity(t, ",") for t in found)
        if is_doubtful and self.dialect.decimal is None:
            warnings.warn(
                f"{where} has {commas[0]!r}, which was read as {found[commas[0]].value:g}. If the "
                'comma is a decimal mark, give --decimal ",".',
                stacklevel=1,
            )
        return truths | {text: quantity.value for text, quantity in found.items()}

    def _dates(self, texts: list[str], name: str) -> dict[str, str]:
        """Local dates in the form 2024-12-31. The estimator judges any other text."""
        local = list(filter(is_local_date, texts))
        numeric = {text: match for text in local if (match := _DAY_AND_MONTH.match(text))}
        day_first = bool(numeric) and self._is_day_first(numeric, name)
        dates = {text: text for text in texts}
        for text, date in zip(local, _iso_dates(local, day_first), strict=True):
            match = numeric.get(text)
            # pandas swaps the day and the month, rather than refuse a month of 13.
            if pd.isna(date) or (match and int(date[5:7]) != int(match[1 + day_first])):
                order = "the day" if day_first else "the month"
                raise _Unreadable(
                    text,
                    f"which is no date{f' that starts with {order}' if match else ''}. Correct it, "
                    "check --dates, or give the column to --drop",
                )
            dates[text] = date
        return dates

    def _is_day_first(self, dates: dict[str, re.Match[str]], name: str) -> bool:
        firsts, seconds = zip(*(map(int, match.groups()) for match in dates.values()), strict=True)
        if self.dialect.dates:
            self.day_first[name] = self.dialect.dates == "dmy"
        elif max(firsts + seconds) > _MONTHS:
            self.day_first[name] = max(firsts) > _MONTHS
        elif name not in self.day_first:
            raise _Unreadable(
                next(iter(dates)),
                "and no date shows whether the day or the month is first. Give --dates dmy or "
                "--dates mdy",
            )
        return self.day_first[name]


def _iso_dates(texts: list[str], day_first: bool) -> pd.Index:
    """Parsing a local form is slow, so that is done once for each day, without its times."""
    parse = partial(pd.to_datetime, errors="coerce", utc=True, format="mixed")
    parts = [_BEFORE_CLOCK.split(text, maxsplit=1) for text in texts]
    codes, days = pd.factorize(np.array([part[0] for part in parts], dtype=object))
    iso_days = parse(days, dayfirst=day_first).strftime("%Y-%m-%d")[codes]
    whole = [" ".join([str(day), *part[1:]]) for day, part in zip(iso_days, parts, strict=True)]
    times = parse(whole)
    return times.tz_localize(None).astype(str).where(iso_days.notna() & times.notna())


def _warn_of_spellings(counts: Counter[str], where: str) -> None:
    spellings = defaultdict(list)
    for text in counts if len(counts) <= _MAX_LEVELS else ():
        spellings[unicodedata.normalize("NFKC", text).casefold().rstrip(".")].append(text)
    for plain, texts in spellings.items():
        if len(texts) > 1 and plain not in ("true", "false"):
            warnings.warn(
                f"{where} has both {texts[0]!r} and {texts[1]!r}, which count as different "
                "categories. If they are one, spell them alike.",
                stacklevel=1,
            )
            return
