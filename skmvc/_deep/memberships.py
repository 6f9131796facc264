"""Hard labels as matrices, so that their clusters' means are one product on any device."""

import torch
from torch import Tensor


def one_hot(labels: Tensor, n_clusters: int) -> Tensor:
    """Rows of the identity; zeros for the label -1."""
    return (labels[:, None] == torch.arange(n_clusters, device=labels.device)).float()


def weighted_means(x: Tensor, memberships: Tensor) -> Tensor:
    """Each cluster's mean of ``x``. A cluster without members gets the mean of all rows."""
    sizes = memberships.sum(dim=0)[:, None]
    return torch.where(sizes > 0, memberships.T @ x / sizes, x.mean(dim=0))
