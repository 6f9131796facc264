"""Turning a view's raw rows into a network's input, by rules that look only at the values."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ._images import describe_images, description_widths
from ._storage import View, stack_rows

_MAX_ROWS = 10_000
_MAX_CELLS = 2**24
_MIN_TEXT_WIDTH = 32
_KINDS = ("plain", "root", "text", "image")


@dataclass(frozen=True, eq=False)
class Scaler:
    """A fixed map of each row by itself: ``(features(row) @ components - offset) * gain``.

    The features are the values, transformed according to ``kind``, clipped to ``bounds`` and
    multiplied by ``weights``. Text rows then get unit length.
    """

    kind: str
    shape: tuple[int, ...]
    weights: np.ndarray
    offset: np.ndarray
    bounds: np.ndarray | None = None
    components: np.ndarray | None = None
    gain: float = 1.0

    def __call__(self, block: Any) -> np.ndarray:
        x = self.features(_transform(block, self.kind))
        x = _dense(x) if self.components is None else x @ self.components
        x -= self.offset
        x *= self.gain
        return x.reshape(-1, *self.shape)

    def features(self, x: Any) -> Any:
        if sparse.issparse(x):
            x.data *= self.weights[x.indices]
            return normalize(x, copy=False) if self.kind == "text" else x
        if self.bounds is not None:
            np.clip(x, *self.bounds, out=x)
        x *= self.weights
        return x

    def fits(self, sample_shape: tuple[int, ...]) -> bool:
        """Whether the arrays agree with each other and with samples of this shape."""
        is_image = self.kind == "image"
        width = sum(description_widths(sample_shape)) if is_image else math.prod(sample_shape)
        n_outputs = math.prod(self.shape)
        return (
            self.kind in _KINDS
            and isinstance(self.gain, float)
            and (self.weights.shape, self.offset.shape) == ((width,), (n_outputs,))
            and (self.bounds is None or self.bounds.shape == (2, width))
            and getattr(self.components, "shape", (width, width)) == (width, n_outputs)
        )


def fit_scaler(
    view: View, method: str | None, projection_dim: int | None, rng: np.random.Generator
) -> Scaler:
    """Fit to a sample of the view's rows, and project on its principal components if asked."""
    samples = rng.permutation(np.flatnonzero(view.present))
    probe = _dense(_transform(view.take(np.sort(samples[:200])).read(), "plain"))
    kind = _kind(probe, view, projection_dim) if method == "auto" else "plain"
    stay_sparse = kind == "text" or (kind == "plain" and method != "auto" and _mostly_zero(probe))
    cells = np.count_nonzero(probe) / len(probe) + 1 if stay_sparse else view.width
    sample = view.take(np.sort(samples[: int(np.clip(_MAX_CELLS // cells, 500, _MAX_ROWS))]))
    x = stack_rows([_transform(block, kind, stay_sparse) for _, block in sample.blocks()])

    bounds, offset = None, np.zeros(x.shape[1])
    if kind == "text":
        weights = _inverse_frequencies(x)
    elif method == "auto":
        bounds = _bounds(x)
        weights = _spread_weights(np.clip(x, *bounds, out=x), kind, view)
    elif method == "unit":
        weights, offset = _unit_range(x, per_column=len(view.sample_shape) == 1)
    else:
        weights = np.ones(x.shape[1])
    scaler = Scaler(kind, view.sample_shape, weights, offset, bounds)
    if method != "auto" and projection_dim is None:
        return scaler
    return _centre(scaler, scaler.features(x), projection_dim, method == "auto", rng)


def _kind(x: np.ndarray, view: View, projection_dim: int | None) -> str:
    if len(view.sample_shape) > 1:
        return "plain" if projection_dim is None else "image"
    low, high = _inner_range(x)
    varying = x[:, (low < high) | (low == 0) & x.any(axis=0)]
    if varying.shape[1] >= _MIN_TEXT_WIDTH and _mostly_zero(varying):
        return "text"
    return "root" if np.all(low[low < high] >= 0) else "plain"


def _mostly_zero(x: np.ndarray) -> bool:
    return bool(np.count_nonzero(x) < x.size / 2)


def _transform(block: Any, kind: str, stay_sparse: bool = False) -> Any:
    """A new float64 matrix. The kind, not the container, decides whether it is sparse."""
    if kind == "image":
        return describe_images(block.astype(np.float64))
    block = block if sparse.issparse(block) else block.reshape(len(block), -1)
    if kind == "text" or stay_sparse:
        x = sparse.csr_array(block.astype(np.float64))
        x.sum_duplicates()
        x.eliminate_zeros()
        values = x.data
    else:
        values = x = _dense(block).astype(np.float64, order="C")
    if kind != "plain":  # counts and histograms vary more where they are large
        np.copysign(np.sqrt(np.abs(values)), values, out=values)
    return x


def _dense(x: Any) -> np.ndarray:
    return x.toarray() if sparse.issparse(x) else x


def _inner_range(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's range without its most extreme value, or thousandth of values, at each end."""
    skip = max(1, len(x) // 1000) if len(x) >= 20 else 0
    ordered = np.sort(x, axis=0)
    return ordered[skip].copy(), ordered[-1 - skip].copy()


def _bounds(x: np.ndarray) -> np.ndarray:
    low, high = _inner_range(x)
    return np.stack([low - (high - low), high + (high - low)])


def _inverse_frequencies(x: sparse.csr_array) -> np.ndarray:
    counts = np.bincount(x.indices, minlength=x.shape[1])
    weights = np.log((1 + x.shape[0]) / (1 + counts)) + 1
    everywhere = np.flatnonzero(counts == x.shape[0])
    low, high = _inner_range(x[:, everywhere].toarray())
    weights[everywhere[low == high]] = 0
    return np.where(counts > 0, weights, 0)


def _spread_weights(x: np.ndarray, kind: str, view: View) -> np.ndarray:
    spread = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 0)
    if kind == "image":  # edges and colours count equally
        for part in np.split(spread, description_widths(view.sample_shape)[:1]):
            part[:] = np.linalg.norm(part)
    elif len(view.sample_shape) > 1:  # pixels share a unit
        spread[:] = np.linalg.norm(spread)
    elif _are_components(spread[spread > 0]):
        spread = np.sqrt(spread)
    return _reciprocal(spread)


def _are_components(spread: np.ndarray) -> bool:
    """Whether columns come in falling spread, like a PCA's: standardising would bury the first."""
    ranks = np.argsort(-spread)
    return len(ranks) >= 8 and np.corrcoef(ranks, np.arange(len(ranks)))[0, 1] > 0.95


def _unit_range(x: Any, per_column: bool) -> tuple[np.ndarray, np.ndarray]:
    low, high = (_dense(limit).ravel() for limit in (x.min(axis=0), x.max(axis=0)))
    if low.min() >= 0 and high.max() <= 1:
        low[:], high[:] = 0, 1
    elif not per_column:
        low[:], high[:] = low.min(), high.max()
    weights = _reciprocal(high - low)
    return weights, low * weights


def _reciprocal(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def _centre(
    scaler: Scaler, x: Any, projection_dim: int | None, rescale: bool, rng: np.random.Generator
) -> Scaler:
    """Add centring, the projection, and a factor that makes the mean column variance 1."""
    mean = np.asarray(x.mean(axis=0))
    if sparse.issparse(x):
        variance = np.sum(x.data**2) / x.shape[0] - mean @ mean
    else:
        x -= mean
        variance = np.vdot(x, x) / len(x)
    if projection_dim is None:
        gain = np.sqrt(len(mean) / variance) if variance > 1e-12 else 0.0
        return replace(scaler, offset=mean, gain=gain)
    # One more, since the first direction of uncentred sparse rows is about their mean.
    _, _, axes = randomized_svd(
        x.astype(np.float32), projection_dim + 1, n_iter=3, random_state=int(rng.integers(2**31))
    )
    scores = x @ axes.T.astype(np.float64)
    variances, rotation = np.linalg.eigh(np.atleast_2d(np.cov(scores.T, bias=True)))
    rank = int(np.clip(np.sum(variances > 1e-10 * variances[-1]), 1, projection_dim))
    components = axes.T @ rotation[:, ::-1][:, :rank]
    kept = variances[-rank:].mean()
    gain = 1.0 if not rescale else kept**-0.5 if kept > 1e-12 else 0.0
    return replace(
        scaler, shape=(rank,), offset=mean @ components, components=components, gain=gain
    )
