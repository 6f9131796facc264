"""Find groups of rows that lie so far apart that no clustering should mix them.

The one measure is the *margin* between two groups: the distance between their means along Fisher's
discriminant, in standard deviations of the wider group. It does not depend on the columns' units,
on a rotation, or on the groups' sizes. The halves of a Gaussian cloud have a margin of 2.7, and the
halves of a uniform gradient 3.5.

A search does depend on units. So groups are proposed under several scalings, and merged until every
pair that is left has a wide margin.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.sparse.csgraph import connected_components
from scipy.special import digamma

from .kmeans import center_costs, group_means

MIN_MARGIN = 6.5  # at this margin, under one Gaussian sample in a thousand crosses the middle
TOUCHING_MARGIN = 4.5  # groups this far apart touch, but no cut through one cloud reaches it
MIN_GROUP = 5  # fewer rows are outliers

_ROWS = 1000  # random rows that the search sees
_OUTLYING_ROWS = 100  # it sees these too, so that it cannot miss a rare group
_COLUMNS = 64
_DIMS = 32
_CELLS = 128
_ROWS_PER_ESTIMATE = 4  # for each cell, and for each dimension of a covariance
# Groups that were chosen from these same rows look further apart than they are. Chance adds this
# many times the usual amount to their squared distance, and the covariance is too small by a share
# that grows with the dimensions per row.
_CHANCE_FACTOR, _OVERFIT = 3, 1.5
_RIDGE = 1e-7  # of a column's variance, so that groups with no spread stay invertible


def separated_groups(
    x: np.ndarray, noise: np.ndarray, rng: np.random.Generator, min_margin: float = MIN_MARGIN
) -> np.ndarray:
    """Label the rows of ``x`` by group; -1 for a row that lies between two groups.

    All labels are 0 if there are no separated groups. The search adds ``noise``, of the shape of
    ``x``, which should fill the steps between discrete values: the levels of a flag or a rating
    would otherwise have infinite margins.
    """
    one_group = np.zeros(len(x), dtype=int)
    if len(x) < 4 * MIN_GROUP or not np.ptp(x, axis=0).any():
        return one_group
    varies = np.ptp(x, axis=0) > 0
    order = rng.permutation(len(x))
    x = (x - x.mean(axis=0, dtype=np.float64))[:, varies]
    noisy = x + noise[:, varies]
    columns = np.argsort(-_clumpiness(noisy[order[:_ROWS]]))[:_COLUMNS]
    x, noisy = x[:, columns], noisy[:, columns]
    sample = noisy[_random_and_outlying(noisy, order)]

    best = None
    found = _divide_further(sample, np.zeros(len(sample), dtype=int), noisy, min_margin)
    while found is not None:
        best, found = found, _divide_further(sample, found.labels, noisy, min_margin)
    if best is None:
        return one_group
    nearest, _, is_between = best.locate(x)
    return np.where(is_between, -1, nearest)


def step_deviations(x: Any) -> np.ndarray:
    """Give each column the standard deviation of the noise that would fill its steps.

    That is half the typical step from a repeated value to the nearest other, since two Gaussians of
    that deviation have one mode between them. Missing values are ignored.
    """
    if sparse.issparse(x):  # the step that matters is from 0 to the least other value
        steps = np.full(x.shape[1], np.inf)
        np.fmin.at(steps, x.indices, np.where(x.data == 0, np.inf, np.abs(x.data)))
        return np.nan_to_num(steps, posinf=0) / 2
    deviations = np.zeros(x.shape[1])
    has_repeats = np.any(np.diff(np.sort(x.T, axis=1), axis=1) == 0, axis=1)
    for j in np.flatnonzero(has_repeats):
        levels, counts = np.unique(x[~np.isnan(x[:, j]), j], return_counts=True)
        if len(levels) > 1:
            steps = np.r_[np.inf, np.diff(levels), np.inf]
            nearest = np.minimum(steps[:-1], steps[1:]) * (counts > 1)
            deviations[j] = np.sqrt(np.average(nearest**2, weights=counts)) / 2
    return deviations


class _Groups(NamedTuple):
    """Groups of the searched rows, in coordinates where their pooled covariance is the identity."""

    labels: np.ndarray  # -1 for an outlier
    whitening: np.ndarray  # (n_columns, n_dims)
    means: np.ndarray  # (n_groups, n_dims)
    margins: np.ndarray  # (n_groups, n_groups), infinite on the diagonal

    @classmethod
    def fit(cls, projected: np.ndarray, basis: np.ndarray, labels: np.ndarray) -> Self:
        """Measure the groups among rows that were ``projected`` on the columns of ``basis``."""
        z, own = projected[labels >= 0], labels[labels >= 0]
        sizes, means, n_dims = np.bincount(own), group_means(z, own), z.shape[1]
        residuals = z - means[own]
        # With these degrees of freedom, the inverse of the covariance is unbiased.
        covariance = residuals.T @ residuals / max(len(z) - len(sizes) - n_dims, 1)
        covariance += _RIDGE * np.diag(covariance.diagonal() + means.var(axis=0))
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
        means, residuals = means @ whitening, residuals @ whitening

        squared = _squared_distances(means)
        products = residuals @ means.T
        towards_others = products - np.take_along_axis(products, own[:, None], axis=1)
        variances = group_means(towards_others**2, own) / np.maximum(squared, _RIDGE)
        wider = np.maximum(np.maximum(variances, variances.T), 1)  # never below the pooled one
        by_chance = _CHANCE_FACTOR * n_dims * (1 / sizes[:, None] + 1 / sizes)
        margins = np.sqrt(np.maximum(squared - by_chance, 0) / wider)
        margins /= 1 + _OVERFIT * n_dims / len(z)
        np.fill_diagonal(margins, np.inf)
        return cls(labels, basis @ whitening, means, margins)

    def locate(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give each row's two nearest groups, and whether it is in the middle third between."""
        slopes = self.whitening @ self.means.T  # quicker than whitening the rows
        costs = np.sum(self.means**2, axis=1) - 2 * (x @ slopes)
        two = np.argpartition(costs, 1, axis=1)[:, :2]
        lead = np.ptp(np.take_along_axis(costs, two, axis=1), axis=1)
        nearest, second = two.T
        return nearest, second, lead < _squared_distances(self.means)[nearest, second] / 3

    def margins_across_valleys(self, x: np.ndarray) -> np.ndarray:
        """Give the margins, but 0 where many of the rows ``x`` lie between the two groups.

        The last few rows of a long tail can have a wide margin, but no valley comes before them.
        """
        nearest, second, is_between = self.locate(x)
        n_between = np.zeros(self.margins.shape)
        np.add.at(n_between, (nearest[is_between], second[is_between]), 1)
        sizes = np.bincount(nearest[~is_between], minlength=len(self.means))
        is_filled = 3 * (n_between + n_between.T) > np.minimum(sizes[:, None], sizes)
        return np.where(is_filled, 0, self.margins)


def _divide_further(
    sample: np.ndarray, labels: np.ndarray, x: np.ndarray, min_margin: float
) -> _Groups | None:
    """Find more separated groups than ``labels`` has, if possible. ``x`` holds all the rows."""
    shifted = labels + 1  # the outliers are one more group
    residuals = sample - group_means(sample, shifted)[shifted]
    n_dims = min(_DIMS, len(sample) // _ROWS_PER_ESTIMATE)
    between = group_means(sample, shifted)[1:]
    best, most = None, labels.max() + 1
    for scaling in _scalings(residuals, n_dims):
        proposed = _propose(residuals @ scaling) * (shifted.max() + 1) + shifted
        basis = scaling
        if len(between) > 1:
            within = np.maximum(residuals.var(axis=0), _RIDGE * sample.var(axis=0))
            basis = np.c_[scaling, (between / within).T]
            basis = basis / (sample @ basis).std(axis=0)
            basis = basis @ _principal_axes(sample @ basis, _COLUMNS)
        groups = _merge_until_separated(sample, basis, proposed, x, min_margin)
        if groups is not None and len(groups.means) > most:
            best, most = groups, len(groups.means)
    return best


def _merge_until_separated(
    sample: np.ndarray, basis: np.ndarray, labels: np.ndarray, x: np.ndarray, min_margin: float
) -> _Groups | None:
    """Merge groups that are each other's nearest until all are separated; None if one is left."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    is_group = sizes >= MIN_GROUP
    labels = np.where(is_group, np.cumsum(is_group) - 1, -1)[labels]
    projected = sample @ basis
    while labels.max() > 0:
        groups = _Groups.fit(projected, basis, labels)
        margins = groups.margins
        if margins.min() >= min_margin:
            margins = groups.margins_across_valleys(x)
        if margins.min() >= min_margin:
            return groups
        own, partner, least = np.arange(len(margins)), margins.argmin(axis=1), margins.min(axis=1)
        # Pieces with half the margin are of one group beyond doubt, so they merge at once.
        merges = (least < min_margin / 2) | ((partner[partner] == own) & (least < min_margin))
        links = sparse.coo_array((merges[merges], (own[merges], partner[merges])), margins.shape)
        labels = np.append(connected_components(links)[1], [-1])[labels]
    return None


def _scalings(x: np.ndarray, n_dims: int) -> Iterator[np.ndarray]:
    """Give linear maps under which distance may show the groups, each to ``n_dims`` or fewer."""
    spread = x.std(axis=0)
    standardize = np.diag(np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0))
    as_given = _principal_axes(x, n_dims)
    standardized = standardize @ _principal_axes(x @ standardize, n_dims)
    yield as_given
    yield standardized

    # Stretch each column and component by how far it is from Gaussian.
    directions = np.hstack([standardize[:, spread > 0], as_given, standardized])
    scores = x @ directions
    stretch = np.sqrt(np.maximum(_clumpiness(scores) ** 2 - 1, 0.01))
    directions = directions * stretch / scores.std(axis=0)
    yield directions @ _principal_axes(x @ directions, n_dims)


def _clumpiness(x: np.ndarray) -> np.ndarray:
    """Divide each column's standard deviation by that of a Gaussian of the same entropy.

    The ratio is 1 for a Gaussian, 1.2 for a uniform column, and large for one with narrow modes.
    The entropy is estimated from the spacings of the sorted values (Vasicek 1976).
    """
    lag, spread = max(int(len(x) ** 0.5 / 2), 2), x.std(axis=0)
    ordered = np.sort(x, axis=0)
    spacings = np.maximum(ordered[lag:] - ordered[:-lag], _RIDGE * spread + np.finfo(float).tiny)
    entropy = np.log(spacings).mean(axis=0) + digamma(len(x) + 1) - digamma(lag)
    return spread * np.sqrt(2 * np.pi * np.e) / np.exp(entropy)


def _propose(z: np.ndarray) -> np.ndarray:
    """Merge small cells by average linkage, and stop at the likeliest Gaussian mixture.

    The mixture has one shared covariance, so its likelihood needs only the pooled scatter and the
    entropy of the sizes. It is penalised by Akaike's criterion.
    """
    cells = _cells(z)
    n_cells, (n_rows, n_dims) = cells.max() + 1, z.shape
    if n_cells < 2:
        return cells
    means = np.vstack([group_means(z, cells), np.empty((n_cells - 1, n_dims))])
    sizes = np.r_[np.bincount(cells), np.empty(n_cells - 1)]
    pairs = linkage(means[:n_cells], "average")[:, :2].astype(int)
    for node, (a, b) in enumerate(pairs, start=n_cells):
        sizes[node] = sizes[a] + sizes[b]
        means[node] = (sizes[a] * means[a] + sizes[b] * means[b]) / sizes[node]

    first, second = pairs.T
    steps = means[first] - means[second]
    steps *= np.sqrt(sizes[first] * sizes[second] / sizes[n_cells:])[:, None]
    residuals = z - means[cells]
    scatters = np.cumsum(steps[:, :, None] * steps[:, None], axis=0)
    scatters += residuals.T @ residuals + _RIDGE * n_rows * np.diag(z.var(axis=0))
    size_terms = sizes * np.log(sizes)
    log_shares = np.cumsum(size_terms[n_cells:] - size_terms[first] - size_terms[second])
    n_parameters = np.arange(n_cells - 1, 0, -1) * (n_dims + 1)
    scores = log_shares - n_rows / 2 * np.linalg.slogdet(scatters)[1] - n_parameters

    # A small group that is wider than the others is in fragments at that level, so those join too.
    are_fragments = np.maximum(sizes[first], sizes[second]) < MIN_GROUP
    is_merged = are_fragments | (np.arange(n_cells - 1) <= scores.argmax())
    owners = np.arange(2 * n_cells - 1)
    for step in np.flatnonzero(is_merged)[::-1]:
        owners[pairs[step]] = owners[n_cells + step]
    return owners[cells]


def _cells(z: np.ndarray) -> np.ndarray:
    """Divide shuffled rows into small cells, by one step of k-means.

    Half of the seeds are the first rows, and so follow the density. Each of the others is the row
    that lies farthest from all seeds so far, so that a small, far group gets one.
    """
    z = (z / z.std()).astype(np.float32)
    n_seeds = min(_CELLS, len(z) // _ROWS_PER_ESTIMATE)
    lengths = np.einsum("nd,nd->n", z, z)
    seeds = list(range(n_seeds // 2))
    distances = center_costs(z, z[seeds]).min(axis=1)  # less each row's squared length
    while len(seeds) < n_seeds:
        farthest = int(np.argmax(distances + lengths))
        distances = np.minimum(distances, lengths[farthest] - 2 * (z @ z[farthest]))
        seeds.append(farthest)
    cells = np.unique(center_costs(z, z[seeds]).argmin(axis=1), return_inverse=True)[1]
    return np.unique(center_costs(z, group_means(z, cells)).argmin(axis=1), return_inverse=True)[1]


def _random_and_outlying(x: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Choose the first rows in this ``order``, and the farthest others by Mahalanobis distance."""
    first, others = order[:_ROWS], order[_ROWS:]
    z = x / x.std(axis=0)
    z = z @ _principal_axes(z, _COLUMNS)
    distances = np.sum((z[others] / z.std(axis=0)) ** 2, axis=1)
    return np.r_[first, others[np.argsort(-distances)[:_OUTLYING_ROWS]]]


def _principal_axes(x: np.ndarray, n_dims: int) -> np.ndarray:
    """Give at most ``n_dims`` axes as columns, without those that hold only rounding error."""
    centered = x - x.mean(axis=0)
    variances, axes = np.linalg.eigh(centered.T @ centered)
    return axes[:, variances > 1e-11 * variances[-1]][:, ::-1][:, :n_dims]


def _squared_distances(points: np.ndarray) -> np.ndarray:
    return np.maximum(center_costs(points, points) + np.sum(points**2, axis=1)[:, None], 0)
