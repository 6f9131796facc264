"""The evidence on whether a model's clusters are real.

The fit's ``WeakClustersWarning`` and the report's verdict both come from ``ClusterEvidence``, with
the same seed. So for the same samples they agree.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from .._data import Samples, named_batches
from .._numerics.kmeans import group_means
from .._runtime import in_threads, seeded
from ..cluster._landmarks import choose_landmarks
from ..cluster._neighborhoods import principal_components
from ..cluster._reproducibility import (
    DISSOLVED,
    has_sparse_boundaries,
    neighbor_mixing,
    resampling_agreement,
    view_agreement,
)
from ..cluster._valleys import LEVEL, Valleys, one_cluster_test
from ..preprocessing._batches.levels import MIN_BATCH_ROWS
from ..preprocessing._components import Components
from ..preprocessing._dithering import Dithering, draw_noise
from ..preprocessing._spatial.neighbor_means import independent_rows
from .model.model import Model

SEED = 0

_MAX_ROWS = 5000  # enough that a cluster of 1% can be tested by itself
_MAX_DIMS = 64
_MAX_MIXING = 1 / 3  # of that by chance; real sets with more were mostly clustered poorly


@dataclass(frozen=True, eq=False)
class IndependentRows:
    """A sample of rows in which only real clusters could show as clusters.

    Repeated rows are left out, discrete features are dithered, and smoothed views are averaged in
    bins that share no samples. The model's own batch correction is not applied: it moves rows
    towards centroids, and so can make clusters out of noise. ``centered`` removes batches instead.
    """

    rows: np.ndarray  # their positions among the samples
    views: list[Components]  # those that were trained
    weights: np.ndarray
    batches: list[np.ndarray]  # for each batch column, each row's level

    @classmethod
    def draw(cls, model: Model, samples: Samples, rng: np.random.Generator) -> Self:
        """Choose among samples of which none is blank."""
        chosen, rows = independent_rows(samples, model.preprocessors, _MAX_ROWS, rng)
        components = model.components(replace(chosen, batch=None))
        trained = [v for v, fitted in enumerate(model.views) if fitted.is_trained]

        def fit_dithering(v: int) -> Dithering | None:
            return Dithering.fit(model.preprocessors[v].projector, chosen.views[v])

        ditherings = list(in_threads(fit_dithering, trained))
        views = [
            replace(view, x=view.x + draw_noise(own.mild, len(view.x), rng)) if own else view
            for view, own in zip(components, ditherings, strict=True)
        ]

        are_coarse = all(own is not None and own.is_coarse for own in ditherings)
        kept = choose_landmarks(components, 1, np.full(len(rows), -1), are_coarse, rng)
        batches = [] if chosen.batch is None else list(named_batches(chosen.batch).values())
        return cls(rows, views, model.weights, batches).take(kept)

    def take(self, rows: np.ndarray) -> Self:
        views = [view.take(rows) for view in self.views]
        batches = [levels[rows] for levels in self.batches]
        return type(self)(self.rows[rows], views, self.weights, batches)

    def centered(self) -> Self:
        """Subtract each batch's mean. Of a batch too small for that, keep only one row.

        Either way, one cloud in shifted batches becomes one cloud of independent rows.
        """
        is_kept = np.ones(len(self.rows), dtype=bool)
        views = self.views
        for levels in self.batches:
            _, first_rows, codes, sizes = np.unique(
                levels, return_index=True, return_inverse=True, return_counts=True
            )
            is_large = sizes >= MIN_BATCH_ROWS
            is_kept &= is_large[codes] | (first_rows[codes] == np.arange(len(codes)))
            pooled = np.where(is_large[codes], codes, len(sizes))
            views = [_less_group_means(view, pooled) for view in views]
        return replace(self, views=views, batches=[]).take(np.flatnonzero(is_kept))

    def concatenated(self, rng: np.random.Generator) -> np.ndarray:
        """Return the principal components of the weighted views side by side.

        A missing view is filled with Gaussian noise of its covariance, since equal values would
        pass for a cluster. The more of a view is noise, the less it counts.
        """
        if len(self.rows) < 2:
            return np.zeros((len(self.rows), 1))
        parts = []
        for view, weight in zip(self.views, self.weights, strict=True):
            known = view.standardized().x
            x = np.empty((len(self.rows), known.shape[1]), np.float32)
            x[view.present] = known
            if not view.present.all():
                root = np.linalg.qr(known, mode="r") / np.sqrt(max(len(known), 1))
                x[~view.present] = rng.standard_normal((np.sum(~view.present), len(root))) @ root
            parts.append(x * float(np.sqrt(weight * view.present.mean())))
        return principal_components(np.hstack(parts), _MAX_DIMS)


def _less_group_means(view: Components, groups: np.ndarray) -> Components:
    groups = groups[view.present]
    if not len(groups):
        return view
    return replace(view, x=view.x - group_means(view.x, groups)[groups])


class ClusterEvidence:
    """Three kinds of evidence on the ``labels`` of samples, each computed only if it is needed.

    Clusters are not weak if they are reproducible, or if no sample has a near neighbour in another
    cluster. Otherwise they are weak if the density has no valley, or if they overlap widely and do
    not survive resampling.
    """

    def __init__(self, model: Model, samples: Samples, labels: np.ndarray, seed: int = SEED):
        """Take samples of which none is blank."""
        self._rng = seeded(seed)
        sample = IndependentRows.draw(model, samples, self._rng).centered()
        self.rows = sample.rows  # the samples that the evidence comes from
        self._x, self._views = sample.concatenated(self._rng), sample.views
        clusters, self._labels = np.unique(labels[sample.rows], return_inverse=True)
        self._n_clusters = len(clusters)
        # Centring would superpose batches that hold different clusters, and make them seem mixed.
        self._as_fitted = self._x
        if model.corrects_batches and not any(fitted.smoothing for fitted in model.preprocessors):
            corrected = model.components(samples[sample.rows])
            self._as_fitted = replace(sample, views=corrected).concatenated(self._rng)

    @cached_property
    def valleys(self) -> Valleys:
        """Run the test of ``cluster_significance``, but only until it is decided."""
        return one_cluster_test(self._x, self._rng, enough=LEVEL)

    @cached_property
    def reproduced_by(self) -> Literal["views", "resamples"] | None:
        """Find what, if anything, reproduces clusters that have sparse boundaries.

        Views and resamples would also agree on slices of one long cloud, but those have no sparse
        boundaries. Boundaries alone are no evidence either, since the fit put them where the
        samples happen to be sparse.
        """
        if self._n_clusters < 2 or not has_sparse_boundaries(self._x, self._labels):
            return None
        if view_agreement(self._views, self._labels) >= DISSOLVED:
            return "views"
        return "resamples" if self._survive_resampling else None

    @cached_property
    def _survive_resampling(self) -> bool:
        return resampling_agreement(self._x, self._labels, np.random.default_rng(SEED)) >= DISSOLVED

    @cached_property
    def weakness(self) -> str | None:
        """Say what is wrong with the clusters, if they are weak."""
        if self._n_clusters < 2 or self.reproduced_by:
            return None
        crossing, by_chance = neighbor_mixing(self._as_fitted, self._labels)
        if crossing == 0:  # even a few samples can show a complete separation
            return None
        if self.valleys.pvalue < LEVEL:
            if crossing <= _MAX_MIXING * by_chance or self._survive_resampling:
                return None
            return (
                f"The clusters overlap widely: {crossing:.0%} of nearest neighbours belong to "
                "another cluster. The views may disagree, or the number of clusters may be wrong."
            )
        if self.valleys.is_chain:
            return "The samples lie along one gradient, and the clusters are only stretches of it."
        return (
            "The data shows no sign of clusters: no valley parts the samples, and their density "
            "does not fall reliably between the clusters found. These may be slices of one cloud."
        )
