"""The parameters of ``SDMVCClustering``: what each may be, and their published values."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch

from .._parameters import (
    AUTO,
    BOOLEAN,
    NON_NEGATIVE,
    NONE,
    PER_VIEW,
    Rule,
    Rules,
    check_parameter,
    check_parameters,
    entries_by_key,
    integer,
    number,
    option,
    per_view,
)
from ..cluster._estimator import CLUSTERING_RULES
from ..preprocessing._estimator import PREPROCESSING_LIMITS, PREPROCESSING_RULES
from .starts import NAMED_STARTS

PAPER = {
    "view_weights": {},  # a view that the dict omits has the weight 1
    "autoencoder": "paper",
    "embedding_dim": 10,
    "scale": "unit",
    "projection_dim": None,
    "init": "k-means",
    "init_weight": 0.0,
    "gamma": 0.1,
    "noise": 0.0,
    "pretrain_epochs": 500,
    "update_interval": 1000,
    "max_iter": 30,
    "tol": 0.001,
    "alignment_threshold": 0.9,
    "alignment_patience": "auto",
    "rescale_embeddings": "auto",
    "kmeans_restarts": 100,
    "batch_size": 256,
    "learning_rate": 0.001,
    "learning_rate_decay": 1.0,
    "max_samples": None,
    "precision": "float32",
}

# These lie far above any use. Parameters that are mere upper bounds, such as max_iter, max_samples
# and batch_size, cost nothing when they are huge. A saved model is not held to the limits.
LIMITS = PREPROCESSING_LIMITS | {
    "embedding_dim": 10_000,
    "pretrain_epochs": 1_000_000,
    "update_interval": 1_000_000,
    "kmeans_restarts": 100_000,
    "n_init": 10_000,
    "n_jobs": 10_000,
}

_SHARE = number(Real, "a number from 0 to 1", lambda x: 0 <= x <= 1)
_FUNCTION = Rule("a function", callable)
_AUTOENCODER = [
    AUTO,
    option("paper"),
    Rule(
        "a factory (not a live module)",
        lambda x: callable(x) and not isinstance(x, torch.nn.Module),
    ),
]
_TRAINING_RULES: Rules = {
    "autoencoder": [*_AUTOENCODER, PER_VIEW],
    "embedding_dim": [AUTO, integer(1)],
    "init": [
        *map(option, NAMED_STARTS),
        Rule("a clusterer", lambda x: hasattr(x, "fit_predict") and not isinstance(x, type)),
        Rule("an array of labels", lambda x: isinstance(x, list | tuple) or np.ndim(x) == 1),
    ],
    "init_weight": [AUTO, _SHARE],
    "target": [option("unified"), option("own"), _FUNCTION],
    "extra_loss": [NONE, _FUNCTION],
    "gamma": [NON_NEGATIVE],
    "noise": [AUTO, NON_NEGATIVE],
    "pretrain_epochs": [AUTO, integer(0)],
    "update_interval": [AUTO, integer(1)],
    "max_iter": [integer(0)],
    "tol": [NONE, _SHARE],
    "alignment_threshold": [NONE, _SHARE],
    "alignment_patience": [AUTO, integer(1)],
    "rescale_embeddings": [option("whiten"), AUTO, BOOLEAN],
    "kmeans_restarts": [integer(1)],
    "batch_size": [integer(1)],
    "learning_rate": [number(Real, "a positive number", lambda x: 0 < x < math.inf)],
    "learning_rate_decay": [
        AUTO,
        number(Real, "a number above 0, up to 1", lambda x: 0 < x <= 1),
    ],
    "max_samples": [NONE, integer(1)],
    "n_init": [integer(1)],
    "n_jobs": [NONE, number(Integral, "an integer other than 0", lambda x: x != 0)],
    "device": [Rule("a device's name", lambda x: isinstance(x, str | torch.device))],
    "precision": [AUTO, option("float32"), option("bfloat16")],
    "cuda_optimizations": [BOOLEAN],
    "verbose": [BOOLEAN, integer(0)],
}
_RULES = CLUSTERING_RULES | PREPROCESSING_RULES | _TRAINING_RULES


def read_params(estimator: Any) -> dict[str, Any]:
    """Read the parameters of ``SDMVCClustering``. A subclass's ``get_params`` may have others."""
    return {name: getattr(estimator, name) for name in _RULES}


def check_params(estimator: Any) -> None:
    """Raise a ValueError for the first parameter that has no valid form."""
    _check_brackets(estimator.autoencoder)
    check_parameters(estimator, _RULES)


def autoencoder_per_view(autoencoder: Any, names: list[str]) -> list[Any]:
    """Give each view's entry of the ``autoencoder`` parameter, checked."""
    _check_brackets(autoencoder)
    choices = per_view("autoencoder", autoencoder, names)
    for choice in choices:
        check_parameter("autoencoder", choice, _AUTOENCODER)
    return choices


def _check_brackets(autoencoder: Any) -> None:
    """Catch the slip of passing a factory's class in place of an instance of it."""
    for choice in [autoencoder, *entries_by_key(autoencoder).values()]:
        is_class = isinstance(choice, type) and not issubclass(choice, torch.nn.Module)
        if is_class and "__call__" in dir(choice):
            raise ValueError(
                f"The 'autoencoder' parameter got the class {choice.__name__}, and needs an "
                f"instance. Add brackets: autoencoder={choice.__name__}()."
            )
