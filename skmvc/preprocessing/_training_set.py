"""Fitting the preprocessing: choosing the training rows, and fitting each view's transform."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._data import Samples, sample_rows
from .._numerics.kmeans import center_costs, group_means, kmeans
from .._runtime import in_threads, independent
from ._components import Components
from ._dithering import Dithering
from ._kinds.choice import choose_kinds, code_warnings, reconcile_units, without_empty_counts
from ._prepared import PreparedView
from ._pretrained.choice import choose_encoders
from ._pretrained.encoder import EncodingOptions, encode_views
from ._spatial.neighbor_means import fit_smoothings
from ._view_transform import Preprocessor, fit_preprocessor

# When there are more samples than training rows, a few of those rows go to outliers. They are
# sought among five times the training rows, where a cluster of 0.03% has about 45 samples.
_SEARCHED_TIMES = 5
_ROWS_PER_RARE_ROW = 150
_MAX_RARE_ROWS = 200
# An outlier lies far from every k-means centre of the random rows, leaving aside the centres of
# groups so small that they are rare themselves.
_CENTERS = 64
_ROWS_FOR_CENTERS = 4000
_MIN_ROWS_PER_CENTER = 10
_VALUES_AT_ONCE = 2**21  # of the views' components: 8 MB a thread, however many views there are


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The fitted preprocessing, and its result on the training rows."""

    samples: Samples  # all that have a view, ready for the preprocessors
    rows: np.ndarray  # the training rows, as positions among the samples
    # Groups of training rows that any further sample must include: a row's known label, one more
    # number for the rare rows, and -1 for the others.
    strata: np.ndarray
    preprocessors: list[Preprocessor]
    views: list[PreparedView]  # of the training rows
    warnings: list[str]

    @classmethod
    def fit(
        cls,
        samples: Samples,
        scales: list[str | None],
        n_components: int,
        encoding: EncodingOptions,
        max_samples: int,
        known: np.ndarray,
        rng: np.random.Generator,
    ) -> Self:
        """Fit to at most ``max_samples`` rows. ``known`` has labels of the non-blank samples."""
        encoders = choose_encoders(samples, encoding.pretrained, scales)
        samples = encode_views(samples, encoders, encoding).without_blanks()
        kinds, close_calls = choose_kinds(samples, scales)
        kinds, mixed_units = reconcile_units(samples, kinds, scales)
        samples, empty_rows = without_empty_counts(samples, kinds)

        n_rare = 0
        if len(samples) > max_samples:
            n_rare = min(max_samples // _ROWS_PER_RARE_ROW, _MAX_RARE_ROWS)
        rows = sample_rows(samples.mask, max_samples - n_rare, rng, known)
        strata, chosen = known[rows], samples[rows]
        rngs = independent(rng, len(kinds))

        def fit_view(v: int) -> tuple[Preprocessor, Components]:
            view = chosen.views[v]
            fitted, projected = fit_preprocessor(
                view, chosen.batch, kinds[v], n_components, rngs[v]
            )
            return replace(fitted, encoder=encoders[v]), projected

        fitted_views = list(in_threads(fit_view, range(len(kinds))))
        preprocessors = [preprocessor for preprocessor, _ in fitted_views]
        projections = [projected for _, projected in fitted_views]
        samples, preprocessors, unused_links = fit_smoothings(samples, preprocessors)

        if n_rare:
            rare = _find_rare_rows(samples, preprocessors, rows, projections, n_rare, rng)
            rows = np.concatenate([rows, rare])
            strata = np.concatenate([strata, np.full(len(rare), known.max() + 1)])
            rare_projections = map(Preprocessor.project, preprocessors, samples[rare].views)
            projections = list(map(Components.joined, projections, rare_projections))

        views = _prepare_views(samples[rows], preprocessors, projections)
        warnings = close_calls + mixed_units + empty_rows + unused_links
        for view, preprocessor in zip(samples.views, preprocessors, strict=True):
            warnings += code_warnings(view, preprocessor.projector.kind)
        return cls(samples, rows, strata, preprocessors, views, warnings)


def _prepare_views(
    samples: Samples, preprocessors: list[Preprocessor], projections: list[Components]
) -> list[PreparedView]:
    """Correct and smooth the ``projections``, and note how discrete each view's values are."""

    def prepare(v: int) -> PreparedView:
        view, preprocessor = samples.views[v], preprocessors[v]
        return PreparedView(
            name=view.name,
            components=preprocessor.adjust(projections[v], view, samples.batch),
            uncorrected=projections[v],
            n_features=view.width,
            dithering=Dithering.fit(preprocessor.projector, view),
            smoothing=preprocessor.smoothing,
            is_bag=preprocessor.projector.kind.is_bag,
        )

    return list(in_threads(prepare, range(len(preprocessors))))


def _find_rare_rows(
    samples: Samples,
    preprocessors: list[Preprocessor],
    rows: np.ndarray,
    projections: list[Components],
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Find the ``count`` samples outside ``rows`` that are least like those rows.

    Half are the farthest by position, and half by direction, since in many dimensions the farthest
    rows are often just the noisiest.
    """
    few = rng.permutation(len(rows))[:_ROWS_FOR_CENTERS]
    block = samples[rows[few]]
    parts = zip(preprocessors, projections, block.views, strict=True)
    usual = np.hstack(
        [fitted.adjust(x.take(few), view, block.batch).padded() for fitted, x, view in parts]
    )
    n_centers = min(_CENTERS, len(few) // _MIN_ROWS_PER_CENTER // 2)
    directions, groups = kmeans(_unit_length(usual), n_centers, 1, rng)
    is_common = np.bincount(groups, minlength=n_centers) >= _MIN_ROWS_PER_CENTER
    positions = group_means(usual, groups, n_centers)

    def distances(chunk: np.ndarray) -> np.ndarray:
        block = samples[chunk]
        pairs = zip(preprocessors, block.views, strict=True)
        x = np.hstack([fitted.components(view, block.batch).padded() for fitted, view in pairs])
        by_position = center_costs(x, positions[is_common]).min(axis=1) + np.sum(x**2, axis=1)
        by_direction = center_costs(_unit_length(x), directions[is_common]).min(axis=1)
        return np.column_stack([by_position, by_direction])

    others = np.setdiff1d(np.arange(len(samples)), rows, assume_unique=True)
    searched = np.sort(rng.permutation(others)[: _SEARCHED_TIMES * len(rows)])
    n_chunks = math.ceil(len(searched) * usual.shape[1] / _VALUES_AT_ONCE)
    found = np.concatenate(list(in_threads(distances, np.array_split(searched, n_chunks))))
    best_rank = np.argsort(np.argsort(-found, axis=0), axis=0).min(axis=1)
    return searched[np.argsort(best_rank)[:count]]


def _unit_length(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), np.finfo(x.dtype).tiny)
