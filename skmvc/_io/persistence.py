"""Saving and loading fitted models. docs/saving.rst describes the format."""

import io
import os
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch

from .._data import ColumnRoles
from .._runtime import KeptWarning, isolated
from .._sdmvc.estimator import SDMVCClustering, get_model, set_model
from .._sdmvc.model.confidence import Confidence, Folds
from .._sdmvc.model.model import Model
from .._sdmvc.model.overrides import Overrides
from .._sdmvc.model.prototypes import Prototypes
from .._sdmvc.model.shift import InputSummary
from .._sdmvc.parameters import autoencoder_per_view, check_params, read_params
from .._sdmvc.training.assignment import Vote
from .._version import __version__
from ..cluster._hierarchy import Leaves, Tree
from ..cluster._linkage import Merges
from ..preprocessing._concatenation import Concatenation
from .archive import read_archive, write_archive
from .encoding import decode, encode, encode_label
from .legacy import current_version, migrate
from .validation import check_loaded
from .views import Refusal, restore_view, serialize_view

_FORMAT = "skmvc model"
_ATTRIBUTES = [
    *["labels_", "view_labels_", "init_labels_", "cluster_centers_", "view_importances_"],
    *["aligned_rate_", "n_iter_", "converged_", "history_", "view_names_", "n_features_in_"],
    *["n_clusters_", "view_kinds_", "device_"],
]
_PARTS = {  # the parts of a model that are plain dataclasses, or None
    "folds": Folds,
    "prototypes": Prototypes,
    "roles": ColumnRoles,
    "embedding": Concatenation,
    "confidence": Confidence,
    "overrides": Overrides,
}
_DAMAGE = (
    *(zipfile.BadZipFile, EOFError, LookupError, TypeError, ValueError, AttributeError),
    *(ArithmeticError, RuntimeError),  # from absurd sizes
)


def save(model: SDMVCClustering, path: str | os.PathLike[str] | BinaryIO) -> None:
    """Write a fitted model to one file, which every later release will load.

    Parameters
    ----------
    model : SDMVCClustering
        The fitted model.
    path : str, path or binary file
        The file. If saving to a path fails, a file that was there is left as it was. An open file
        is written at its position, and left open.
    """
    if not isinstance(model, SDMVCClustering):
        raise TypeError(
            f"save takes an SDMVCClustering; got {type(model).__name__}. Save the last step of a "
            "pipeline, or use joblib.dump for all of it."
        )
    fitted = get_model(model)
    params = read_params(model) | {"memory": None}  # a folder of this machine
    if hasattr(params["init"], "fit_predict"):  # code, which only a new fit would need
        params["init"] = "consensus"
    if fitted.groups is not None and _has_callable(params["views"]):
        params["views"] = {name: group.tolist() for name, group in fitted.groups.items()}
    saved = {
        "format": _FORMAT,
        "format_version": current_version(),
        "written_by": __version__,
        "params": {name: encode(value) for name, value in params.items()},
        "attributes": {name: getattr(model, name) for name in _ATTRIBUTES},
        "feature_names": list(getattr(model, "feature_names_in_", [])),
        "output": getattr(model, "_sklearn_output_config", {}).get("transform"),
        "n_clusters_scores": [[*pair] for pair in model.n_clusters_scores_.items()],
        "cluster_names": list(map(encode_label, model.cluster_names_)),
        "groups": fitted.groups and list(fitted.groups.values()),
        "views": [serialize_view(view) for view in fitted.views],
        "vote": vars(fitted.vote),
        "tree": fitted.tree and _serialize_tree(fitted.tree),
        "leaves": fitted.leaves,
        "centroid_clusters": fitted.centroid_clusters,
        "warnings": None if fitted.warnings is None else [w._asdict() for w in fitted.warnings],
        "summaries": [summary and vars(summary) for summary in fitted.summaries],
        **{name: getattr(fitted, name) and asdict(getattr(fitted, name)) for name in _PARTS},
    }
    write_archive(_path_or_file(path, "write"), saved)


def load(path: str | os.PathLike[str] | BinaryIO, *, autoencoder: Any = None) -> SDMVCClustering:
    """Read a model that :func:`save` wrote. No code in the file is run.

    Parameters
    ----------
    path : str, path or binary file
        The file. An open one is read from its position to its end, and left open.
    autoencoder : factory, list or dict, optional
        The model's ``autoencoder`` parameter. Needed only if that held your own factory, which is
        code and so was not saved. One that computes something else is refused.

    Returns
    -------
    SDMVCClustering
        The fitted model. It predicts on the CPU if its GPU is absent.
    """
    source = _path_or_file(path, "read")
    name = path if isinstance(source, Path) else getattr(source, "name", "The file")
    try:
        saved = read_archive(source)
        if saved["format"] != _FORMAT:
            raise ValueError("it is of another format")
        if saved["format_version"] > current_version():
            raise Refusal(
                f"has format version {saved['format_version']}, and this release reads up to "
                f"{current_version()}. Upgrade skmvc."
            )
        with isolated(torch.device("cpu")):
            return _restore(migrate(saved), autoencoder)
    except Refusal as refusal:
        raise ValueError(f"{name} {refusal}") from None
    except _DAMAGE as error:
        raise ValueError(
            f"{name} is not a whole model written by skmvc: {error}. Copy or save it again."
        ) from error


def _path_or_file(given: Any, action: str) -> Path | BinaryIO:
    if isinstance(given, str | os.PathLike):
        return Path(given)
    if not hasattr(given, action) or isinstance(given, io.TextIOBase):
        raise TypeError(
            f"path must be a path, or a file opened with mode '{action[0]}b'; got {given!r:.80}."
        )
    return given


def _restore(saved: dict[str, Any], autoencoder: Any) -> SDMVCClustering:
    names = [view["layout"]["name"] for view in saved["views"]]
    params = {name: decode(value) for name, value in saved["params"].items()}
    params["target"] = params.get("target") or "unified"  # a function is code, and was not saved
    supplied = [None] * len(names)
    if autoencoder is not None:
        try:
            supplied = autoencoder_per_view(autoencoder, names)
        except ValueError as error:
            raise Refusal(f"cannot be loaded: {error}") from None
        if any("custom" in view["factory"] for view in saved["views"]):
            params["autoencoder"] = autoencoder
    models = tuple(map(restore_view, saved["views"], supplied))

    if saved["output"] not in (None, "default", "pandas", "polars"):
        raise ValueError(f"its output is of an unknown kind, {saved['output']!r}")
    model = SDMVCClustering(**params).set_output(transform=saved["output"])
    check_params(model)
    vars(model).update({name: saved["attributes"][name] for name in _ATTRIBUTES})
    if saved["feature_names"]:
        model.feature_names_in_ = np.array(saved["feature_names"], dtype=object)
    model.n_clusters_scores_ = dict(saved["n_clusters_scores"])
    model.cluster_names_ = np.array(saved["cluster_names"], dtype=object)
    fitted = Model(
        views=models,
        vote=Vote(**saved["vote"]),
        tree=saved["tree"] and _restore_tree(**saved["tree"]),
        leaves=saved["leaves"],
        centroid_clusters=saved["centroid_clusters"],
        groups=saved["groups"] and dict(zip(names, saved["groups"], strict=True)),
        warnings=saved["warnings"] and [KeptWarning(**warning) for warning in saved["warnings"]],
        summaries=tuple(own and InputSummary(**own) for own in saved["summaries"]),
        **{name: saved[name] and part(**saved[name]) for name, part in _PARTS.items()},
    )
    set_model(model, fitted)
    check_loaded(model)
    return model


def _serialize_tree(tree: Tree) -> dict[str, Any]:
    return vars(tree.leaves) | tree.merges._asdict() | {"heights": tree.heights}


def _restore_tree(
    clusters: np.ndarray,
    maps: list[np.ndarray],
    pairs: np.ndarray,
    affinities: np.ndarray,
    heights: np.ndarray,
) -> Tree:
    n_merges = {len(pairs), len(affinities), len(heights)}
    if n_merges != {len(clusters) - 1} or any(m.shape[1] != len(clusters) for m in maps):
        raise ValueError("its hierarchy does not fit its leaves")
    return Tree(Leaves(clusters, maps), Merges(pairs, affinities), heights)


def _has_callable(spec: Any) -> bool:
    selectors = spec.values() if isinstance(spec, Mapping) else spec or ()
    return any(map(callable, selectors))
