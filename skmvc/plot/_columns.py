"""A column that the user names or passes, as numbers or as levels in the samples' order."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from matplotlib.dates import date2num, num2date
from scipy import sparse

from .._data import Samples, align_labels
from ..inspection._fitted import given_views

MISSING = "(missing)"

_MAX_CODES = 12  # whole numbers are categories if they are no more varied than months
_BINS = 5
_TIMESTAMP = len("2024-12-31 23:59:59")  # what follows is finer than a picture shows


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: np.ndarray  # numbers, or positions in ``levels``; NaN in the gaps
    levels: list[str] | None = None
    is_date: bool = False

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])

    def as_levels(self, most: int) -> tuple[np.ndarray, list[str]]:
        """Each sample's level, and their names. Rare ones are pooled, and gaps come last."""
        known = ~np.isnan(self.values)
        if self.levels is None:
            codes, names = self._bins(self.values[known])
        else:
            codes, names = self.values[known].astype(int), self.levels
        sizes = np.bincount(codes, minlength=len(names))
        n_levels = int(np.count_nonzero(sizes))
        kept = np.sort(np.argsort(-sizes, kind="stable")[: min(most, n_levels)])
        position = np.full(len(names), len(kept))
        position[kept] = np.arange(len(kept))
        names = [names[i] for i in kept] + [f"({n_levels - most} more)"] * (n_levels > most)
        levels = np.full(len(known), len(names))
        levels[known] = position[codes]
        return levels, names + [MISSING] * (not known.all())

    def _bins(self, values: np.ndarray) -> tuple[np.ndarray, list[str]]:
        edges = np.unique(np.quantile(values, np.linspace(0, 1, _BINS + 1)[1:-1], method="lower"))
        codes = np.searchsorted(edges, values)
        spell = (lambda day: f"{num2date(day):%Y-%m-%d}") if self.is_date else "{:.6g}".format
        return codes, [*(f"≤ {spell(edge)}" for edge in edges), f"> {spell(edges[-1])}"]


def read_column(argument: str, given: Any, X: Any, samples: Samples) -> Column:
    name = given if isinstance(given, str) else getattr(given, "name", None)
    if isinstance(given, str):
        if given == "batch" and samples.batch is not None:
            cells = samples.batch.tolist()
            is_several = samples.batch.dtype.names is not None
            return _levels(
                "batch", [", ".join(map(str, c)) for c in cells] if is_several else cells
            )
        given = _look_up(argument, given, X)
    name = "" if name is None else str(name)
    dtype = getattr(given, "dtype", None)
    is_date = getattr(dtype, "kind", "") == "M" or str(dtype).startswith("Date")
    cells = align_labels(argument, given, samples).tolist()
    known = {cell for cell in cells if cell is not None}
    if known and is_date:
        times = ["NaT" if cell is None else str(cell)[:_TIMESTAMP] for cell in cells]
        return Column(name, date2num(np.array(times, "datetime64[s]")), is_date=True)
    is_coded = len(known) <= _MAX_CODES and all(isinstance(cell, int) for cell in known)
    if str(dtype) == "category" or is_coded or not all(isinstance(cell, Real) for cell in known):
        return _levels(name, cells, getattr(dtype, "categories", ()))
    values = np.array(cells, dtype=float)
    return Column(name, np.where(np.isfinite(values), values, np.nan))


def _levels(name: str, cells: list[Any], order: Any = ()) -> Column:
    rank = {level: i for i, level in enumerate(order)}
    levels = sorted(
        {cell for cell in cells if cell is not None},
        key=lambda v: (rank.get(v, len(rank)), v if isinstance(v, Real) else np.inf, str(v)),
    )
    position = {level: float(i) for i, level in enumerate(levels)}
    return Column(name, np.array([position.get(c, np.nan) for c in cells]), list(map(str, levels)))


def _look_up(argument: str, name: str, X: Any) -> Any:
    if name in getattr(X, "obs", ()):
        return X.obs[name]
    holders = [view for view in given_views(X) if name in (view.columns or ())]
    if len(holders) != 1:
        problem = f"views {[view.name for view in holders]} all have" if holders else "X lacks"
        raise ValueError(
            f"{argument}={name!r}, but {problem} such a column. Pass the values themselves, one "
            "for each sample."
        )
    [view] = holders
    block = view.select(np.array([(view.columns or ()).index(name)])).read()
    if hasattr(block, "iloc") and view.present.all():  # a Series keeps its categories
        series = block.iloc[:, 0]
        return series.array if str(series.dtype) == "category" else series.to_numpy()
    cells = np.ravel(block.toarray() if sparse.issparse(block) else np.asarray(block))
    is_date = cells.dtype.kind == "M"
    values = np.full(len(view), None, cells.dtype if is_date else object)
    values[view.present] = cells
    return values
