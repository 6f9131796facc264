"""The parameters that training needs, with every ``"auto"`` worked out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import torch

from ..._runtime import resolve_device

# A round is about two passes over the rows. It is kept long enough for the networks to fit their
# target, and short enough to bound its cost.
_ROWS_PER_STEP = 64
_ROUND_RANGE = 120, 160
_SHORTEST_ROUND = 30  # a few dozen rows need no more steps than there are rows
# Many views seldom all agree by chance, so fewer aligned rounds are evidence enough.
_FEW_VIEWS = 3
_PATIENCE_FEW_VIEWS, _PATIENCE_MANY_VIEWS = 3, 2
# Among this many views, the embeddings of widest range would dominate the global features.
_RESCALE_FROM_VIEWS = 6


@dataclass(frozen=True, eq=False)
class Settings:
    """How the networks are trained. Most fields are the estimator's parameters of the same name."""

    embedding_dim: int | None  # None: it follows the number of clusters
    init_weight: float
    target: str | Callable[..., Any]
    extra_loss: Callable[..., Any] | None
    gamma: float
    noise: float | None  # None: it follows the number of rows and the spread of the inputs
    pretrain_epochs: int
    update_interval: int  # the number of steps in the first round
    later_interval: int  # the number of steps in each later round
    max_iter: int
    tol: float | None
    settled_rounds: int  # how many rounds in a row must meet tol
    alignment_threshold: float | None
    alignment_patience: int
    rescale_embeddings: bool | str  # True is min-max scaling
    kmeans_restarts: int
    batch_size: int
    learning_rate: float
    learning_rate_decay: float
    device: torch.device
    precision: str
    cuda_optimizations: bool
    verbose: int
    # Whether all networks are the paper's, and so train as in the authors' code: with Keras' Adam,
    # batches in a fixed order, and k-means run to convergence.
    published: bool
    unscaled: list[str]  # the names of the views whose scale is None

    @classmethod
    def resolve(
        cls,
        params: Mapping[str, Any],
        n_rows: int,
        n_views: int,
        *,
        published: bool = False,
        unscaled: list[str] | None = None,
    ) -> Self:
        """Work out the settings that are ``"auto"`` whatever the start, for ``n_rows`` of training.

        The start has already filled in its own among the ``params``.
        """
        values = {field.name: params.get(field.name) for field in fields(cls)}
        values = {name: _as_builtin(value) for name, value in values.items()}
        has_few_views = n_views <= _FEW_VIEWS
        automatic = {
            "embedding_dim": None,
            "noise": None,
            "alignment_patience": _PATIENCE_FEW_VIEWS if has_few_views else _PATIENCE_MANY_VIEWS,
            "rescale_embeddings": n_views >= _RESCALE_FROM_VIEWS,
        }
        resolved = with_automatic(values, automatic)
        resolved["batch_size"] = min(resolved["batch_size"], n_rows)
        resolved["device"] = resolve_device(resolved["device"])
        resolved["published"] = published
        resolved["unscaled"] = unscaled or []
        return cls(**resolved)

    def standardizes(self, name: str) -> bool:
        """Tell whether training must allow for this view's values being of any size."""
        return name in self.unscaled and not self.published


def with_automatic(params: Mapping[str, Any], automatic: Mapping[str, Any]) -> dict[str, Any]:
    """Replace each parameter that is ``"auto"`` by its ``automatic`` value, if it has one."""
    chosen = {name: value for name, value in automatic.items() if params[name] == "auto"}
    return {**params, **chosen}


def automatic_round_length(n_rows: int) -> int:
    """Give the number of steps in a round for ``update_interval="auto"``."""
    usual = int(np.clip(n_rows // _ROWS_PER_STEP, *_ROUND_RANGE))
    return min(max(n_rows, _SHORTEST_ROUND), usual)


def _as_builtin(value: Any) -> Any:
    """Turn a NumPy scalar, as a parameter grid may hold, into the plain number that torch takes."""
    return value.item() if isinstance(value, np.generic) else value
