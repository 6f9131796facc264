"""Harmony (Korsunsky et al. 2019) and Symphony (Kang et al. 2021), as maps of single rows.

Harmony alternates two steps. Maximum diversity clustering is a soft k-means on the unit sphere,
with a penalty on clusters in which the batches do not mix. A mixture of experts then regresses each
cluster's rows on their batches, with a ridge, and the batches' terms are subtracted. Symphony maps
a new batch onto the clusters of a fit, which stay as they are.

This module differs from the papers in four ways:

- The ridge is estimated by empirical Bayes, so differences within sampling error are left alone.
- Each level has a diversity penalty of its own.
- All rows are reassigned together, with damped penalties and a fixed number of steps. The paper
  reassigns a twentieth of the rows at a time.
- Several batch columns are regressed in turn, each on what the others leave.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from ..._numerics.kmeans import kmeans
from .levels import indicator_matrix, rows_by_code

# The paper's settings.
DIVERSITY = 2.0  # theta
_SOFTNESS = 0.1  # sigma
_ROWS_PER_CLUSTER = 30

_MAX_CLUSTERS = 30  # after the offsets, the paper's 100 take twice as long and gain nothing
_ROUNDS = 4
_CLUSTERING_STEPS = 3  # the penalties carry over from round to round, so few are needed in each
_MAPPING_STEPS = 3  # saved models depend on this number
_ROWS_FOR_KMEANS = 3000
# The variances that a level's terms may have, as multiples of the rows' mean variance.
_EFFECT_VARIANCES = np.r_[0, np.logspace(-3, 2, 11)]
_MIN_PRIOR = 1e-9
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class Harmony:
    """The fitted clusters, and each level's term in each of them.

    Rows are centred, with uncorrelated columns. ``codes`` has shape (n_rows, n_columns), and holds
    each row's level in each batch column, or -1 if that level is unknown.
    """

    centroids: np.ndarray  # (n_clusters, n_dims): the paper's Y, of unit length
    penalties: np.ndarray  # (n_levels, n_clusters): (expected / observed) ** theta
    shifts: np.ndarray  # (n_levels, n_clusters, n_dims): the paper's W, without its intercepts
    sizes: np.ndarray  # (n_clusters,): the sums of the memberships
    means: np.ndarray  # (n_clusters, n_dims): of the corrected rows
    variances: np.ndarray  # (n_dims,): of the rows within a cluster and a batch

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        codes: np.ndarray,
        diversities: np.ndarray,
        max_variances: np.ndarray,
        rng: np.random.Generator,
    ) -> Self:
        """Fit with each level's theta, and each level's bound on the variance of its terms."""
        x, n_levels = x.astype(np.float32), codes.max() + 1
        n_clusters = int(np.clip(len(x) // _ROWS_PER_CLUSTER, 1, _MAX_CLUSTERS))
        sample = _unit_rows(x[rng.permutation(len(x))[:_ROWS_FOR_KMEANS]])
        centroids = _unit_rows(kmeans(sample, n_clusters, 1, rng)[0])
        design, theta = indicator_matrix(codes), diversities[:, None].astype(np.float32)
        penalties = np.ones((n_levels, n_clusters), dtype=np.float32)
        shifts = np.zeros((n_levels, n_clusters, x.shape[1]), dtype=np.float32)
        corrected = x
        for _ in range(_ROUNDS):
            directions = _unit_rows(corrected)
            for _ in range(_CLUSTERING_STEPS):
                memberships = _assign(directions, centroids, penalties, codes)
                centroids = _unit_rows(memberships.T @ directions)
                penalties = _update_penalties(penalties, design @ memberships, memberships, theta)
            memberships = _assign(directions, centroids, penalties, codes)
            for c, column in enumerate(codes.T):
                levels = np.unique(column)
                residuals = x - _sum_terms(memberships, shifts, np.delete(codes, c, axis=1))
                shifts[levels], variances = _regress(
                    residuals, memberships, column, max_variances[levels]
                )
            corrected = x - _sum_terms(memberships, shifts, codes)
        sizes = memberships.sum(axis=0)
        means = memberships.T @ corrected / (sizes[:, None] + _TINY)
        return cls(centroids, penalties, shifts, sizes, means, variances)

    def with_level(self, x: np.ndarray, max_variance: float) -> Self:
        """Return a copy with one more level, the last, whose rows are ``x``: Symphony.

        The rows are assigned once, without the diversity penalty. Their term in a cluster is the
        shrunken difference between their mean and that of the fit.
        """
        penalties = np.pad(self.penalties, [(0, 1), (0, 0)], constant_values=1)
        memberships = _assign(_unit_rows(x), self.centroids, penalties, np.full((len(x), 1), -1))
        query = _summarize(x, memberships)
        differences = (query.means - self.means)[None]
        noise = self.variances * (1 / query.effective_sizes + 1 / (self.sizes[:, None] + 1))
        scale = float(self.variances.mean())
        factors = shrinkage_factors(differences, noise, scale, np.array([max_variance]))
        terms = (factors * differences).astype(self.shifts.dtype)
        return replace(self, penalties=penalties, shifts=np.vstack([self.shifts, terms]))

    def effect(self, x: np.ndarray, codes: np.ndarray, is_query: np.ndarray) -> np.ndarray:
        """Compute what to subtract from each row.

        A row's clusters depend on where it is moved to, so the two are found in turn. As in
        Symphony, a row of a batch that was added after the fit (``is_query``) is assigned once.
        """
        effect = np.zeros_like(x)
        rows = np.arange(len(x))
        for _ in range(_MAPPING_STEPS):
            directions = _unit_rows(x[rows] - effect[rows])
            memberships = _assign(directions, self.centroids, self.penalties, codes[rows])
            effect[rows] = _sum_terms(memberships, self.shifts, codes[rows])
            rows = np.flatnonzero(~is_query)
        return effect


def shrinkage_factors(
    differences: np.ndarray, noise: np.ndarray, scale: float, max_variances: np.ndarray
) -> np.ndarray:
    """Estimate by empirical Bayes the share of each difference that is an effect of its level.

    ``differences`` has shape (n_levels, n_clusters, n_dims). Each is an effect plus sampling error
    of variance ``noise``, so the share is ``v / (v + noise)``, where v is the variance of that
    level's effects. v is integrated out on a grid of multiples of ``scale``, up to the level's
    entry in ``max_variances``. Its prior is the levels' mean posterior under a flat prior.
    """
    grid = (_EFFECT_VARIANCES * scale).tolist()
    squares = differences**2
    log_likelihoods = np.empty((len(grid), len(differences)))
    for g, variance in enumerate(grid):
        total = variance + noise
        log_likelihoods[g] = -0.5 * np.sum(np.log(total) + squares / total, axis=(1, 2))
        log_likelihoods[g, variance > max_variances] = -np.inf
    prior = softmax(log_likelihoods, axis=0).mean(axis=1, keepdims=True)
    posterior = softmax(log_likelihoods + np.log(prior + _MIN_PRIOR), axis=0)
    factors = np.zeros_like(differences)
    for weights, variance in zip(posterior, grid, strict=True):
        factors += weights[:, None, None] * variance / (variance + noise)
    return factors


def ridge_terms(sizes: np.ndarray, means: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Solve each cluster's ridge regression on one batch column, with an unpenalised intercept.

    The arguments have levels along their first axis. A level's term is its shrinkage factor,
    ``size / (size + ridge)``, times the difference between its mean and the intercept.
    """
    weights = sizes * (1 - factors + _TINY)
    intercepts = np.sum(weights * means, axis=0) / weights.sum(axis=0)
    return factors * (means - intercepts)


class _Summary(NamedTuple):
    """One level's rows in each cluster."""

    sizes: np.ndarray  # (n_clusters, 1): the sums of the memberships
    means: np.ndarray  # (n_clusters, n_dims)
    effective_sizes: np.ndarray  # (n_clusters, 1): how many whole rows each mean is worth


def _summarize(x: np.ndarray, memberships: np.ndarray) -> _Summary:
    sizes = memberships.sum(axis=0) + _TINY
    # Kish's effective sample size, reduced where the memberships add up to less than one row.
    effective = sizes**2 / (np.sum(memberships**2, axis=0) + _TINY) * np.minimum(sizes, 1)
    return _Summary(sizes[:, None], memberships.T @ x / sizes[:, None], effective[:, None] + _TINY)


def _regress(
    x: np.ndarray, memberships: np.ndarray, column: np.ndarray, max_variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate the terms of one column's levels, and the variance left in each dimension."""
    summaries = [_summarize(x[rows], memberships[rows]) for _, rows in rows_by_code(column)]
    sizes, means, effective_sizes = map(np.stack, zip(*summaries, strict=True))
    total_variances = np.mean(x**2, axis=0)
    scale = max(float(total_variances.mean()), _TINY)
    explained = np.sum(sizes * means**2, axis=(0, 1)) / len(x)
    variances = np.maximum(total_variances - explained, _TINY * scale)
    pooled = np.sum(sizes * means, axis=0) / sizes.sum(axis=0)
    factors = shrinkage_factors(means - pooled, variances / effective_sizes, scale, max_variances)
    return ridge_terms(sizes, means, factors), variances


def _assign(
    directions: np.ndarray, centroids: np.ndarray, penalties: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """Compute the memberships, the paper's R, with shape (n_rows, n_clusters).

    They are proportional to exp(-2 (1 - cosine) / sigma), times the penalty of each of the row's
    levels. The code -1 indexes a last row of penalties, which are all 1.
    """
    logits = directions @ centroids.T.astype(directions.dtype) * (2 / _SOFTNESS)
    log_penalties = np.pad(np.log(penalties, dtype=logits.dtype), [(0, 1), (0, 0)])
    for column in codes.T:
        logits += log_penalties[column]
    logits -= logits.max(axis=1, keepdims=True)
    memberships = np.exp(logits, out=logits)
    return memberships / memberships.sum(axis=1, keepdims=True)


def _update_penalties(
    penalties: np.ndarray, observed: np.ndarray, memberships: np.ndarray, theta: np.ndarray
) -> np.ndarray:
    """Take a step towards (expected / observed) ** theta, damped so as not to oscillate."""
    expected = np.outer(observed.sum(axis=1), memberships.mean(axis=0))
    return (penalties * (expected + 1) / (observed + 1)) ** (theta / (1 + theta))


def _sum_terms(memberships: np.ndarray, shifts: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Add up the terms of each row's levels over the clusters, weighted by its memberships."""
    effect = np.zeros((len(memberships), shifts.shape[2]), memberships.dtype)
    for column in codes.T:
        for level, rows in rows_by_code(column):
            if level >= 0:
                effect[rows] += memberships[rows] @ shifts[level]
    return effect


def _unit_rows(x: np.ndarray) -> np.ndarray:
    """Scale each row to unit length. scikit-learn's ``normalize`` spends longer on its checks."""
    return x / np.maximum(np.sqrt(np.einsum("ij,ij->i", x, x)), _TINY)[:, None]
