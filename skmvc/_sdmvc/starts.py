"""The starts, one class for each form of ``init``.

A start chooses the first labels, the target and the vote of Algorithm 1, the default network,
whether views are weighted, and the ``"auto"`` settings of training.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from .._data import NO_LABEL, Samples
from ..autoencoders import DenseAutoencoder
from ..cluster._problem import ClusteringProblem, FirstLabels
from ..preprocessing._concatenation import Concatenation
from ..preprocessing._training_set import TrainingSet
from .known_labels import KnownLabels
from .training.algorithm import State
from .training.loop import train_from_kmeans, train_from_labels
from .training.settings import automatic_round_length, with_automatic
from .training.trainer import Trainer

# Embeddings are as good for k-means after this many rows, about 800 batches, as after more.
_PRETRAIN_ROWS = 100_000
_MAX_PRETRAIN_EPOCHS = 50
# From labels there is little left to learn after a round or two, so the learning rate falls fast
# and the labels settle. From k-means, the clusters themselves are still forming.
_DECAY_FROM_LABELS = 0.35
_DECAY_FROM_KMEANS = 0.8
_LATER_ROUNDS_SHORTER = 3  # the first round learns the first labels, and the others only adjust
# Networks that saw few rows correct the first labels poorly, so init_weight falls as 1 / n_rows.
_PRIOR_TIMES_ROWS = 250
_MAX_PRIOR_WEIGHT = 0.25
_ONE_WIDE_LAYER = (256,)


@dataclass(frozen=True, eq=False)
class Start(ABC):
    """The interface of a start."""

    known: KnownLabels  # the labels that the user gave, for some samples, for all or for none

    hidden_layer_sizes: ClassVar[tuple[int, ...]] = 128, 128  # of the default dense network
    # Whether views count by their estimated weights. Otherwise all views in use count equally.
    weighs_views: ClassVar[bool] = True

    def fitted(
        self, training: TrainingSet, weights: np.ndarray, n_clusters: int | None, seed: int
    ) -> Self:
        """Do whatever needs the prepared views and is the same for every restart."""
        return self

    @property
    def n_clusters(self) -> int | None:
        """The number of clusters, if the start leaves no choice."""
        return None

    def dense_autoencoder(self, n_clusters: int) -> DenseAutoencoder:
        """Give the dense network for ``autoencoder="auto"``.

        Layers with fewer units than there are clusters learn them too slowly, and so lose some.
        """
        is_too_narrow = min(self.hidden_layer_sizes) < n_clusters
        return DenseAutoencoder(_ONE_WIDE_LAYER if is_too_narrow else self.hidden_layer_sizes)

    def strata(self, training: TrainingSet) -> np.ndarray:
        """Give the groups of training rows that must all be among the landmarks; -1 for none."""
        return training.strata

    @abstractmethod
    def resolve(self, params: Mapping[str, Any], n_rows: int) -> dict[str, Any]:
        """Fill in the training parameters whose automatic value depends on the start."""

    @abstractmethod
    def first_labels(
        self, problem: ClusteringProblem, rows: np.ndarray, restart: int
    ) -> FirstLabels | None:
        """Label the problem's rows, which are these ``rows`` of the samples that have a view.

        Return None if the pretrained networks are to give the labels.
        """

    @abstractmethod
    def train(self, trainer: Trainer, first: FirstLabels | None) -> Iterator[State]:
        """Run Algorithm 1 with this start's target and vote."""


class KMeansStart(Start):
    """The paper's start: k-means on the embeddings of pretrained autoencoders."""

    weighs_views = False

    def resolve(self, params: Mapping[str, Any], n_rows: int) -> dict[str, Any]:
        automatic = {
            "pretrain_epochs": _pretrain_epochs(n_rows),
            "init_weight": 0.0,
            "learning_rate_decay": _DECAY_FROM_KMEANS,
            "update_interval": automatic_round_length(n_rows),
        }
        resolved = with_automatic(params, automatic)
        resolved["later_interval"] = resolved["update_interval"]
        resolved["settled_rounds"] = 2  # k-means may move again after one quiet round
        return resolved

    def first_labels(self, problem: ClusteringProblem, rows: np.ndarray, restart: int) -> None:
        return None

    def train(self, trainer: Trainer, first: FirstLabels | None) -> Iterator[State]:
        return train_from_kmeans(trainer)


class LabelStart(Start):
    """The user's label for every sample."""

    @property
    def n_clusters(self) -> int | None:
        return len(self.known.classes)

    def resolve(self, params: Mapping[str, Any], n_rows: int) -> dict[str, Any]:
        refines = params["target"] == "unified"
        automatic = {
            "pretrain_epochs": 0 if params["max_iter"] else _pretrain_epochs(n_rows),
            "init_weight": min(_PRIOR_TIMES_ROWS / n_rows, _MAX_PRIOR_WEIGHT) if refines else 0.0,
            "learning_rate_decay": _DECAY_FROM_LABELS,
            "update_interval": automatic_round_length(n_rows),
        }
        resolved = with_automatic(params, automatic)
        resolved["later_interval"] = resolved["update_interval"]
        if refines and params["update_interval"] == "auto":
            resolved["later_interval"] //= _LATER_ROUNDS_SHORTER
        resolved["settled_rounds"] = 1
        if params["rescale_embeddings"] == "whiten":  # whitening only serves k-means
            resolved["rescale_embeddings"] = False
        return resolved

    def first_labels(
        self, problem: ClusteringProblem, rows: np.ndarray, restart: int
    ) -> FirstLabels:
        return problem.complete(self.known.labels(problem.n_clusters)[rows])

    def train(self, trainer: Trainer, first: FirstLabels | None) -> Iterator[State]:
        assert first is not None
        return train_from_labels(trainer, first.labels, first.is_known)


class ConsensusStart(LabelStart):
    """The default: the labels of ``ConsensusClustering``, steered by any known labels."""

    # Networks that only refine the consensus are as accurate at this width, in half the time.
    hidden_layer_sizes = 64, 64

    @property
    def n_clusters(self) -> None:
        return None

    def first_labels(
        self, problem: ClusteringProblem, rows: np.ndarray, restart: int
    ) -> FirstLabels:
        return problem.cluster(self.known.labels(problem.n_clusters)[rows], restart)


@dataclass(frozen=True, eq=False)
class ClustererStart(LabelStart):
    """The labels that another clusterer gives to the concatenated components."""

    clusterer: Any
    labels: np.ndarray | None = None  # of every sample, once fitted; -1 where not known

    def fitted(
        self, training: TrainingSet, weights: np.ndarray, n_clusters: int | None, seed: int
    ) -> Self:
        used = np.flatnonzero(weights)
        components = [training.views[v].components for v in used]
        x = Concatenation.fit(components, weights[used])(components).astype(np.float64)
        found = np.asarray(_seeded_clone(self.clusterer, seed).fit_predict(x))

        is_known = found != NO_LABEL
        classes, codes = np.unique(found[is_known], return_inverse=True)
        # Samples that the clusterer left unlabelled can make up clusters that it did not find.
        is_too_few = len(classes) < (n_clusters or 1) and (is_known.all() or not len(classes))
        if is_too_few or len(classes) > (n_clusters or len(classes)):
            raise ValueError(
                f"init={self.clusterer!r} found {len(classes)} cluster(s), but "
                f"n_clusters={n_clusters or 'auto'!r}. Change the clusterer's settings, or let it "
                "decide with n_clusters='auto'."
            )
        labels = np.full(len(training.samples), NO_LABEL)
        labels[training.rows[is_known]] = codes
        return replace(self, labels=labels)

    @property
    def n_clusters(self) -> int | None:
        return None if self.labels is None else int(self.labels.max()) + 1

    def strata(self, training: TrainingSet) -> np.ndarray:
        assert self.labels is not None
        return self.labels[training.rows]

    def first_labels(
        self, problem: ClusteringProblem, rows: np.ndarray, restart: int
    ) -> FirstLabels:
        assert self.labels is not None
        if self.n_clusters == problem.n_clusters:
            return problem.complete(self.labels[rows])
        return problem.cluster(self.labels[rows], restart)


NAMED_STARTS: dict[str, type[Start]] = {"consensus": ConsensusStart, "k-means": KMeansStart}


def choose_start(init: Any, known_labels: Any, samples: Samples, n_clusters: int | None) -> Start:
    """Make the start that ``init`` asks for. Its labels cover the samples that have a view."""
    is_consensus = isinstance(init, str) and init == "consensus"
    if known_labels is not None and not is_consensus:
        raise ValueError("known_labels steer the consensus start. Leave init='consensus'.")
    if isinstance(init, str):
        known = KnownLabels.read("known_labels", known_labels, samples, n_clusters)
        return NAMED_STARTS[init](known.without_blanks(samples))
    if hasattr(init, "fit_predict"):
        known = KnownLabels.read("init", None, samples, n_clusters)
        return ClustererStart(known.without_blanks(samples), init)

    try:
        known = KnownLabels.read("init", init, samples, n_clusters).without_blanks(samples)
    except ValueError as error:
        error.add_note("Cross-validation cuts fit(X, known_labels=...), but not init.")
        raise
    if np.any(known.codes == NO_LABEL):
        return ConsensusStart(known)
    if n_clusters and len(known.classes) < n_clusters:
        raise known.wrong_count("init", n_clusters)
    return LabelStart(known)


def _pretrain_epochs(n_rows: int) -> int:
    return min(math.ceil(_PRETRAIN_ROWS / n_rows), _MAX_PRETRAIN_EPOCHS)


def _seeded_clone(clusterer: Any, seed: int) -> Any:
    """Clone a clusterer, and seed whatever in it has no ``random_state`` of its own."""
    copy = clone(clusterer, safe=False)
    params = copy.get_params() if hasattr(copy, "get_params") else {}
    for name, value in params.items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            copy.set_params(**{name: seed})
    return copy
