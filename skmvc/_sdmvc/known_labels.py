"""The labels that a user gives, in ``known_labels``, ``init`` or ``with_labels``."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from .._data import NO_LABEL, Samples, align_labels

# More distinct labels than both of these look like measurements, as in scikit-learn's own test.
_MAX_SHARE_OF_CLASSES = 0.5
_FEW_CLASSES = 20
_UNKNOWN = None, -1, "-1", ""


@dataclass(frozen=True, eq=False)
class KnownLabels:
    """A label for some samples, for all, or for none."""

    classes: list[Any]  # the distinct labels, sorted
    codes: np.ndarray  # each sample's position among the classes, or -1

    @classmethod
    def read(cls, name: str, given: Any, samples: Samples, n_clusters: int | None) -> Self:
        """Read the argument of this ``name`` for a fit. ``n_clusters`` is None for "auto"."""
        if given is None:
            return cls([], np.full(len(samples), NO_LABEL))
        known = cls(*_read_classes(name, given, samples))
        if n_clusters and len(known.classes) > n_clusters:
            raise known.wrong_count(name, n_clusters)
        if not n_clusters and known._look_like_measurements:
            raise ValueError(
                f"{name} has {len(known.classes)} distinct labels for {len(samples)} samples, as "
                "measurements or ids would. Pass classes, or give n_clusters."
            )
        return known

    @classmethod
    def read_edit(cls, labels: Any, samples: Samples, n_before: int) -> Self:
        """Read the labels given to ``with_labels``, of a model that has ``n_before`` clusters."""
        known = cls(*_read_classes("labels", labels, samples))
        if not known.classes:
            raise ValueError(
                "labels holds only -1 or missing values. Give each sample its cluster."
            )
        if len(known.classes) > n_before and known._look_like_measurements:
            raise ValueError(
                f"labels has {len(known.classes)} distinct values for {len(samples)} samples, as "
                "measurements or ids would. Give each sample its cluster."
            )
        return known

    def wrong_count(self, name: str, n_clusters: int) -> ValueError:
        """Make the error for classes that cannot be this many clusters."""
        return ValueError(
            f"{name} has {len(self.classes)} distinct labels, but n_clusters={n_clusters}. Change "
            "n_clusters, or mark unknown labels with -1 or leave them missing."
        )

    def without_blanks(self, samples: Samples) -> Self:
        """Keep the labels of the samples that have a view."""
        return replace(self, codes=self.codes[~samples.blank])

    def labels(self, n_clusters: int) -> np.ndarray:
        """Give each sample's cluster number, or -1."""
        return np.append(self._cluster_numbers(n_clusters), [NO_LABEL])[self.codes]

    def names(self, n_clusters: int) -> np.ndarray:
        """Give each cluster's label, or None."""
        by_number = dict(zip(self._cluster_numbers(n_clusters).tolist(), self.classes, strict=True))
        return np.fromiter((by_number.get(cluster) for cluster in range(n_clusters)), dtype=object)

    def _cluster_numbers(self, n_clusters: int) -> np.ndarray:
        """Give each class its cluster: itself if all are valid numbers, or else its position."""
        are_numbers = all(type(c) is int and 0 <= c < n_clusters for c in self.classes)
        return np.array(self.classes if are_numbers else range(len(self.classes)), dtype=int)

    @property
    def _look_like_measurements(self) -> bool:
        return len(self.classes) > max(_MAX_SHARE_OF_CLASSES * len(self.codes), _FEW_CLASSES)


def _read_classes(name: str, given: Any, samples: Samples) -> tuple[list[Any], np.ndarray]:
    labels = align_labels(name, given, samples).tolist()
    if not all(isinstance(label, Hashable) for label in labels):
        raise ValueError(f"{name} holds lists or arrays. Give each sample one number or text.")
    labels = [None if blank else label for label, blank in zip(labels, samples.blank, strict=True)]
    distinct = set(labels).difference(_UNKNOWN)
    classes = sorted(distinct, key=lambda c: (0, c) if isinstance(c, Real) else (1, str(c)))
    position = {label: code for code, label in enumerate(classes)}
    return classes, np.array([position.get(label, NO_LABEL) for label in labels])
