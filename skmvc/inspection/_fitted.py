"""Access to a fitted clusterer and its input, whether it stands alone or ends a Pipeline."""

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

_NEAR_TIE = 0.97  # a number of clusters with this share of the best score is nearly as good


def has_steps(estimator: Any) -> bool:
    """Return whether any step of a Pipeline comes before the clusterer."""
    return isinstance(estimator, Pipeline) and (len(estimator) > 1 or has_steps(estimator[-1]))


def last_step(estimator: Any) -> SDMVCClustering:
    """Return the clusterer, which need not be fitted."""
    if isinstance(estimator, Pipeline):
        return last_step(estimator[-1])
    if not isinstance(estimator, SDMVCClustering):
        raise TypeError(
            f"Pass an SDMVCClustering, or a Pipeline that ends in one; got {estimator!r}."
        )
    return estimator


def fitted_step(estimator: Any) -> SDMVCClustering:
    """Return the clusterer, or raise ``NotFittedError``."""
    step = last_step(estimator)
    check_is_fitted(step)
    return step


def last_input(estimator: Any, X: Any) -> Any:
    """Pass ``X`` through the steps that come before the clusterer."""
    if not isinstance(estimator, Pipeline):
        return X
    if len(estimator) > 1:
        X = estimator[:-1].transform(X)
    return last_input(estimator[-1], X)


def raw_views(X: Any, name: str = "X") -> list[View]:
    """Return the views of ``X`` without parsing any value. One matrix is a view of this name."""
    samples = as_samples(X)
    return [View.wrap(name, X)] if samples is None else list(samples.views)


def read_samples(estimator: Any, X: Any) -> Samples:
    """Return the checked samples that reach the clusterer, with ids even if a step drops them."""
    _, samples = read_input(fitted_step(estimator), last_input(estimator, X))
    if samples.ids is not None or not has_steps(estimator):
        return samples
    if hasattr(X, "iloc"):
        return replace(samples, ids=X.index.to_numpy())
    given = as_samples(X)
    return samples if given is None else replace(samples, ids=given.ids)


def model_for(estimator: Any, samples: Samples) -> tuple[Model, torch.device]:
    """Return the fitted model, extended to any new batches of the samples, and its device."""
    step = fitted_step(estimator)
    return get_model(step).with_batches_of(samples), inference_device(step.device)


def predict_samples(estimator: Any, samples: Samples) -> np.ndarray:
    """Predict the clusters of the samples that ``read_samples`` returned."""
    model, device = model_for(estimator, samples)
    return model.predict(samples, device)


def starts_from_labels(step: SDMVCClustering) -> bool:
    """Return whether ``init`` holds a label for each sample, rather than naming a method."""
    return not (isinstance(step.init, str) or hasattr(step.init, "fit_predict"))


def given_names(estimator: Any) -> list[str | None]:
    """Return each cluster's name; None if it has no name other than its number."""
    names = fitted_step(estimator).cluster_names_
    return [
        None if name is None or str(name) == str(cluster) else str(name)
        for cluster, name in enumerate(names)
    ]


def cluster_captions(estimator: Any) -> list[str]:
    """Return each cluster's number and any name, as in ``["0: B cell", "1"]``."""
    return [
        str(cluster) if name is None else f"{cluster}: {name}"
        for cluster, name in enumerate(given_names(estimator))
    ]


def describe_near_ties(estimator: Any) -> str | None:
    """Say which numbers of clusters scored nearly as well as the one that ``"auto"`` chose."""
    step = fitted_step(estimator)
    scores, chosen = step.n_clusters_scores_, step.n_clusters_
    if not scores or max(scores, key=scores.__getitem__) != chosen:
        return None  # the user gave the number, or has changed it since
    rivals = [k for k in sorted(scores) if k != chosen and scores[k] >= _NEAR_TIE * scores[chosen]]
    if not rivals:
        return None
    return (
        f"The choice of {chosen} clusters was nearly tied: {' or '.join(map(str, rivals))} would "
        "suit the data almost as well."
    )
