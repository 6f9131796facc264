"""Fitting each view's smoothing over ``coords`` or ``graph``, and giving samples their means."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ..._data import Samples, View, sample_rows, sections
from ..._numerics.kmeans import group_means
from ..._runtime import in_threads
from .._view_transform import Preprocessor
from .smoothing import SOURCES, Smoothing, choose_hops, similarity_axes
from .walks import Pairs, RandomWalk

_PAIRS = 25_000  # enough to show a correlation of 0.05 between neighbours
_BIN, _MIN_BINS = 8, 300  # larger bins have less noise, but too few of them show no valley
_ROWS_AT_ONCE, _ROWS_FOR_GAIN = 2**14, 5000


def fit_smoothings(
    samples: Samples, preprocessors: list[Preprocessor]
) -> tuple[Samples, list[Preprocessor], list[str]]:
    """Fit each view's smoothing. Give the samples with their means, preprocessors and warnings.

    This has a random generator of its own, so links that are left out change nothing in the fit.
    """
    views, fitted, warnings = list(samples.views), list(preprocessors), []
    for source in (source for source in SOURCES if getattr(samples, source) is not None):
        waiting = [v for v, preprocessor in enumerate(fitted) if preprocessor.smoothing is None]
        if not waiting:
            break
        walk, unused, are_opposed = _walk(samples, source), [], False
        for v in waiting:
            view, rng, ready = views[v], np.random.default_rng(0), fitted[v]
            if samples.batch is not None:
                ready = ready.with_new_batches(view, samples.batch)
            pairs = walk.pairs(view.present, _PAIRS, rng)
            found = similarity_axes(*_linked_rows(ready, samples.with_views([view]), pairs), rng)
            if found.axes is None:
                unused.append(view.name)
                are_opposed |= found.are_opposed
                continue
            views[v], smoothing = _fit(ready, view, samples.batch, source, walk, found.axes, rng)
            fitted[v] = replace(fitted[v], smoothing=smoothing)
        if unused:
            warnings.append(_unused(source, unused, len(unused) == len(views), are_opposed))
    return samples.with_views(views), fitted, warnings


def with_neighbors(samples: Samples, preprocessors: list[Preprocessor]) -> Samples:
    """Give each new sample the mean of its neighbours among the same samples."""

    def means(walk: RandomWalk, x: np.ndarray, view: View, smoothing: Smoothing) -> np.ndarray:
        return walk.smooth(x, view.present, smoothing.hops)

    return _with_means(samples, preprocessors, means)


def independent_rows(
    samples: Samples, preprocessors: list[Preprocessor], size: int, rng: np.random.Generator
) -> tuple[Samples, np.ndarray]:
    """Choose at most ``size`` samples whose noise is independent, and give their rows too.

    Neighbourhoods overlap, so neighbours' means share noise. In a smoothed view, each chosen sample
    therefore gets the mean of its own bin: the samples that are nearer to it than to any other.
    """
    if not any(preprocessor.smoothing for preprocessor in preprocessors):
        rows = sample_rows(samples.mask, size, rng)
        return samples[rows], rows
    seeds = sample_rows(samples.mask, max(len(samples) // _BIN, _MIN_BINS), rng)

    def means(walk: RandomWalk, x: np.ndarray, view: View, _: Smoothing) -> np.ndarray:
        bins = walk.bins(seeds)
        rows = np.flatnonzero(view.present & (bins >= 0))
        return group_means(x[rows], bins[rows], len(seeds))[bins]

    rows = seeds[sample_rows(samples.mask[seeds], size, rng)]
    return _with_means(samples, preprocessors, means)[rows], rows


def _with_means(
    samples: Samples,
    preprocessors: list[Preprocessor],
    means: Callable[[RandomWalk, np.ndarray, View, Smoothing], np.ndarray],
) -> Samples:
    views, walk = list(samples.views), cache(partial(_walk, samples))
    for v, (view, preprocessor) in enumerate(zip(samples.views, preprocessors, strict=True)):
        smoothing = preprocessor.smoothing
        if smoothing is None:
            continue
        if getattr(samples, smoothing.source) is None:
            raise ValueError(
                f"This model was fitted with {smoothing.source}, and labels each sample together "
                f"with its neighbours. Pass the new samples as Views(..., {smoothing.source}=...)."
            )
        x = _along(smoothing.axes, preprocessor, view, samples.batch)
        if view.present.any():
            x = means(walk(smoothing.source), x, view, smoothing)
        views[v] = view.with_means(x)
    return samples.with_views(views)


def _fit(
    preprocessor: Preprocessor,
    view: View,
    batch: np.ndarray | None,
    source: str,
    walk: RandomWalk,
    axes: np.ndarray,
    rng: np.random.Generator,
) -> tuple[View, Smoothing]:
    """Choose the reach and the weight of one view's smoothing, and give the view its means.

    A sample's own weight is the share of variance that its neighbours explain, since the rest is
    noise. In a graph it is at least that of one hop, as the clusters there are classes of nodes and
    not regions.
    """
    x = _along(axes, preprocessor, view, batch)
    hops, explained = choose_hops(walk, x, view.present, rng)
    view = view.with_means(walk.smooth(x, view.present, hops))
    rows = np.sort(rng.permutation(np.flatnonzero(view.present))[:_ROWS_FOR_GAIN])
    own = preprocessor.own_components(view.take(rows), None if batch is None else batch[rows]).x
    kept = min(explained * len(own) / float(np.vdot(own, own)), 1)
    kept = max(kept, 1 / (hops + 1)) if source == "graph" else kept
    smoothing = Smoothing(source, hops, 1 - kept, axes)
    gain = np.linalg.norm(own) / np.linalg.norm(smoothing(own, x[rows]))
    return view, replace(smoothing, gain=float(gain))


def _walk(samples: Samples, source: str) -> RandomWalk:
    """Build the random walk. A blank sample is no part of it, and is given an arbitrary node."""
    placed = samples.without_blanks()
    if source == "graph":
        assert placed.graph is not None
        walk = RandomWalk.on_graph(placed.graph.read())
    else:
        assert placed.coords is not None
        walk = RandomWalk.on_coords(placed.coords, sections(placed)[1])
    return replace(walk, nodes=walk.nodes[np.cumsum(~samples.blank) - 1])


def _linked_rows(
    preprocessor: Preprocessor, samples: Samples, pairs: Pairs
) -> tuple[np.ndarray, Pairs]:
    """Give the components of the paired samples, and the pairs as rows of those.

    Each section's mean is subtracted, so that merely sharing a section does not make a pair alike.
    """
    rows, ends = np.unique(np.r_[pairs.first, pairs.second], return_inverse=True)
    if not len(rows):
        return np.empty((0, 0)), pairs
    linked, (first, second) = samples[rows], ends.reshape(2, -1)
    x, codes = preprocessor.own_components(linked.views[0], linked.batch).x, sections(linked)[1]
    return x - group_means(x, codes)[codes], Pairs(first, second, pairs.weights)


def _along(
    axes: np.ndarray, preprocessor: Preprocessor, view: View, batch: np.ndarray | None
) -> np.ndarray:
    """Project each sample's unsmoothed components on the axes; 0 where the view is missing."""
    x, present = np.zeros((len(view), axes.shape[1]), np.float32), np.flatnonzero(view.present)

    def fill(start: int) -> None:
        rows = present[start : start + _ROWS_AT_ONCE]
        own = preprocessor.own_components(view.take(rows), None if batch is None else batch[rows])
        x[rows] = own.x @ axes.astype(np.float32)

    list(in_threads(fill, range(0, len(present), _ROWS_AT_ONCE)))
    return x


def _unused(source: str, names: list[str], is_all: bool, are_opposed: bool) -> str:
    subject, who = (
        ("The graph was", "linked") if source == "graph" else ("The coords were", "nearby")
    )
    finding = "often of opposite kinds" if are_opposed else "no more alike than any others"
    return (
        f"{subject} not used{'' if is_all else f' for the view(s) {names}'}: {who} samples are "
        f"{finding}. Check that the rows of {source} are in the same order as the views'."
    )
