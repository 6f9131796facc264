"""Choosing among clusterings of a given size."""

import numpy as np

from .candidates import propose, propose_around
from .judging import merit
from .known import match_numbers
from .neighborhoods import Neighborhoods
from .polish import polish

# Every candidate is polished once, which mends most of what polishing can, and the best go on.
_FINALISTS, _FINAL_ROUNDS = 4, 3
_WORTH_OF_A_LABEL = 0.03  # a known label that comes true, as a share of the best separation
_MIN_LABELS_GAINED = 2  # a single one may be a wrong label, or a sample on a boundary


def best_clustering(
    space: Neighborhoods, k: int, known: np.ndarray | None, restarts: int, rng: np.random.Generator
) -> np.ndarray:
    """The candidate that separates best, unless another fits the ``known`` labels better."""
    if k == 1 or len(space) <= k:
        return np.arange(len(space)) % k
    free = list(propose(space, k, restarts, rng))
    best = _winner(space, free, k, None)
    if known is None:
        return best
    steered = _winner(space, [best, *free, *propose_around(space, k, known, rng)], k, known)
    gain = _hits(steered, known, k) - _hits(best, known, k)
    return steered if gain >= _MIN_LABELS_GAINED else best


def distinct(clusterings: list[np.ndarray]) -> list[np.ndarray]:
    """Without those that only renumber an earlier one."""
    seen: dict[bytes, np.ndarray] = {}
    for labels in clusterings:
        _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
        seen.setdefault(firsts[codes].tobytes(), labels)
    return list(seen.values())


def _winner(
    space: Neighborhoods, field: list[np.ndarray], k: int, known: np.ndarray | None
) -> np.ndarray:
    for rounds, places in (1, _FINALISTS), (_FINAL_ROUNDS, 1):
        polished = [polish(space, labels, k, rounds) for labels in distinct(field)]
        merits = np.array([merit(space, candidate, k) for candidate in polished])
        if known is not None:
            hits = np.array([_hits(candidate.labels, known, k) for candidate in polished])
            merits += _WORTH_OF_A_LABEL * np.abs(merits).max() * hits
        field = distinct([polished[i].labels for i in np.argsort(-merits, kind="stable")])[:places]
    return field[0]


def _hits(labels: np.ndarray, known: np.ndarray, k: int) -> int:
    return int(np.sum(match_numbers(labels, known, k) == known))
