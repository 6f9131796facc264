"""The parameters in the frozen form in which they travel through a fit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import torch

from ._params import checked_per_view, checked_weights
from ._runtime import resolve_device

# A principal component takes many rows to estimate; the cap keeps the networks small.
_ROWS_PER_COMPONENT = 20
_PROJECTION_RANGE = 64, 128
# A round is about two passes over the rows, but long enough to fit its target, and bounded in cost.
_ROWS_PER_STEP = 64
_ROUND_RANGE = 120, 160
_SHORTEST_ROUND = 30  # a few dozen rows need no more steps than there are rows
_LATER_ROUNDS_SHORTER = 3  # the first round learns a given start, and the others only adjust it
# k-means needs trained embeddings to start from; a start from labels does not. They are as
# good for it after this many rows, about 800 batches, as after more.
_PRETRAIN_ROWS, _MAX_PRETRAIN_EPOCHS = 100_000, 50
# From labels there is little left to learn after a round or two, so the rate falls fast and the
# labels settle. From k-means, the clusters themselves are still forming.
_DECAY_FROM_LABELS, _DECAY_FROM_KMEANS = 0.35, 0.8
# Networks that saw few rows are poor judges of the start, so its weight as a prior falls as 1 / n.
_PRIOR_TIMES_ROWS, _MAX_PRIOR_WEIGHT = 250, 0.25
# Many views seldom all agree by chance, so fewer aligned rounds are evidence enough.
_FEW_VIEWS = 3
_PATIENCE_FEW_VIEWS, _PATIENCE_MANY_VIEWS = 3, 2
# Among this many views, the embeddings of widest range would dominate the global features.
_RESCALE_FROM_VIEWS = 6


@dataclass(frozen=True, eq=False)
class Settings:
    """The parameters that fitting needs, with each ``"auto"`` that depends on size worked out.

    The number of clusters is not among them. It is an argument of the stages that need it, so that
    the others can serve several.
    """

    autoencoder: list[Any]
    embedding_dim: int | None  # None: it follows the number of clusters
    scale: list[str | None]
    unscaled: list[str]  # the names of the views whose scale is None
    projection_dim: int | None
    is_projection_explicit: bool
    pretrained: Any
    memory: Any
    view_weights: np.ndarray | None  # None: views count equally, unless they are screened out
    start: str  # where the first target comes from: "consensus", "k-means" or "labels"
    init_weight: float
    target: str | Callable[..., Any]
    extra_loss: Callable[..., Any] | None
    gamma: float
    noise: float | None  # None: it follows the number of rows and the spread of the inputs
    pretrain_epochs: int
    update_interval: int
    later_interval: int  # the same, from the second round on
    max_iter: int
    tol: float | None
    settled_rounds: int  # how many in a row must meet tol
    alignment_threshold: float | None
    alignment_patience: int
    rescale_embeddings: bool | str  # True is min-max scaling
    kmeans_restarts: int
    batch_size: int
    learning_rate: float
    learning_rate_decay: float
    max_samples: int
    device: torch.device
    precision: str
    cuda_optimizations: bool
    verbose: int

    @property
    def published(self) -> bool:
        """Whether all networks are the paper's, and so train as in the authors' code.

        Its learning rate and epochs were chosen for Keras' Adam, batches in a fixed order, and
        k-means run to convergence.
        """
        return all(isinstance(choice, str) and choice == "paper" for choice in self.autoencoder)

    @classmethod
    def resolve(
        cls, params: Mapping[str, Any], n_samples: int, names: list[str], start: str
    ) -> Self:
        values: dict[str, Any] = {field.name: params.get(field.name) for field in fields(cls)} | {
            "start": start
        }
        values = {k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()}
        for name in ("autoencoder", "scale"):
            values[name] = checked_per_view(name, values[name], names)
        n_training = min(values["max_samples"] or n_samples, n_samples)
        values["view_weights"] = checked_weights(values["view_weights"], names)
        few_views = len(names) <= _FEW_VIEWS
        round_length = int(np.clip(n_training // _ROWS_PER_STEP, *_ROUND_RANGE))
        values["unscaled"] = [n for n, s in zip(names, values["scale"], strict=True) if s is None]
        values["is_projection_explicit"] = isinstance(values["projection_dim"], int)
        from_kmeans = start == "k-means"
        refines = not from_kmeans and values["target"] == "unified"
        prior_weight = min(_PRIOR_TIMES_ROWS / n_training, _MAX_PRIOR_WEIGHT)
        n_epochs = min(-(-_PRETRAIN_ROWS // n_training), _MAX_PRETRAIN_EPOCHS)
        automatic = {
            "embedding_dim": None,
            "projection_dim": int(np.clip(n_training // _ROWS_PER_COMPONENT, *_PROJECTION_RANGE)),
            "pretrain_epochs": n_epochs if from_kmeans or not values["max_iter"] else 0,
            "init_weight": prior_weight if refines else 0.0,
            "learning_rate_decay": _DECAY_FROM_KMEANS if from_kmeans else _DECAY_FROM_LABELS,
            "noise": None,
            "update_interval": min(max(n_training, _SHORTEST_ROUND), round_length),
            "alignment_patience": _PATIENCE_FEW_VIEWS if few_views else _PATIENCE_MANY_VIEWS,
            "rescale_embeddings": len(names) >= _RESCALE_FROM_VIEWS,
        }
        shortens = refines and values["update_interval"] == "auto"
        values |= {name: value for name, value in automatic.items() if values[name] == "auto"}
        values["later_interval"] = values["update_interval"] // (
            _LATER_ROUNDS_SHORTER if shortens else 1
        )
        values["settled_rounds"] = 2 if from_kmeans else 1  # k-means may move after a quiet round
        if values["rescale_embeddings"] == "whiten" and not from_kmeans:
            values["rescale_embeddings"] = False
        values["max_samples"] = n_training
        values["batch_size"] = min(values["batch_size"], n_training)
        values["device"] = resolve_device(values["device"])
        return cls(**values)

    def standardizes(self, name: str) -> bool:
        """Whether training must allow for this view's values being of any size."""
        return name in self.unscaled and not self.published

    def check_n_clusters(self, n_clusters: int) -> None:
        if self.max_samples < n_clusters:
            raise ValueError(
                f"max_samples={self.max_samples} should be >= n_clusters={n_clusters}."
            )
