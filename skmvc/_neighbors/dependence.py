"""How much views say of each other: which are related, and what weight each deserves."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from .._runtime import in_threads
from .neighborhoods import GraphView

_SIGMAS = 5  # Moran's I is roughly normal, and there may be hundreds of pairs of views
_MIN_ROWS = 50  # with fewer rows in common, finding no relation is no evidence of none


@dataclass(frozen=True, eq=False)
class Dependence:
    """Each array has a row for the view whose graph is used, and a column for the one described."""

    morans: np.ndarray  # Moran's I: how alike the graph's neighbours are in the other view
    errors: np.ndarray  # its standard deviation for unrelated views; 0 if they share no rows
    overlaps: np.ndarray  # the number of samples that have both

    @classmethod
    def measure(cls, views: list[GraphView]) -> Self:
        pairs = [*in_threads(lambda pair: _morans_i(*pair), [*product(views, views)])]
        return cls(*np.array(pairs, dtype=float).T.reshape(3, len(views), len(views)))

    @property
    def families(self) -> np.ndarray:
        """A number for each group of related views. One too rare to be tested joins all."""
        others = ~np.eye(len(self.morans), dtype=bool)
        untested = ~np.any(others & (self.overlaps >= _MIN_ROWS), axis=1)
        return connected_components((self.morans > _SIGMAS * self.errors) | untested[:, None])[1]

    @property
    def weights(self) -> np.ndarray:
        """How well each view's neighbours describe its relatives, with a mean of 1 in each family.

        That is as a share of how well a relative's own neighbours describe it. Its root is taken,
        since a view may also hold what no other does.
        """
        families, told = self.families, np.maximum(self.morans, 0) + self.errors
        relatives = (families[:, None] == families) & (told > 0) & (told.diagonal() > 0)
        np.fill_diagonal(relatives, False)
        shares = np.divide(told, told.diagonal(), out=np.zeros_like(told), where=relatives)
        counts = relatives.sum(axis=1)
        roots = np.sqrt(np.divide(shares.sum(1), counts, out=np.ones(len(told)), where=counts > 0))
        return roots * (np.bincount(families) / np.bincount(families, roots))[families]


def _morans_i(source: GraphView, other: GraphView) -> tuple[float, float, int]:
    """Over all components at once, with its standard error and the number of samples."""
    graph, view = source.graph, other.tapered
    both = source.tapered.present & view.present
    graph = graph if both.all() else graph[both][:, both]
    x = view.normalized.x[both[view.present]]
    if not graph.nnz or not np.ptp(x, axis=0).any():
        return 0, 0, both.sum()
    x = x - x.mean(axis=0)
    covariance = x.T @ x / len(x)
    scale = graph.sum() * covariance.trace()
    chance = np.sqrt(2 * np.sum(graph.data**2)) * np.linalg.norm(covariance)
    return np.vdot(x, graph @ x) / scale, chance / scale, both.sum()
