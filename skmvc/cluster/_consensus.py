"""Choosing among candidate clusterings of a given size."""

from itertools import compress

import numpy as np

from .._numerics.matching import contingency, match_numbers
from ._candidates import propose, propose_around
from ._neighborhoods import Neighborhoods
from ._validity import Validity

# Candidates built around the labels gain one or two even when they are worse, since a label may be
# wrong or lie on a boundary.
_MIN_LABELS_GAINED = 3
# A candidate this much less valid than the best casts e times less doubt on it. The vote is far
# stricter, and would hear no dissent.
_VALIDITY_SCALE = 0.3


def best_clustering(
    space: Neighborhoods, k: int, known: np.ndarray | None, restarts: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The consensus of the most valid candidates, unless others fit the ``known`` labels better.

    Each of those that comes true is worth a standard error of validity. The labels come with their
    ``item_consensus``.
    """
    if k == 1 or len(space) <= k:
        return np.arange(len(space)) % k, np.ones(len(space))
    candidates = with_most_clusters(propose(space, k, restarts, rng))
    scores = Validity.measure(space, candidates, k).scores()
    best = consensus(candidates, scores, k)
    if known is None:
        return best, item_consensus(best, candidates, scores, k)
    candidates = with_most_clusters(candidates + propose_around(space, k, known))
    hits = np.array([_hits(labels, known, k) for labels in candidates])
    scores = Validity.measure(space, candidates, k).scores() + hits * _standard_error(len(space))
    best = better_informed(best, consensus(candidates, scores, k), known, k)
    return best, item_consensus(best, candidates, scores, k)


def better_informed(own: np.ndarray, steered: np.ndarray, known: np.ndarray, k: int) -> np.ndarray:
    """The ``steered`` labels if clearly more of the ``known`` ones come true in them."""
    gain = _hits(steered, known, k) - _hits(own, known, k)
    return steered if gain >= _MIN_LABELS_GAINED else own


def consensus(candidates: list[np.ndarray], scores: np.ndarray, k: int) -> np.ndarray:
    """Each sample's cluster by weighted vote, with all candidates numbered like the best.

    Candidates of nearly equal ``scores`` are ranked by chance, so a vote falls by a factor of e for
    each standard error below the best. If the others vote away a whole cluster of that one, it
    withdraws.
    """
    best = candidates[scores.argmax()]
    votes = np.exp((scores - scores.max()) / _standard_error(len(best)))
    tally = np.zeros((len(best), k))
    for labels, vote in zip(candidates, votes, strict=True):
        tally[np.arange(len(best)), match_numbers(labels, best, k)] += vote
    voted = tally.argmax(axis=1)
    if np.isin(best, voted).all():
        return voted
    others = np.arange(len(scores)) != scores.argmax()
    return consensus([*compress(candidates, others)], scores[others], k)


def item_consensus(
    labels: np.ndarray, candidates: list[np.ndarray], scores: np.ndarray, k: int
) -> np.ndarray:
    """For each sample, the mean Jaccard index between its cluster and its cluster in a candidate.

    It is low in both parts of a class that others keep whole, and in the smaller of two classes
    that others keep apart.
    """
    indices = []
    for other in candidates:
        table = contingency(labels, other, k, k)
        sizes = table.sum(axis=1, keepdims=True), table.sum(axis=0)
        indices.append(adjusted_jaccard(table, *sizes, len(labels))[labels, other])
    return np.average(indices, axis=0, weights=np.exp((scores - scores.max()) / _VALIDITY_SCALE))


def adjusted_jaccard(
    shared: np.ndarray, sizes: np.ndarray, other_sizes: np.ndarray, n_samples: int
) -> np.ndarray:
    """Intersection over union of sets of these sizes, where chance or less is 0.

    Unadjusted, a cluster of three quarters of the samples would score 0.6 against random labels.
    """
    observed, chance = (
        both / np.maximum(sizes + other_sizes - both, 1)
        for both in (shared, sizes * other_sizes / n_samples)
    )
    adjusted = np.divide(observed - chance, 1 - chance, out=np.ones_like(chance), where=chance < 1)
    return np.maximum(adjusted, 0)


def _standard_error(n_samples: int) -> float:
    """That of a share, at its largest. The validity indices are made of shares."""
    return 0.5 / n_samples**0.5


def with_most_clusters(candidates: list[np.ndarray]) -> list[np.ndarray]:
    """Without those that lost a cluster, as a mixture may."""
    counts = [np.count_nonzero(np.bincount(labels)) for labels in candidates]
    return [*compress(candidates, np.equal(counts, max(counts)))]


def _hits(labels: np.ndarray, known: np.ndarray, k: int) -> int:
    return int(np.sum(match_numbers(labels, known, k) == known))
