"""Bags of features: wide, mostly zero views such as word counts, links or open chromatin.

The kind is named "text" after its commonest use. Raw strings are in ``documents``.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from ..._data import View
from .._matrices import (
    as_floats,
    by_row,
    column_moments,
    reciprocal,
    row_totals,
    signed_root,
    varying_columns,
    with_stored,
)
from .base import Kind


@dataclass(frozen=True, eq=False)
class Text(Kind):
    """Square roots, weighted so that common terms count less, in rows of unit length."""

    name: ClassVar[str | None] = "text"
    is_bag = True
    is_sparse = True

    weights: np.ndarray
    energy: np.ndarray  # each column's usual part of a row's squared length, for missing values

    @classmethod
    def fit(cls, rows: Any, view: View) -> Self:
        x = as_floats(rows, as_sparse=True)
        weights = term_weights(abs(x).sqrt()) * varying_columns(x)
        return cls(weights, column_moments(abs(x))[0] * weights**2)

    def __call__(self, block: Any, dtype: DTypeLike) -> sparse.csr_array:
        x = as_floats(block, dtype, as_sparse=True)
        x.data = signed_root(x.data) * self.weights[x.indices].astype(dtype)
        x.data *= by_row(x, reciprocal(np.sqrt(row_totals(with_stored(x, x.data**2), self.energy))))
        return x

    def width(self, shape: tuple[int, ...]) -> int | None:
        width = math.prod(shape)
        return width if self.weights.shape == self.energy.shape == (width,) else None


class Peaks(Text):
    """Nearly binary counts, as of ATAC-seq, by latent semantic indexing (Cusanovich et al. 2015).

    The weights are those of ``Text``, in place of inverse document frequency. A deeper cell lies
    nearer the mean direction whatever its type, so the projection omits that direction.
    """

    name: ClassVar[str | None] = "peaks"
    omits_mean_direction = True


def term_weights(x: sparse.csr_array) -> np.ndarray:
    """Weigh each column by one over the root of its mean, as in correspondence analysis.

    That lowers the commonest words more than inverse document frequency does, and so needs no list
    of stop words. The mean of all terms is added, or the rarest would outweigh the rest. A term
    that only one row has relates it to no other, and gets 0.
    """
    means = column_moments(x)[0]
    shared = np.bincount(x.indices[~np.isnan(x.data)], minlength=x.shape[1]) > 1
    return reciprocal(np.sqrt(means + means[shared].sum() / max(shared.sum(), 1))) * shared
