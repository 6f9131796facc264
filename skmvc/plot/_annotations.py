"""Annotations: a value for each sample, by which a display colours or counts the samples."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.dates import date2num, num2date
from scipy import sparse

from .._data import Samples, align_labels
from ..inspection._fitted import raw_views

MISSING = "(missing)"

_MAX_CODES = 12  # whole numbers are categories if they are no more varied than months
_N_BINS = 5
_TIMESTAMP_LENGTH = len("2024-12-31 23:59:59")  # what follows is finer than a picture shows


@dataclass(frozen=True, eq=False)
class Annotation:
    """A number, a date or a level for each sample."""

    name: str
    values: np.ndarray  # numbers, matplotlib's dates or positions in ``levels``; NaN if missing
    levels: list[str] | None = None
    is_date: bool = False

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])

    def as_levels(self, max_levels: int) -> tuple[np.ndarray, list[str]]:
        """Return each sample's level, and the names of the levels. Numbers are cut into bins.

        Beyond ``max_levels``, the rarest are pooled in one more. Missing values come last.
        """
        is_known = ~np.isnan(self.values)
        if self.levels is None:
            codes, all_names = self._bins(self.values[is_known])
        else:
            codes, all_names = self.values[is_known].astype(int), self.levels
        sizes = np.bincount(codes, minlength=len(all_names))
        n_levels = int(np.count_nonzero(sizes))
        kept = np.sort(np.argsort(-sizes, kind="stable")[: min(max_levels, n_levels)])
        new_code = np.full(len(all_names), len(kept))
        new_code[kept] = np.arange(len(kept))

        names = [all_names[i] for i in kept]
        if n_levels > max_levels:
            names.append(f"({n_levels - max_levels} more)")
        levels = np.full(len(is_known), len(names))
        levels[is_known] = new_code[codes]
        if not is_known.all():
            names.append(MISSING)
        return levels, names

    def _bins(self, values: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Cut values at their quantiles, and return each value's bin and the names of the bins."""
        shares = np.linspace(0, 1, _N_BINS + 1)[1:-1]
        edges = np.unique(np.quantile(values, shares, method="lower"))
        texts = [f"{num2date(edge):%Y-%m-%d}" if self.is_date else f"{edge:.6g}" for edge in edges]
        names = [f"≤ {text}" for text in texts] + [f"> {texts[-1]}"]
        return np.searchsorted(edges, values), names


def read_annotation(parameter: str, given: Any, X: Any, samples: Samples) -> Annotation:
    """Read the value of a display's ``parameter``: "batch", a column's name, or the values."""
    if isinstance(given, str) and given == "batch" and samples.batch is not None:
        cells = samples.batch.tolist()
        if samples.batch.dtype.names is not None:  # several batch columns
            cells = [", ".join(map(str, cell)) for cell in cells]
        return _as_category("batch", cells)
    if isinstance(given, str):
        name, given = given, _find_column(parameter, given, X)
    else:
        name = "" if getattr(given, "name", None) is None else str(given.name)

    dtype = getattr(given, "dtype", None)
    cells = align_labels(parameter, given, samples).tolist()
    known = {cell for cell in cells if cell is not None}
    is_date = getattr(dtype, "kind", "") == "M" or str(dtype).startswith("Date")  # or polars' type
    if known and is_date:
        times = ["NaT" if cell is None else str(cell)[:_TIMESTAMP_LENGTH] for cell in cells]
        return Annotation(name, date2num(np.array(times, "datetime64[s]")), is_date=True)
    if isinstance(dtype, pd.CategoricalDtype):
        return _as_category(name, cells, dtype.categories)
    are_codes = len(known) <= _MAX_CODES and all(isinstance(cell, int) for cell in known)
    if are_codes or not all(isinstance(cell, Real) for cell in known):
        return _as_category(name, cells)
    values = np.array(cells, dtype=float)
    return Annotation(name, np.where(np.isfinite(values), values, np.nan))


def _as_category(name: str, cells: list[Any], order: Any = ()) -> Annotation:
    """Sort the levels in the given ``order``, then numbers by size, and then text."""
    rank = {level: i for i, level in enumerate(order)}

    def sort_key(level: Any) -> tuple[int, Any, str]:
        return rank.get(level, len(rank)), level if isinstance(level, Real) else np.inf, str(level)

    levels = sorted({cell for cell in cells if cell is not None}, key=sort_key)
    position = {level: float(i) for i, level in enumerate(levels)}
    values = np.array([position.get(cell, np.nan) for cell in cells])
    return Annotation(name, values, list(map(str, levels)))


def _find_column(parameter: str, name: str, X: Any) -> Any:
    """Return the column of this name from ``X.obs``, or else from the one view that has it."""
    obs = getattr(X, "obs", None)
    if obs is not None and name in obs:
        return obs[name]
    holders = [view for view in raw_views(X) if name in (view.columns or ())]
    if len(holders) != 1:
        problem = f"views {[view.name for view in holders]} all have" if holders else "X lacks"
        raise ValueError(
            f"{parameter}={name!r}, but {problem} such a column. Pass the values themselves, one "
            "for each sample."
        )
    [view] = holders
    block = view.select(np.array([(view.columns or ()).index(name)])).read()
    if isinstance(block, pd.DataFrame) and view.present.all():  # it may have ordered categories
        series = block.iloc[:, 0]
        return series.array if isinstance(series.dtype, pd.CategoricalDtype) else series.to_numpy()
    cells = np.ravel(block.toarray() if sparse.issparse(block) else np.asarray(block))
    values = np.full(len(view), None, cells.dtype if cells.dtype.kind == "M" else object)
    values[view.present] = cells
    return values
