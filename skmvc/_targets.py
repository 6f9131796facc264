"""What the views make of the training samples, and the unified target that follows from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ._batches import TrainingData
from ._kmeans import kmeans, kmeans_from, matching_order, one_hot, weighted_means
from ._network import ViewNetwork
from ._params import Settings
from .functional import mean_assignment, soft_assign, target_distribution

_SMOOTHING = 0.02


@dataclass(frozen=True)
class Assignment:
    """Samples as the networks see them. Rows of ``z`` and ``q`` count only where ``present``."""

    z: Tensor  # (n_samples, n_views, embedding_dim)
    centers: Tensor  # (n_views, n_clusters, embedding_dim)
    present: Tensor  # (n_samples, n_views)
    q: Tensor  # (n_samples, n_views, n_clusters), Eq. 4
    proba: Tensor  # (n_samples, n_clusters), Eq. 25

    @classmethod
    def of(cls, z: Tensor, centers: Tensor, present: Tensor) -> Self:
        q = soft_assign(z.transpose(0, 1), centers).transpose(0, 1)
        return cls(z, centers, present, q, mean_assignment(q, present))

    @property
    def labels(self) -> Tensor:
        return self.proba.argmax(dim=1)

    @property
    def view_labels(self) -> Tensor:
        """Eq. 17, with -1 for a missing view."""
        return self.q.argmax(dim=2).where(self.present, -1)

    def completed(self) -> Tensor:
        """``z``, with a missing view placed where the sample's other views expect it."""
        expected = torch.einsum("nk,vkd->nvd", self.proba, self.centers)
        return self.z.where(self.present[..., None], expected)


@torch.no_grad()
def embed(networks: list[ViewNetwork], data: TrainingData) -> Tensor:
    for network in networks:
        network.eval()
    blocks = [
        torch.stack([network.encoder(x) for network, x in zip(networks, xs, strict=True)], dim=1)
        for xs in data.blocks()
    ]
    for network in networks:
        network.train()
    z = torch.cat(blocks)
    for name, finite in zip(data.names, z.square().sum(dim=(0, 2)).isfinite(), strict=True):
        if not finite:
            raise diverged(name)
    return z


def diverged(name: str) -> ValueError:
    return ValueError(
        f"Training diverged in view {name!r}: its loss is not finite. Lower learning_rate, or "
        "scale the view (scale='auto')."
    )


def assign(networks: list[ViewNetwork], data: TrainingData) -> Assignment:
    centers = torch.stack([network.centers.detach() for network in networks])
    return Assignment.of(embed(networks, data), centers, data.present)


def global_features(z: Tensor, rescale: bool) -> Tensor:
    """All views' embeddings side by side (Eq. 5), each column min-max scaled if asked."""
    features = z.flatten(1)
    if rescale:
        low, high = features.aminmax(dim=0)
        features = (features - low) / (high - low).clamp(min=1e-12)
    return features


def kmeans_target(
    z: Tensor, previous: Tensor | None, settings: Settings, rng: np.random.Generator
) -> Tensor:
    """Eqs. 5, 6, 10 and 11, with clusters numbered as in the ``previous`` target."""
    features = global_features(z, settings.rescale_embeddings)
    k = settings.n_clusters
    centers, labels = kmeans(features, k, settings.kmeans_restarts, rng)
    if previous is not None:
        centers = centers[matching_order(labels, previous.argmax(dim=1), k)]
    return target_distribution(soft_assign(features, centers))


def continued_target(z: Tensor, previous: Tensor, settings: Settings) -> Tensor:
    """The same, but k-means goes on from the ``previous`` clusters, and so keeps small ones."""
    features = global_features(z, settings.rescale_embeddings)
    memberships = one_hot(previous.argmax(dim=1), settings.n_clusters)
    centers = kmeans_from(features, weighted_means(features, memberships, features.mean(dim=0)))
    return target_distribution(soft_assign(features, centers))


def label_target(labels: Tensor, n_clusters: int) -> Tensor:
    """Labels as a target that stops short of certainty, which Eq. 4 can reach only at infinity."""
    return one_hot(labels, n_clusters) * (1 - _SMOOTHING) + _SMOOTHING / n_clusters


def anchor(target: Tensor, first: Tensor, weight: float) -> Tensor:
    """Tilt a target towards the first one, so that only clear evidence moves a sample."""
    if not weight:
        return target
    tilted = target * first**weight
    return tilted / tilted.sum(dim=1, keepdim=True)
