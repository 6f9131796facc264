"""A Gaussian mixture that tells a batch's shift from its own proportions of the clusters.

A row of batch b belongs to cluster k with probability ``proportions[b, k]``, and is then Gaussian
with the mean ``means[k] + shifts[b]`` and a covariance that all rows share. A difference between
two batches' means can so be explained in two ways, and the likelihood decides between them.

The shifts are random effects. Each has a Gaussian prior whose variance is estimated (automatic
relevance determination; MacKay 1992), so a shift within sampling error goes to zero. The
proportions have a Dirichlet prior around the pooled proportions.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ..._numerics.kmeans import center_costs, group_means, kmeans
from .levels import indicator_matrix

_MAX_CLUSTERS = 10
_EM_STEPS = 6
_CONCENTRATIONS = np.logspace(0, 4, 9)  # of the Dirichlet prior; the likeliest one is used
# The prior variance from which a shift starts, in units of the variance within clusters.
_SMALL_SHIFT, _LARGE_SHIFT = 0.01, 1.0
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class ShiftedMixture:
    """The parameters of the mixture. ``codes`` always numbers each row's batch from 0."""

    means: np.ndarray  # (n_clusters, n_dims)
    shifts: np.ndarray  # (n_batches, n_dims)
    whitening: np.ndarray  # (n_dims, n_dims): makes the covariance within clusters the identity
    proportions: np.ndarray  # (n_batches, n_clusters)
    shift_variances: np.ndarray  # (n_batches,): of the priors, per whitened dimension
    cluster_cost: float  # what the means and the proportions take off the log evidence
    shift_cost: float  # the same for the shifts

    def expect(self, x: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, float]:
        """Compute the (n_rows, n_clusters) memberships and the log-likelihood: the E-step."""
        memberships, log_likelihood = soft_assign(
            (x - self.shifts[codes]) @ self.whitening,
            self.means @ self.whitening,
            np.log(self.proportions)[codes],
        )
        return memberships, log_likelihood + len(x) * np.linalg.slogdet(self.whitening)[1]


class Regression(NamedTuple):
    """The result of ``regress``."""

    means: np.ndarray  # (n_clusters, n_dims)
    shifts: np.ndarray  # (n_batches, n_dims)
    counts: np.ndarray  # (n_batches, n_clusters): the sums of the memberships
    explained: np.ndarray  # (n_dims, n_dims): the part of x.T @ x that is not residual
    shrinkage: np.ndarray  # (n_batches,): each shift's posterior variance over its prior variance
    log_volume_ratio: float  # the log-determinant of the same ratio, for all shifts together


def fit_shifted_mixture(
    x: np.ndarray, codes: np.ndarray, shift_weight: float, rng: np.random.Generator
) -> ShiftedMixture:
    """Fit mixtures with 1, 2, ... clusters, and return the one with the highest evidence.

    EM finds only a local optimum, so each size starts from three guesses at the shifts: none, the
    batches' means, and the best so far. The evidence is the log-likelihood less the cost of the
    parameters, in which the cost of the shifts is multiplied by ``shift_weight``.
    """
    x = x - x.mean(axis=0)
    batch_means = group_means(x, codes)
    one_cluster = np.zeros(len(x), dtype=int)
    best, best_evidence = _run_em(x, codes, one_cluster, _LARGE_SHIFT, shift_weight)
    max_clusters = min(_MAX_CLUSTERS, int(np.sqrt(len(x)) / 2))
    for n_clusters in range(2, max_clusters + 1):
        starts = [
            (np.zeros_like(batch_means), _SMALL_SHIFT),
            (batch_means, _LARGE_SHIFT),
            (best.shifts, _LARGE_SHIFT),
        ]
        for shifts, shift_variance in starts:
            _, labels = kmeans(x - shifts[codes], n_clusters, 1, rng)
            mixture, evidence = _run_em(x, codes, labels, shift_variance, shift_weight)
            if evidence > best_evidence:
                best, best_evidence = mixture, evidence
    return best


def soft_assign(
    x: np.ndarray, means: np.ndarray, log_priors: np.ndarray
) -> tuple[np.ndarray, float]:
    """Compute the memberships of rows in Gaussians of unit variance, and the log-likelihood.

    The log-likelihood leaves out the constant that depends only on the shape of ``x``.
    """
    log_joint = log_priors - center_costs(x, means) / 2
    highest = log_joint.max(axis=1, keepdims=True)
    joint = np.exp(log_joint - highest)
    totals = joint.sum(axis=1, keepdims=True)
    return joint / totals, float(np.sum(highest + np.log(totals)) - np.vdot(x, x) / 2)


def regress(
    x: np.ndarray, codes: np.ndarray, memberships: np.ndarray, shift_variances: np.ndarray
) -> Regression:
    """Regress the rows on their clusters and batches, with a ridge on the batches' terms.

    The ridge of a batch is ``1 / shift_variances``. The means have none, so only clusters that a
    batch shares with others inform its shift. The batches are eliminated from the normal equations
    first, which leaves a system of the size of the number of clusters.
    """
    batches = indicator_matrix(codes[:, None])
    counts, batch_sums, cluster_sums = batches @ memberships, batches @ x, memberships.T @ x
    cluster_sizes = counts.sum(axis=0) + _TINY
    batch_precisions = counts.sum(axis=1) + 1 / shift_variances
    scaled_counts = counts / batch_precisions[:, None]

    mean_covariance = np.linalg.inv(np.diag(cluster_sizes) - counts.T @ scaled_counts)
    means = mean_covariance @ (cluster_sums - scaled_counts.T @ batch_sums)
    shifts = (batch_sums - counts @ means) / batch_precisions[:, None]

    from_means = np.sum(scaled_counts @ mean_covariance * scaled_counts, axis=1)
    shrinkage = (1 / batch_precisions + from_means) / shift_variances
    log_volume_ratio = (
        np.linalg.slogdet(mean_covariance)[1]
        + np.log(cluster_sizes).sum()
        - np.log(batch_precisions * shift_variances).sum()
    )
    explained = means.T @ cluster_sums + shifts.T @ batch_sums
    return Regression(means, shifts, counts, explained, shrinkage, float(log_volume_ratio))


def _run_em(
    x: np.ndarray, codes: np.ndarray, labels: np.ndarray, shift_variance: float, shift_weight: float
) -> tuple[ShiftedMixture, float]:
    """Fit one mixture from hard ``labels``, and return it with its log evidence."""
    memberships = np.eye(labels.max() + 1)[labels]
    shift_variances = np.full(codes.max() + 1, shift_variance)
    scatter = x.T @ x
    for _ in range(_EM_STEPS):
        regression = regress(x, codes, memberships, shift_variances)
        mixture = _maximize(regression, scatter, shift_variances)
        memberships, log_likelihood = mixture.expect(x, codes)
        shift_variances = mixture.shift_variances
    return mixture, log_likelihood - mixture.cluster_cost - shift_weight * mixture.shift_cost


def _maximize(
    regression: Regression, scatter: np.ndarray, shift_variances: np.ndarray
) -> ShiftedMixture:
    """Complete the M-step: the covariance, the proportions, the priors and the costs."""
    sizes = regression.counts.sum(axis=0)
    n_dims = len(scatter)
    whitening = _whitening(scatter - regression.explained, sizes.sum())
    proportions, proportion_cost = _proportions(regression.counts)

    # A mean costs half the logarithm of its prior over its posterior variance in each dimension.
    squared_means = np.mean((regression.means @ whitening) ** 2, axis=1)
    mean_variance = max(np.average(squared_means, weights=sizes), 1)
    mean_cost = n_dims / 2 * np.log1p(sizes * mean_variance).sum()

    squared_shifts = np.mean((regression.shifts @ whitening) ** 2, axis=1)
    prior_misfit = np.sum(squared_shifts / shift_variances)
    updated_variances = squared_shifts / np.maximum(1 - regression.shrinkage, _TINY**2)
    return ShiftedMixture(
        means=regression.means,
        shifts=regression.shifts,
        whitening=whitening,
        proportions=proportions,
        shift_variances=np.clip(updated_variances, _TINY, 1 / _TINY),
        cluster_cost=mean_cost + proportion_cost,
        shift_cost=n_dims / 2 * (prior_misfit - regression.log_volume_ratio),
    )


def _whitening(residual_scatter: np.ndarray, n_rows: float) -> np.ndarray:
    """Invert the root of the covariance, after adding one spherical row for each dimension."""
    n_dims = len(residual_scatter)
    spherical = max(np.trace(residual_scatter) / n_rows, _TINY) * np.eye(n_dims)
    covariance = (residual_scatter + spherical) / (n_rows + n_dims)
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def _proportions(counts: np.ndarray) -> tuple[np.ndarray, float]:
    """Estimate each batch's proportions of the clusters, and what they take off the log evidence.

    The cost is the multinomial log-likelihood of the counts, less the Dirichlet-multinomial one.
    """
    pooled = (counts.sum(axis=0) + _TINY) / counts.sum()
    concentrations = _CONCENTRATIONS[:, None]
    prior_counts = (concentrations * pooled)[:, None]
    cluster_terms = gammaln(prior_counts + counts) - gammaln(prior_counts)
    batch_terms = gammaln(concentrations + counts.sum(axis=1)) - gammaln(concentrations)
    log_evidence = cluster_terms.sum(axis=(1, 2)) - batch_terms.sum(axis=1)

    smoothed = counts + prior_counts[log_evidence.argmax()]
    proportions = smoothed / smoothed.sum(axis=1, keepdims=True)
    return proportions, float(np.sum(counts * np.log(proportions)) - log_evidence.max())
