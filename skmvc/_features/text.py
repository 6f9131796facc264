"""Wide, mostly zero features, such as word counts: TF-IDF of the square roots, kept sparse."""

from typing import Any

import numpy as np
from scipy import sparse

from .kind import Kind, Weighting
from .matrices import as_floats, inner_range, signed_root


def _transform(block: Any) -> sparse.csr_array:
    return signed_root(as_floats(block, stay_sparse=True))


def _inverse_frequencies(x: sparse.csr_array, shape: tuple[int, ...]) -> Weighting:
    counts = np.bincount(x.indices, minlength=x.shape[1])
    weights = np.log((1 + x.shape[0]) / (1 + counts)) + 1
    everywhere = np.flatnonzero(counts == x.shape[0])
    low, high = inner_range(x[:, everywhere].toarray())
    weights[everywhere[low == high]] = 0
    return np.where(counts > 0, weights, 0), None


TEXT = Kind("text", _transform, _inverse_frequencies, is_sparse=True, unit_rows=True)
