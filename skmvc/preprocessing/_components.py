"""A view reduced to its principal components, which is what graphs and classifiers are built on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

# Rows are divided by hypot(length, this / n_dims). At a typical length of 1, that leaves a view of
# one or two dimensions nearly as it is, and L2-normalises one of dozens.
_SOFTENING = 4
_TINY = 1e-30  # a constant view must not divide by zero


@dataclass(frozen=True)
class Components:
    """A view's principal components, with a row for each sample that is ``present``.

    Its methods copy only if they must, so nothing may write to what they return.
    """

    x: np.ndarray
    present: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray) -> Self:
        """Wrap the rows of a view that no sample lacks."""
        return cls(x, np.ones(len(x), dtype=bool))

    def take(self, samples: np.ndarray) -> Self:
        """Choose some samples."""
        if np.array_equal(samples, np.arange(len(self.present))):
            return self
        present = self.present[samples]
        return type(self)(self.x[np.cumsum(self.present)[samples[present]] - 1], present)

    def joined(self, other: Self) -> Self:
        """Append the other's samples to these."""
        return type(self)(np.vstack([self.x, other.x]), np.r_[self.present, other.present])

    def padded(self) -> np.ndarray:
        """Give a row for every sample, with zeros (the view's mean) where it is missing."""
        if self.present.all():
            return self.x
        x = np.zeros((len(self.present), self.x.shape[1]), dtype=self.x.dtype)
        x[self.present] = self.x
        return x

    def standardized(self) -> Self:
        """Centre the rows, and scale them to a mean squared length of 1."""
        x = self.x - self.x.sum(axis=0) / max(len(self.x), 1)
        return type(self)(x * len(x) ** 0.5 / max(float(np.linalg.norm(x)), _TINY), self.present)

    @cached_property
    def normalized(self) -> Self:
        """The same view with its rows brought close to unit length.

        Distances become cosine distances in many dimensions, where direction matters most, and stay
        nearly Euclidean in few, where distance from the centre does too.
        """
        return type(self)(softly_normalized(self.standardized().x), self.present).standardized()


def softly_normalized(x: np.ndarray) -> np.ndarray:
    """Bring each row close to unit length, given that a typical one has a length of 1."""
    return x / np.sqrt(np.sum(x**2, axis=1, keepdims=True) + (_SOFTENING / x.shape[1]) ** 2)
