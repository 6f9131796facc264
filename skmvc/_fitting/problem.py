"""What every restart shares: the training rows, their features, and the views worth training."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._cluster import (
    Choice,
    best_silhouette,
    choose_landmarks,
    choose_n_clusters,
    find_rare_rows,
    prevailing_source,
    rare_quota,
)
from .._data import Samples, View, sample_rows
from .._deep import Factory, Source, TrainingData, choose_factory
from .._neighbors import NamedView, ViewSelection, fit_smoothings, select_views
from .._preprocessing import (
    Components,
    Image,
    Kind,
    Preprocessor,
    Series,
    dither,
    fit_preprocessor,
    is_coarse,
)
from .._settings import Settings
from ..autoencoders import DenseAutoencoder


@dataclass(frozen=True, eq=False)
class Problem:
    preprocessors: list[Preprocessor]
    factories: list[Factory]
    selection: ViewSelection
    rows: np.ndarray  # the training rows among all samples
    batch: np.ndarray | None  # of those
    data: TrainingData  # the views that are used
    components: list[Components]  # the same views
    landmarks: np.ndarray  # the rows among the training rows that ``selection.space`` holds
    choice: Choice  # of the number of clusters

    @property
    def used(self) -> np.ndarray:
        return self.selection.weights > 0

    @property
    def weights(self) -> np.ndarray:
        """Of the views that are used, with a mean of 1."""
        return self.selection.weights[self.used] / self.selection.weights[self.used].mean()

    @property
    def used_views(self) -> list[tuple[Preprocessor, Factory]]:
        return [(self.preprocessors[v], self.factories[v]) for v in np.flatnonzero(self.used)]

    def landmark_components(self) -> list[Components]:
        return [scores.take(self.landmarks) for scores in self.components]


def prepare(
    samples: Samples,
    kinds: list[type[Kind]],
    n_clusters: int | None,
    known: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
) -> tuple[Problem, Samples]:
    """Choose the training rows, fit their features, and build the graphs of the views that count.

    If ``n_clusters`` is None it is chosen first, and all else is as if it had been given.
    """
    n_rare = rare_quota(len(samples), settings.max_samples)
    rows = sample_rows(samples.mask, settings.max_samples - n_rare, rng, known)
    chosen = samples[rows]
    factories = [
        choose_factory(
            choice, view.sample_shape, kind in (Image, Series) and bool(settings.projection_dim)
        )
        for view, kind, choice in zip(chosen.views, kinds, settings.autoencoder, strict=True)
    ]
    preprocessors, components = _fit_preprocessors(chosen, kinds, factories, settings, rng)
    samples, preprocessors, warnings = fit_smoothings(samples, preprocessors)
    for v, (preprocessor, view) in enumerate(zip(preprocessors, samples.views, strict=True)):
        if preprocessor.smoothing is not None:
            components[v] = preprocessor.components(view.take(rows), chosen.batch)
    wanted = known[rows]
    if n_rare:
        rare = find_rare_rows(samples, preprocessors, rows, components, n_rare, rng)
        found = samples[rare]
        components = [
            scores.joined(preprocessor.components(view, found.batch))
            for scores, preprocessor, view in zip(
                components, preprocessors, found.views, strict=True
            )
        ]
        rows, wanted = np.r_[rows, rare], np.r_[wanted, np.full(len(rare), known.max() + 1)]

    coarse = all(
        map(is_coarse, (preprocessor.projector for preprocessor in preprocessors), chosen.views)
    )
    uncorrected = [  # in which a copy is still a copy, whatever its batch
        fitted.components(view.take(rows), None) if fitted.correction else scores
        for view, fitted, scores in zip(samples.views, preprocessors, components, strict=True)
    ]
    landmarks = choose_landmarks(uncorrected, n_clusters or 1, wanted, coarse, rng)
    named = [
        _named(view, fitted, scores.take(landmarks), rng)
        for view, fitted, scores in zip(
            samples[rows[landmarks]].views, preprocessors, components, strict=True
        )
    ]
    choice = _choose(named, preprocessors, n_clusters, known.max() + 1, settings, deepcopy(rng))
    selection = select_views(named, choice.n_clusters, settings, rng)
    selection = replace(selection, warnings=warnings + selection.warnings)

    used = np.flatnonzero(selection.weights)
    kept = np.flatnonzero(np.any([components[v].present for v in used], axis=0))
    chosen, components = samples[rows[kept]], [components[v].take(kept) for v in used]
    sources = [
        _source(preprocessors[v], chosen.views[v], chosen.batch, scores)
        for v, scores in zip(used, components, strict=True)
    ]
    data = TrainingData(sources, settings.device, settings.cuda_optimizations)
    landmarks = np.searchsorted(kept, landmarks[selection.rows])
    problem = Problem(
        preprocessors,
        factories,
        selection,
        rows[kept],
        chosen.batch,
        data,
        components,
        landmarks,
        choice,
    )
    return problem, samples


def _named(
    view: View, preprocessor: Preprocessor, scores: Components, rng: np.random.Generator
) -> NamedView:
    """Where neighbours prevail, the start sees only the axes that they share.

    The others are faint, but whitening would bring back what they hold, such as cell types.
    """
    smoothing = preprocessor.smoothing
    if smoothing is None or not smoothing.prevails:
        return NamedView(view.name, view.width, scores, dither(preprocessor.projector, view, rng))
    shared = replace(scores, x=scores.x @ smoothing.axes.astype(scores.x.dtype))
    return NamedView(view.name, view.width, shared, None)


def _choose(
    views: list[NamedView],
    preprocessors: list[Preprocessor],
    given: int | None,
    n_known: int,
    settings: Settings,
    rng: np.random.Generator,
) -> Choice:
    """The number of clusters. Each class that the user has labelled gets one."""
    if given or settings.start == "labels":
        return Choice(given or int(n_known), {})
    selection = select_views(views, None, settings, rng)
    choice = choose_n_clusters(selection, rng)
    source = prevailing_source(preprocessors, selection)
    if source and choice.n_clusters > 2:
        choice = best_silhouette(selection.space, source, choice.n_clusters, settings, rng)
    return replace(choice, n_clusters=max(choice.n_clusters, int(n_known)))


def _fit_preprocessors(
    chosen: Samples,
    kinds: list[type[Kind]],
    factories: list[Factory],
    settings: Settings,
    rng: np.random.Generator,
) -> tuple[list[Preprocessor], list[Components]]:
    # Other networks are built for the view's own shape, so only dense ones get the projection.
    dense = [isinstance(factory, DenseAutoencoder) for factory in factories]
    planned = [
        fit_preprocessor(view, chosen.batch, kind, settings.projection_dim, is_dense, rng)
        for view, kind, is_dense in zip(chosen.views, kinds, dense, strict=True)
    ]
    return [preprocessor for preprocessor, _ in planned], [scores for _, scores in planned]


def _source(
    preprocessor: Preprocessor, view: View, batch: np.ndarray | None, scores: Components
) -> Source:
    is_projected = preprocessor.scaler is preprocessor.projector
    read = (
        partial(_from_components, scores)
        if is_projected
        else partial(_from_view, preprocessor, view, batch)
    )
    return Source(
        view.name,
        preprocessor.scaler.shape,
        view.present,
        view.is_sparse and not is_projected,
        read,
    )


def _from_components(scores: Components, rows: np.ndarray) -> np.ndarray:
    return scores.take(rows).x


def _from_view(
    preprocessor: Preprocessor, view: View, batch: np.ndarray | None, rows: np.ndarray
) -> np.ndarray:
    return preprocessor.inputs(view.take(rows), None if batch is None else batch[rows], np.float32)
