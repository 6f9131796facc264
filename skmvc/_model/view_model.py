"""One fitted view as plain arrays."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn

from .._data import View
from .._neural import ViewNetwork, build_autoencoder, in_float64, is_builtin
from .._runtime import borrowed_global_generator
from .plans import ViewPlan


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
        """A view left out of training: every sample is equally near every centroid."""
        probe = np.zeros((plan.projector.shape[0] + 1, centers_shape[0]))
        return cls(plan, None, np.zeros(centers_shape, dtype=np.float32), probe)

    @property
    def is_trained(self) -> bool:
        return self.weights is not None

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
                weights = {key: torch.tensor(value) for key, value in (self.weights or {}).items()}
                encoder.load_state_dict(weights)
                encoder = encoder.double() if is_builtin(factory) else in_float64(encoder, shape)
            self._encoders[device] = encoder.to(device).eval()
        return self._encoders[device]

    @torch.no_grad()
    def embed(self, view: View, device: torch.device) -> Tensor:
        """Embed a block of samples. Rows of missing ones are NaN."""
        z = torch.zeros(len(view), self.centers.shape[1], dtype=torch.float64, device=device)
        z[np.flatnonzero(~view.present)] = torch.nan
        if self.is_trained:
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
