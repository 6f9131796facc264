"""Running Algorithm 1 from each kind of start, and two repairs of its final assignment."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._numerics.kmeans import group_means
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

_RIDGE = 1e-6  # little, since what the vote misses is faint in each embedding


def train_from_kmeans(trainer: Trainer) -> Iterator[State]:
    """Run the loop as the paper does, with the first target as a prior if ``init_weight`` asks."""
    target = _chosen_target(trainer.settings.target)
    first = torch.empty(0)

    def start(trainer: Trainer) -> Tensor:
        nonlocal first
        first = kmeans_start(trainer)
        if trainer.settings.target != "unified":
            first = target(trainer, assign(trainer, mean_vote), first)
        return first

    def target_with_prior(trainer: Trainer, assignment: Assignment, previous: Tensor) -> Tensor:
        return with_prior(
            target(trainer, assignment, previous), first, trainer.settings.init_weight
        )

    next_target = target_with_prior if trainer.settings.init_weight else target
    return sdmvc(trainer, start, next_target, mean_vote)


def train_from_labels(
    trainer: Trainer, labels: np.ndarray, is_known: np.ndarray
) -> Iterator[State]:
    """Run the loop from these ``labels``. Rows whose label ``is_known`` keep their first target."""
    settings, device = trainer.settings, trainer.data.device
    first = label_target(torch.tensor(labels, device=device), trainer.n_clusters)
    is_fixed = torch.as_tensor(is_known, device=device)

    def next_target(trainer: Trainer, assignment: Assignment, previous: Tensor) -> Tensor:
        if settings.target == "unified":
            return refined_target(first, trainer, assignment, previous, is_fixed)
        p = _chosen_target(settings.target)(trainer, assignment, previous)
        return first.where(is_fixed[:, None], with_prior(p, first, settings.init_weight))

    return sdmvc(trainer, partial(label_start, first), next_target, product_vote)


def _chosen_target(choice: Any) -> Target:
    """Give the function that the parameter ``target`` stands for."""
    if callable(choice):
        return partial(custom_target, choice)
    return own_targets if choice == "own" else unified_target


def relocate_empty_clusters(trainer: Trainer, assignment: Assignment, first: Tensor) -> Assignment:
    """Give each cluster of the ``first`` labels a sample, as k-means does to an empty cluster.

    Its centroids move towards its likeliest first member, and only as far as it takes to win it.
    That can empty another cluster, hence the passes.
    """
    wanted = set(first.tolist())
    for _ in wanted:
        centers = assignment.centers
        for cluster in sorted(wanted - set(assignment.labels.tolist())):
            row = int(assignment.proba[:, cluster].where(first == cluster, -1).argmax())
            centers = _centers_that_win(assignment, centers, cluster, row)
        if centers is assignment.centers:
            break
        trainer.centers = centers
        assignment = Assignment.of(assignment.z, centers, assignment.present, assignment.vote)
    return assignment


def _centers_that_win(assignment: Assignment, centers: Tensor, cluster: int, row: int) -> Tensor:
    """Move a cluster's ``centers`` just far enough to win this row, if any move does."""
    z, present = assignment.z[row, None], assignment.present[row, None]
    way = torch.zeros_like(centers)
    way[:, cluster] = (z[0] - centers[:, cluster]) * present.T
    found, share = centers, 0.5
    for halving in range(2, _BISECTIONS + 2):
        moved = centers + share * way
        best, order = Assignment.of(z, moved, present, assignment.vote).proba[0].topk(2)
        wins = order[0] == cluster and best[0] > _RELOCATION_MARGIN * best[1]
        found = moved if wins else found
        share += (-1 if wins else 1) / 2**halving
    return found


def with_joint_classifier(assignment: Assignment, first: Tensor, last: Tensor) -> Assignment:
    """Replace the vote by a classifier of all embeddings, if that fits ``last`` much better.

    ``first`` and ``last`` are the labels of the first and the last target. The vote fails on
    clusters that only a combination of views separates. LDA replaces it if the vote misses more
    labels of ``last`` than training changed, and LDA makes at most half as many errors.
    """
    is_complete = assignment.present.all(dim=1)
    z, began, wanted, voted = (
        x[is_complete].cpu().numpy() for x in (assignment.z, first, last, assignment.labels)
    )
    n_views, n_clusters, width = assignment.centers.shape
    n_missed, n_moved = np.sum(voted != wanted), np.sum(began != wanted)
    if n_missed <= n_moved or len(np.unique(wanted)) < n_clusters:
        return assignment
    x = z.reshape(len(z), -1).astype(np.float64)
    # Linear discriminant analysis, with next to no shrinkage.
    means = group_means(x, wanted)
    covariance = np.atleast_2d(np.cov((x - means[wanted]).T, bias=True))
    covariance += _RIDGE * (x.var(axis=0).mean() or 1) * np.eye(len(covariance))
    slopes = np.linalg.solve(covariance, means.T)
    intercepts = np.log(np.bincount(wanted) / len(x)) - np.sum(means.T * slopes, axis=0) / 2
    if np.sum(np.argmax(x @ slopes + intercepts, axis=1) != wanted) > n_missed / 2:
        return assignment
    slopes = slopes.reshape(n_views, width, n_clusters)
    return replace(assignment, vote=replace(assignment.vote, slopes=slopes, intercepts=intercepts))
