"""Several views of the same samples, as every layer inside the package handles them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from .storage import View

NO_LABEL = -1

_RESERVED_PART = 2  # one row in this many may be reserved for rare groups; the rest stay uniform


@dataclass(frozen=True, eq=False)
class Adjacency:
    """``nodes[i]`` is sample ``i``'s row and column of ``matrix``. Indexing copies no links."""

    matrix: sparse.csr_array
    nodes: np.ndarray

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, nodes=self.nodes[rows])

    def read(self) -> sparse.csr_array:
        """A copy of the subgraph."""
        return self.matrix[self.nodes][:, self.nodes]


@dataclass(frozen=True, eq=False)
class Samples:
    """What a public ``Views`` holds. Indexing it chooses rows, and copies no data."""

    views: tuple[View, ...]
    ids: np.ndarray | None = None
    named: bool = False  # whether the views came in a dict, so that even "view0" is a chosen name
    batch: np.ndarray | None = None  # labels whose effect is unwanted; see ``batches``
    coords: np.ndarray | None = None
    graph: Adjacency | None = None

    @property
    def names(self) -> list[str]:
        return [view.name for view in self.views]

    @property
    def mask(self) -> np.ndarray:
        """Booleans of shape (n_samples, n_views), True where a sample has the view."""
        return np.column_stack([view.present for view in self.views])

    @property
    def blank(self) -> np.ndarray:
        """Which samples have no view at all."""
        return ~np.any([view.present for view in self.views], axis=0)

    def without_blanks(self) -> Self:
        blank = self.blank
        return self[~blank] if blank.any() else self

    def with_views(self, views: Iterable[View]) -> Self:
        """The same samples, with other views."""
        return replace(self, views=tuple(views))

    def pandas_index(self) -> Any:
        """The ids, as the index that a view came with if it lists them, for its name and type."""
        for view in self.views:
            if self.ids is not None and view.index is not None and view.present.all():
                index = view.index[view.rows]
                if np.array_equal(index.to_numpy(), self.ids):
                    return index
        return self.ids

    def describe(self, rows: Any) -> str:
        """Name the first few of these rows, for a message."""
        return ", ".join(
            f"row {i}" if self.ids is None else f"row {i} (id {self.ids[i]})" for i in rows[:5]
        )

    def __len__(self) -> int:
        return len(self.views[0])

    def __getitem__(self, rows: Any) -> Self:
        views = tuple(view.take(rows) for view in self.views)
        parts = {name: getattr(self, name) for name in ("ids", "batch", "coords", "graph")}
        cut = {name: part[rows] for name, part in parts.items() if part is not None}
        return replace(self, views=views, **cut)


def default_names(n_views: int) -> list[str]:
    return [f"view{v}" for v in range(n_views)]


def absent_view(name: str, n_samples: int) -> View:
    return View(name, np.empty((0, 0)), np.full(n_samples, -1))


def with_blanks(values: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """Labels of the other samples, with a row of -1 put in for each one that is ``blank``."""
    if not blank.any():
        return values
    labels = np.full((len(blank), *values.shape[1:]), NO_LABEL, values.dtype)
    labels[~blank] = values
    return labels


def blank_warnings(samples: Samples) -> list[str]:
    rows = np.flatnonzero(samples.blank)
    warning = (
        f"{len(rows)} sample(s) have no view, being blank or masked in each of {samples.names}: "
        f"{samples.describe(rows)}. They get the label -1."
    )
    return [warning] if len(rows) else []


def sample_rows(
    present: np.ndarray, size: int, rng: np.random.Generator, labels: np.ndarray | None = None
) -> np.ndarray:
    """A sorted random sample of rows, with a quota for each view and label, however rare."""
    if len(present) <= size:
        return np.arange(len(present))
    order = rng.permutation(len(present))
    present = present[order]
    groups = [*present.T, *(present & (present.sum(axis=1) > 1)[:, None]).T]
    if labels is not None:
        labels = labels[order]
        groups += [labels == label for label in range(labels.max() + 1)]
    reserved = np.zeros(len(order), dtype=bool)
    for group in groups:
        reserved[np.flatnonzero(group)[: max(1, size // (_RESERVED_PART * len(groups)))]] = True
    return np.sort(order[np.argsort(~reserved, kind="stable")[: max(size, reserved.sum())]])
