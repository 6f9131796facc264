"""A view's fitted map from raw rows to principal components, with missing values imputed.

A missing value gets its expected value given the rest of its row, under probabilistic PCA (Tipping
and Bishop 1999). Column means alone would pull all rows that lack the same columns towards one
point, and so make a cluster of them.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from .._data import View, stack_rows
from ._kinds.base import Kind
from ._matrices import as_floats, by_column, column_moments, dense, has_missing, mostly_zero, stored

_DENSE_CELLS = 2**18  # features are made a piece at a time, which stays in the processor's cache
_MIN_PIECE = 64  # but a matrix product needs this many rows to run at speed
# float32 keeps seven digits. This leaves four after the offset has cancelled the leading ones.
_MAX_CANCELLATION = 1e3

# The sample is bounded in rows and in stored values, but a wide view still gets enough rows.
_ROW_RANGE = 500, 10_000
_MAX_CELLS = 2**24
_ROWS_FOR_DENSITY = 100
_MAX_EXACT_SIDE = 1000  # up to here, decomposing a Gram matrix is quicker than a randomised SVD
_POWER_ITERATIONS = 3  # the last components need not be exact, since they are mostly noise
_RANK_TOLERANCE = 1e-10  # of the largest variance; below it lies rounding error
_COMPLETION_ROUNDS = 3  # where half the rows lack values, each halves the axes' bias
_FEW_MISSING = 0.01  # this share of the cells hardly moves the axes
_MIN_VARIANCE = 1e-12  # a constant view must not be magnified

_STEPS = 8  # each passes on what the known values imply; later ones change little
_ROWS_AT_ONCE = 256  # of a sparse matrix, whose columns with missing values are made dense


@dataclass(frozen=True, eq=False)
class Scaler:
    """A fixed map of each row by itself: ``(kind(row)[support] @ components - offset) * gain``.

    Missing values are imputed first, and the result does not show where they were.
    """

    kind: Kind
    shape: tuple[int, ...]
    offset: np.ndarray
    means: np.ndarray | None  # of the features; None if the model was saved without them
    support: np.ndarray | None = None  # the features that vary, where most do not
    components: np.ndarray | None = None
    reliability: np.ndarray | None = None  # the share of each component that is not noise
    gain: float = 1.0

    def __call__(self, block: Any, dtype: DTypeLike = np.float64) -> np.ndarray:
        """Scale raw rows. float32 is used only where it is accurate enough to train on."""
        n_rows, working = block.shape[0], dtype if self._is_well_conditioned else np.float64
        out = np.empty((n_rows, len(self.offset)), dtype)
        size = max(_MIN_PIECE, _DENSE_CELLS // math.prod(block.shape[1:]))
        size = max(n_rows, 1) if self.kind.is_sparse and sparse.issparse(block) else size
        for start in range(0, n_rows, size):
            piece = block[start : start + size]
            try:
                with np.errstate(over="raise"):
                    x = self._centered(piece, working)
            except FloatingPointError:  # beyond float32's range, before clipping or scaling
                x = self._centered(piece, np.float64)
            np.multiply(x, float(self.gain), out=out[start : start + size], casting="same_kind")
        return out.reshape(-1, *self.shape)

    def has_valid_shapes(self, sample_shape: tuple[int, ...]) -> bool:
        """Tell whether the arrays agree with each other and with samples of this shape."""
        width, n_outputs = self.kind.width(sample_shape), math.prod(self.shape)
        if width is None:
            return False
        used = width if self.support is None else len(np.arange(width)[self.support])
        return (
            isinstance(self.gain, float)
            and self.offset.shape == (n_outputs,)
            and (self.means is None or self.means.shape == (used,))
            and (self.reliability is None or self.reliability.shape == (n_outputs,))
            and getattr(self.components, "shape", (used, used)) == (used, n_outputs)
        )

    @cached_property
    def _is_well_conditioned(self) -> bool:
        largest = np.abs(self.offset if self.means is None else self.means).max(initial=0)
        return bool(largest * self.gain < _MAX_CANCELLATION)

    def _centered(self, block: Any, dtype: DTypeLike) -> np.ndarray:
        x = self._project(self.kind(block, dtype))
        x -= self.offset.astype(dtype)
        return x

    def _project(self, x: Any) -> np.ndarray:
        x = x if self.support is None else x[:, self.support]
        if has_missing(x):
            if self.means is None:
                raise ValueError(
                    "This model was saved by a release that could not impute missing values "
                    "(NaN). Fit it again, or impute them yourself."
                )
            impute_values(x, np.isnan(stored(x)), self.means, self.components, self.reliability)
        if self.components is None:
            return dense(x)
        return x @ self.components.astype(x.dtype, copy=False)


def read_sample(view: View, rng: np.random.Generator) -> Any:
    """Read a random sample of the view's raw rows, as a sparse matrix if they are mostly zero."""
    samples = rng.permutation(np.flatnonzero(view.present))
    few = view.take(np.sort(samples[:_ROWS_FOR_DENSITY])).read()
    thin = not view.types and len(view.sample_shape) == 1 and mostly_zero(few)
    convert: Any = partial(as_floats, as_sparse=True) if thin else dense
    cells = convert(few).count_nonzero() / few.shape[0] + 1 if thin else view.width
    sample = view.take(np.sort(samples[: int(np.clip(_MAX_CELLS // cells, *_ROW_RANGE))]))
    return stack_rows([convert(block) for _, block in sample.blocks(dense=not thin)])


def fit_scaler(
    kind: Kind, rows: Any, projection_dim: int | None, rng: np.random.Generator
) -> Scaler:
    """Centre the features, project them if asked, and bring their mean variance to 1.

    A kind with ``keeps_scale`` is not rescaled. Without a projection, it is not centred either.
    """
    rescale = not kind.keeps_scale
    x = kind(rows, np.float64)
    means, spread = column_moments(x) if has_missing(x) or sparse.issparse(x) else (x.mean(0), None)
    if projection_dim is None:
        impute_values(x, np.isnan(stored(x)), means)
        shape = rows.shape[1:] if np.prod(rows.shape[1:]) == len(means) else means.shape
        if not rescale:
            return Scaler(kind, shape, np.zeros_like(means), means)
        variance = np.mean(column_moments(x)[1] ** 2)
        return Scaler(kind, shape, means, means, gain=_gain(variance))

    support = None
    if spread is not None and 0 < np.count_nonzero(spread) < len(spread) / 2:
        support = np.flatnonzero(spread)
        x, means = x[:, support], means[support]
    if has_missing(x):
        _complete(x, means, projection_dim, rng)
    components, variances = _principal_axes(
        x, means, projection_dim, kind.omits_mean_direction, rng
    )
    reliability = _reliability(variances)
    gain = _gain(variances.mean()) if rescale else 1.0
    offset = means @ components
    return Scaler(kind, offset.shape, offset, means, support, components, reliability, gain)


def _complete(x: Any, means: np.ndarray, n_dims: int, rng: np.random.Generator) -> None:
    """Impute the missing values and fit the axes in turn.

    With column means in their place, the columns that lack many values would seem to vary less.
    """
    is_missing = np.isnan(stored(x))
    impute_values(x, is_missing, means)
    for _ in range(_COMPLETION_ROUNDS if is_missing.sum() > _FEW_MISSING * np.prod(x.shape) else 0):
        axes, variances = _principal_axes(x.copy(), means, n_dims, False, rng)
        impute_values(x, is_missing, means, axes, _reliability(variances))


def _reliability(variances: np.ndarray) -> np.ndarray:
    """Give the share of each component that is not noise, if the median one is all noise."""
    return np.maximum(1 - np.median(variances) / np.maximum(variances, _MIN_VARIANCE), 0)


def _gain(variance: float) -> float:
    return float(variance**-0.5) if variance > _MIN_VARIANCE else 0.0


def _principal_axes(
    x: Any, means: np.ndarray, n_dims: int, omit_mean: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Give at most ``n_dims`` axes as columns, and their variances. ``x`` is overwritten."""
    if not sparse.issparse(x):
        x -= means
    # One more, since the first direction of uncentred sparse rows is about their mean.
    axes = leading_subspace(x, n_dims + 1, rng)
    if omit_mean and axes.shape[1] > 1:
        axes = axes[:, 1:]
    variances, rotation = np.linalg.eigh(np.atleast_2d(np.cov((x @ axes).T, bias=True)))
    rank = int(np.clip(np.sum(variances > _RANK_TOLERANCE * variances[-1]), 1, n_dims))
    components = axes @ rotation[:, ::-1][:, :rank]
    largest = components[np.abs(components).argmax(axis=0), np.arange(rank)]
    return components * np.sign(largest), variances[::-1][:rank]


def leading_subspace(x: Any, n_dims: int, rng: np.random.Generator) -> np.ndarray:
    """Give the first ``n_dims`` right singular vectors, as columns."""
    if x.shape[1] <= _MAX_EXACT_SIDE:
        x = dense(x)
        return np.linalg.eigh(x.T @ x)[1][:, ::-1][:, :n_dims]
    seed = int(rng.integers(2**31))
    _, _, axes = randomized_svd(
        x.astype(np.float32), n_dims, n_iter=_POWER_ITERATIONS, random_state=seed
    )
    return axes.T.astype(np.float64)


def impute_values(
    x: Any,
    is_missing: np.ndarray,
    means: np.ndarray,
    axes: np.ndarray | None = None,
    reliability: np.ndarray | None = None,
) -> None:
    """Overwrite the stored values of ``x`` that are missing; with no ``axes``, by the means.

    ``reliability`` is the share of the variance along each axis that is not noise.
    """
    np.copyto(stored(x), by_column(x, means), where=is_missing)
    if axes is None or reliability is None:
        return
    offset = (means @ axes).astype(x.dtype)
    axes, reliability = axes.astype(x.dtype, copy=False), reliability.astype(x.dtype)
    if not sparse.issparse(x):
        rows, columns = (
            np.flatnonzero(is_missing.any(axis=1)),
            np.flatnonzero(is_missing.any(axis=0)),
        )
        cells = np.ix_(rows, columns)
        x[cells] += _deviations(
            x[rows] @ axes - offset, is_missing[cells], axes[columns], reliability
        )
        return
    scores, positions = x @ axes - offset, np.flatnonzero(is_missing)
    row_of = np.searchsorted(x.indptr, positions, side="right") - 1
    starts = np.flatnonzero(np.diff(row_of // _ROWS_AT_ONCE)) + 1
    for part, part_rows in zip(np.split(positions, starts), np.split(row_of, starts), strict=True):
        rows, i = np.unique(part_rows, return_inverse=True)
        columns, j = np.unique(x.indices[part], return_inverse=True)
        is_missing = np.zeros((len(rows), len(columns)), dtype=bool)
        is_missing[i, j] = True
        x.data[part] += _deviations(scores[rows], is_missing, axes[columns], reliability)[i, j]


def _deviations(
    scores: np.ndarray, is_missing: np.ndarray, axes: np.ndarray, reliability: np.ndarray
) -> np.ndarray:
    """Give each missing value's expected deviation from its column's mean.

    The ``scores`` are those of the rows with the means filled in.
    """
    deviations = (scores * reliability) @ axes.T * is_missing
    for _ in range(_STEPS - 1):
        deviations = ((scores + deviations @ axes) * reliability) @ axes.T * is_missing
    return deviations
