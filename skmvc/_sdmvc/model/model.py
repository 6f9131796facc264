"""The fitted model, and running samples through it a block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from ..._data import NO_LABEL, ColumnGroups, ColumnRoles, Samples, named_batches, sample_rows
from ..._runtime import KeptWarning, in_threads, isolated, without_values
from ...cluster._hierarchy import Leaves, Tree
from ...cluster._scores import SCORED_ROWS, modularity_score, predictability
from ...functional import aligned_rate
from ...preprocessing._batches.levels import level_name, split_levels
from ...preprocessing._components import Components
from ...preprocessing._concatenation import Concatenation
from ...preprocessing._kinds.choice import KINDS
from ...preprocessing._pretrained.encoder import Encoder
from ...preprocessing._view_transform import Preprocessor
from ..training.assignment import Assignment, Vote
from ..training.data import block_size
from ..training.networks import is_builtin
from .confidence import Confidence, Folds, joint_scores, log_likelihoods, support, with_confidence
from .overrides import Overrides
from .prototypes import Prototypes
from .shift import InputSummary
from .view_model import ViewModel

Value = TypeVar("Value")

Result = TypeVar("Result")

_CLOSE_CALL = 1e-3  # of the best score: float32 errs by a hundredth of that


class _cached(cached_property[Value]):
    """A ``cached_property`` without Python 3.11's lock, which would serialise the threads."""

    def __get__(self, block: Any, owner: Any = None) -> Any:
        return self if block is None else vars(block).setdefault(self.attrname, self.func(block))


@dataclass(frozen=True, eq=False)
class Block:
    """Some samples on their way through the model. Each stage is computed when first needed."""

    views: tuple[ViewModel, ...]
    vote: Vote
    samples: Samples
    device: torch.device
    dtype: type[np.floating]
    overrides: Overrides | None = None
    centroid_clusters: np.ndarray | None = None

    @_cached
    def components(self) -> list[Components]:
        """The principal components of every view."""
        pairs = zip(self.views, self.samples.views, strict=True)
        return [
            model.preprocessor.components(view, self.samples.batch, self.dtype)
            for model, view in pairs
        ]

    @property
    def trained_components(self) -> list[Components]:
        return [s for s, model in zip(self.components, self.views, strict=True) if model.is_trained]

    @_cached
    @torch.no_grad()
    def assignment(self) -> Assignment:
        """The networks' result. Rows of ``z`` and ``q`` are NaN where a view is missing."""
        centers = np.stack([view.centers for view in self.views]).astype(self.dtype)
        on_device = torch.as_tensor(centers, device=self.device)
        z = on_device.new_zeros(len(self.samples), len(centers), centers.shape[2])
        for v, (model, view) in enumerate(zip(self.views, self.samples.views, strict=True)):
            if model.is_trained and view.present.any():
                x = torch.from_numpy(self._inputs(v)).to(self.device)
                rows = slice(None) if view.present.all() else np.flatnonzero(view.present)
                z[rows, v] = model.encoder(self.device, z.dtype)(x)
        present = torch.as_tensor(self.samples.mask, device=self.device)
        found = Assignment.of(z.where(present[..., None], torch.nan), on_device, present, self.vote)
        found.proba = self._overridden(self._with_last_resort(found.proba))
        return found

    @_cached
    def labels(self) -> np.ndarray:
        return self.proba.argmax(dim=1).cpu().numpy()

    @_cached
    def proba(self) -> Tensor:
        """The views' vote, of shape (n_samples, n_clusters)."""
        return self._by_cluster(self.assignment.proba)

    @_cached
    def view_proba(self) -> Tensor:
        """Each view's soft assignments, of shape (n_samples, n_views, n_clusters)."""
        return self._by_cluster(self.assignment.q)

    def _by_cluster(self, proba: Tensor) -> Tensor:
        """Turn probabilities of centroids into those of clusters, of which some were merged.

        A merged cluster counts as its likeliest part. With the sum of its parts, it would also win
        samples that belonged to none of them.
        """
        if self.centroid_clusters is None:
            return proba
        parts = [
            proba[..., np.flatnonzero(self.centroid_clusters == cluster)].amax(dim=-1)
            for cluster in np.unique(self.centroid_clusters)
        ]
        likeliest = torch.stack(parts, dim=-1)
        return likeliest / likeliest.sum(dim=-1, keepdim=True)

    def _with_last_resort(self, proba: torch.Tensor) -> torch.Tensor:
        """Let the classifiers of the views that were left out label samples that have no other."""
        is_trained = np.array([view.is_trained for view in self.views])
        lacks_trained = ~self.samples.mask[:, is_trained].any(axis=1)
        if not lacks_trained.any():
            return proba
        scores = np.zeros(proba.shape)
        for v in np.flatnonzero(~is_trained):
            view, linear = self.components[v], self.views[v].classifiers.mean(axis=0)
            scores[view.present] += view.x @ linear[:-1] + linear[-1]
        posterior = (proba.log() + proba.new_tensor(scores)).softmax(dim=1)
        return posterior.where(torch.as_tensor(lacks_trained, device=self.device)[:, None], proba)

    def _overridden(self, proba: torch.Tensor) -> torch.Tensor:
        """Average the vote with a user's stored label, which counts twice and so always wins."""
        if self.overrides is None or not len(self.overrides.labels):
            return proba
        held = self.overrides.find(self.overrides.keys_of(self.trained_components))
        labels = torch.as_tensor(held, device=self.device)[:, None]
        chosen = torch.arange(proba.shape[1], device=self.device) == labels
        is_changed = (labels >= 0) & (labels != proba.argmax(dim=1, keepdim=True))
        return ((proba + 2 * chosen) / 3).where(is_changed, proba)

    def _inputs(self, v: int) -> np.ndarray:
        preprocessor = self.views[v].preprocessor
        if preprocessor.scaler is preprocessor.projector:
            return self.components[v].x
        return preprocessor.inputs(self.samples.views[v], self.samples.batch, self.dtype)


Output = Callable[[Block], Tensor | np.ndarray]


class Outdated(ValueError, AttributeError):
    """A model from an older file lacks something. ``hasattr`` then gives False."""


@dataclass(frozen=True, eq=False)
class Model:
    """All that is needed to predict. It holds no tensors, so each call says where to compute."""

    views: tuple[ViewModel, ...]
    vote: Vote
    tree: Tree | None  # None in a model saved without one
    leaves: np.ndarray | None = None  # of the tree, for each sample of the fit
    groups: ColumnGroups | None = None
    warnings: list[KeptWarning] | None = None  # of the fit; None in a model saved without them
    folds: Folds | None = None  # this and the next are None in a model saved without them
    prototypes: Prototypes | None = None
    summaries: tuple[InputSummary | None, ...] = ()  # of each view's input, if it was trained
    roles: ColumnRoles | None = None  # in a model that the command made
    embedding: Concatenation | None = None  # for ``embed``; None in a model saved without it
    overrides: Overrides | None = None  # in a model that ``with_labels`` has refitted
    confidence: Confidence | None = None  # None where the probabilities are the vote itself
    # The cluster of each centroid, in a model whose clusters were merged; otherwise None.
    centroid_clusters: np.ndarray | None = None

    @property
    def n_clusters(self) -> int:
        return int(self.clusters_of_centroids.max()) + 1

    @property
    def clusters_of_centroids(self) -> np.ndarray:
        """The cluster that each centroid belongs to. Only a merged cluster has more than one."""
        if self.centroid_clusters is None:
            return np.arange(len(self.views[0].centers))
        return self.centroid_clusters

    @property
    def centers(self) -> np.ndarray:
        """The views' centroids side by side. A merged cluster has the mean of its own."""
        centroids = np.hstack([view.centers for view in self.views], dtype=np.float64)
        clusters = self.clusters_of_centroids
        return np.stack([centroids[clusters == k].mean(axis=0) for k in range(self.n_clusters)])

    @property
    def weights(self) -> np.ndarray:
        """The weights of the views that were trained."""
        return self.vote.weights[[view.is_trained for view in self.views]]

    @property
    def widths(self) -> list[int]:
        """The number of each view's components; 0 if it was not trained."""
        return [view.preprocessor.projector.shape[0] * view.is_trained for view in self.views]

    @property
    def corrects_batches(self) -> bool:
        return any(view.preprocessor.correction for view in self.views)

    def reordered(self, clusters: np.ndarray) -> Self:
        """Make the old cluster ``clusters[i]`` the new cluster ``i``."""
        tree = self.tree and replace(
            self.tree,
            leaves=Leaves(np.argsort(clusters)[self.tree.leaves.clusters], self.tree.leaves.maps),
        )
        views = tuple(view.reordered(clusters) for view in self.views)
        vote, overrides = self.vote.reordered(clusters), self.overrides
        overrides = overrides and overrides.reordered(clusters)
        return replace(self, views=views, vote=vote, tree=tree, overrides=overrides)

    def with_warnings(self, warnings: list[KeptWarning], samples: Samples) -> Self:
        """Keep the warnings of a fit to these samples, without the ids and cells in them."""
        names = {*samples.names, *filter(None, KINDS), "auto", "cpu"}
        names.update(name for view in samples.views for name in view.columns or ())
        for column, labels in (
            named_batches(samples.batch).items() if samples.batch is not None else ()
        ):
            names.update(level_name(column, level) for level, _ in split_levels(labels))
        ids = list(map(str, samples.ids)) if warnings and samples.ids is not None else []
        kept = [KeptWarning(kind, without_values(text, names, ids)) for kind, text in warnings]
        return replace(self, warnings=kept)

    def lent_encoders(self) -> dict[str, Encoder]:
        """Give a value for ``pretrained`` with which another fit reuses these encodings."""
        pairs = ((view.preprocessor.layout.name, view.preprocessor.encoder) for view in self.views)
        return {name: encoder.lent() for name, encoder in pairs if encoder}

    @property
    def preprocessors(self) -> list[Preprocessor]:
        return [view.preprocessor for view in self.views]

    def with_preprocessors(self, preprocessors: list[Preprocessor]) -> Self:
        """Give the model with these preprocessors. A view that keeps its own keeps its caches."""
        views = (
            view if preprocessor is view.preprocessor else replace(view, preprocessor=preprocessor)
            for view, preprocessor in zip(self.views, preprocessors, strict=True)
        )
        return replace(self, views=tuple(views))

    def with_batches_of(self, samples: Samples) -> Self:
        """Give the model with any new batches among the samples mapped onto those of the fit."""
        pairs = zip(self.preprocessors, samples.views, strict=True)
        return self.with_preprocessors(
            [preprocessor.with_new_batches(view, samples.batch) for preprocessor, view in pairs]
        )

    def infer(self, samples: Samples, device: torch.device, output: Output) -> np.ndarray:
        """Compute ``output`` for every sample, a block at a time; NaN for one without a view.

        It runs in float64, since in float32 a result depends on which samples share its block.
        """
        result = None
        for rows, part in self._map(lambda b: _as_array(output(b)), samples, device, np.float64):
            if result is None:
                result = np.empty((len(samples), *part.shape[1:]), part.dtype)
            result[rows] = part
        assert result is not None
        result[samples.blank] = np.nan
        return result

    def decide(self, samples: Samples, device: torch.device, *scores: Output) -> list[np.ndarray]:
        """Give the argmax of each of ``scores`` on its last axis; -1 for NaN or a blank row.

        The result is that of float64, but only the close calls are computed in it.
        """

        def decided(block: Block) -> tuple[np.ndarray, ...]:
            with np.errstate(over="ignore", invalid="ignore"):
                best, doubts = zip(*(_best(score(block)) for score in scores), strict=True)
            overflowed = _as_array(block.assignment.proba[:, 0].isnan())
            return *best, np.any([overflowed, *doubts], axis=0)

        # A GPU may round float32 convolutions to ten bits, which is coarser than a close call.
        is_exact = device.type == "cpu" or all(
            len(v.preprocessor.scaler.shape) < 2 for v in self.views
        )
        dtype = np.float32 if self._is_builtin and is_exact else np.float64
        parts = [part for _, part in self._map(decided, samples, device, dtype)]
        *results, close = map(np.concatenate, zip(*parts, strict=True))
        again = np.flatnonzero(close & self._is_builtin)
        for rows, (*exact, _) in self._map(decided, samples[again], device, np.float64):
            for result, best in zip(results, exact, strict=True):
                result[again[rows]] = best
        for result in results:
            result[samples.blank] = NO_LABEL
        return results

    def predict(self, samples: Samples, device: torch.device) -> np.ndarray:
        return self.decide(samples, device, cluster_scores)[0]

    def locate(self, samples: Samples, device: torch.device, *scores: Output) -> list[np.ndarray]:
        """Give each sample's cluster, its leaf of the tree, and the argmax of any ``scores``."""
        leaves = self.hierarchy.leaves

        def within(block: Block) -> np.ndarray:
            return leaves.scores_within(block.trained_components, block.labels)

        labels, columns, *rest = self.decide(samples, device, cluster_scores, within, *scores)
        found = leaves.nth(np.maximum(labels, 0), np.maximum(columns, 0))
        return [labels, np.where(labels < 0, NO_LABEL, found), *rest]

    @property
    def hierarchy(self) -> Tree:
        if self.tree is None:
            raise Outdated("This model was saved by a release without hierarchies. Fit it again.")
        return self.tree

    def components(self, samples: Samples) -> list[Components]:
        """Give the principal components of each view that was trained."""
        pairs = zip(self.views, samples.views, strict=True)
        return [m.preprocessor.components(view, samples.batch) for m, view in pairs if m.is_trained]

    def aligned_rate(self, view_labels: np.ndarray) -> float:
        trained = [view.is_trained for view in self.views]
        return float(aligned_rate(torch.from_numpy(view_labels[:, trained])))

    def embed(self, samples: Samples, device: torch.device) -> np.ndarray:
        """Concatenate the trained views' weighted components."""
        embedding = self.embedding or Concatenation.assumed(
            [*filter(None, self.widths)], self.weights
        )
        return self.infer(samples, device, lambda block: embedding(block.trained_components))

    def agreement(self, samples: Samples, device: torch.device) -> np.ndarray:
        """Give the probability of each sample's cluster by each view's classifier."""

        def supports(block: Block) -> np.ndarray:
            pairs, folds = zip(self.views, block.components, strict=True), self._folds(block)
            is_own = self._own_centroids(block)
            return np.column_stack([support(v.classifiers, x, is_own, folds) for v, x in pairs])

        return self.infer(samples, device, supports)

    def probabilities(self, block: Block) -> np.ndarray:
        """Give ``predict_proba``: the vote, rescaled by the confidence in each label."""
        vote = _as_array(block.proba)
        if self.confidence is None:
            return vote
        views, labels = block.trained_components, block.labels
        classifiers = [view.classifiers for view in self.views if view.is_trained]
        scores = joint_scores(classifiers, views, self.weights, self._folds(block))
        leaves, distances = self.hierarchy.leaves.place(views, labels), -self.nearness(block)
        confidence = self.confidence(self._own_centroids(block), leaves, scores, distances)
        return with_confidence(vote, confidence)

    def nearness(self, block: Block) -> np.ndarray:
        """Give ``score_samples``: minus each sample's distance from the nearest prototypes."""
        if self.prototypes is None:
            raise Outdated("This model was saved by a release without score_samples. Fit it again.")
        return self.prototypes.scores(block.trained_components, self.weights, self._folds(block))

    def score(self, samples: Samples, device: torch.device, all_views: bool) -> float:
        """Score the predicted labels on a fixed subsample, by all views or the trained ones."""
        samples = samples.without_blanks()
        if not len(samples):
            return 0.0
        samples = samples[sample_rows(samples.mask, SCORED_ROWS, np.random.default_rng(0))]
        pairs = zip(self.preprocessors, samples.views, strict=True)
        components = [fitted.components(view, samples.batch) for fitted, view in pairs]
        labels = self.predict(samples, device)
        weights = np.ones(len(self.views)) if all_views else self.vote.weights
        if self.views[0].sharpness is None:  # an older saved model keeps the score that it had
            counted = compress(components, [all_views or view.is_trained for view in self.views])
            return modularity_score(list(counted), labels, samples.batch)
        return self.predictability(components, labels, samples.batch, weights)

    def predictability(
        self,
        components: list[Components],
        labels: np.ndarray,
        batch: np.ndarray | None,
        weights: np.ndarray,
    ) -> float:
        """Score ``labels`` by the views' cross-fitted classifiers, given all their components."""
        pairs = list(zip(self.views, components, strict=True))
        folds = np.zeros(len(labels), dtype=int)
        if self.folds is not None:
            folds = self.folds.of([own for view, own in pairs if view.is_trained])
        scores = np.stack(
            [
                log_likelihoods(view.classifiers, own, folds) / (view.sharpness or 1)
                for view, own in pairs
            ]
        )
        clusters = self.clusters_of_centroids
        by_cluster = [scores[..., clusters == k].max(axis=-1) for k in range(self.n_clusters)]
        present = np.array([own.present for own in components])
        return predictability(np.stack(by_cluster, axis=-1), present, weights, labels, batch)

    def _own_centroids(self, block: Block) -> np.ndarray:
        """Mark the centroids of each sample's cluster, with shape (n_samples, n_centroids)."""
        return block.labels[:, None] == self.clusters_of_centroids

    def _folds(self, block: Block) -> np.ndarray:
        if self.folds is None:
            return np.zeros(len(block.samples), dtype=int)
        return self.folds.of(block.trained_components)

    @property
    def _is_builtin(self) -> bool:
        """Whether all networks are built in. A user's may not run in float32, or in threads."""
        return all(is_builtin(view.factory) for view in self.views)

    def _map(
        self,
        function: Callable[[Block], Result],
        samples: Samples,
        device: torch.device,
        dtype: type[np.floating],
    ) -> Iterator[tuple[slice, Result]]:
        """Yield the rows of each block, and the result of ``function`` on it."""

        def run(rows: slice) -> tuple[slice, Result]:
            with isolated(device):
                edits = self.overrides, self.centroid_clusters
                block = Block(self.views, self.vote, samples[rows], device, dtype, *edits)
                return rows, function(block)

        size = block_size([view.preprocessor.scaler.shape for view in self.views])
        blocks = [slice(start, start + size) for start in range(0, len(samples), size)]
        return in_threads(run, blocks, serial=device.type != "cpu" or not self._is_builtin)


def cluster_scores(block: Block) -> Tensor:
    return block.proba


def view_scores(block: Block) -> Tensor:
    """Give each view's soft assignments, with NaN for a view that was left out."""
    q = block.view_proba.clone()
    q[:, np.flatnonzero([not view.is_trained for view in block.views])] = torch.nan
    return q


def _as_array(values: Tensor | np.ndarray) -> np.ndarray:
    return values.cpu().numpy() if isinstance(values, Tensor) else values


def _best(scores: Tensor | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the argmax, and mark the samples for which a runner-up is close to it."""
    scores = _as_array(scores)
    best = scores.argmax(axis=-1, keepdims=True)
    top = np.take_along_axis(scores, best, axis=-1)
    rivals = np.count_nonzero(scores >= top - _CLOSE_CALL * np.abs(top), axis=-1) > 1
    return np.where(np.isnan(top), -1, best)[..., 0], rivals.reshape(len(scores), -1).any(axis=1)
