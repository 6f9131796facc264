"""Labels that the user gives, in ``known_labels`` or ``init``, as cluster numbers."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from .labels import align_labels
from .samples import Samples

_MAX_SHARE_OF_CLASSES, _FEW_CLASSES = 0.5, 20  # as in scikit-learn's test of a target
_UNKNOWN = None, -1, "-1", ""


@dataclass(frozen=True, eq=False)
class Known:
    classes: list[Any]  # the distinct labels, in order
    codes: np.ndarray  # each sample's position among them, or -1
    start: str  # where the first target comes from: "consensus", "k-means" or "labels"

    @classmethod
    def read(cls, init: Any, known_labels: Any, samples: Samples, n_clusters: int | None) -> Self:
        if known_labels is not None and not (isinstance(init, str) and init == "consensus"):
            raise ValueError("known_labels steer the consensus start. Leave init='consensus'.")
        name, given = ("known_labels", known_labels) if isinstance(init, str) else ("init", init)
        if given is None:
            return cls([], np.full(len(samples), -1), init)
        try:
            classes, codes = _read_classes(name, given, samples)
        except ValueError as error:
            if name == "init":
                error.add_note("Cross-validation cuts fit(X, known_labels=...), but not init.")
            raise
        is_whole = name == "init" and codes[~samples.blank].min(initial=0) >= 0
        if n_clusters and (len(classes) > n_clusters or (is_whole and len(classes) < n_clusters)):
            raise ValueError(
                f"{name} has {len(classes)} distinct labels, but n_clusters={n_clusters}. Change "
                "n_clusters, or mark unknown labels with -1 or leave them missing."
            )
        if not n_clusters and _are_too_many(classes, codes):
            raise ValueError(
                f"{name} has {len(classes)} distinct labels for {len(codes)} samples, as "
                "measurements or ids would. Pass classes, or give n_clusters."
            )
        return cls(classes, codes, "labels" if is_whole else "consensus")

    @classmethod
    def of_edit(cls, labels: Any, samples: Samples, n_before: int) -> Self:
        """The labels that were given to ``with_labels``, of a model with ``n_before`` clusters."""
        classes, codes = _read_classes("labels", labels, samples)
        if not classes:
            raise ValueError("labels holds only -1 or gaps. Give each sample its cluster.")
        if len(classes) > n_before and _are_too_many(classes, codes):
            raise ValueError(
                f"labels has {len(classes)} distinct values for {len(codes)} samples, as "
                "measurements or ids would. Give each sample its cluster."
            )
        return cls(classes, codes, "labels")

    def labels(self, n_clusters: int) -> np.ndarray:
        """Each sample's cluster number, or -1."""
        return np.append(self._numbers(n_clusters), -1)[self.codes]

    def names(self, n_clusters: int) -> list[Any]:
        """Each cluster's label, or None."""
        by_number = dict(zip(self._numbers(n_clusters).tolist(), self.classes, strict=True))
        return [by_number.get(cluster) for cluster in range(n_clusters)]

    def _numbers(self, n_clusters: int) -> np.ndarray:
        """Labels that are cluster numbers already stay so. Others take the first numbers."""
        are_numbers = all(type(c) is int and 0 <= c < n_clusters for c in self.classes)
        return np.array(self.classes if are_numbers else range(len(self.classes)), dtype=int)


def _read_classes(name: str, given: Any, samples: Samples) -> tuple[list[Any], np.ndarray]:
    labels = align_labels(name, given, samples).tolist()
    if not all(isinstance(label, Hashable) for label in labels):
        raise ValueError(f"{name} holds lists or arrays. Give each sample one number or text.")
    labels = [None if b else label for label, b in zip(labels, samples.blank, strict=True)]
    distinct = set(labels).difference(_UNKNOWN)
    classes = sorted(distinct, key=lambda c: (0, c) if isinstance(c, Real) else (1, str(c)))
    position = {label: code for code, label in enumerate(classes)}
    codes = np.array([position.get(label, -1) for label in labels])
    return classes, codes


def _are_too_many(classes: list[Any], codes: np.ndarray) -> bool:
    return len(classes) > max(_MAX_SHARE_OF_CLASSES * len(codes), _FEW_CLASSES)
