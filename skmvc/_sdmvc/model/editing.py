"""Making a fitted model's clusters those of a user: by new numbers alone, or sample by sample."""

from dataclasses import replace

import numpy as np
import torch

from ..._data import Samples
from ..._runtime import warn
from .model import Model, cluster_scores, view_scores
from .overrides import Overrides


def renumbering(predicted: np.ndarray, wanted: np.ndarray, n_clusters: int) -> np.ndarray | None:
    """The old cluster that each new one is; None if the labels do more than rename them."""
    known = wanted >= 0
    new, old = np.unique(np.c_[wanted[known], predicted[known]], axis=0).T
    is_one_to_one = len(new) == len(set(new)) == len(set(old)) == n_clusters
    return old if is_one_to_one else None


def with_overrides(
    model: Model, samples: Samples, wanted: np.ndarray, device: torch.device
) -> Model:
    """The model, made to predict the ``wanted`` label of each sample that has one."""
    assert model.embedding is not None
    ready = model.with_batches_of(samples)
    empty = Overrides.empty(np.repeat(model.embedding.scales, [*filter(None, model.widths)]))
    rows = np.flatnonzero(wanted >= 0)
    keys = ready.infer(samples[rows], device, lambda block: empty.keys_of(block.trained_components))
    predicted = ready.predict(samples[rows], device)
    return replace(model, overrides=empty.holding(keys, wanted[rows], predicted))


def label_samples(
    model: Model, samples: Samples, wanted: np.ndarray, device: torch.device
) -> tuple[np.ndarray | None, np.ndarray, np.ndarray]:
    """Each sample's leaf, its label and each view's. A ``wanted`` label always stays."""
    model, leaves = model.with_batches_of(samples), None
    if model.tree is None:
        labels, view_labels = model.decide(samples, device, cluster_scores, view_scores)
    else:
        labels, leaves, view_labels = model.locate(samples, device, view_scores)
    rows = np.flatnonzero((wanted >= 0) & (wanted != labels))
    if len(rows):
        warn(
            f"{len(rows)} sample(s) cannot be told from others that have another label: "
            f"{samples.describe(rows)}. labels_ keeps their labels, but predict and "
            "skmvc.inspection give identical samples the same one.",
            stacklevel=3,
        )
    labels[rows] = wanted[rows]
    if leaves is not None:
        leaves[rows] = model.hierarchy.leaves.nth(wanted[rows], np.zeros_like(rows))
        leaves = leaves.astype(np.int32)
    return leaves, labels, view_labels
