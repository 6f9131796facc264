"""Giving a fitted model the clusters of a user: renamed, merged, or set sample by sample."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch

from ..._data import NO_LABEL, Samples
from ..._runtime import warn
from ...cluster._hierarchy import Tree
from ...cluster._linkage import Merges
from ..known_labels import KnownLabels
from .model import Model, cluster_scores, view_scores
from .overrides import Overrides


def read_new_names(given: Mapping[Any, Any], old_names: np.ndarray) -> KnownLabels:
    """Read the dict of ``with_labels`` as one label for each of the old clusters.

    A cluster that the dict omits keeps its name, or else is named by its number.
    """
    names = [cluster if name is None else name for cluster, name in enumerate(old_names)]
    chosen = {}
    for key, name in given.items():
        cluster = _find_cluster(key, names)
        if name is not None:
            chosen[cluster] = _checked_name(key, name)
    names = [chosen.get(cluster, name) for cluster, name in enumerate(names)]
    if len(chosen) < len(names):  # as text, so that {0: 1} merges the clusters 0 and 1
        names = [str(name) for name in names]
    classes = sorted(set(names), key=lambda name: (isinstance(name, str), name))
    return KnownLabels(classes, np.array([classes.index(name) for name in names]))


def _find_cluster(key: Any, names: list[Any]) -> int:
    """Find the cluster that a key stands for: its number, or its name if the key is text."""
    texts = [str(name) for name in names]
    if isinstance(key, str) and key in texts:
        return texts.index(key)
    if isinstance(key, Integral) and 0 <= int(key) < len(names):
        return int(key)
    raise ValueError(
        f"labels has the key {key!r}, which is no cluster of this model. A dict's keys are the "
        f"clusters' numbers, from 0 to {len(names) - 1}, or their names. To label single samples, "
        "pass an array or a Series."
    )


def _checked_name(key: Any, name: Any) -> Any:
    name = name.item() if isinstance(name, np.generic) else name
    if not isinstance(name, str | Real) or name != name or name in (NO_LABEL, str(NO_LABEL), ""):
        raise ValueError(
            f"labels gives cluster {key!r} the name {name!r}. A name is a text or a number, and "
            "neither empty nor -1. To dissolve a cluster, pass a label for each sample, with -1 "
            "for its members."
        )
    return name


def cluster_mapping(
    predicted: np.ndarray, wanted: np.ndarray, n_clusters: int
) -> np.ndarray | None:
    """Give each old cluster's new number, or None if the labels do more than rename and merge."""
    is_known = wanted >= 0
    old, new = np.unique(np.c_[predicted[is_known], wanted[is_known]], axis=0).T
    return new if np.array_equal(old, np.arange(n_clusters)) else None


def with_mapped_clusters(model: Model, mapping: np.ndarray) -> Model:
    """Give a model whose cluster ``mapping[k]`` has the samples of this one's cluster ``k``."""
    is_merging = len(set(mapping)) < len(mapping)
    if not is_merging and model.centroid_clusters is None:
        return model.reordered(np.argsort(mapping))
    tree = model.tree
    if tree is not None:
        leaves = replace(tree.leaves, clusters=mapping[tree.leaves.clusters])
        tree = Tree.of(leaves, _within_first(tree.merges, leaves.clusters))
    return replace(model, tree=tree, centroid_clusters=mapping[model.clusters_of_centroids])


def _within_first(merges: Merges, clusters: np.ndarray) -> Merges:
    """Reorder a tree's merges so that the leaves of each of the ``clusters`` are joined first.

    The clusters are then one level of the tree. Two parts of a cluster join at the merge that
    first put them in one branch.
    """
    branch = np.arange(len(clusters))  # of each leaf in the old tree, named by a leaf within it
    part = np.arange(len(clusters))  # likewise, in the new tree
    pairs, steps = [], []

    def join(first: int, second: int, step: int) -> None:
        kept, absorbed = sorted((part[first], part[second]))
        if kept != absorbed:
            part[part == absorbed] = kept
            pairs.append((kept, absorbed))
            steps.append(step)

    for step, (left, right) in enumerate(merges.pairs):
        in_left, in_right = branch == left, branch == right
        for cluster in np.intersect1d(clusters[in_left], clusters[in_right]):
            is_member = clusters == cluster
            join(int(np.argmax(in_left & is_member)), int(np.argmax(in_right & is_member)), step)
        branch[in_right] = left
    for step, (left, right) in enumerate(merges.pairs):
        join(left, right, step)
    return Merges(np.array(pairs, dtype=int).reshape(-1, 2), merges.affinities[steps])


def with_overrides(
    model: Model, samples: Samples, wanted: np.ndarray, device: torch.device
) -> Model:
    """Make the model predict the ``wanted`` label of each sample that has one."""
    assert model.embedding is not None
    ready = model.with_batches_of(samples)
    empty = Overrides.empty(np.repeat(model.embedding.scales, [*filter(None, model.widths)]))
    rows = np.flatnonzero(wanted >= 0)
    keys = ready.infer(samples[rows], device, lambda block: empty.keys_of(block.trained_components))
    predicted = ready.predict(samples[rows], device)
    return replace(model, overrides=empty.with_samples(keys, wanted[rows], predicted))


def label_samples(
    model: Model, samples: Samples, wanted: np.ndarray, device: torch.device
) -> tuple[np.ndarray | None, np.ndarray, np.ndarray]:
    """Give each sample's leaf, its label and each view's. A ``wanted`` label always stays."""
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
