"""Cross-fitting that needs no record of the training rows: a row's fold is a hash of the row.

Whatever judges a row was fitted without its fold, so training rows are judged as fresh ones are.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._preprocessing import Components

N_FOLDS = 5  # part of the format of saved models
EVERY_FOLD = -1  # for rows that are never held out
# The hash is the slab of space that a row lies in. Slabs are thin beside a cluster, and thick
# beside rounding error, so a row keeps its fold in any precision and container.
_SLABS_PER_DEVIATION = 500
# A slab with this many rows, and this share of a cluster, holds a value that recurs, as in a table
# of categories. Holding them all out would make a common row look new.
_CROWD, _CROWD_SHARE = 5, 0.05


@dataclass(frozen=True, eq=False)
class Folds:
    normals: list[np.ndarray]  # of the slabs, for each view

    @classmethod
    def fit(cls, views: list[Components], rng: np.random.Generator) -> Self:
        normals = []
        for view in views:
            normal = rng.standard_normal(view.x.shape[1:])
            spread = np.std(view.x @ normal) * len(views) ** 0.5 if len(view.x) else 0
            normals.append(normal * (_SLABS_PER_DEVIATION / spread if spread else 0))
        return cls(normals)

    def fits(self, widths: list[int]) -> bool:
        """Whether the arrays agree with components of these widths."""
        return [normal.shape for normal in self.normals] == [(width,) for width in widths]

    def of(self, views: list[Components]) -> np.ndarray:
        """Each row's fold."""
        return (self._slabs(views) % N_FOLDS).astype(int)

    def for_training(self, views: list[Components], labels: np.ndarray) -> np.ndarray:
        """The same, but ``EVERY_FOLD`` for rows that recur."""
        pairs = self._slabs(views) * (labels.max() + 1) + labels
        _, slab, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        crowd = np.maximum(_CROWD, _CROWD_SHARE * np.bincount(labels)[labels])
        return np.where(counts[slab] >= crowd, EVERY_FOLD, self.of(views))

    def _slabs(self, views: list[Components]) -> np.ndarray:
        heights = np.zeros(len(views[0].present))
        for view, normal in zip(views, self.normals, strict=True):
            heights[view.present] += view.x @ normal
        return np.rint(np.nan_to_num(heights))
