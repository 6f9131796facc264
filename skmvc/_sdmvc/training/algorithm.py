"""Algorithm 1 of Xu et al. (2023), in the paper's order and with its equation numbers.

The start, the target and the vote are arguments of the loop. Those in this file are the paper's.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from ..._numerics.matching import matching_order
from ...functional import aligned_rate, soft_assign, target_distribution
from .assignment import Assignment, Vote
from .settings import Settings
from .trainer import Trainer

Initialization = Callable[[Trainer], Tensor]  # sets the centroids, and returns the first P
Target = Callable[[Trainer, Assignment, Tensor], Tensor]  # the next P, given the last
Voting = Callable[[Trainer, Tensor], Vote]  # given every view's Q


class State(NamedTuple):
    """Where the loop stands after ``iteration`` rounds."""

    iteration: int
    assignment: Assignment
    target: Tensor
    aligned_rate: float
    label_change: float
    converged: bool


def sdmvc(
    trainer: Trainer, start: Initialization, target: Target, voting: Voting
) -> Iterator[State]:
    """Train the networks in place, yielding before the first round and after each."""
    settings = trainer.settings
    trainer.pretrain()  # each autoencoder on Eq. 3
    p = start(trainer)
    labels, rates, changes = labels_of(p), [], []
    for iteration in range(settings.max_iter + 1):
        assignment = assign(trainer, voting)
        rates.append(float(aligned_rate(assignment.view_labels)))  # of the labels of Eq. 17
        changes.append(float((assignment.labels != labels).float().mean()))
        if iteration:
            p, labels = target(trainer, assignment, p), assignment.labels
        converged = _has_converged(rates[1:], changes[1:], settings)
        yield State(iteration, assignment, p, rates[-1], changes[-1], converged)
        if converged or iteration == settings.max_iter:
            return
        trainer.fine_tune(p)  # encoders, decoders and centroids on Eq. 13, with P fixed


def assign(trainer: Trainer, voting: Voting) -> Assignment:
    """Embed every training sample, and give its soft assignments and their vote."""
    z, centers = trainer.embed(), trainer.centers  # Eq. 1
    q = soft_assign(z.transpose(0, 1), centers).transpose(0, 1)  # Eq. 4
    return Assignment(z, centers, trainer.data.present, q, voting(trainer, q))


def mean_vote(trainer: Trainer, q: Tensor) -> Vote:
    """Combine the views by Eq. 25. A ``Vote`` without a prior is that mean."""
    return Vote(trainer.weights)


def kmeans_start(trainer: Trainer) -> Tensor:
    """Start each view's centroids by k-means on its embedding, numbered as in the first P."""
    z, present = trainer.embed(), trainer.data.present
    # A missing view is set to its mean, where it favours no cluster much (Eqs. 7 to 9).
    means = torch.stack([z[rows, v].mean(dim=0) for v, rows in enumerate(present.T)])
    p = _kmeans_target(trainer, z.where(present[..., None], means))
    centers = []
    for v, rows in enumerate(present.T):
        found, labels = trainer.kmeans(z[rows, v])
        centers.append(found[matching_order(labels, labels_of(p[rows]), len(found))])
    trainer.centers = torch.stack(centers)
    return p


def unified_target(trainer: Trainer, assignment: Assignment, previous: Tensor) -> Tensor:
    """Compute P from k-means on the global features (Eqs. 5, 6, 10 and 11)."""
    return renumbered(
        _kmeans_target(trainer, assignment.completed(), labels_of(previous)), previous
    )


def _kmeans_target(trainer: Trainer, z: Tensor, previous: Tensor | None = None) -> Tensor:
    features = trainer.global_features(z)  # Eq. 5
    centers, _ = trainer.kmeans(features, previous)  # Eq. 6
    return target_distribution(soft_assign(features, centers))  # Eqs. 10 and 11


def renumbered(p: Tensor, previous: Tensor) -> Tensor:
    """Number P's clusters as before, so that the networks need not learn a permutation.

    The paper has no such step.
    """
    return p[:, matching_order(labels_of(p), labels_of(previous), p.shape[1])]


def labels_of(p: Tensor) -> Tensor:
    """Give the likeliest clusters, by one target or by the mean of one for each view."""
    return (p.mean(dim=0) if p.ndim == 3 else p).argmax(dim=1)


def _has_converged(rates: list[float], changes: list[float], settings: Settings) -> bool:
    """Tell whether the aligned rate is high, as in the paper, or the labels have settled.

    A weak view can keep the aligned rate low for good, hence the second test. It ignores the first
    round, in which the networks may merely have copied the first labels.
    """
    if settings.tol is None or not rates:
        return False
    threshold, patience = settings.alignment_threshold, settings.alignment_patience
    aligned = (
        threshold is not None and len(rates) >= patience and min(rates[-patience:]) > threshold
    )
    settled = max(changes[-settings.settled_rounds :]) <= settings.tol
    return aligned or (settled and len(changes) >= min(2, settings.max_iter))
