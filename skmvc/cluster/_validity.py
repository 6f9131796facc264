"""Validity indices: how good each candidate clustering is, judged without labels.

Each index has a bias. Modularity and information favour halving a large class, the cut favours
splitting off a few tight rows, and a mixture is sure of its own clusters. A weighted sum of their
logarithms has none of those biases.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from .._numerics.matching import contingency
from .._numerics.mixtures import Mixture
from .._runtime import in_threads
from ._graphs import edge_weights
from ._neighborhoods import Neighborhoods


class Indices(NamedTuple):
    """One number for each index. All but the last are logarithms, or are in nats."""

    agreement: float  # the mean adjusted Rand index with all candidates
    certainty: float  # the mean probability of a sample's cluster, under a tied Gaussian mixture
    likelihood: float  # of samples and labels under a full mixture, for each dimension
    information: float  # between each view's guess of the labels and the others'; 0 for one view
    modularity: float  # Newman's, in the fused graph
    cut: float  # the weight of that graph's edges between clusters, as a share of that by chance
    lost_groups: float  # the separated groups that lie in another's cluster, for each cluster


# Certainty lies close to 1 for any candidate, and agreement depends on who the others are.
_WEIGHTS = Indices(
    agreement=0.15, certainty=4, likelihood=2, information=2, modularity=1, cut=-0.1, lost_groups=-1
)
_NEGLIGIBLE_CUT = 0.01
_CLEAN_CUT_RATIO = 20  # among overlapping classes, no cut is this many times smaller than another


def validity_scores(graphs: Neighborhoods, candidates: list[np.ndarray], k: int) -> np.ndarray:
    """Score each candidate; higher is better.

    The indices penalise clusters that are not Gaussian, such as rings and crescents. So if some
    candidates cut far fewer edges than the best one, and are no less modular, all others score
    -inf.
    """
    # The mixtures see dithered rows, or a split by any one category would look certain.
    tied, full = Mixture(graphs.dithered, k, "tied"), Mixture(graphs.dithered, k, "full")

    def measure(labels: np.ndarray) -> tuple[float, float, float, float, float]:
        own = np.take_along_axis(full.log_joint(labels), labels[:, None], axis=1)
        found, most = modularity(edge_weights(graphs.fused, labels, k))
        information = _information_between_views(graphs, labels, k)
        cut = max(1 - found / (most or 1), 0)
        return tied.certainty(labels).mean(), own.mean() / full.n_dims, information, found, cut

    measured = np.transpose(list(in_threads(measure, candidates)))
    certainties, likelihoods, informations, modularities, cuts = measured
    least = 1 / len(graphs)  # keeps the logarithms finite
    indices = [
        np.log(np.maximum(_mean_agreements(candidates, k), least)),
        np.log(np.maximum(certainties, least)),
        likelihoods,
        informations,
        np.log(np.maximum(modularities, least)),
        np.log(cuts + _NEGLIGIBLE_CUT),
        np.array([_count_lost_groups(graphs, labels, k) for labels in candidates]) / k,
    ]
    scores = np.array(_WEIGHTS) @ indices
    best = scores.argmax()
    is_clean = (_CLEAN_CUT_RATIO * cuts < cuts[best]) & (modularities >= modularities[best])
    return np.where(is_clean, scores, -np.inf) if is_clean.any() else scores


def _mean_agreements(candidates: list[np.ndarray], k: int) -> np.ndarray:
    agreements = np.eye(len(candidates))
    for i, j in combinations(range(len(candidates)), 2):
        table = contingency(candidates[i], candidates[j], k, k)
        agreements[i, j] = agreements[j, i] = adjusted_rand_index(table)
    return agreements.mean(axis=1)


def _count_lost_groups(graphs: Neighborhoods, labels: np.ndarray, k: int) -> float:
    """Add up, over the groups, the share of rows whose cluster belongs mostly to another group."""
    table = contingency(labels, graphs.groups, k, graphs.n_groups)
    lost = np.where(table == table.max(axis=1, keepdims=True), 0, table)
    return float(np.sum(lost.sum(axis=0) / np.maximum(table.sum(axis=0), 1)))


def _information_between_views(graphs: Neighborhoods, labels: np.ndarray, k: int) -> float:
    """Average the mutual information between each view's held-out guesses and the others'.

    The others guess together, since some may be blind to a difference, as rotation-invariant
    features are to a 6 and a 9.
    """
    if len(graphs.views) == 1:
        return 0.0
    scores = graphs.held_out_scores(labels, k)
    present = np.array([view.present for view in graphs.views])
    own, others = scores.argmax(axis=2), (scores.sum(axis=0) - scores).argmax(axis=2)
    others[~present | (present.sum(axis=0) == 1)] = -1
    tables = [contingency(a, b, k, k) for a, b in zip(own, others, strict=True)]
    return float(np.average(list(map(_mutual_information, tables)), weights=graphs.weights))


def adjusted_rand_index(table: np.ndarray) -> float:
    """Compute it from a contingency table. scikit-learn's takes far longer to check its labels."""
    both, first, second, total = (
        np.sum(counts * (counts - 1.0))
        for counts in (table, table.sum(axis=0), table.sum(axis=1), table.sum())
    )
    chance = first * second / total
    return float((both - chance) / ((first + second) / 2 - chance or 1))


def modularity(weights: np.ndarray) -> tuple[float, float]:
    """Give the modularity of edge weights between clusters, and its value if no edge left one."""
    joint = weights / (weights.sum() or 1)
    chance = np.sum(joint.sum(axis=1) ** 2)
    return np.trace(joint) - chance, 1 - chance


def _mutual_information(table: np.ndarray) -> float:
    joint = table / (table.sum() or 1)
    chance = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return float(np.sum(xlogy(joint, joint) - xlogy(joint, chance)))
