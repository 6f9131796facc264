"""One shift for each batch: the part of its mean that its mix of clusters does not explain.

Harmony can only join batches that already overlap, so this comes first. Centring each batch would
do if all held the same clusters in the same shares. Where they do not, their means also differ
along the directions in which rows differ within a batch, and such differences are mostly kept.
That misjudges clusters which add little to the variance, so matched rows then correct the shifts.

What is left of each batch's shift, judged by mutual nearest neighbours (Haghverdi et al. 2018).

Such pairs join rows of the same kind, so they do not depend on a batch's mix of clusters. The paper
merges batches one by one, and moves each row by the pairs near it. Here a row's neighbours are
sought in all other batches at once, and the pairs give one shift for each batch. So a batch that
resembles none of the others has no pairs, as long as those resemble each other.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy import sparse

from ..._numerics.kmeans import center_costs, group_means
from .levels import rows_by_code
from .shrinkage import effect_shares

# A batch's overlap is the share of the other batches' structure that it shows. Batches of types AB
# and BC, with equal distances between the types, have a quarter; and more if their rows also vary
# alike within the types, as real ones do.
_ALIKE = 0.75  # above this, a batch is taken to hold the same clusters as the others
_MAX_GROWTH = 2  # any other has its mean shifted only by this many times the most that those have
_MIN_OVERLAP = 0.1  # below this it may be clusters of its own, and its rows are not matched
_STANDARD_ERRORS = 3
_BACKFITTING_SWEEPS = 20
_MATCHING_STEPS = 5
_RANK_TOLERANCE = 1e-6  # of the largest variance

Matches = tuple[np.ndarray, np.ndarray]  # each level's shift, and its number of matched rows

_ROWS = 1500  # all their distances are computed
_NEIGHBORS = 10


@dataclass(frozen=True, eq=False)
class Offsets:
    """The levels of all batch columns are numbered together, here and in ``Harmony``."""

    shifts: np.ndarray  # (n_levels, n_dims)
    center: np.ndarray  # of the shifted rows
    axes: np.ndarray  # (n_dims, n_dims): the principal axes within batches, as columns
    variances: np.ndarray  # along those
    n_rows: int
    longest: float  # of the shifts in the fit

    @classmethod
    def fit(
        cls, x: np.ndarray, codes: np.ndarray, rng: np.random.Generator
    ) -> tuple[Self, np.ndarray]:
        """Also each level's overlap. ``codes`` has each row's level in each batch column."""
        means, residuals = _backfit(x, codes)
        scatter = (residuals.T @ residuals).astype(np.float64)
        variances, axes = np.linalg.eigh(scatter / len(x))
        variances = np.maximum(variances, _RANK_TOLERANCE * max(variances[-1], _RANK_TOLERANCE))
        unshifted = cls(np.zeros_like(means), x.mean(axis=0), axes, variances, len(x), 0.0)
        sizes, overlaps = np.bincount(codes.ravel()), np.ones(len(means))
        shifts, moved = np.zeros_like(means), np.zeros(len(means), dtype=bool)
        for column in codes.T:
            for level, rows in rows_by_code(column):
                own = residuals[rows].T @ residuals[rows]
                overlaps[level] = _overlap(own, len(rows), scatter - own, len(x) - len(rows))
            levels = np.unique(column)
            if (is_alike := overlaps[levels] > _ALIKE).any():
                first = unshifted._around(means[levels], sizes[levels], is_alike)
                lengths = np.linalg.norm(first, axis=1)
                moved[levels] = moves = lengths <= _MAX_GROWTH * lengths[is_alike].max()
                shifts[levels] = unshifted._around(means[levels], sizes[levels], moves)
                shifts[levels[~moves]] = 0
        for column in codes.T:
            rows = np.flatnonzero((moved | (overlaps > _MIN_OVERLAP))[column])
            rows = rows[balanced_rows(column[rows], rng)]
            levels, own = np.unique(column[rows], return_inverse=True)
            if len(levels) > 1:
                left = x[rows] - shifts[codes[rows]].sum(axis=1)
                doubtful = ~moved[levels] & moved[levels].any()
                match = partial(matched_shifts, codes=own, doubtful=doubtful)
                shifts[levels] += unshifted._matched(left, own, match)
        center = unshifted.center - sizes @ shifts / len(x)
        longest = float(np.linalg.norm(shifts, axis=1).max())
        return replace(unshifted, shifts=shifts, center=center, longest=longest), overlaps

    def extended(self, x: np.ndarray, prototypes: np.ndarray) -> Self:
        """With one more level, the last, whose rows are ``x``.

        The fit's rows are not kept, so ``prototypes`` of them are matched, given along the axes.
        """
        mean = x.mean(axis=0)
        scatter = self.n_rows * (self.axes * self.variances) @ self.axes.T
        overlap = _overlap((x - mean).T @ (x - mean), len(x), scatter, self.n_rows)
        if overlap > _ALIKE:
            [shift] = self._effects((mean - self.center)[None], np.array([len(x)]))
        else:
            match = partial(nearest_shift, prototypes=prototypes)
            [shift] = self._matched(x - self.center, np.zeros(len(x), dtype=int), match)
        moves = overlap > _MIN_OVERLAP or np.linalg.norm(shift) <= _MAX_GROWTH * self.longest
        return replace(self, shifts=np.vstack([self.shifts, shift * moves]))

    @property
    def effect_variances(self) -> np.ndarray:
        """The mean square of each level's shift."""
        return np.mean(self.shifts**2, axis=1)

    def effect(self, codes: np.ndarray) -> np.ndarray:
        """What to subtract from each row. The code -1 stands for no shift."""
        return self._padded[codes].sum(axis=1)

    @cached_property
    def _padded(self) -> np.ndarray:
        return np.pad(self.shifts, [(0, 1), (0, 0)])

    @cached_property
    def _between(self) -> np.ndarray:
        """Most directions hold only noise, so what exceeds the median is taken for clusters."""
        return np.maximum(self.variances - np.median(self.variances), 0)

    def _around(self, means: np.ndarray, sizes: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """The shifts towards the mean of the levels that are ``counted``."""
        return self._effects(means - np.average(means, 0, sizes * counted), sizes)

    def _matched(
        self, x: np.ndarray, codes: np.ndarray, match: Callable[..., Matches]
    ) -> np.ndarray:
        """Further shifts. Rows find better matches as they move, so these come in steps."""
        x, total = x @ self.axes, np.zeros((codes.max() + 1, x.shape[1]))
        for _ in range(_MATCHING_STEPS):
            step, n_matched = match(x - total[codes])
            noise = self.variances / np.maximum(n_matched, 1)[:, None]
            total += step * effect_shares(step, noise, self.variances.mean())
        return total @ self.axes.T

    def _effects(self, differences: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        differences, noise = differences @ self.axes, self.variances / sizes[:, None]
        shares = effect_shares(differences, noise, self.variances.mean(), between=self._between)
        return (shares * differences) @ self.axes.T


def _backfit(x: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Least squares of the rows on all batch columns: each level's term, and the residuals."""
    n_levels = codes.max() + 1
    means, residuals = np.zeros((n_levels, x.shape[1])), x - x.mean(axis=0)
    for _ in range(_BACKFITTING_SWEEPS if codes.shape[1] > 1 else 1):
        for column in codes.T:
            step = group_means(residuals, column, n_levels)
            means += step
            residuals -= step[column]
    return means, residuals


def _overlap(own: np.ndarray, n_own: int, rest: np.ndarray, n_rest: int) -> float:
    """How much of the other rows' structure a batch shows, from the two scatter matrices.

    That is the regression of its covariance on theirs, each less its spherical part. No shift
    changes it. It is near 1 for the same clusters, and near 0 for one cluster or for other ones.
    Where the other rows have no more structure than chance gives, it tends to 1.
    """
    own, rest, n_dims = own / n_own, rest / n_rest, len(own)
    squares, trace = np.vdot(rest, rest), np.trace(rest)
    shared = np.vdot(own, rest) - np.trace(own) * trace / n_dims
    structure = max(squares - trace**2 / n_dims - (trace**2 + squares) / n_rest, 0)
    error = _STANDARD_ERRORS * 2 * trace**2 / n_dims / np.sqrt(n_own * n_rest)
    return float(np.clip((shared + error) / (structure + error), 0, 1)) if error else 1.0


def balanced_rows(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A sample in which the levels have equal shares, as far as their sizes allow."""
    ranks = np.empty(len(codes))
    for _, rows in rows_by_code(codes):
        ranks[rows] = rng.permutation(len(rows)) + rng.random()
    return np.argsort(ranks)[:_ROWS]


def matched_shifts(x: np.ndarray, codes: np.ndarray, doubtful: np.ndarray) -> Matches:
    """The shifts that bring the pairs closest.

    ``codes`` run from 0 without a gap, and at least two occur. A ``doubtful`` level may be a
    cluster of its own, and its pairs count only if most of its rows have one.
    """
    x = (x - x.mean(axis=0)).astype(np.float32)
    distances = center_costs(x, x)
    distances[codes[:, None] == codes] = np.inf
    nearest = np.argpartition(distances, _NEIGHBORS - 1, axis=1)[:, :_NEIGHBORS]
    is_near = np.zeros(distances.shape, dtype=bool)
    np.put_along_axis(is_near, nearest, True, axis=1)
    is_pair = is_near & is_near.T
    is_apart = doubtful & (2 * np.bincount(codes, is_pair.any(axis=1)) < np.bincount(codes))
    ends, others = np.nonzero(is_pair & ~is_apart[codes] & ~is_apart[codes, None])
    members = sparse.eye_array(codes.max() + 1, format="csr")
    design = members[codes[ends]] - members[codes[others]]
    # The ridge settles where the batches meet, which the pairs leave open.
    gram = (design.T @ design + members).toarray()
    shifts = np.linalg.solve(gram, design.T @ (x[ends] - x[others]))
    return shifts, np.bincount(codes[np.unique(ends)], minlength=len(shifts))


def nearest_shift(x: np.ndarray, prototypes: np.ndarray) -> Matches:
    """For a single level: the shift that brings its rows closest to their nearest prototypes."""
    nearest = center_costs(x, prototypes).argmin(axis=1)
    return np.mean(x - prototypes[nearest], axis=0, keepdims=True), np.array([len(x)])
