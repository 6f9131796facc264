"""The means of small groups of training rows, and how far a row is from the nearest of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._data import sample_rows
from ..._numerics.kmeans import center_costs, group_means, kmeans
from ...preprocessing._components import Components, softly_normalized
from .confidence import EVERY_FOLD, N_FOLDS

_ROWS, _ROWS_FOR_MEAN = 5000, 1000
_COMPONENTS = 64  # part of the format; later ones add to the file, and nothing to the ranking
_GROUPS, _GROUPS_PER_CLUSTER, _ROWS_PER_GROUP = 40, 2, 4  # in each fold
_MIN_GROUP = 5  # a few outliers must not make each other look typical, nor be stored as they are
_MIN_DISTANCE = 1e-3  # of a view's variance, so that one without spread does not drown the rest
# The squared distance to the second nearest prototype counts too, but as at most this many times
# that to the nearest, since a small cluster may have only one.
_MAX_SECOND = 2
_SHRINKAGE = 0.3  # with less, training rows fit their own covariance better than fresh ones do


@dataclass(frozen=True, eq=False)
class Prototypes:
    """The means of small groups of training rows, each within one fold.

    A row is compared with the prototypes of the other folds, by position and by direction in each
    view. Direction alone would call any far row typical. Position alone would call any row near the
    origin typical, so it counts only where it is the worse of the two. Distances are Mahalanobis's,
    under the covariance within the groups, since a new class often differs where the known ones
    hardly vary.
    """

    folds: np.ndarray  # of each prototype
    whiteners: list[np.ndarray] | None  # for each view; None in a model saved without them
    lengths: np.ndarray  # of each view's typical row, once whitened
    centers: list[np.ndarray]  # for each view, (2, n_prototypes, n_components)
    distances: np.ndarray  # (n_views, 2): the mean squared distance of a held-out row

    @classmethod
    def fit(
        cls,
        views: list[Components],
        weights: np.ndarray,
        labels: np.ndarray,
        folds: np.ndarray,
        rng: np.random.Generator,
    ) -> Self:
        """Fit to a sample of the rows, in which every cluster of ``labels`` is represented."""
        rows = sample_rows(np.column_stack([view.present for view in views]), _ROWS, rng, labels)
        views, folds = [view.take(rows) for view in views], folds[rows]
        views = [replace(view, x=view.x[:, :_COMPONENTS]) for view in views]
        scaled = (view.padded() / _typical_length(view.x) for view in views)
        pairs = zip(scaled, weights, strict=True)
        directions = np.hstack([softly_normalized(x) * weight**0.5 for x, weight in pairs])
        most = max(_GROUPS, _GROUPS_PER_CLUSTER * (labels.max() + 1))
        groups, owners = _group(directions, folds, most, rng)

        plain = cls._of_groups(views, groups, owners, None)
        # Rows that recur have their own prototypes, which they may see.
        nearest = plain.squared_distances(views, weights, folds % N_FOLDS).argmin(axis=1)
        whiteners = [
            _whitener(view.x / length - centers[0, nearest[view.present]])
            for view, length, centers in zip(views, plain.lengths, plain.centers, strict=True)
        ]
        whitened, distances = cls._of_groups(views, groups, owners, whiteners), []
        for v, view in enumerate(views):
            step = len(view.x) // _ROWS_FOR_MEAN + 1
            squared_distances, own = (
                whitened.view_squared_distances(v, view.x[::step]),
                nearest[view.present][::step],
            )
            distances.append([part[np.arange(len(own)), own].mean() for part in squared_distances])
        return replace(whitened, distances=np.maximum(distances, _MIN_DISTANCE, dtype=np.float64))

    @classmethod
    def _of_groups(
        cls,
        views: list[Components],
        groups: np.ndarray,
        owners: np.ndarray,
        whiteners: list[np.ndarray] | None,
    ) -> Self:
        """Make prototypes of the groups' means, with the usual distances set to 1."""
        xs = [v.x if whiteners is None else v.x @ whiteners[i] for i, v in enumerate(views)]
        lengths = np.array([*map(_typical_length, xs)])
        centers = [
            _means(_parts(x, length), groups[view.present], len(owners))
            for x, length, view in zip(xs, lengths, views, strict=True)
        ]
        return cls(owners, whiteners, lengths, centers, np.ones((len(views), 2)))

    def has_valid_shapes(self, widths: list[int]) -> bool:
        """Tell whether the arrays agree with each other and with components of these widths."""
        widths = [min(width, _COMPONENTS) for width in widths]
        shapes = [*((2, len(self.folds), w) for w in widths), (len(widths),), (len(widths), 2)]
        parts = [*self.centers, self.lengths, self.distances]
        if self.whiteners is not None:
            parts += self.whiteners
            shapes += [(width, width) for width in widths]
        return [part.shape for part in parts] == shapes

    def scores(self, views: list[Components], weights: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Give minus the relative distance to the two nearest prototypes; -inf with no view."""
        squared_distances = np.sort(
            np.maximum(self.squared_distances(views, weights, folds), 0), axis=1
        )[:, :2]
        return -np.sqrt(
            np.minimum(squared_distances, _MAX_SECOND * squared_distances[:, :1]).mean(axis=1)
        )

    def squared_distances(
        self, views: list[Components], weights: np.ndarray, folds: np.ndarray
    ) -> np.ndarray:
        """Average over the views that a row has, with shape (n_rows, n_prototypes)."""
        total = np.zeros((len(folds), len(self.folds)), views[0].x.dtype)
        total_weight = np.column_stack([view.present for view in views]) @ weights
        for v, view in enumerate(views):
            position, direction = self.view_squared_distances(v, view.x)
            position *= float(weights[v] / self.distances[v, 0] / 2)
            direction *= float(weights[v] / self.distances[v, 1] / 2)
            direction += np.maximum(position, direction, out=position)
            total += replace(view, x=direction).padded()
        allowed = (folds[:, None] != self.folds) & (total_weight[:, None] > 0)
        return np.divide(
            total, total_weight[:, None], out=np.full_like(total, np.inf), where=allowed
        )

    def view_squared_distances(self, v: int, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the squared distances in one view, by position and by direction.

        In a wide view, a new kind of row lies mostly outside the components, as a text of new words
        does. Its projection is then short. Cosine distance keeps it from resembling other short
        rows, or the short mean of a loose group.
        """
        x = x[:, :_COMPONENTS]
        x = x if self.whiteners is None else x @ self.whiteners[v]
        rows, centers = _parts(x, self.lengths[v]), self.centers[v].astype(x.dtype)
        position = _euclidean_squares(rows[0], centers[0])
        if self.whiteners is None or x.shape[1] < _COMPONENTS:
            return position, _euclidean_squares(rows[1], centers[1])
        return position, 2 - 2 * rows[1] @ softly_normalized(centers[1]).T


def _euclidean_squares(x: np.ndarray, centers: np.ndarray) -> np.ndarray:
    squared_distances = center_costs(x, centers)
    squared_distances += np.einsum("nd,nd->n", x, x)[:, None]
    return squared_distances


def _typical_length(x: np.ndarray) -> float:
    return float(np.linalg.norm(x) / len(x) ** 0.5) or 1.0


def _parts(x: np.ndarray, length: float) -> np.ndarray:
    """Stack the rows' positions and directions, with shape (2, n_rows, n_components)."""
    x = x / float(length)
    return np.stack([x, softly_normalized(x)])


def _group(
    x: np.ndarray, folds: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Run k-means within each fold. Give each row's group or -1, and each group's fold."""
    groups = np.full(len(x), -1)
    owners: list[int] = []
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds == fold)
        k = int(np.clip(len(rows) // _ROWS_PER_GROUP, 1, most))
        found = kmeans(x[rows], k, 1, rng)[1]
        for group in np.flatnonzero(np.bincount(found) >= _MIN_GROUP):
            groups[rows[found == group]] = len(owners)
            owners.append(fold)
    if EVERY_FOLD not in owners and len(set(owners)) < 2:  # some fold would have nothing to see
        return np.zeros_like(groups), np.array([EVERY_FOLD])
    return groups, np.array(owners)


def _whitener(residuals: np.ndarray) -> np.ndarray:
    """Give the linear map that whitens the shrunk covariance of the residuals."""
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    ratios = np.maximum(variances, 0) / max(variances.sum(), _MIN_DISTANCE) * len(variances)
    return (axes / np.sqrt(_SHRINKAGE + (1 - _SHRINKAGE) * ratios)).astype(np.float32)


def _means(parts: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """Give the groups' means, but zero for a group in which too few rows have the view."""
    sizes = np.bincount(groups + 1, minlength=n_groups + 1)[1:, None]
    means = np.stack([group_means(x, groups + 1, n_groups + 1)[1:] for x in parts])
    return np.where(sizes >= _MIN_GROUP, means, 0).astype(np.float32)
