"""The start's inputs, made straight from arrays."""

import numpy as np
from toy import quick

from skmvc._settings import Settings
from skmvc.cluster._view_weights import NamedView, select_views
from skmvc.preprocessing._components import Components


def components(x):
    u, s, _ = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    return Components.of((u * s).astype(np.float32)).standardized()


def selected(views, k=3, **params):
    """The selection among views named a, b, c and so on."""
    names = list("abcdef"[: len(views)])
    settings = Settings.resolve(quick(**params).get_params(), len(views[0]), names, "consensus")
    pairs = zip(names, views, strict=True)
    named = [NamedView(name, x.shape[1], components(x), None) for name, x in pairs]
    return select_views(named, k, settings, np.random.default_rng(0))


def showing(trait, width=8, spread=0.4, seed=0):
    """A view in which samples differ by this trait alone."""
    noise = np.random.default_rng(seed).normal(0, spread, (len(trait), width))
    return 2 * np.eye(width)[trait] + noise
