"""The rows that a fit trains on, with the preprocessing that was fitted to them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from .._data import Samples, View, sample_rows
from .._runtime import in_threads, independent
from .._settings import Settings
from ..autoencoders import DenseAutoencoder
from ..cluster._landmarks import choose_landmarks
from ..cluster._view_weights import NamedView
from ..preprocessing._components import Components
from ..preprocessing._dithering import dither, is_coarse
from ..preprocessing._kinds.base import Kind
from ..preprocessing._kinds.image import Image
from ..preprocessing._kinds.plain import Series
from ..preprocessing._rare_rows import find_rare_rows, rare_quota
from ..preprocessing._spatial.neighbor_means import fit_smoothings
from ..preprocessing._view_transform import Preprocessor, fit_preprocessor
from .training.data import Source
from .training.networks import Factory, choose_factory


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Each list has an item for each view."""

    samples: Samples  # all of them, with their neighbours' means
    rows: np.ndarray  # the training rows among those
    strata: np.ndarray  # each row's known label, another for rare rows, or -1
    factories: list[Factory]
    preprocessors: list[Preprocessor]
    components: list[Components]
    is_coarse: bool  # whether all views have so few values that rows may be equal by chance
    warnings: list[str]

    @classmethod
    def fit(
        cls,
        samples: Samples,
        kinds: list[type[Kind]],
        known: np.ndarray,
        settings: Settings,
        rng: np.random.Generator,
    ) -> Self:
        """Random rows, and in a large set some of the rarest too."""
        n_rare, n_dims = rare_quota(len(samples), settings.max_samples), settings.projection_dim
        rows = sample_rows(samples.mask, settings.max_samples - n_rare, rng, known)
        chosen, rngs = samples[rows], independent(rng, len(kinds))

        def fit_view(v: int) -> tuple[Factory, Preprocessor, Components]:
            view, kind, choice = chosen.views[v], kinds[v], settings.autoencoder[v]
            is_flattened = kind in (Image, Series) and bool(n_dims)
            factory = choose_factory(choice, view.sample_shape, is_flattened, settings.start)
            # Other networks are built for the view's own shape, and get no projection.
            is_dense = isinstance(factory, DenseAutoencoder)
            return factory, *fit_preprocessor(view, chosen.batch, kind, n_dims, is_dense, rngs[v])

        fitted = in_threads(fit_view, range(len(kinds)))
        factories, preprocessors, components = map(list, zip(*fitted, strict=True))
        samples, preprocessors, warnings = fit_smoothings(samples, preprocessors)
        for v, (preprocessor, view) in enumerate(zip(preprocessors, samples.views, strict=True)):
            if preprocessor.smoothing is not None:
                components[v] = preprocessor.components(view.take(rows), chosen.batch)
        coarse = all(map(is_coarse, (each.projector for each in preprocessors), chosen.views))
        found = cls(
            samples, rows, known[rows], factories, preprocessors, components, coarse, warnings
        )
        return found._with_rare_rows(n_rare, known.max() + 1, rng) if n_rare else found

    def take(self, kept: np.ndarray) -> Self:
        components = [scores.take(kept) for scores in self.components]
        return replace(self, rows=self.rows[kept], strata=self.strata[kept], components=components)

    def landmarks(self, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
        """Their positions among the training rows."""
        parts = zip(self.samples.views, self.preprocessors, self.components, strict=True)
        uncorrected = [  # in which a copy is still a copy, whatever its batch
            fitted.components(view.take(self.rows), None) if fitted.correction else scores
            for view, fitted, scores in parts
        ]
        return choose_landmarks(uncorrected, n_clusters, self.strata, self.is_coarse, rng)

    def named_view(self, v: int, rng: np.random.Generator) -> NamedView:
        """A view as the start sees it. Where neighbours prevail, that is along the axes they share.

        The others are faint, but whitening would bring back what they hold, such as cell types.
        """
        view, scores = self.samples.views[v].take(self.rows), self.components[v]
        projector, smoothing = self.preprocessors[v].projector, self.preprocessors[v].smoothing
        if smoothing is None or not smoothing.prevails:
            return NamedView(view.name, view.width, scores, dither(projector, view, rng))
        shared = replace(scores, x=scores.x @ smoothing.axes.astype(scores.x.dtype))
        return NamedView(view.name, view.width, shared, None)

    def source(self, v: int) -> Source:
        """A view as its network reads it."""
        view, fitted = self.samples.views[v].take(self.rows), self.preprocessors[v]
        is_projected = fitted.scaler is fitted.projector
        read = (
            partial(_from_components, self.components[v])
            if is_projected
            else partial(_from_view, fitted, view, self.batch)
        )
        is_sparse = view.is_sparse and not is_projected
        return Source(view.name, fitted.scaler.shape, view.present, is_sparse, read)

    @property
    def batch(self) -> np.ndarray | None:
        return None if self.samples.batch is None else self.samples.batch[self.rows]

    def _with_rare_rows(self, count: int, stratum: int, rng: np.random.Generator) -> Self:
        rare = find_rare_rows(
            self.samples, self.preprocessors, self.rows, self.components, count, rng
        )
        found = self.samples[rare]
        parts = zip(self.components, self.preprocessors, found.views, strict=True)
        return replace(
            self,
            rows=np.r_[self.rows, rare],
            strata=np.r_[self.strata, np.full(len(rare), stratum)],
            components=[
                x.joined(fitted.components(view, found.batch)) for x, fitted, view in parts
            ],
        )


def _from_components(scores: Components, rows: np.ndarray) -> np.ndarray:
    return scores.take(rows).x


def _from_view(
    preprocessor: Preprocessor, view: View, batch: np.ndarray | None, rows: np.ndarray
) -> np.ndarray:
    return preprocessor.inputs(view.take(rows), None if batch is None else batch[rows], np.float32)
