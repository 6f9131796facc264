"""Choosing among clusterings of a given size."""

import numpy as np

from .._numeric import links_between
from .candidates import propose
from .known import match_numbers
from .neighborhoods import Neighborhoods
from .polish import polish

# A cluster counts as its size to this power. At 1, halving a large class always pays; at 0, a few
# outliers count as much as a class.
_SIZE_POWER = 0.25
_PSEUDOCOUNT = 1.0  # one sample's worth of links, so that few samples cannot be surely apart
# Every candidate is polished once, which mends most of what polishing can, and the best go on.
_FINALISTS, _FINAL_ROUNDS = 4, 3
_WORTH_OF_A_LABEL = 0.03  # a known label that comes true, as a share of the best separation


def best_clustering(
    space: Neighborhoods, k: int, known: np.ndarray | None, restarts: int, rng: np.random.Generator
) -> np.ndarray:
    """The polished candidate whose clusters separate best, and fit the ``known`` labels."""
    if k == 1 or len(space) <= k:
        return np.arange(len(space)) % k
    proposed = distinct(list(propose(space, k, known, restarts, rng)))
    field = _ranked(space, distinct([polish(space, c, k, 1) for c in proposed]), k, known)
    finalists = [polish(space, labels, k, _FINAL_ROUNDS) for labels in field[:_FINALISTS]]
    return _ranked(space, finalists, k, known)[0]


def separation(links: np.ndarray) -> float:
    """Over the clusters, the sum of -log(links that leave, over those that would by chance)."""
    volumes = links.sum(axis=1)
    shares = volumes / max(volumes.sum(), _PSEUDOCOUNT)
    leaving, chance = volumes - links.diagonal(), volumes * (1 - shares)
    evidence = np.log((chance + _PSEUDOCOUNT) / (leaving + _PSEUDOCOUNT))
    return float((shares * (1 - shares)) ** _SIZE_POWER @ evidence)


def distinct(clusterings: list[np.ndarray]) -> list[np.ndarray]:
    """Without those that only renumber an earlier one."""
    seen: dict[bytes, np.ndarray] = {}
    for labels in clusterings:
        _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
        seen.setdefault(firsts[codes].tobytes(), labels)
    return list(seen.values())


def _ranked(
    space: Neighborhoods, candidates: list[np.ndarray], k: int, known: np.ndarray | None
) -> list[np.ndarray]:
    merit = np.array([separation(links_between(space.judge, c, k)) for c in candidates])
    if known is not None:
        hits = np.array([np.sum(match_numbers(c, known, k) == known) for c in candidates])
        merit += _WORTH_OF_A_LABEL * np.abs(merit).max() * hits
    return [candidates[i] for i in np.argsort(-merit, kind="stable")]
