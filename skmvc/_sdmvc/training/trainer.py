"""The networks with their data, and the operations on them that Algorithm 1 needs."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ..._numerics.kmeans import kmeans
from ..._runtime import make_generator
from .assignment import one_hot, weighted_means
from .checks import check_network, diverged
from .data import TrainingData, standardized
from .networks import ViewNetwork, is_builtin
from .settings import Settings
from .stacked import StackedStep, can_stack
from .steps import AutogradStep, GraphedStep, Objective, Step, run_steps

# The rows of a small cluster are repeated until it has this part of an even share of each pass.
_MIN_CLUSTER_SHARE = 0.5
# Oversampled rows add at most this share to a pass, and none of them is repeated more often.
_OVERSAMPLED_SHARE, _MAX_REPEATS = 0.25, 20

_TINY = 1e-12  # a constant column or view must not divide by zero
# A share of the mean variance is added to each, or directions that hold only noise would swell.
_RIDGE = 0.3


class Trainer:
    """Trains ``networks`` in place. Call ``finish`` before they are used anywhere else.

    ``weights`` are the views', with a mean of 1. ``labels``, if the start has any, size the noise.
    ``on_epoch`` is called after each epoch of pretraining.
    """

    def __init__(
        self,
        networks: list[ViewNetwork],
        data: TrainingData,
        weights: np.ndarray,
        labels: np.ndarray | None,
        settings: Settings,
        rng: np.random.Generator,
        on_epoch: Callable[[int, np.ndarray], None],
    ) -> None:
        self.networks, self.weights, self.settings, self.rng = networks, weights, settings, rng
        self.n_clusters, self._on_epoch = len(networks[0].centers), on_epoch
        self.data = standardized(data, networks, settings)
        self._objective = Objective.fit(self.data, labels, settings)
        _, inputs = self.data.sample()
        # Of each view: before any training, and then over the last epoch or round.
        self.reconstruction_losses = np.array(
            [check_network(*view) for view in zip(data.names, networks, inputs, strict=True)]
        )
        self._step: Step | None = None
        self._is_oversampled = np.zeros(len(data), dtype=bool)
        self._fixed_batches: Tensor | None = None
        # How often each row comes up in one pass of fine-tuning.
        self.repeats = np.ones(len(data), dtype=int)
        if labels is not None:
            least = _MIN_CLUSTER_SHARE * len(labels) / self.n_clusters
            self.repeats = np.ceil(least / np.bincount(labels)[labels]).astype(int)

    @property
    def centers(self) -> Tensor:
        """A copy of the centroids, of shape (n_views, n_clusters, embedding_dim)."""
        return torch.stack([network.centers.detach() for network in self.networks])

    @centers.setter
    def centers(self, centers: Tensor) -> None:
        for network, values in zip(self.networks, centers, strict=True):
            network.centers.data.copy_(values)

    @torch.no_grad()
    def embed(self) -> Tensor:
        """Embed every sample, with shape (n_samples, n_views, embedding_dim)."""
        encoders = [network.eval().encoder for network in self.networks]
        blocks = [
            torch.stack([encoder(x) for encoder, x in zip(encoders, xs, strict=True)], dim=1)
            for xs in self.data.blocks()
        ]
        z = torch.cat(blocks)
        self._check_finite(z.square().sum(dim=(0, 2)))
        return z

    def global_features(self, z: Tensor) -> Tensor:
        """Concatenate the views' embeddings (Eq. 5), rescaled and weighted."""
        if self.settings.rescale_embeddings == "whiten":
            z = whitened(z)
        elif self.settings.rescale_embeddings:
            z = min_max_scaled(z)
        return (z * z.new_tensor(self.weights).sqrt()[:, None]).flatten(1)

    def kmeans(self, x: Tensor, previous: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Give centroids and labels, whose cost is no higher than the ``previous`` labels'."""
        restarts, converge = self.settings.kmeans_restarts, self.settings.published
        before = None if previous is None else previous.cpu().numpy()
        centers, labels = kmeans(
            x.cpu().numpy(), self.n_clusters, restarts, self.rng, converge, before
        )
        return x.new_tensor(centers), torch.as_tensor(labels, device=x.device)

    def cluster_means(self, z: Tensor, p: Tensor) -> Tensor:
        """Give the mean embedding of each cluster of a target, in the shape of ``centers``."""
        z, present = z.transpose(0, 1), self.data.present.T
        labels = p.argmax(dim=-1).expand_as(present).where(present, -1)
        memberships = [one_hot(own, self.n_clusters) for own in labels]
        pairs = zip(z, memberships, strict=True)
        return torch.stack([weighted_means(x, members) for x, members in pairs])

    def pretrain(self) -> None:
        """Train each autoencoder on its reconstruction loss alone."""
        if not self.settings.pretrain_epochs:
            return
        step, size = self._make_step(None), self.settings.batch_size
        for epoch in range(1, self.settings.pretrain_epochs + 1):
            self._run(step, self.data.batches(math.ceil(len(self.data) / size), size, self.rng))
            self._on_epoch(epoch, self.reconstruction_losses)

    def fine_tune(self, p: Tensor) -> None:
        """Train for a round against one target for all views, or one for each."""
        length = self.settings.later_interval
        if self._step is None:
            length = self.settings.update_interval
            shape = len(self.networks) if self.settings.target == "own" else 1, *p.shape[-2:]
            self._target = p.new_empty(shape)
            self._step = self._make_step(self._target)
        self._target.copy_(p)
        self._run(self._step, self._next_batches(length))
        self._step.optimizer.rate *= self.settings.learning_rate_decay
        if not self.settings.gamma and self.settings.extra_loss is None:
            # No gradient keeps the centroids with their clusters.
            self.centers = self.cluster_means(self.embed(), p)

    def oversample(self, rows: Tensor) -> None:
        """Draw these rows more often in every later round (hard example mining)."""
        self._is_oversampled |= rows.cpu().numpy()

    def finish(self) -> None:
        """Make the networks take the views as the preprocessing gives them."""
        for network, scaling in zip(self.networks, self.data.scalings, strict=True):
            if scaling is not None:
                network.absorb(*scaling)

    def _next_batches(self, length: int) -> Tensor:
        size = self.settings.batch_size
        if self.settings.published:  # the authors' code goes round the same batches in order
            if self._fixed_batches is None:
                self._fixed_batches = self.data.fixed_batches(size, self.rng)
            fixed = self._fixed_batches
            self._fixed_batches = fixed.roll(-length, dims=0)
            return fixed[torch.arange(length, device=fixed.device) % len(fixed)]
        n_rows, hard = len(self.data), np.flatnonzero(self._is_oversampled)
        repeats = min(int(_OVERSAMPLED_SHARE * n_rows / max(len(hard), 1)), _MAX_REPEATS)
        pool = np.r_[np.arange(n_rows).repeat(self.repeats), hard.repeat(repeats)]
        return self.data.batches(length, size, self.rng, pool)

    def _make_step(self, target: Tensor | None) -> Step:
        """Build the quickest kind of step that suits these networks and this device."""
        data, settings = self.data, self.settings
        kind = StackedStep if can_stack(self.networks, data, settings) else AutogradStep
        generator = make_generator(self.rng, data.device)
        step = kind(self.networks, data, target, self._objective, settings, generator)
        capture = settings.cuda_optimizations and data.device.type == "cuda" and data.resident
        # A graph would freeze the epsilon of Keras' Adam. A user's code may wait for the device.
        are_builtin = all(is_builtin(network.factory) for network in self.networks)
        can_capture = are_builtin and not settings.published and settings.extra_loss is None
        return GraphedStep(step) if capture and can_capture else step

    def _run(self, step: Step, batches: Tensor) -> None:
        for network in self.networks:
            network.train()
        losses = run_steps(step, batches)
        self._check_finite(losses)
        self.reconstruction_losses = losses.cpu().numpy().astype(np.float64)

    def _check_finite(self, values: Tensor) -> None:
        for v, is_finite in enumerate(values.isfinite().tolist()):
            if not is_finite:
                raise diverged(self.data.names[v], self.networks[v], self.settings)


def min_max_scaled(z: Tensor) -> Tensor:
    low, high = z.aminmax(dim=0)
    return (z - low) / (high - low).clamp(min=_TINY)


def whitened(z: Tensor) -> Tensor:
    """Give each view about the same variance in every direction, and keep its total.

    Side by side, such views vary most along what they share, as in generalised canonical
    correlation analysis. k-means then splits a cluster on which all views agree before one that a
    single view spreads widely. A lone view shares nothing, and stays as it is.
    """
    if z.shape[1] == 1:
        return z
    z = z - z.mean(dim=0)
    covariances = torch.einsum("nvd,nve->vde", z, z / len(z))
    variances, axes = np.linalg.eigh(covariances.cpu().numpy().astype(np.float64))
    variances = variances.clip(min=_TINY)
    gains = 1 / (variances + _RIDGE * variances.mean(axis=1, keepdims=True))
    gains *= (variances.sum(axis=1) / np.sum(variances * gains, axis=1))[:, None]
    return torch.einsum("nvd,vde->nve", z, z.new_tensor(axes * np.sqrt(gains)[:, None]))
