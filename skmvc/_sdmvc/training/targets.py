"""The starts, targets and votes of Algorithm 1 that are not the paper's.

The default fit uses ``label_start``, ``refined_target`` and ``product_vote``.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...functional import soft_assign, target_distribution
from .algorithm import renumbered
from .assignment import Assignment, Vote, one_hot, weighted_means
from .trainer import Trainer

_SUM_TOLERANCE = 0.01  # rows that were normalised in half precision pass

_LABEL_SMOOTHING = 0.02  # Eq. 4 reaches a one-hot target only at infinite distances
# Orthogonal centroids of this length are 4.2 apart, where Eq. 4's kernel is 1/19 of its peak: far
# enough for confident assignments, and near enough for the encoders to reach in one round.
_CENTROID_RADIUS = 3.0


def own_targets(trainer: Trainer, assignment: Assignment, previous: Tensor) -> Tensor:
    """Apply Eq. 11 to each view's own Q, as in IDEC; (n_views, n_samples, n_clusters)."""
    p = assignment.q.transpose(0, 1).clone()
    for v, rows in enumerate(assignment.present.T):
        p[v, rows] = target_distribution(assignment.q[rows, v])
    return p


def custom_target(
    function: Callable[[list[Tensor], int], Any],
    trainer: Trainer,
    assignment: Assignment,
    previous: Tensor,
) -> Tensor:
    """Call a user's target function on the embeddings, and check its result."""
    result = function([z.clone() for z in assignment.completed().unbind(dim=1)], previous.shape[1])
    try:
        p = torch.as_tensor(result, dtype=torch.float32, device=previous.device).detach()
    except (TypeError, ValueError, RuntimeError):
        raise TypeError(
            f"target must return a tensor or an array of numbers; got {type(result).__name__}."
        ) from None
    if p.shape != previous.shape:
        raise ValueError(
            f"target must return P of shape (n_samples, n_clusters) = {tuple(previous.shape)}; got "
            f"{tuple(p.shape)}. To return labels, one-hot encode them."
        )
    if not ((p >= 0).all() and ((p.sum(dim=1) - 1).abs() < _SUM_TOLERANCE).all()):
        raise ValueError("target must return probabilities: rows that are >= 0 and sum to 1.")
    return renumbered(p, previous)


def with_prior(p: Tensor, prior: Tensor, weight: float) -> Tensor:
    """Normalise the rows of ``p * prior**weight``."""
    posterior = p * prior.clamp(min=torch.finfo(prior.dtype).eps) ** weight
    return posterior / posterior.sum(dim=-1, keepdim=True)


def label_target(labels: Tensor, n_clusters: int) -> Tensor:
    """Encode labels as a one-hot target, with label smoothing."""
    return one_hot(labels, n_clusters) * (1 - _LABEL_SMOOTHING) + _LABEL_SMOOTHING / n_clusters


def label_start(first: Tensor, trainer: Trainer) -> Tensor:
    """Put each view's centroids at its clusters' means, and spread them if training follows."""
    z = trainer.embed()
    centers = trainer.cluster_means(z, first)
    if trainer.settings.max_iter and trainer.settings.gamma:
        # A user's encoder may begin with embeddings that reach farther than the usual radius.
        radii = z.var(dim=0, correction=0).sum(dim=1).sqrt().clamp(min=_CENTROID_RADIUS)
        origin = centers.mean(dim=1, keepdim=True)
        centers = origin + radii[:, None, None] * _orthonormalized(centers - origin)
    trainer.centers = centers
    return first


def _orthonormalized(points: Tensor) -> Tensor:
    """Give the nearest orthonormal rows (Procrustes), or nearly so if there are too many."""
    left, _, right = np.linalg.svd(points.cpu().numpy().astype(np.float64), full_matrices=False)
    frame = left @ right
    return points.new_tensor(frame / np.sqrt(np.sum(frame**2, axis=2).mean()))


def product_vote(trainer: Trainer, q: Tensor) -> Vote:
    """Combine the views as a product of experts, whose prior is the mean of Eq. 25."""
    mean = Vote(trainer.weights)(q, trainer.data.present).cpu().numpy()
    return Vote(trainer.weights, np.average(mean, axis=0, weights=trainer.repeats))


def refined_target(
    first: Tensor, trainer: Trainer, assignment: Assignment, previous: Tensor, known: Tensor
) -> Tensor:
    """Compute a unified target in which a sample seldom leaves its ``first`` cluster.

    Global centroids are the means of the previous clusters, since fresh k-means would lose small
    ones, and Eq. 11 does not divide by size, which would swell them.
    """
    features = trainer.global_features(assignment.completed())
    memberships = one_hot(previous.argmax(dim=1), previous.shape[1])
    centers = weighted_means(features, memberships)
    p = with_prior(soft_assign(features, centers).square(), first, trainer.settings.init_weight)
    is_free = _may_move(first.argmax(dim=1), p.argmax(dim=1), assignment) & ~known
    p = p.where(is_free[:, None], first)
    trainer.oversample((assignment.view_labels != p.argmax(dim=1, keepdim=True)).all(dim=1))
    return p


def _may_move(old: Tensor, new: Tensor, assignment: Assignment) -> Tensor:
    """Mark the samples whose ``new`` cluster two views prefer, and whose ``old`` one is learnt.

    If only one view disagrees, its network is as likely to be wrong as the first label is. A
    cluster is learnt when the vote gives it most of its samples.
    """
    n_clusters = assignment.q.shape[2]
    was, becomes = one_hot(old, n_clusters), one_hot(new, n_clusters)
    prefers = (torch.einsum("nvk,nk->nv", assignment.q, becomes - was) > 0) & assignment.present
    is_learnt = (assignment.labels == old).float() @ was > was.sum(dim=0) / 2
    return is_learnt[old] & ((prefers.sum(dim=1) >= 2) | (new == old))
