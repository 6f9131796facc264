"""Treating a clusterer, and a Pipeline that ends in one, alike."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._data import Samples, View, as_samples
from .._runtime import inference_device
from .._sdmvc.estimator import SDMVCClustering, get_model, read_input
from .._sdmvc.model.model import Model


def has_steps(estimator: Any) -> bool:
    """Whether anything comes between ``X`` and the clusterer."""
    return isinstance(estimator, Pipeline) and (len(estimator) > 1 or has_steps(estimator[-1]))


def last_step(estimator: Any) -> SDMVCClustering:
    if isinstance(estimator, Pipeline):
        return last_step(estimator[-1])
    if not isinstance(estimator, SDMVCClustering):
        raise TypeError(
            f"Pass an SDMVCClustering, or a Pipeline that ends in one; got {estimator!r}."
        )
    return estimator


def fitted_step(estimator: Any) -> SDMVCClustering:
    check_is_fitted(last_step(estimator))
    return last_step(estimator)


def last_input(estimator: Any, X: Any) -> Any:
    """``X`` as it reaches the clusterer."""
    if not isinstance(estimator, Pipeline):
        return X
    return last_input(estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X)


def given_views(X: Any, name: str = "X") -> list[View]:
    """The views with their cells as they were passed. One matrix is one view, of this ``name``."""
    samples = as_samples(X)
    return [View.wrap(name, X)] if samples is None else list(samples.views)


def read_samples(estimator: Any, X: Any) -> Samples:
    """The checked samples that reach the clusterer, with their ids even if a step dropped them."""
    _, samples = read_input(fitted_step(estimator), last_input(estimator, X))
    if samples.ids is not None or not has_steps(estimator):
        return samples
    if hasattr(X, "iloc"):
        return replace(samples, ids=X.index.to_numpy())
    given = as_samples(X)
    return samples if given is None else replace(samples, ids=given.ids)


def predict_samples(estimator: Any, samples: Samples) -> np.ndarray:
    """The clusters of samples that have been read already."""
    model, device = ready_for(estimator, samples)
    return model.predict(samples, device)


def ready_for(estimator: Any, samples: Samples) -> tuple[Model, torch.device]:
    """The fitted model, with any new batches among the samples mapped, and where to run it."""
    step = fitted_step(estimator)
    return get_model(step).with_batches_of(samples), inference_device(step.device)


def cluster_labels(estimator: Any) -> list[str]:
    """Each cluster's number, and its name if it has another."""
    return [
        str(k) if name is None or str(name) == str(k) else f"{k}: {name}"
        for k, name in enumerate(fitted_step(estimator).cluster_names_)
    ]
