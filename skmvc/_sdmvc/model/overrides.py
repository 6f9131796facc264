"""Samples that keep the label a user gave them, though the networks would give another."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from ..._data import NO_LABEL
from ...preprocessing._components import Components

# Part of the format. Far above float32's rounding, and far below the usual distance between two
# samples, which is about 1.
_TOLERANCE = 1e-3
_KEY_WIDTH = 8


@dataclass(frozen=True, eq=False)
class Overrides:
    """Labels that are stored by key. A sample's key is a random projection of its components.

    A hash of its values would change with the container and the precision.
    """

    projection: np.ndarray  # (n_components of all trained views, _KEY_WIDTH)
    keys: np.ndarray
    labels: np.ndarray

    @classmethod
    def empty(cls, scales: np.ndarray) -> Self:
        """Make a store without samples, given the factor on each component in ``embed``."""
        normal = np.random.default_rng(0).standard_normal((len(scales), _KEY_WIDTH))
        projection = normal * scales[:, None] / _KEY_WIDTH**0.5
        return cls(projection, np.empty((0, _KEY_WIDTH), np.float32), np.empty(0, int))

    def has_valid_shapes(self, widths: list[int], n_clusters: int) -> bool:
        """Tell whether the arrays agree with each other, and with components of these widths."""
        shapes = (sum(widths), _KEY_WIDTH), (*self.labels.shape, _KEY_WIDTH)
        is_whole = self.labels.dtype.kind == "i" and np.isin(self.labels, range(n_clusters)).all()
        return bool(is_whole and (self.projection.shape, self.keys.shape) == shapes)

    def keys_of(self, views: list[Components]) -> np.ndarray:
        return np.hstack([view.padded() for view in views]) @ self.projection

    def with_samples(self, keys: np.ndarray, wanted: np.ndarray, predicted: np.ndarray) -> Self:
        """Store an override for each sample whose ``predicted`` label is not the ``wanted`` one.

        Identical samples get their commonest label. A sample is also stored if it lies so near a
        stored one that it would be taken for it, hence the loop.
        """
        keys = keys.astype(np.float32)
        _, first, copies = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        pairs, counts = np.unique(np.c_[copies, wanted], axis=0, return_counts=True)
        pairs = pairs[np.lexsort([-counts, pairs[:, 0]])]
        wanted = pairs[np.unique(pairs[:, 0], return_index=True)[1], 1]
        keys, held = keys[first], wanted != predicted[first]
        while True:
            overrides = replace(self, keys=keys[held], labels=wanted[held])
            found = overrides.find(keys)
            mistaken = ~held & (found != NO_LABEL) & (found != wanted)
            if not mistaken.any():
                return overrides
            held |= mistaken

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Give the label that is stored for each key, or -1."""
        nearest = self._tree.query(np.nan_to_num(keys), distance_upper_bound=_TOLERANCE)[1]
        return np.append(self.labels, [NO_LABEL])[nearest]

    def reordered(self, clusters: np.ndarray) -> Self:
        return replace(self, labels=np.argsort(clusters)[self.labels])

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.keys)
