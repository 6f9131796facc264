"""How sure a sample's label is, judged by linear classifiers that never saw the sample.

The networks cannot say, since they learn any labels by heart. So each view has a classifier for
each of five folds, fitted without that fold. A row's fold is a hash of its values. A training row
is thus judged as a new one is, and the model needs no record of the training rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from ...cluster._hierarchy import Leaves
from ...cluster._lda import ShrinkageLDA
from ...preprocessing._components import Components

N_FOLDS = 5  # part of the format of saved models
EVERY_FOLD = -1  # for rows that are never held out
# A row's hash is its bin, or slab, along one random projection. Slabs are much narrower than a
# cluster and much wider than rounding error, so a row keeps its fold in any precision.
_SLABS_PER_DEVIATION = 500
# A slab with this many rows, and this share of a cluster, holds a value that recurs, as in a table
# of categories. Holding them all out would make a common row look new.
_CROWD, _CROWD_SHARE = 5, 0.05

# The labels were made from these very views, so they are easier to predict than the truth. Taking
# this share of them for wrong keeps a clear sample near 0.95, where ranks are not lost in rounding.
_LABEL_SMOOTHING = 0.05
_LEAST_SHARPNESS = 1e-6
_CALIBRATED_ROWS = 2000  # plenty for one number

_REACH = 3  # in usual distances from the prototypes: the deviation of a Gaussian kernel on them
_LEAST = 1e-4  # keeps the predicted cluster ahead of the rest by more than rounding error


@dataclass(frozen=True, eq=False)
class Folds:
    """Assigns rows to folds by the thin slab of component space that each lies in."""

    normals: list[np.ndarray]  # of the slabs, for each view

    @classmethod
    def fit(cls, views: list[Components], rng: np.random.Generator) -> Self:
        normals = []
        for view in views:
            normal = rng.standard_normal(view.x.shape[1:])
            spread = np.std(view.x @ normal) * len(views) ** 0.5 if len(view.x) else 0
            normals.append(normal * (_SLABS_PER_DEVIATION / spread if spread else 0))
        return cls(normals)

    def has_valid_shapes(self, widths: list[int]) -> bool:
        """Tell whether the arrays agree with components of these widths."""
        return [normal.shape for normal in self.normals] == [(width,) for width in widths]

    def of(self, views: list[Components]) -> np.ndarray:
        """Give each row's fold."""
        return (self._slabs(views) % N_FOLDS).astype(int)

    def for_training(self, views: list[Components], labels: np.ndarray) -> np.ndarray:
        """Give each row's fold, but ``EVERY_FOLD`` for a row with many copies."""
        pairs = self._slabs(views) * (labels.max() + 1) + labels
        _, slab, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        crowd = np.maximum(_CROWD, _CROWD_SHARE * np.bincount(labels)[labels])
        return np.where(counts[slab] >= crowd, EVERY_FOLD, self.of(views))

    def _slabs(self, views: list[Components]) -> np.ndarray:
        heights = np.zeros(len(views[0].present))
        for view, normal in zip(views, self.normals, strict=True):
            heights[view.present] += view.x @ normal
        return np.rint(np.nan_to_num(heights))


def fit_classifiers(
    view: Components, labels: np.ndarray, n_clusters: int, folds: np.ndarray
) -> tuple[np.ndarray, float]:
    """Fit a linear map without each fold, and give the factor by which all were calibrated.

    The maps have the shape (N_FOLDS, n_components + 1, n_clusters).
    """
    maps = np.zeros((N_FOLDS, view.x.shape[1] + 1, n_clusters))
    for fold in range(N_FOLDS):
        rows = np.flatnonzero(view.present & (folds != fold))
        if len(rows):
            maps[fold] = ShrinkageLDA(view.take(rows)).linear_map(labels[rows], n_clusters)
    scores = _scores(maps, view.x, folds[view.present])
    sharpness = fit_sharpness(scores, labels[view.present], most=1)
    return maps * sharpness, sharpness


def log_likelihoods(classifiers: np.ndarray, view: Components, folds: np.ndarray) -> np.ndarray:
    """Score each sample in each cluster by the classifier of its fold; 0 where it is missing."""
    return Components(_scores(classifiers, view.x, folds[view.present]), view.present).padded()


def support(
    classifiers: np.ndarray, view: Components, is_own: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Give the probability of each sample's label by its fold's classifier; NaN if missing."""
    proba = softmax(_scores(classifiers, view.x, folds[view.present]), axis=1)
    found = np.full(len(is_own), np.nan)
    found[view.present] = proba.sum(axis=1, where=is_own[view.present])
    return found


def joint_scores(
    classifiers: list[np.ndarray], views: list[Components], weights: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Average the views' log-likelihoods by their weights. A missing view adds nothing."""
    scores = np.zeros((len(folds), classifiers[0].shape[2]))
    for maps, view, share in zip(classifiers, views, weights / weights.sum(), strict=True):
        scores[view.present] += share * _scores(maps, view.x, folds[view.present])
    return scores


def fit_sharpness(scores: np.ndarray, labels: np.ndarray, most: float) -> float:
    """Find the factor on held-out scores that best predicts the labels (temperature scaling)."""
    step = len(labels) // _CALIBRATED_ROWS + 1
    scores, labels = scores[::step], labels[::step]
    targets = np.full(scores.shape, _LABEL_SMOOTHING / scores.shape[1])
    targets[np.arange(len(labels)), labels] += 1 - _LABEL_SMOOTHING

    def loss(log_factor: float) -> float:
        return -np.vdot(targets, log_softmax(scores * np.exp(log_factor), axis=1))

    bounds = np.log([_LEAST_SHARPNESS, most])
    return float(np.exp(minimize_scalar(loss, bounds=bounds, options={"xatol": 0.01}).x))


def _scores(classifiers: np.ndarray, x: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Score each row by the classifier of its fold. A lone classifier serves every fold."""
    scores = np.empty((len(x), classifiers.shape[2]))
    for fold, linear in enumerate(classifiers):
        rows = folds % len(classifiers) == fold
        scores[rows] = x[rows] @ linear[:-1] + linear[-1]
    return scores


@dataclass(frozen=True, eq=False)
class Confidence:
    """Combines three kinds of evidence on a label.

    Other clusterings should agree on it, held-out classifiers should predict it, and the sample
    should be like the training samples. These reveal, in turn, a class that was cut or joined, a
    sample on a boundary, and an outlier. They overlap, so the confidence is the square root of
    their product.
    """

    consensus: np.ndarray  # of each leaf: the mean of its samples'
    sharpness: float  # of the views' classifiers together
    skill: float  # their accuracy, from 0 at chance to 1. They cannot judge concentric clusters.

    @classmethod
    def fit(
        cls,
        views: list[Components],
        weights: np.ndarray,
        classifiers: list[np.ndarray],
        folds: np.ndarray,
        leaves: Leaves,
        labels: np.ndarray,
        consensus: np.ndarray,
    ) -> Self:
        """Fit to the landmarks, given how far the candidate clusterings agree on each."""
        own, n_leaves = leaves.place(views, labels), len(leaves.clusters)
        sizes = np.bincount(own, minlength=n_leaves)
        means = np.minimum(np.bincount(own, consensus, n_leaves) / np.maximum(sizes, 1), 1)
        scores = joint_scores(classifiers, views, weights, folds)
        errors, by_chance = np.mean(scores.argmax(axis=1) != labels), 1 - 1 / scores.shape[1]
        skill = max(1 - float(errors) / (by_chance or 1), 0.0)
        return cls(means, fit_sharpness(scores, labels, most=len(views)), skill)

    def has_valid_shapes(self, n_leaves: int) -> bool:
        """Tell whether the values are in range, and agree with a tree of this many leaves."""
        shares = np.r_[self.consensus, self.skill]
        is_in_range = np.all((shares >= 0) & (shares <= 1)) and 0 < self.sharpness < np.inf
        return bool(is_in_range) and self.consensus.shape == (n_leaves,)

    def __call__(
        self, is_own: np.ndarray, leaves: np.ndarray, scores: np.ndarray, distances: np.ndarray
    ) -> np.ndarray:
        """Give the confidences from the leaves, ``joint_scores`` and distances to prototypes."""
        support = softmax(self.sharpness * scores, axis=1).sum(axis=1, where=is_own)
        nearness = np.exp(-((distances / _REACH) ** 2) / 2)
        return np.sqrt(self.consensus[leaves] * (1 - self.skill * (1 - support)) * nearness)


def with_confidence(vote: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Rescale the ``vote`` so that its largest value rises from 1 / K with ``confidence``.

    The winner gets the share ``confidence``. The other clusters divide the same share of the rest
    by their votes, and what is then left goes to all alike. So none can overtake the winner.
    """
    n_clusters = vote.shape[1]
    if n_clusters == 1:
        return vote
    share = np.fmax(confidence, _LEAST)[:, None]
    is_winner = np.arange(n_clusters) == vote.argmax(axis=1, keepdims=True)
    others = np.maximum(vote, np.finfo(vote.dtype).tiny) * ~is_winner
    others /= others.sum(axis=1, keepdims=True)
    return share * is_winner + (1 - share) * (share * others + (1 - share) / n_clusters)
