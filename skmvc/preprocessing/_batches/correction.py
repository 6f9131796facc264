"""Removing the effect of named batches from a view's components: offsets, and then Harmony.

Harmony as published mixes batches whether or not they hold the same clusters. Here a batch's
diversity penalty is scaled by how much of the others' structure it shows. A batch's effect
may vary between clusters by no more than the size of its offset, so a batch that needs no
offset is not moved at all.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from ..._data import named_batches
from .harmony import DIVERSITY, Harmony
from .levels import MIN_BATCH_ROWS, batch_columns, level_name, query_rows, split_levels
from .offsets import Offsets


class Correction(Protocol):
    """What a preprocessor needs of a batch correction. Old saved models bring their own."""

    def extended(self, batch: np.ndarray, read: Callable[[np.ndarray], np.ndarray]) -> Self: ...

    def effect(self, x: np.ndarray, batch: np.ndarray) -> np.ndarray: ...

    def unknown(self, batch: np.ndarray) -> list[str]: ...

    def has_valid_shapes(self, n_dims: int) -> bool: ...


@dataclass(frozen=True, eq=False)
class BatchCorrection:
    """A fixed map of each row by itself, given its batches. An unknown batch is left as it is."""

    columns: list[str]  # their names; a single column has the name ""
    levels: list[tuple[int, str | None]]  # column and name; None pools a column's small batches
    n_fitted: int  # the later levels were mapped onto these
    offsets: Offsets
    harmony: Harmony  # in the coordinates of ``offsets.axes``, which it takes for uncorrelated

    @classmethod
    def fit(cls, x: np.ndarray, batch: np.ndarray, rng: np.random.Generator) -> Self | None:
        """Fit to the components ``x``; None unless two batches of a column are large enough."""
        columns = named_batches(batch)
        levels: list[tuple[int, str | None]] = []
        coded = {}
        for c, labels in enumerate(columns.values()):
            large = [level for level in split_levels(labels) if len(level[1]) >= MIN_BATCH_ROWS]
            if len(large) > 1:
                coded[c] = np.full(len(x), -1)
                for name, rows in large:
                    coded[c][rows] = len(levels)
                    levels.append((c, name))
        if not coded:
            return None
        codes = np.column_stack(list(coded.values()))
        x, codes = (part[codes.max(axis=1) >= 0] for part in (x, codes))
        for c, column in zip(coded, codes.T, strict=True):
            if column.min() < 0:
                column[column < 0] = len(levels)
                levels.append((c, None))

        offsets, overlaps = Offsets.fit(x, codes, rng)
        shifted = (x - offsets.effect(codes) - offsets.center) @ offsets.axes
        harmony = Harmony.fit(shifted, codes, DIVERSITY * overlaps, offsets.effect_variances, rng)
        return cls(list(columns), levels, len(levels), offsets, harmony)

    def extended(self, batch: np.ndarray, read: Callable[[np.ndarray], np.ndarray]) -> Self:
        """Add the new batches that are large enough. ``read`` gives the components of rows."""
        extended = self
        for level, rows in self._split(batch):
            if level not in self._numbers and len(rows) >= MIN_BATCH_ROWS:
                rows = query_rows(rows)
                extended = extended._with_level(level, read(rows), batch[rows])
        return extended

    def has_valid_shapes(self, n_dims: int) -> bool:
        """Tell whether the parts agree with each other, and with components of this width."""
        n_levels, n_clusters = len(self.levels), len(self.harmony.centroids)
        return (
            all(0 <= column < len(self.columns) for column, _ in self.levels)
            and 0 < self.n_fitted <= n_levels
            and self.offsets.shifts.shape == (n_levels, n_dims)
            and self.harmony.shifts.shape == (n_levels, n_clusters, n_dims)
        )

    def unknown(self, batch: np.ndarray) -> list[str]:
        """Name the batches that this does not correct."""
        levels = (level for level, _ in self._split(batch) if level not in self._numbers)
        return [level_name(self.columns[c], name) for c, name in levels]

    def effect(self, x: np.ndarray, batch: np.ndarray) -> np.ndarray:
        """Compute what to subtract from the components ``x``."""
        codes = self._codes(batch)
        offsets, axes = (
            self.offsets.effect(codes).astype(x.dtype),
            self.offsets.axes.astype(x.dtype),
        )
        shifted = (x - offsets - self.offsets.center.astype(x.dtype)) @ axes
        is_query = codes.max(axis=1) >= self.n_fitted
        return offsets + self.harmony.effect(shifted, codes, is_query) @ axes.T

    def _with_level(self, level: tuple[int, str], x: np.ndarray, batch: np.ndarray) -> Self:
        x = x - self.effect(x, batch)  # of the rows' other batch columns
        offsets = self.offsets.with_level(x, self.harmony)
        shifted = (x - offsets.shifts[-1] - offsets.center) @ offsets.axes
        harmony = self.harmony.with_level(shifted, offsets.effect_variances[-1])
        return replace(self, levels=[*self.levels, level], offsets=offsets, harmony=harmony)

    @cached_property
    def _numbers(self) -> dict[tuple[int, str | None], int]:
        return {level: number for number, level in enumerate(self.levels)}

    def _codes(self, batch: np.ndarray) -> np.ndarray:
        codes = np.empty((len(batch), len(self.columns)), dtype=int)
        for level, rows in self._split(batch):
            codes[rows, level[0]] = self._numbers.get(level, -1)
        return codes

    def _split(self, batch: np.ndarray) -> Iterator[tuple[tuple[int, str], np.ndarray]]:
        for c, labels in enumerate(batch_columns(batch, self.columns)):
            for name, rows in split_levels(labels):
                yield (c, name), rows
