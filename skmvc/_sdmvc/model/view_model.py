"""One fitted view as plain arrays."""

import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from ..._runtime import borrowed_global_generator
from ...preprocessing._view_transform import Preprocessor
from ..training.networks import Factory, ViewNetwork, in_float64, is_builtin, snapshot


@dataclass(eq=False)
class ViewModel:
    """One view, from its raw rows to its embedding.

    The weights are NumPy arrays, so that a pickle loads on any machine.
    """

    preprocessor: Preprocessor
    factory: Factory
    weights: dict[str, Any] | None  # the encoder's; None for a view that was left out
    centers: np.ndarray
    classifiers: np.ndarray  # linear: (n_folds, n_components + 1, n_clusters), intercept last
    sharpness: float | None  # the factor that calibrated those; None if saved without it
    decoder_weights: dict[str, Any] | None = None  # None in a loaded model
    _encoders: dict[Any, nn.Module] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def trained(
        cls,
        preprocessor: Preprocessor,
        network: ViewNetwork,
        classifiers: np.ndarray,
        sharpness: float,
    ) -> Self:
        """Store a trained network's weights as arrays."""
        encoder, decoder = _weights(network.encoder), _weights(network.decoder)
        centers = _plain(network.centers)
        return cls(
            preprocessor,
            snapshot(network.factory),
            encoder,
            centers,
            classifiers,
            sharpness,
            decoder,
        )

    @classmethod
    def left_out(
        cls,
        preprocessor: Preprocessor,
        factory: Factory,
        centers_shape: tuple[int, ...],
        classifiers: np.ndarray,
        sharpness: float,
    ) -> Self:
        """Make a view that was left out. Every sample is equally near its centroids."""
        centers = np.zeros(centers_shape, dtype=np.float32)
        return cls(preprocessor, snapshot(factory), None, centers, classifiers, sharpness)

    @property
    def is_trained(self) -> bool:
        return self.weights is not None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_encoders": {}}

    def reordered(self, clusters: np.ndarray) -> Self:
        return replace(
            self, centers=self.centers[clusters], classifiers=self.classifiers[..., clusters]
        )

    def network(self) -> ViewNetwork:
        """Build a new copy of the trained network, on the CPU and in evaluation mode."""
        name, shape = self.preprocessor.layout.name, self.preprocessor.scaler.shape
        with borrowed_global_generator(not is_builtin(self.factory), 0, torch.device("cpu")):
            network = ViewNetwork(name, self.factory, shape, self.centers.shape, torch.Generator())
        network.encoder.load_state_dict(_state(self.weights or {}))
        network.centers.data.copy_(torch.tensor(self.centers))
        if self.decoder_weights is None:
            setattr(network, "decoder", None)  # noqa: B010
        else:
            network.decoder.load_state_dict(_state(self.decoder_weights))
        return network.eval()

    def encoder(self, device: torch.device, dtype: torch.dtype = torch.float64) -> nn.Module:
        """Give the trained encoder on this device. Only a built-in one can be in float32."""
        if (device, dtype) not in self._encoders:
            is_custom, shape = not is_builtin(self.factory), self.preprocessor.scaler.shape
            with borrowed_global_generator(is_custom, 0, device):
                encoder = self.network().encoder
                encoder = in_float64(encoder, shape) if is_custom else encoder.to(dtype)
            self._encoders[device, dtype] = encoder.to(device).eval()
        return self._encoders[device, dtype]


def _weights(module: nn.Module) -> dict[str, Any]:
    return {name: _plain(value) for name, value in module.state_dict().items()}


def _plain(value: Any) -> Any:
    """Copy a tensor to an array. Any other value is a module's extra state."""
    return value.detach().cpu().numpy().copy() if torch.is_tensor(value) else copy.deepcopy(value)


def _state(weights: dict[str, Any]) -> dict[str, Any]:
    return {
        name: torch.tensor(value) if isinstance(value, np.ndarray) else copy.deepcopy(value)
        for name, value in weights.items()
    }
