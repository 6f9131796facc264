"""Empirical Bayes shrinkage: how much of an observed difference is a batch's effect."""

import numpy as np
from scipy.special import softmax

# The variances that a batch's effects may have, as multiples of the rows' mean variance.
_EFFECT_VARIANCES = np.r_[0, np.logspace(-3, 2, 11)]
# The same for its composition, as multiples of the variance between clusters. A batch that holds
# only one cluster has about 1.
_COMPOSITION_VARIANCES = np.r_[0, np.logspace(-2, 0, 5)]
_TINY = 1e-9


def effect_shares(
    differences: np.ndarray,
    noise: np.ndarray,
    scale: float,
    *,
    between: np.ndarray | None = None,
    ceilings: np.ndarray | None = None,
) -> np.ndarray:
    """The posterior mean of each effect, as a share of the difference that was observed.

    ``differences`` has a batch along its first axis, and uncorrelated directions along its last.
    Each is the sum of three Gaussian terms: the effect, whose variance is the same in all of a
    batch's entries; the batch's mix of clusters, whose variance is a multiple of ``between``; and
    sampling error, of variance ``noise``. The two unknowns are integrated out on a grid, under a
    prior that is the batches' mean posterior. ``scale`` is the rows' mean variance, and
    ``ceilings`` bound the variance of each batch's effect.
    """
    mixes = [0.0] if between is None else [share * between for share in _COMPOSITION_VARIANCES]
    grid = [(float(effect * scale), mix) for effect in _EFFECT_VARIANCES for mix in mixes]
    squares, entries = differences**2, tuple(range(1, differences.ndim))
    totals = (effect + mix + noise for effect, mix in grid)
    likelihoods = -0.5 * np.array([np.sum(np.log(v) + squares / v, entries) for v in totals])
    if ceilings is not None:
        likelihoods[np.array([effect > ceilings for effect, _ in grid])] = -np.inf
    prior = softmax(likelihoods, axis=0).mean(axis=1, keepdims=True)
    posterior = softmax(likelihoods + np.log(prior + _TINY), axis=0)
    shares = np.zeros_like(differences)
    for weights, (effect, mix) in zip(posterior, grid, strict=True):
        shares += np.expand_dims(weights, entries) * effect / (effect + mix + noise)
    return shares
