"""Several views of the same samples, as every layer inside the package handles them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from .containers import is_in_hdf5_file
from .storage import View

NO_LABEL = -1  # of a blank sample, which has no view at all and takes no part in a fit

_MAX_DESCRIBED = 5
_RESERVED_PART = 2  # one row in this many may be reserved for rare groups; the rest stay uniform


@dataclass(frozen=True, eq=False)
class Adjacency:
    """The links between samples. ``nodes[i]`` is the row and the column of sample ``i``.

    Indexing it chooses samples, and copies no links.
    """

    matrix: sparse.csr_array
    nodes: np.ndarray

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, nodes=self.nodes[rows])

    def read(self) -> sparse.csr_array:
        """Copy the links between the chosen samples, as a matrix (n_samples, n_samples)."""
        return self.matrix[self.nodes][:, self.nodes]


@dataclass(frozen=True, eq=False)
class Samples:
    """What a public ``Views`` holds. Indexing it chooses rows, and copies no data.

    Attributes
    ----------
    named : bool
        Whether the views came in a dict, so that even "view0" is a name that the user chose.
    batch : ndarray of shape (n_samples,) or None
        Labels whose effect is unwanted. Several columns of them are a structured array.
    annotations : tuple of View
        The ``obs`` tables of the AnnData or MuData objects that the views came from.
    shows_rows : bool
        Whether messages give a sample's position beside its id. It means nothing to someone whose
        files were joined by the command.
    """

    views: tuple[View, ...]
    ids: np.ndarray | None = None
    named: bool = False
    batch: np.ndarray | None = None
    coords: np.ndarray | None = None
    graph: Adjacency | None = None
    annotations: tuple[View, ...] = ()
    shows_rows: bool = True

    @property
    def names(self) -> list[str]:
        return [view.name for view in self.views]

    @property
    def mask(self) -> np.ndarray:
        """Booleans of shape (n_samples, n_views), True where a sample has the view."""
        return np.column_stack([view.present for view in self.views])

    @property
    def blank(self) -> np.ndarray:
        """A mask of the samples that have no view at all."""
        return ~np.any([view.present for view in self.views], axis=0)

    def without_blanks(self) -> Self:
        blank = self.blank
        return self[~blank] if blank.any() else self

    def with_views(self, views: Iterable[View]) -> Self:
        """Return the same samples with other views."""
        return replace(self, views=tuple(views))

    def pandas_index(self) -> pd.Index | None:
        """Return the ids as an index, with the name and, if possible, the dtype of the views'."""
        if self.ids is None:
            return None
        indexed = [(view, view.index) for view in self.views if view.index is not None]
        for view, index in indexed:
            if view.present.all() and np.array_equal(index[view.rows].to_numpy(), self.ids):
                return index[view.rows]
        names = {index.name for _, index in indexed}
        return pd.Index(self.ids, name=names.pop() if len(names) == 1 else None)

    def obs(self) -> pd.DataFrame | None:
        """Join the ``annotations`` in one table, with a row for each sample.

        A column that several of them have is taken from the first.
        """
        if not self.annotations:
            return None
        tables = [part.data.reset_index(drop=True).reindex(part.rows) for part in self.annotations]
        table = pd.concat([table.reset_index(drop=True) for table in tables], axis=1)
        table = table.loc[:, ~table.columns.duplicated()]
        return table if self.ids is None else table.set_axis(self.ids)

    @property
    def holds_open_files(self) -> bool:
        """Whether a view is read from an HDF5 file, and so cannot be sent to another process."""
        return any(is_in_hdf5_file(view.as_given.data) for view in self.views)

    def describe(self, rows: Any) -> str:
        """Name the first few of the samples at these positions, for a message."""
        rows = rows[:_MAX_DESCRIBED]
        if self.ids is None:
            return ", ".join(f"row {i}" for i in rows)
        if self.shows_rows:
            return ", ".join(f"row {i} (id {self.ids[i]})" for i in rows)
        return ", ".join(f"sample {self.ids[i]}" for i in rows)

    def __len__(self) -> int:
        return len(self.views[0])

    def __getitem__(self, rows: Any) -> Self:
        return replace(
            self,
            views=tuple(view.take(rows) for view in self.views),
            ids=None if self.ids is None else self.ids[rows],
            batch=None if self.batch is None else self.batch[rows],
            coords=None if self.coords is None else self.coords[rows],
            graph=None if self.graph is None else self.graph[rows],
            annotations=tuple(table.take(rows) for table in self.annotations),
        )


def default_names(n_views: int) -> list[str]:
    return [f"view{v}" for v in range(n_views)]


def absent_view(name: str, n_samples: int) -> View:
    """Make a view that every sample lacks."""
    return View(name, np.empty((0, 0)), np.full(n_samples, -1))


def with_blanks(values: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """Insert a row of -1 for each sample in the mask ``blank`` among the labels of the others."""
    if not blank.any():
        return values
    labels = np.full((len(blank), *values.shape[1:]), NO_LABEL, values.dtype)
    labels[~blank] = values
    return labels


def blank_warnings(samples: Samples) -> list[str]:
    """Return a warning that names the blank samples, if there are any."""
    rows = np.flatnonzero(samples.blank)
    if not len(rows):
        return []
    return [
        f"{len(rows)} sample(s) have no view, being blank or masked in each of {samples.names}: "
        f"{samples.describe(rows)}. They get the label -1."
    ]


def sample_rows(
    present: np.ndarray, size: int, rng: np.random.Generator, labels: np.ndarray | None = None
) -> np.ndarray:
    """Draw about ``size`` rows at random, with a quota for each view and label, however rare.

    ``present`` is the mask of shape (n_samples, n_views). The rows are returned in their order.
    """
    if len(present) <= size:
        return np.arange(len(present))
    order = rng.permutation(len(present))
    present = present[order]
    has_several_views = present.sum(axis=1) > 1
    groups = list(present.T) + [has_view & has_several_views for has_view in present.T]
    if labels is not None:
        labels = labels[order]
        groups += [labels == label for label in range(labels.max() + 1)]
    quota = max(1, size // (_RESERVED_PART * len(groups)))
    reserved = np.zeros(len(order), dtype=bool)
    for group in groups:
        reserved[np.flatnonzero(group)[:quota]] = True
    reserved_first = np.argsort(~reserved, kind="stable")
    return np.sort(order[reserved_first[: max(size, reserved.sum())]])
