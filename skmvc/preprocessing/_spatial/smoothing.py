"""Mixing a view's components with the mean of each sample's neighbours.

The data decides whether linked samples are alike at all, along which axes, and over how many hops.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._components import Components
from .walks import Pairs, RandomWalk

SOURCES = "graph", "coords"  # in the order in which they are tried
MAX_HOPS = 16  # some hundreds of cells, or most of a citation graph

_AXES = 8, 32  # a faint axis may show only after smoothing, and each one takes time and memory
_SHUFFLES = 3
_MARGIN = 4  # standard errors, beyond the edge of the spectrum of chance
# Links from students to their supervisors make some traits alike, and others opposite. Similarity
# must exceed chance by this many times as much as any opposition does.
_DOMINANCE = 8
_RIDGE = 0.01  # of the mean variance, so that whitening leaves empty components empty
_FOLDS, _JUDGED_AXES, _JUDGED_ROWS = 5, 8, 100_000
# The very nearest samples also share what is merely local, such as transcripts that spill over. So
# the reach is the longest that predicts nearly as well as the best.
_TOLERANCE = 0.05
_SETTLED = 0.9995  # a cosine between two reaches' predictions, beyond which they are the same


@dataclass(frozen=True, eq=False)
class Smoothing:
    """The map ``gain * ((1 - weight) * x + weight * means @ axes.T)``.

    The means are taken only along the ``axes`` on which neighbours are alike. Along any other they
    would be smoothed noise, which looks like regions.
    """

    source: str
    hops: int
    weight: float
    axes: np.ndarray  # (n_components, n_axes), orthonormal
    gain: float = 1.0  # brings the components back to their variance

    def __call__(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        back = (self.gain * self.weight * self.axes.T).astype(x.dtype)
        return self.gain * (1 - self.weight) * x + means.astype(x.dtype) @ back

    @property
    def is_neighbor_dominated(self) -> bool:
        """Whether the neighbours count for more than the sample itself."""
        return self.weight > 1 / 2

    def has_valid_shapes(self, n_components: int) -> bool:
        """Tell whether the parts are in range, and agree with components of this width."""
        return (
            self.source in SOURCES
            and self.hops in range(1, MAX_HOPS + 1)
            and 0 <= self.weight <= 1
            and self.gain > 0
            and self.axes.shape[:-1] == (n_components,)
        )


class SimilarityAxes(NamedTuple):
    axes: np.ndarray | None  # None if the links are of no use
    are_opposed: bool  # whether that is because linked samples are often of opposite kinds


def similarity_axes(x: np.ndarray, pairs: Pairs, rng: np.random.Generator) -> SimilarityAxes:
    """Find the axes of greatest covariance between linked rows of ``x``, which is centred.

    The evidence is Moran's I along the best and the worst direction. For random links, those lie
    within Wigner's semicircle. A few large cliques overshoot it, so rows are shuffled too.
    """
    if not len(pairs.weights) or not x.any():
        return SimilarityAxes(None, False)
    variances, axes = np.linalg.eigh(np.float64(x.T @ x))
    white = x @ np.float32(axes / np.sqrt(variances + _RIDGE * variances.mean()))
    white = Components.of(white).normalized.x  # so that two linked outliers cannot decide
    variances = np.linalg.eigvalsh(np.float64(white.T @ white) / len(x))
    error = np.linalg.norm(pairs.weights) / pairs.weights.sum() / 2**0.5
    edge = 2 * error * np.sqrt(variances[-1] * variances.sum())
    morans = np.linalg.eigvalsh(_covariance(white, pairs))
    shuffled = (_covariance(rng.permutation(white), pairs) for _ in range(_SHUFFLES))
    chance = max(edge, *(np.linalg.eigvalsh(null)[-1] for null in shuffled))
    alike, opposed, margin = morans[-1] - chance, -morans[0] - edge, _MARGIN * error * variances[-1]
    if alike < margin or alike < _DOMINANCE * opposed:
        return SimilarityAxes(None, bool(max(alike, opposed) > margin))
    n_axes = np.clip(np.sum(morans > edge), *_AXES)
    return SimilarityAxes(
        np.linalg.eigh(_covariance(x, pairs))[1][:, ::-1][:, :n_axes].copy(), False
    )


def choose_hops(
    walk: RandomWalk, x: np.ndarray, present: np.ndarray, rng: np.random.Generator
) -> tuple[int, float]:
    """Choose the number of hops, a power of two, by how well it predicts held-out rows.

    Give the largest number that scores nearly as well as the best, and the variance that the best
    one explains.
    """
    part, rows = walk.patches(_JUDGED_ROWS)
    if present[rows].sum() > present.mean() * len(rows) / 2:  # unless the patches miss the view
        walk, x, present = part, x[rows, :_JUDGED_AXES], present[rows]
    x, folds = x[:, :_JUDGED_AXES], rng.integers(_FOLDS, size=len(x))
    n_hidden = min(_FOLDS, -(-_JUDGED_ROWS // int(present.sum())))
    rows = np.flatnonzero(present & (folds < n_hidden))
    shown = np.hstack([x * (folds != fold)[:, None] for fold in range(n_hidden)])
    explained: dict[int, float] = {}
    hidden, before = x[rows].astype(np.float64), None
    for hops, sums in zip(range(1, MAX_HOPS + 1), walk.sums(shown), strict=False):
        if hops.bit_count() > 1:
            continue
        guesses = sums.reshape(len(sums), n_hidden, -1)[walk.nodes[rows], folds[rows]]
        guesses = guesses / np.maximum(np.linalg.norm(guesses, axis=0), np.finfo(np.float32).tiny)
        if before is not None and np.vdot(guesses, before) > _SETTLED * np.vdot(before, before):
            break
        score = np.sum(np.maximum(np.sum(guesses * hidden, axis=0), 0) ** 2) / len(rows)
        if score < (1 - _TOLERANCE) * max(explained.values(), default=0):
            break
        explained[hops], before = float(score), guesses
    return max(explained), max(explained.values())


def _covariance(x: np.ndarray, pairs: Pairs) -> np.ndarray:
    shares = np.float32(pairs.weights / pairs.weights.sum())
    products = ((x[pairs.first].T * shares) @ x[pairs.second]).astype(np.float64)
    return (products + products.T) / 2
