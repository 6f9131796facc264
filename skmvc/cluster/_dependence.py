"""How the views depend on each other: through their neighbours, or by repeating columns."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from .._runtime import in_threads
from ..preprocessing._components import Components
from ..preprocessing._view_transform import N_COMPONENTS
from ._neighborhoods import GraphView

_SIGMAS = 5  # Moran's I is roughly normal, and there may be hundreds of pairs of views
_MIN_ROWS = 50  # with fewer rows in common, finding no relation is no evidence of none

# The number of pairs is quadratic in the views, so among many each is compared by fewer components.
_COMPONENTS_OF_ALL_VIEWS, _MIN_COMPONENTS = 640, 8

_ROWS_PER_COMPONENT = 4  # with under two, any two views would seem to repeat each other
_EXACT = 1 - 1e-8  # a canonical correlation that only the same column reaches


@dataclass(frozen=True, eq=False)
class Dependence:
    """How alike each view's nearest neighbours are in each other view.

    The arrays have the shape (n_views, n_views). The row is the view whose graph is used, and the
    column is the view whose values are compared.
    """

    morans_i: np.ndarray
    errors: np.ndarray  # its standard deviation for unrelated views; 0 if they share no rows
    # The number of samples that have both views, times the share of their neighbours that do too.
    overlaps: np.ndarray

    @classmethod
    def measure(cls, views: list[GraphView]) -> Self:
        n_dims = max(_COMPONENTS_OF_ALL_VIEWS // len(views), _MIN_COMPONENTS)
        columns = list(in_threads(lambda other: _morans_i(views, other, n_dims), views))
        morans_i, errors, overlaps = np.array(columns, dtype=float).T
        return cls(morans_i, errors, overlaps)

    @property
    def families(self) -> np.ndarray:
        """Number the sets of related views. A view too rare to be tested is related to all."""
        is_other = ~np.eye(len(self.morans_i), dtype=bool)
        is_untested = ~np.any(is_other & (self.overlaps >= _MIN_ROWS), axis=1)
        are_related = (self.morans_i > _SIGMAS * self.errors) | is_untested[:, None]
        return connected_components(are_related)[1]

    @property
    def predicted_shares(self) -> np.ndarray:
        """For each view, how well its neighbours predict its relatives; 0 if it has none.

        That is a share of how well a relative's own neighbours predict it, averaged over relatives.
        """
        families, predicted = self.families, np.maximum(self.morans_i, 0) + self.errors
        by_itself = predicted.diagonal()
        is_relative = (families[:, None] == families) & (predicted > 0) & (by_itself > 0)
        np.fill_diagonal(is_relative, False)
        shares = np.divide(predicted, by_itself, out=np.zeros_like(predicted), where=is_relative)
        return shares.sum(axis=1) / np.maximum(is_relative.sum(axis=1), 1)


def _morans_i(
    sources: list[GraphView], other: GraphView, n_dims: int
) -> list[tuple[float, float, float]]:
    """Give Moran's I of a view's leading components in each graph, its error, and the overlap."""
    present = other.tapered.present
    values = np.ascontiguousarray(other.tapered.normalized.x[:, :n_dims])

    def centered(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x = x - x.mean(axis=0) if len(x) and np.ptp(x, axis=0).any() else np.zeros_like(x)
        return x, x.T @ x / max(len(x), 1)

    whole, results = centered(values), []
    for source in sources:
        both = source.tapered.present & present
        overlap = both.sum() ** 2 / max(source.tapered.present.sum(), 1)
        graph = source.graph if both.all() else source.graph[both][:, both]
        x, covariance = whole if both.all() else centered(values[both[present]])
        scale = graph.data.sum() * covariance.trace() or np.inf
        error = np.sqrt(2 * graph.data @ graph.data) * np.linalg.norm(covariance)
        results.append((np.vdot(x, graph @ x) / scale, error / scale, overlap))
    return results


def remove_repeats(views: list[Components]) -> tuple[list[Components], np.ndarray]:
    """Take out of each view what an earlier one holds exactly, such as a column kept in both.

    Such a column is perfectly shared, and would pass for the views' common structure. Also return,
    for each view, the position of the earlier one that it repeats whole, or else its own.
    """
    views, originals = list(views), np.arange(len(views))
    for u, v in combinations(range(len(views)), 2):
        if originals[u] != u or originals[v] != v or np.any(views[v].present > views[u].present):
            continue
        rows = np.flatnonzero(views[v].present)[: _ROWS_PER_COMPONENT * N_COMPONENTS]
        width = min(N_COMPONENTS // 2, len(rows) // _ROWS_PER_COMPONENT)
        earlier, later = (views[i].take(rows).x[:, :width].astype(np.float64) for i in (u, v))
        later -= later.mean(axis=0)
        repeated = _exact_directions(earlier - earlier.mean(axis=0), later)
        if not repeated.shape[1]:
            continue
        if repeated.shape[1] == np.linalg.matrix_rank(later):
            originals[v] = u
        else:
            x = views[v].x - views[v].x.mean(axis=0)
            basis = np.linalg.qr(x[:, :width] @ repeated)[0].astype(x.dtype)
            views[v] = Components(x - basis @ (basis.T @ x), views[v].present)
    return views, originals


def _exact_directions(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Give the combinations of the columns of ``b`` that those of ``a`` reproduce, as columns."""
    whitening = _whitening(b)
    cross = (a @ _whitening(a)).T @ (b @ whitening)
    _, correlations, directions = np.linalg.svd(cross, full_matrices=False)
    return whitening @ directions[correlations > _EXACT].T


def _whitening(x: np.ndarray) -> np.ndarray:
    """Give the matrix that maps the columns of ``x`` to an orthonormal basis."""
    variances, axes = np.linalg.eigh(x.T @ x)
    kept = variances > (1 - _EXACT) * variances.max(initial=0)
    return axes[:, kept] / np.sqrt(variances[kept])
