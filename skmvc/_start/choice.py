"""Choosing among clusterings of a given size."""

from collections.abc import Iterable

import numpy as np

from .._runtime import in_threads
from .candidates import propose, propose_around
from .judging import judge
from .known import match_numbers
from .neighborhoods import Neighborhoods
from .polish import Polished, polish

_ROUNDS = 4  # of polishing; later ones move few samples
# Separation alone would as soon cut off a few tight scraps as find classes that overlap, and the
# information that views share would halve every large class. So it is the junior partner.
_WORTH_OF_INFORMATION = 0.2  # for each of its two kinds
_SAME_CLUSTERS = 0.95  # clusterings that agree on this share differ only in their boundaries
_WORTH_OF_A_LABEL = 0.02  # a known label that comes true, as a share of the best separation
# Candidates built around the labels gain one or two even when they are worse, since a label may be
# wrong or lie on a boundary.
_MIN_LABELS_GAINED = 3


def best_clustering(
    space: Neighborhoods, k: int, known: np.ndarray | None, restarts: int, rng: np.random.Generator
) -> np.ndarray:
    """The candidate that separates best, unless another fits the ``known`` labels better."""
    if k == 1 or len(space) <= k:
        return np.arange(len(space)) % k
    field = _polished(space, propose(space, k, restarts, rng), k)
    best = _winner(space, field, k, None)
    if known is None:
        return best
    field += _polished(space, propose_around(space, k, known, rng), k)
    steered = _winner(space, field, k, known)
    gain = _hits(steered, known, k) - _hits(best, known, k)
    return steered if gain >= _MIN_LABELS_GAINED else best


def distinct(clusterings: list[np.ndarray]) -> list[np.ndarray]:
    """Without those that only renumber an earlier one."""
    seen: dict[bytes, np.ndarray] = {}
    for labels in clusterings:
        _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
        seen.setdefault(firsts[codes].tobytes(), labels)
    return list(seen.values())


def _polished(space: Neighborhoods, candidates: Iterable[np.ndarray], k: int) -> list[Polished]:
    return [*in_threads(lambda labels: polish(space, labels, k, _ROUNDS), distinct([*candidates]))]


def _winner(
    space: Neighborhoods, field: list[Polished], k: int, known: np.ndarray | None
) -> np.ndarray:
    """The clusters of the best merit, with the boundaries on which the views agree most."""
    verdicts = np.transpose([judge(space, found, k) for found in field])
    separations, of_views, of_neighbors = map(_relative, verdicts)
    merits = separations + _WORTH_OF_INFORMATION * (of_views + of_neighbors)
    if known is not None:
        merits += _WORTH_OF_A_LABEL * np.array([_hits(found.labels, known, k) for found in field])
    ranked = np.argsort(-merits, kind="stable")
    best = field[ranked[0]].labels
    alike = [i for i in ranked if _hits(field[i].labels, best, k) >= _SAME_CLUSTERS * len(best)]
    return best if known is not None else field[max(alike, key=lambda i: of_views[i])].labels


def _relative(values: np.ndarray) -> np.ndarray:
    return values / values.max() if values.max() > 0 else values


def _hits(labels: np.ndarray, known: np.ndarray, k: int) -> int:
    return int(np.sum(match_numbers(labels, known, k) == known))
