"""The loop, put together with the start, target and vote that the settings ask for.

A classifier of the global features, for clusters that no vote of single views can tell apart.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from .algorithm import State, Target, assign, kmeans_start, mean_vote, sdmvc, unified_target
from .assignment import Assignment
from .targets import (
    custom_target,
    label_start,
    label_target,
    own_targets,
    product_vote,
    refined_target,
    with_prior,
)
from .trainer import Trainer

_BISECTIONS = 16
_RELOCATION_MARGIN = 1.0001  # of the runner-up, so that rounding cannot undo the move

_MIN_MISSED = 0.02  # of the rows; networks miss fewer on any boundary
_ROWS = 3000
_C = 1000  # little shrinkage, since what the vote misses is faint in each embedding


def train(trainer: Trainer, labels: np.ndarray | None, known: np.ndarray) -> Iterator[State]:
    """Run the loop from ``labels``, or from k-means. ``known`` rows keep their first target."""
    choice = trainer.settings.target
    target: Target = own_targets if choice == "own" else unified_target
    target = partial(custom_target, choice) if callable(choice) else target
    if labels is None:
        return _from_kmeans(trainer, target)
    device = trainer.data.device
    first = label_target(torch.tensor(labels, device=device), trainer.n_clusters)
    is_known = torch.as_tensor(known >= 0, device=device)

    def held(trainer: Trainer, now: Assignment, previous: Tensor) -> Tensor:
        if target is unified_target:
            return refined_target(first, trainer, now, previous, is_known)
        p = with_prior(target(trainer, now, previous), first, trainer.settings.init_weight)
        return first.where(is_known[:, None], p)

    return sdmvc(trainer, partial(label_start, first), held, product_vote)


def _from_kmeans(trainer: Trainer, target: Target) -> Iterator[State]:
    first = torch.empty(0)

    def start(trainer: Trainer) -> Tensor:
        nonlocal first
        first = kmeans_start(trainer)
        if target is not unified_target:
            first = target(trainer, assign(trainer, mean_vote), first)
        return first

    def held(trainer: Trainer, now: Assignment, previous: Tensor) -> Tensor:
        return with_prior(target(trainer, now, previous), first, trainer.settings.init_weight)

    return sdmvc(trainer, start, held if trainer.settings.init_weight else target, mean_vote)


def relocate_empty_clusters(trainer: Trainer, now: Assignment, first: Tensor) -> Assignment:
    """Give each cluster of the ``first`` labels a sample, as k-means does to an empty cluster.

    Its centroids move towards its likeliest first member, and only as far as it takes to win it.
    That can empty another cluster, hence the passes.
    """
    wanted = set(first.tolist())
    for _ in wanted:
        before = now
        for cluster in sorted(wanted - set(now.labels.tolist())):
            row = int(now.proba[:, cluster].where(first == cluster, -1).argmax())
            if (centers := _centers_that_win(now, cluster, row)) is not None:
                trainer.centers = centers
                now = Assignment.of(now.z, centers, now.present, now.vote)
        if now is before:
            break
    return now


def _centers_that_win(now: Assignment, cluster: int, row: int) -> Tensor | None:
    z, present = now.z[row, None], now.present[row, None]
    way = torch.zeros_like(now.centers)
    way[:, cluster] = (z[0] - now.centers[:, cluster]) * present.T
    found, share = None, 0.5
    for halving in range(2, _BISECTIONS + 2):
        centers = now.centers + share * way
        best, order = Assignment.of(z, centers, present, now.vote).proba[0].topk(2)
        wins = order[0] == cluster and best[0] > _RELOCATION_MARGIN * best[1]
        found = centers if wins else found
        share += (-1 if wins else 1) / 2**halving
    return found


def with_joint_classifier(now: Assignment, first: Tensor, last: Tensor) -> Assignment:
    """If the vote misses labels of the ``last`` target that the embeddings side by side show.

    That is so for tilted clusters whose columns lie in different views. Where clusters merely
    overlap, training also moves as many samples from their ``first`` labels, and the vote stands.
    """
    rows = np.flatnonzero(now.present.all(dim=1).cpu())[:_ROWS]
    z, began, wanted, voted = (x[rows].cpu().numpy() for x in (now.z, first, last, now.labels))
    n_views, n_clusters, width = now.centers.shape
    missed, moved = np.sum(voted != wanted), np.sum(began != wanted)
    if n_views == 1 or missed - moved <= _MIN_MISSED * len(rows) or len(set(wanted)) < n_clusters:
        return now
    x = z.reshape(len(z), -1).astype(np.float64)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = LogisticRegression(C=_C).fit(x, wanted)
    if np.sum(fitted.predict(x) != wanted) > missed / 2:
        return now
    linear = np.c_[fitted.coef_, fitted.intercept_]
    linear = np.pad(linear, [(n_clusters - len(linear), 0), (0, 0)]).T  # two classes have one row
    slopes = linear[:-1].reshape(n_views, width, n_clusters)
    return replace(now, vote=replace(now.vote, slopes=slopes, intercepts=linear[-1]))
