"""The names of columns: finding the one that a flag or a model means."""

import difflib
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from .._data import is_anndata, spell
from .dialect import Source

_SHOWN = 8


def plain_name(name: str) -> str:
    """Give the form in which names are compared: without regard to case, or to extra spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def column_names(source: Source) -> list[str]:
    """List whatever a flag may name in a source."""
    if is_anndata(source.data):
        return [*source.data.obs.columns, *source.data.var_names, source.data.obs_names.name or ""]
    if source.is_photos:
        return [source.data.index.name]
    return list(source.data.columns) if source.is_table else []


def find_name(flag: str, wanted: str, names: Collection[str]) -> str:
    """Give the name that the user means, as the files spell it."""
    if wanted in names:
        return wanted
    for name in names:
        if plain_name(name) == plain_name(wanted):
            return name
    known = [name for name in dict.fromkeys(names) if name]
    close = difflib.get_close_matches(wanted, known, 1)
    more = f" and {len(known) - _SHOWN} more" if len(known) > _SHOWN else ""
    listed = f" There are {', '.join(map(repr, known[:_SHOWN]))}{more}." if known else ""
    hint = f" Did you mean {close[0]!r}?" if close else listed
    raise ValueError(f"{flag} names {wanted!r}, but no file has such a column.{hint}")


def respelt(source: Source, known: Iterable[str]) -> Source:
    """Give a table's columns the ``known`` names from which they differ only in case."""
    if not source.is_table:
        return source
    known = set(known)
    absent = {plain_name(name): name for name in sorted(known.difference(source.data.columns))}
    names = [name if name in known else absent.get(plain_name(name), name) for name in source.data]
    return replace(source, data=source.data.set_axis(names, axis=1))


def as_text(column: pd.Series) -> np.ndarray:
    """Give the cells as they were written: 007 and 1.50 stay so, and NA is an ordinary name."""
    cells = zip(column.tolist(), column.isna(), strict=True)
    texts = ("" if is_na else c.strip() if isinstance(c, str) else spell(c) for c, is_na in cells)
    return np.array([text or None for text in texts], dtype=object)
