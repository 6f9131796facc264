"""Fitting a view's scaler, by rules that look only at the values."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from .._data import View, stack_rows
from .matrices import as_floats, dense, mostly_zero, reciprocal
from .plain import PLAIN
from .recognition import recognize_kind
from .scaler import Scaler

_MAX_ROWS = 10_000
_MAX_CELLS = 2**24


def fit_scaler(
    view: View, method: str | None, projection_dim: int | None, rng: np.random.Generator
) -> Scaler:
    """Fit to a sample of the view's rows, and project on its principal components if asked."""
    samples = rng.permutation(np.flatnonzero(view.present))
    probe = as_floats(view.take(np.sort(samples[:200])).read())
    kind = recognize_kind(probe, view, projection_dim) if method == "auto" else PLAIN
    stay_sparse = kind.is_sparse if method == "auto" else mostly_zero(probe)
    transform = kind.transform if method == "auto" else partial(as_floats, stay_sparse=stay_sparse)
    cells = np.count_nonzero(probe) / len(probe) + 1 if stay_sparse else view.width
    sample = view.take(np.sort(samples[: int(np.clip(_MAX_CELLS // cells, 500, _MAX_ROWS))]))
    x = stack_rows([transform(block) for _, block in sample.blocks()])

    bounds, offset = None, np.zeros(x.shape[1])
    if method == "auto":
        weights, bounds = kind.weigh(x, view.sample_shape)
    elif method == "unit":
        weights, offset = _unit_range(x, per_column=len(view.sample_shape) == 1)
    else:
        weights = np.ones(x.shape[1])
    scaler = Scaler(kind, view.sample_shape, weights, offset, bounds)
    if method != "auto" and projection_dim is None:
        return scaler
    return _centre(scaler, scaler.features(x), projection_dim, method == "auto", rng)


def _unit_range(x: Any, per_column: bool) -> tuple[np.ndarray, np.ndarray]:
    low, high = (dense(limit).ravel() for limit in (x.min(axis=0), x.max(axis=0)))
    if low.min() >= 0 and high.max() <= 1:
        low[:], high[:] = 0, 1
    elif not per_column:
        low[:], high[:] = low.min(), high.max()
    weights = reciprocal(high - low)
    return weights, low * weights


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
