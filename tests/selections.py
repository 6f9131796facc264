"""The start's inputs, made straight from arrays."""

import numpy as np

from skmvc.cluster._estimator import read_view_weights
from skmvc.cluster._groups import view_groups
from skmvc.cluster._view_selection import select_views
from skmvc.preprocessing._components import Components
from skmvc.preprocessing._prepared import PreparedView


def components(x):
    u, s, _ = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    return Components.of((u * s).astype(np.float32)).standardized()


def selected(views, k=3, view_weights="auto"):
    """The selection among views named a, b, c and so on."""
    names, rng = list("abcdef"[: len(views)]), np.random.default_rng(0)
    pairs = zip(names, views, strict=True)
    named = [PreparedView(name, components(x), components(x), x.shape[1]) for name, x in pairs]
    groups = [view_groups(view, rng) for view in named]
    return select_views(named, groups, k, read_view_weights(view_weights, names), rng)


def showing(trait, width=8, spread=0.4, seed=0):
    """A view in which samples differ by this trait alone."""
    noise = np.random.default_rng(seed).normal(0, spread, (len(trait), width))
    return 2 * np.eye(width)[trait] + noise
