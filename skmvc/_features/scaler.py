"""A view's fitted map from raw rows to a network's input."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from .kind import Kind
from .matrices import dense


@dataclass(frozen=True, eq=False)
class Scaler:
    """A fixed map of each row by itself: ``(features(row) @ components - offset) * gain``.

    The features are the values, transformed according to ``kind``, clipped to ``bounds`` and
    multiplied by ``weights``. Text rows then get unit length.
    """

    kind: Kind
    shape: tuple[int, ...]
    weights: np.ndarray
    offset: np.ndarray
    bounds: np.ndarray | None = None
    components: np.ndarray | None = None
    gain: float = 1.0

    def __call__(self, block: Any) -> np.ndarray:
        x = self.features(self.kind.transform(block))
        x = dense(x) if self.components is None else x @ self.components
        x -= self.offset
        x *= self.gain
        return x.reshape(-1, *self.shape)

    def features(self, x: Any) -> Any:
        if sparse.issparse(x):
            x.data *= self.weights[x.indices]
            return normalize(x, copy=False) if self.kind.unit_rows else x
        if self.bounds is not None:
            np.clip(x, *self.bounds, out=x)
        x *= self.weights
        return x

    def fits(self, sample_shape: tuple[int, ...]) -> bool:
        """Whether the arrays agree with each other and with samples of this shape."""
        width = self.kind.width(sample_shape)
        n_outputs = math.prod(self.shape)
        return (
            isinstance(self.gain, float)
            and (self.weights.shape, self.offset.shape) == ((width,), (n_outputs,))
            and (self.bounds is None or self.bounds.shape == (2, width))
            and getattr(self.components, "shape", (width, width)) == (width, n_outputs)
        )
