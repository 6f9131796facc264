"""Choosing among the candidate clusterings, by a vote of the most valid ones."""

from itertools import compress

import numpy as np

from .._data import NO_LABEL
from .._numerics.matching import contingency, match_numbers
from ._candidates import propose, propose_around
from ._groups import has_valleys_within
from ._neighborhoods import Neighborhoods
from ._validity import validity_scores

# Candidates built around the known labels match one or two more of them even when they are worse,
# since a label may be wrong or lie on a boundary.
_MIN_MATCHES_GAINED = 3
# Temperature of the softmax over validity scores. It is higher than the consensus vote's, so that
# runners-up still lower a sample's confidence.
_CONFIDENCE_TEMPERATURE = 0.3


def best_clustering(
    graphs: Neighborhoods, k: int, known: np.ndarray | None, restarts: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Give the landmarks' labels, and for each landmark how far the candidates agree on it.

    If there are ``k`` separated groups and nothing divides them, they are the clusters, and a
    landmark whose group is not known has the label -1. Otherwise the clusters are the consensus of
    the most valid candidates, unless others match the ``known`` labels clearly better.
    """
    if k == 1 or len(graphs) <= k:
        return np.arange(len(graphs)) % k, np.ones(len(graphs))
    if graphs.n_groups == k and not has_valleys_within(graphs.dithered, graphs.groups, rng):
        candidates, scores, best = [], np.empty(0), graphs.groups
    else:
        candidates = with_most_clusters(propose(graphs, k, restarts, rng))
        scores = validity_scores(graphs, candidates, k)
        best = consensus(candidates, scores, k)

    if known is not None and _n_matches(best, known, k) + _MIN_MATCHES_GAINED <= np.sum(known >= 0):
        around = with_most_clusters(candidates + propose_around(graphs, k, known))
        # Each known label that a candidate matches is worth one standard error of validity.
        bonus = [_n_matches(labels, known, k) * _standard_error(len(graphs)) for labels in around]
        around_scores = validity_scores(graphs, around, k) + bonus
        steered = consensus(around, around_scores, k)
        if _n_matches(steered, known, k) >= _n_matches(best, known, k) + _MIN_MATCHES_GAINED:
            candidates, scores, best = around, around_scores, steered
    if not candidates:
        return best, np.ones(len(graphs))
    return best, item_consensus(best, candidates, scores, k)


def consensus(candidates: list[np.ndarray], scores: np.ndarray, k: int) -> np.ndarray:
    """Label each sample by a weighted vote, after numbering all candidates like the best.

    Candidates of nearly equal ``scores`` are ranked by chance, so a vote falls by a factor of e for
    each standard error below the best. If the vote empties a cluster of the best candidate, that
    candidate is dropped and the vote is repeated.
    """
    best = candidates[scores.argmax()]
    votes = np.exp((scores - scores.max()) / _standard_error(len(best)))
    tally = np.zeros((len(best), k))
    for labels, vote in zip(candidates, votes, strict=True):
        tally[np.arange(len(best)), match_numbers(labels, best, k)] += vote
    voted = tally.argmax(axis=1)
    if np.isin(best, voted).all():
        return voted
    is_other = np.arange(len(scores)) != scores.argmax()
    return consensus(list(compress(candidates, is_other)), scores[is_other], k)


def item_consensus(
    labels: np.ndarray, candidates: list[np.ndarray], scores: np.ndarray, k: int
) -> np.ndarray:
    """Average, for each sample, the Jaccard index of its cluster and its cluster in a candidate.

    It is low in both parts of a class that other candidates keep whole, and in the smaller of two
    classes that they keep apart.
    """
    indices = []
    for other in candidates:
        table = contingency(labels, other, k, k)
        sizes, other_sizes = table.sum(axis=1, keepdims=True), table.sum(axis=0)
        indices.append(adjusted_jaccard(table, sizes, other_sizes, len(labels))[labels, other])
    weights = np.exp((scores - scores.max()) / _CONFIDENCE_TEMPERATURE)
    return np.average(indices, axis=0, weights=weights)


def adjusted_jaccard(
    shared: np.ndarray, sizes: np.ndarray, other_sizes: np.ndarray, n_samples: int
) -> np.ndarray:
    """Give the intersection over union of sets of these sizes, scaled so that chance is 0.

    Unadjusted, a cluster of three quarters of the samples would score 0.6 against random labels.
    """
    observed, chance = (
        both / np.maximum(sizes + other_sizes - both, 1)
        for both in (shared, sizes * other_sizes / n_samples)
    )
    adjusted = np.divide(observed - chance, 1 - chance, out=np.ones_like(chance), where=chance < 1)
    return np.maximum(adjusted, 0)


def with_most_clusters(candidates: list[np.ndarray]) -> list[np.ndarray]:
    """Drop the candidates that lost a cluster, as a mixture may."""
    counts = [np.count_nonzero(np.bincount(labels)) for labels in candidates]
    return list(compress(candidates, np.equal(counts, max(counts))))


def _standard_error(n_samples: int) -> float:
    """Give the largest standard error of a share. The validity indices are made of shares."""
    return 0.5 / n_samples**0.5


def _n_matches(labels: np.ndarray, known: np.ndarray, k: int) -> int:
    """Count the known labels that come true under the best numbering of the clusters."""
    labels, known = labels[labels != NO_LABEL], known[labels != NO_LABEL]
    return int(np.sum(match_numbers(labels, known, k) == known))
