"""The fitted model as plain arrays, and running new samples through it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn

from ._batches import block_size
from ._network import ViewNetwork, build_autoencoder, is_builtin
from ._preparation import ViewPlan
from ._runtime import borrowed_global_generator, isolated
from ._storage import View
from ._targets import Assignment
from ._views import Views


@dataclass(eq=False)
class ViewModel:
    """One view, from its raw rows to its embedding.

    The weights are NumPy arrays, so that a pickle loads on any machine. Inference runs in float64:
    in float32 a sample's result depends on which other samples share its batch.
    """

    plan: ViewPlan
    weights: dict[str, np.ndarray] | None  # the encoder's; None for a view that is ignored
    centers: np.ndarray
    probe: np.ndarray
    _encoders: dict[torch.device, nn.Module] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def trained(cls, plan: ViewPlan, network: ViewNetwork, probe: np.ndarray) -> Self:
        def array(tensor: Tensor) -> np.ndarray:
            return tensor.detach().cpu().numpy().copy()

        weights = {name: array(value) for name, value in network.encoder.state_dict().items()}
        return cls(plan, weights, array(network.centers), probe)

    @classmethod
    def ignored(cls, plan: ViewPlan, centers_shape: tuple[int, int]) -> Self:
        """A view with no opinion: every sample is equally near every centroid."""
        probe = np.zeros((plan.projector.shape[0] + 1, centers_shape[0]))
        return cls(plan, None, np.zeros(centers_shape, dtype=np.float32), probe)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_encoders": {}}

    def reordered(self, clusters: np.ndarray) -> Self:
        return replace(self, centers=self.centers[clusters], probe=self.probe[:, clusters])

    def encoder(self, device: torch.device) -> nn.Module:
        if device not in self._encoders:
            name, factory, shape = self.plan.layout.name, self.plan.factory, self.plan.scaler.shape
            with borrowed_global_generator(not is_builtin(factory), 0, device):
                encoder, _ = build_autoencoder(
                    name, factory, shape, self.centers.shape[1], torch.Generator()
                )
            encoder.load_state_dict({k: torch.tensor(v) for k, v in (self.weights or {}).items()})
            self._encoders[device] = encoder.to(device, torch.float64).eval()
        return self._encoders[device]

    @torch.no_grad()
    def embed(self, view: View, device: torch.device) -> Tensor:
        """Embed a block of samples. Rows of missing ones are NaN."""
        z = torch.zeros(len(view), self.centers.shape[1], dtype=torch.float64, device=device)
        z[np.flatnonzero(~view.present)] = torch.nan
        if self.weights is not None:
            for samples, block in view.blocks():
                x = torch.from_numpy(self.plan.scaler(block)).to(device)
                z[samples] = self.encoder(device)(x)
        return z

    def support(self, view: View, labels: np.ndarray) -> np.ndarray:
        """The probability that the view's probe gives each sample's label; NaN where missing."""
        support = np.full(len(view), np.nan)
        for samples, block in view.blocks():
            scores = self.plan.projector(block) @ self.probe[:-1] + self.probe[-1]
            support[samples] = softmax(scores, axis=1)[np.arange(len(samples)), labels[samples]]
        return support


def infer(
    models: list[ViewModel],
    X: Views,
    device: torch.device,
    *outputs: Callable[[Assignment], Tensor],
) -> list[np.ndarray]:
    """Compute each of ``outputs`` for every sample, a block of samples at a time."""
    size = block_size([model.plan.scaler.shape for model in models])
    results: list[np.ndarray] = []
    with isolated(device):
        centers = torch.tensor(np.stack([m.centers for m in models]), device=device).double()
        for start in range(0, len(X), size):
            block = X[start : start + size]
            z = [m.embed(view, device) for m, view in zip(models, block._views, strict=True)]
            present = torch.as_tensor(block.mask, device=device)
            assignment = Assignment.of(torch.stack(z, dim=1), centers, present)
            parts = [output(assignment).cpu().numpy() for output in outputs]
            results = results or [np.empty((len(X), *p.shape[1:]), p.dtype) for p in parts]
            for result, part in zip(results, parts, strict=True):
                result[start : start + size] = part
    return results


def label_samples(
    models: list[ViewModel], X: Views, device: torch.device
) -> tuple[list[ViewModel], np.ndarray, np.ndarray, np.ndarray]:
    """The models with any empty clusters moved last, that order, and the labels and view labels."""
    outputs = (lambda a: a.labels), (lambda a: a.view_labels)
    labels, view_labels = infer(models, X, device, *outputs)
    empty = np.bincount(labels, minlength=len(models[0].centers)) == 0
    order = np.argsort(empty, kind="stable")
    if empty.any():
        models = [model.reordered(order) for model in models]
        labels, view_labels = infer(models, X, device, *outputs)
    return models, order, labels, view_labels
