"""Reading a table's columns: ids as text, and other cells as numbers, dates or clean text.

pandas has parsed the columns of plain numbers already. This module reads those that people typed.
"""

import datetime as dt
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._data import (
    NULL_WORDS,
    ColumnRoles,
    Quantity,
    decimal_mark,
    is_anndata,
    is_local_date,
    is_number,
    is_placeholder,
    read_quantity,
    spell,
    written_type,
)
from .columns import as_text
from .dialect import Dialect, Source
from .reshaping import holds_vectors

_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]")
_BEFORE_CLOCK = re.compile(r",? (?=\d\d?:\d\d)")
_FULL_YEAR = re.compile(r"\d{4}")
_CODE = re.compile(r"[A-Z]{2}")  # as NA is, among other regions or countries
_MONTHS = 12
_YEARS_AHEAD = 10  # a two-digit year is at most this far in the future


class _Unreadable(Exception):
    """Its arguments are a cell's text, and a sentence on what is wrong with it and the fix."""


def with_roles(
    source: Source, roles: ColumnRoles, reader: "ValueReader", unread: Iterable[str] = ()
) -> Source:
    """Take out a source's ids and dropped columns, and read the others but the ``unread`` ones."""
    if is_anndata(source.data):
        cells, dropped = source.data, source.data.var_names.isin(roles.drop)
        ids = pd.Index(cells.obs[roles.id].map(spell)) if roles.id in cells.obs else source.ids
        return replace(source, data=cells[:, ~dropped].copy() if dropped.any() else cells, ids=ids)
    if not source.is_table:
        return source
    table, as_written = source.data, {*roles.batch, *unread}
    key = next((name for name in (roles.id, "") if name in table), None)
    names, columns = [], []
    for name, column in table.items():
        if name in roles.batch or name not in (key, "", *roles.drop):
            names.append(name)
            if holds_vectors(column):
                columns.append(column.to_numpy())
            else:
                columns.append(
                    as_text(column) if name in as_written else reader.read(column, source)
                )
    read = pd.DataFrame(dict(enumerate(columns)), table.index, copy=False)
    read.columns = pd.Index(names, dtype=object)
    if key is None:
        return replace(source, data=read)

    ids = pd.Index(as_text(table.iloc[:, list(table).index(key)]), object, name=key or None)
    if not ids.hasnans:
        return replace(source, data=read, ids=ids)
    is_nameless = ids.isna() & read.notna().any(axis=1)
    if is_nameless.any():
        raise ValueError(
            f"In {source.path}, line {read.index[is_nameless][0]} has values but no "
            f"{key or 'id'!r}. Give it one, or remove it if it holds totals, units or a note."
        )
    return replace(source, data=read[ids.notna()], ids=ids.dropna())


@dataclass
class ValueReader:
    """Reads a column as its entry in ``types`` says, or else by what it holds."""

    dialect: Dialect
    types: dict[str, str]
    day_first: dict[str, bool] = field(default_factory=dict)  # it gains the columns that are read

    def read(self, column: pd.Series, source: Source) -> Any:
        """Give the column's values. Each distinct cell is read once."""
        wanted = self.types.get(str(column.name))
        if column.dtype != object and not isinstance(column.dtype, pd.StringDtype):
            return self._read_typed(column, wanted)
        codes, cells = pd.factorize(column.to_numpy(object))
        if wanted in (None, "number") and set(map(type, cells[cells != ""])) <= {int, float}:
            return self._read_typed(column.mask(column == "").astype(float), wanted)

        texts = self._texts(cells, wanted, source.decimal or ".")
        counts: Counter[str] = Counter()
        for text, count in zip(texts, np.bincount(codes[codes >= 0]).tolist(), strict=True):
            if text is not None:
                counts[text] += count
        where = f"In {source.path}, column {column.name!r}"
        try:
            values = self._values(counts, str(column.name), where, wanted, source)
        except _Unreadable as error:
            text, problem = error.args
            line = column.index[np.argmax(codes == texts.index(text))]
            raise ValueError(f"{where} has {text!r:.60} on line {line}, {problem}.") from None
        by_code = [*(text and values.get(text) for text in texts), None]  # the last is for -1
        read = np.array(by_code, dtype=object)[codes]
        if all(isinstance(value, float) for value in values.values()):
            return read.astype(np.float64)
        return pd.Categorical(read) if wanted == "category" else read

    def _read_typed(self, column: pd.Series, wanted: str | None) -> Any:
        missing = self.dialect.missing
        if missing and column.dtype.kind in "iuf":
            column = column.mask(column.isin([float(text) for text in missing if is_number(text)]))
        elif missing:
            column = column.mask(column.map(spell).isin(missing))
        return (column.astype("category") if wanted == "category" else column).array

    def _texts(self, cells: np.ndarray, wanted: str | None, decimal: str) -> list[str | None]:
        """Spell the cells, with None for a missing value."""
        texts = []
        for cell in cells:
            if isinstance(cell, float):  # parsed already, so it has no decimal mark of its own
                texts.append(spell(cell).replace(".", decimal))
            else:
                is_text = isinstance(cell, str)
                texts.append(unicodedata.normalize("NFC", cell).strip() if is_text else spell(cell))
        others = set(texts) - NULL_WORDS
        is_na_a_code = 2 * sum(bool(_CODE.fullmatch(text)) for text in others) > len(others)
        keeps_na = is_na_a_code or (wanted == "category" and not any(map(is_number, others)))
        missing = {*(NULL_WORDS - {"NA"} if keeps_na else NULL_WORDS), *self.dialect.missing}
        return [None if text in missing or spell(text) in missing else text for text in texts]

    def _values(
        self, counts: Counter[str], name: str, where: str, wanted: str | None, source: Source
    ) -> dict[str, Any]:
        """Give what each text stands for. One that is left out is a missing value."""
        wanted = wanted or written_type(counts)
        if wanted not in ("number", "date"):
            return {text: text for text in counts}
        filled = [text for text in counts if not is_placeholder(text)]
        placeholders = list(filter(is_placeholder, counts))
        if placeholders:
            warnings.warn(
                f"{where} has {sum(counts[text] for text in placeholders)} cell(s) such as "
                f"{placeholders[0]!r}, which were read as missing values.",
                stacklevel=1,
            )
        if wanted == "number":
            return _read_numbers(filled, where, source)
        return self._read_dates(filled, name, where)

    def _read_dates(self, texts: list[str], name: str, where: str) -> dict[str, str]:
        """Write local dates in the form 2024-12-31. The estimator judges any other text."""
        local = list(filter(is_local_date, texts))
        numeric = {text: match for text in local if (match := _DAY_AND_MONTH.match(text))}
        day_first = bool(numeric) and self._is_day_first(numeric, name)
        dates = {text: text for text in texts}
        for text, date in zip(local, _iso_dates(local, day_first), strict=True):
            match = numeric.get(text)
            # pandas swaps the day and the month, rather than refuse a month of 13.
            if pd.isna(date) or (match and int(date[5:7]) != int(match[1 + day_first])):
                order = f" that starts with the {'day' if day_first else 'month'}" if match else ""
                raise _Unreadable(
                    text,
                    f"which is no date{order}. Correct it, check --dates, or give the column to "
                    "--drop",
                )
            dates[text] = date
        short = [text for text in local if not _FULL_YEAR.search(text)]
        if short:
            first_year = dt.date.today().year + _YEARS_AHEAD - 99
            for text in short:
                year = first_year + (int(dates[text][:4]) - first_year) % 100
                dates[text] = f"{year}{dates[text][4:]}"
            warnings.warn(
                f"{where} has two-digit years, which were read as {first_year} to "
                f"{first_year + 99}. If any is of another century, write all four digits.",
                stacklevel=1,
            )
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


def _read_numbers(texts: list[str], where: str, source: Source) -> dict[str, float]:
    """Read numbers that may have marks between thousands, and a currency or one unit."""
    truths = {
        text: float(spell(text) == "True") for text in texts if spell(text) in ("True", "False")
    }
    found = {
        text: _read_quantity(text, source.decimal or ".") for text in texts if text not in truths
    }
    # A sum of money need not repeat its currency, but 5 beside 5k is in another unit.
    has_money = any(quantity.is_money for quantity in found.values())
    units = {q.unit: text for text, q in found.items() if q.unit or (q.value and not has_money)}
    if len(units) > 1:
        first, second, *_ = units.values()
        raise _Unreadable(
            second,
            f"but also {first!r}. Write the column in one unit, or give it to --category or --drop",
        )

    marks = ".," if source.may_group_by_points else ","
    marked = [text for text in found if any(mark in text for mark in marks)]
    is_unsettled = source.decimal is None and not any(map(decimal_mark, found))
    # Money has no third decimal, so $1,200 is in no doubt.
    if marked and is_unsettled and not (has_money and "," in marked[0]):
        warnings.warn(
            f"{where} has {marked[0]!r}, which was read as {found[marked[0]].value:g}. If the file "
            'has decimal commas, and points between thousands, give --decimal ",".',
            stacklevel=1,
        )
    return truths | {text: quantity.value for text, quantity in found.items()}


def _read_quantity(text: str, decimal: str) -> Quantity:
    if decimal == "." and is_number(text):
        return Quantity(float(text), "")
    quantity, other = read_quantity(text, decimal), "." if decimal == "," else ","
    if quantity is not None:
        return quantity
    if read_quantity(text, other):
        raise _Unreadable(
            text,
            f"but the decimal mark was taken to be {decimal!r}. If it is {other!r} in all the "
            f'files, give --decimal "{other}"',
        )
    raise _Unreadable(
        text,
        "which is not a number. Correct it or remove its row, name it with --missing, or give the "
        "column to --category or --drop",
    )


def _iso_dates(texts: list[str], day_first: bool) -> pd.Index:
    """Parse local dates. That is slow, so it is done once for each day, without its times."""
    parse = partial(pd.to_datetime, errors="coerce", utc=True, format="mixed")
    parts = [_BEFORE_CLOCK.split(text, maxsplit=1) for text in texts]
    codes, days = pd.factorize(np.array([part[0] for part in parts], dtype=object))
    iso_days = parse(days, dayfirst=day_first).strftime("%Y-%m-%d")[codes]
    whole = [" ".join([str(day), *part[1:]]) for day, part in zip(iso_days, parts, strict=True)]
    times = parse(whole)
    return times.tz_localize(None).astype(str).where(iso_days.notna() & times.notna())
