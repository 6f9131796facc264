"""The networks' soft assignments of samples, and the vote that combines the views."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ...functional import mean_assignment, soft_assign


@dataclass(frozen=True, eq=False)
class Vote:
    """The mean of Eq. 25, or with a ``prior`` a product of experts.

    An uninformative view gives every sample about the prior. In a mean, that favours the large
    clusters. In the product it cancels, and the informative views decide.
    """

    weights: np.ndarray  # of the views
    prior: np.ndarray | None = None  # the views' mean assignment
    # A linear classifier of the global features, where the views part the clusters only together.
    slopes: np.ndarray | None = None  # (n_views, embedding_dim, n_clusters)
    intercepts: np.ndarray | None = None

    def __call__(self, q: Tensor, present: Tensor) -> Tensor:
        """Combine ``q``, of shape (n_samples, n_views, n_clusters), into rows that sum to 1."""
        if self.prior is None:
            return mean_assignment(q, present, q.new_tensor(self.weights))
        weights = (present * q.new_tensor(self.weights))[..., None]
        total, voters = weights.sum(dim=1), (weights > 0).sum(dim=1)
        log_prior = q.new_tensor(self.prior).log()
        log_q = q.clamp(min=torch.finfo(q.dtype).tiny).log()
        evidence = torch.where(weights > 0, (log_q - log_prior) * weights, 0).sum(dim=1) / total
        # The root of the product: views are not independent, and it would be far too sure.
        return torch.softmax(evidence.where(voters > 0, 0) + log_prior / voters.clamp(min=1), dim=1)

    def joint(self, proba: Tensor, z: Tensor, present: Tensor) -> Tensor:
        """Replace ``proba`` by the joint classifier's, for samples with every weighted view."""
        if self.slopes is None:
            return proba
        logits = torch.einsum("nvd,vdk->nk", z.nan_to_num(), z.new_tensor(self.slopes))
        is_complete = (present | (z.new_tensor(self.weights) == 0)).all(dim=1, keepdim=True)
        return (logits + z.new_tensor(self.intercepts)).softmax(dim=1).where(is_complete, proba)

    def among(self, weights: np.ndarray) -> Self:
        """Extend a vote among the views in use to all views, given the ``weights`` of all."""
        if self.slopes is None:
            return replace(self, weights=weights)
        slopes = np.zeros((len(weights), *self.slopes.shape[1:]))
        slopes[weights > 0] = self.slopes
        return replace(self, weights=weights, slopes=slopes)

    def reordered(self, clusters: np.ndarray) -> Self:
        """Make the old cluster ``clusters[i]`` the new cluster ``i``."""
        parts = self.prior, self.slopes, self.intercepts
        return type(self)(self.weights, *(x if x is None else x[..., clusters] for x in parts))


@dataclass(eq=False)
class Assignment:
    """Samples' embeddings and soft assignments. ``z`` and ``q`` count only where ``present``."""

    z: Tensor  # (n_samples, n_views, embedding_dim)
    centers: Tensor  # (n_views, n_clusters, embedding_dim)
    present: Tensor  # (n_samples, n_views)
    q: Tensor  # (n_samples, n_views, n_clusters), Eq. 4
    vote: Vote
    proba: Tensor = field(init=False)  # (n_samples, n_clusters), the vote

    @classmethod
    def of(cls, z: Tensor, centers: Tensor, present: Tensor, vote: Vote) -> Self:
        q = soft_assign(z.transpose(0, 1), centers).transpose(0, 1)
        return cls(z, centers, present, q, vote)

    def __post_init__(self) -> None:
        self.proba = self.vote.joint(self.vote(self.q, self.present), self.z, self.present)

    @property
    def labels(self) -> Tensor:
        return self.proba.argmax(dim=1)

    @property
    def view_labels(self) -> Tensor:
        """Each view's own label (Eq. 17), with -1 for a missing view."""
        return self.q.argmax(dim=2).where(self.present, -1)

    def completed(self) -> Tensor:
        """Give ``z``, with a missing view as the ``proba``-weighted mean of its centroids."""
        expected = torch.einsum("nk,vkd->nvd", self.proba, self.centers)
        return self.z.where(self.present[..., None], expected)


def one_hot(labels: Tensor, n_clusters: int) -> Tensor:
    """Encode labels as one-hot rows, with zeros for the label -1."""
    return (labels[:, None] == torch.arange(n_clusters, device=labels.device)).float()


def weighted_means(x: Tensor, memberships: Tensor) -> Tensor:
    """Give each cluster's mean of ``x``. One without members gets the mean of all rows."""
    sizes = memberships.sum(dim=0)[:, None]
    return torch.where(sizes > 0, memberships.T @ x / sizes, x.mean(dim=0))
