"""Checking a loaded model, so that a damaged file fails at once and not in some later call."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from numbers import Real
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

import numpy as np

from .._data import Layout
from .._sdmvc.estimator import SDMVCClustering, get_model
from .._sdmvc.model.model import Model
from ..preprocessing._kinds.table import Table

_ATTRIBUTES = {
    **dict.fromkeys(["labels_", "view_labels_", "init_labels_", "view_importances_"], np.ndarray),
    **dict.fromkeys(["n_clusters_", "n_features_in_", "n_iter_"], int),
    "aligned_rate_": float,
    "converged_": bool,
    "device_": str | None,
    "history_": list[dict[str, Any]],
    "view_names_": list[str],
    "view_kinds_": list[str | None],
}
_CLASSES = {cls: cls for cls in (NoneType, bool, int, str, np.ndarray)} | {float: Real}


def check_loaded(estimator: SDMVCClustering) -> None:
    """Raise a ValueError unless each part is of its declared type, and agrees with the others."""
    model = get_model(estimator)
    for name, hint in _ATTRIBUTES.items():
        if not _is_a(getattr(estimator, name), hint):
            raise ValueError(f"{name} is of the wrong type")
    _check_fields(model)
    for part, agrees in _agreements(estimator, model):
        if not agrees:
            raise ValueError(f"its {part} do not fit the rest")


def _check_fields(part: Any) -> None:
    """Check each field of a dataclass against its annotation."""
    for field in fields(part):
        if not _is_a(getattr(part, field.name), field.type):
            raise ValueError(f"{type(part).__name__}.{field.name} is of the wrong type")


def _is_a(value: Any, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if is_dataclass(value):  # never read from the file, but built by its class
        _check_fields(value)
        return True
    if origin is UnionType:
        return any(_is_a(value, argument) for argument in arguments)
    if origin is dict:
        return isinstance(value, dict) and all(_is_a(v, arguments[1]) for v in value.values())
    if origin in (list, tuple):  # JSON does not tell them apart
        if not isinstance(value, list | tuple):
            return False
        hints = arguments[:1] * len(value) if origin is list or ... in arguments else arguments
        return len(hints) == len(value) and all(map(_is_a, value, hints))
    return not is_dataclass(hint) and isinstance(value, _CLASSES.get(hint, object))


def _agreements(estimator: SDMVCClustering, model: Model) -> Iterator[tuple[str, bool]]:
    layouts = [view.preprocessor.layout for view in model.views]
    n_samples, n_views, k = len(estimator.labels_), len(layouts), model.n_clusters
    labels = [estimator.labels_, estimator.init_labels_, *estimator.view_labels_.T]
    labels += [] if model.tree is None else [model.leaves]
    yield "labels", all(_are_positions(part, n_samples) for part in labels)
    yield "clusters", estimator.n_clusters_ == k and estimator.cluster_names_.shape == (k,)
    yield "centroids", np.array_equal(model.centers, estimator.cluster_centers_)
    yield "views' names", estimator.view_names_ == [layout.name for layout in layouts]
    by_view = estimator.view_kinds_, estimator.view_importances_, model.vote.weights
    yield "views' kinds or weights", all(len(part) == n_views for part in by_view)
    yield "summaries", len(model.summaries) in (0, n_views)
    yield "feature names", _is_a(list(getattr(estimator, "feature_names_in_", [])), list[str])
    widths = [*filter(None, model.widths)]
    for name in ("folds", "prototypes", "embedding"):
        yield name, getattr(model, name) is None or getattr(model, name).has_valid_shapes(widths)
    if model.overrides is not None:  # they name centroids, of which a merged cluster has several
        yield (
            "overrides",
            model.overrides.has_valid_shapes(widths, len(model.clusters_of_centroids)),
        )
    if model.confidence is not None:
        n_leaves = len(model.hierarchy.leaves.clusters)
        yield (
            "confidences",
            model.prototypes is not None and model.confidence.has_valid_shapes(n_leaves),
        )
    if model.tree is not None:
        yield "leaves", len(model.tree.leaves.maps) == len(model.weights)
    for view, layout in zip(model.views, layouts, strict=True):
        preprocessor = view.preprocessor
        yield f"columns of view {layout.name!r}", _has_its_columns(layout, model)
        kind = preprocessor.projector.kind
        if isinstance(kind, Table) and layout.types and preprocessor.encoder is None:
            yield f"types of view {layout.name!r}", list(layout.types) == kind.types
        correction = preprocessor.correction
        if correction is not None:
            reaches_network = (
                preprocessor.scaler is preprocessor.projector
                or preprocessor.inverse_projection is not None
            )
            is_whole = correction.has_valid_shapes(preprocessor.projector.shape[0])
            yield f"batches of view {layout.name!r}", reaches_network and is_whole


def _has_its_columns(layout: Layout, model: Model) -> bool:
    width = int(np.prod(layout.shape))
    if any(len(part) != width for part in (layout.columns, layout.types) if part is not None):
        return False
    return model.groups is None or _are_positions(
        np.delete(model.groups[layout.name], layout.dropped), width
    )


def _are_positions(value: Any, length: int) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "iu" and value.shape == (length,)
