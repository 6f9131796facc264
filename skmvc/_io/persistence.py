"""Saving and loading fitted models. docs/saving.rst describes the format."""

import io
import os
import warnings
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch

from .._data import Layout
from .._features import KINDS, Scaler
from .._model import Model, ViewModel, ViewPlan
from .._neural import is_builtin
from .._params import check_params, checked_per_view
from .._runtime import isolated
from .._sdmvc import SDMVCClustering, get_model, set_model
from .._version import __version__
from .archive import read_archive, write_archive
from .encoding import decode, encode
from .fingerprint import fingerprint, has_fingerprint
from .migrations import current_version, migrate

_FORMAT = "skmvc model"
_ATTRIBUTES = [
    *["labels_", "view_labels_", "init_labels_", "cluster_centers_", "view_importances_"],
    *["aligned_rate_", "n_iter_", "converged_", "history_", "view_names_", "n_features_in_"],
]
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
    params = model.get_params(deep=False)
    if fitted.groups is not None and _has_callable(params["views"]):
        params["views"] = {name: group.tolist() for name, group in fitted.groups.items()}
    tree = {
        "format": _FORMAT,
        "format_version": current_version(),
        "written_by": __version__,
        "params": {name: encode(value) for name, value in params.items()},
        "attributes": {name: getattr(model, name) for name in _ATTRIBUTES},
        "feature_names": list(getattr(model, "feature_names_in_", [])),
        "output": getattr(model, "_sklearn_output_config", {}).get("transform"),
        "groups": fitted.groups and list(fitted.groups.values()),
        "views": [_describe_view(view) for view in fitted.views],
    }
    write_archive(_path_or_file(path, "write"), tree)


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
        tree = read_archive(source)
        if tree["format"] != _FORMAT:
            raise ValueError("it is of another format")
        if tree["format_version"] > current_version():
            raise _Refusal(
                f"has format version {tree['format_version']}, and this release reads up to "
                f"{current_version()}. Upgrade skmvc."
            )
        with isolated(torch.device("cpu")):
            return _restore(migrate(tree), autoencoder)
    except _Refusal as refusal:
        raise ValueError(f"{name} {refusal}") from None
    except _DAMAGE as error:
        raise ValueError(
            f"{name} is not a whole model written by skmvc.save: {error}. Copy or save it again."
        ) from error


class _Refusal(Exception):
    """The file is sound, but cannot be loaded as asked."""


def _path_or_file(given: Any, action: str) -> Path | BinaryIO:
    if isinstance(given, str | os.PathLike):
        return Path(given)
    if not hasattr(given, action) or isinstance(given, io.TextIOBase):
        raise TypeError(
            f"path must be a path, or a file opened with mode '{action[0]}b'; got {given!r:.80}."
        )
    return given


def _describe_view(view: ViewModel) -> dict[str, Any]:
    plan = view.plan
    return {
        "layout": asdict(plan.layout),
        "factory": encode(plan.factory),
        "scaler": None if plan.scaler is plan.projector else _describe_scaler(plan.scaler),
        "projector": _describe_scaler(plan.projector),
        "weights": view.weights and list(view.weights.items()),
        "centers": view.centers,
        "probe": view.probe,
        "fingerprint": fingerprint(view),
    }


def _describe_scaler(scaler: Scaler) -> dict[str, Any]:
    return vars(scaler) | {"kind": scaler.kind.name}


def _restore(tree: dict[str, Any], autoencoder: Any) -> SDMVCClustering:
    names = [view["layout"]["name"] for view in tree["views"]]
    params = {name: decode(value) for name, value in tree["params"].items()}
    supplied = [None] * len(names)
    if autoencoder is not None:
        try:
            supplied = checked_per_view("autoencoder", autoencoder, names)
        except ValueError as error:
            raise _Refusal(f"cannot be loaded: {error}") from None
        if any("custom" in view["factory"] for view in tree["views"]):
            params["autoencoder"] = autoencoder
    models = tuple(map(_restore_view, tree["views"], supplied))

    model = SDMVCClustering(**params).set_output(transform=tree["output"])
    check_params(model.get_params(deep=False))
    vars(model).update({name: tree["attributes"][name] for name in _ATTRIBUTES})
    if not np.array_equal(np.hstack([view.centers for view in models]), model.cluster_centers_):
        raise ValueError("its views' centroids are not the model's")
    if tree["feature_names"]:
        model.feature_names_in_ = np.array(tree["feature_names"], dtype=object)
    groups = tree["groups"] and dict(zip(names, tree["groups"], strict=True))
    set_model(model, Model(models, groups))
    return model


def _restore_view(saved: dict[str, Any], supplied: Any) -> ViewModel:
    name, shape, columns = (saved["layout"][key] for key in ("name", "shape", "columns"))
    types, dropped = saved["layout"].get("types"), tuple(saved["layout"].get("dropped", ()))
    layout = Layout(name, tuple(shape), columns and tuple(columns), types and tuple(types), dropped)
    projector = _restore_scaler(saved["projector"], layout)
    scaler = _restore_scaler(saved["scaler"], layout) if saved["scaler"] else projector
    factory = decode(saved["factory"]) or supplied
    if not callable(factory):
        raise _Refusal(
            f"has a custom autoencoder for view {name!r} ({saved['factory']['custom']}). Pass "
            "the same one: load(path, autoencoder=factory)."
        )
    weights = None if saved["weights"] is None else dict(saved["weights"])
    plan = ViewPlan(layout, factory, scaler, projector)
    view = ViewModel(plan, weights, saved["centers"], saved["probe"])
    if view.probe.shape != (projector.shape[0] + 1, len(view.centers)):
        raise ValueError(f"the probe of view {name!r} has the wrong shape")
    if weights is not None:
        _check_weights(view, weights)
        _check_factory(view, saved, supplied)
    return view


def _check_factory(view: ViewModel, saved: dict[str, Any], supplied: Any) -> None:
    """Notice a factory that is not the one trained with, even though the weights fit it."""
    name, factory = view.plan.layout.name, view.plan.factory
    trained_with = repr(factory) if decode(saved["factory"]) else saved["factory"]["custom"]
    if saved.get("fingerprint") is not None:
        if not has_fingerprint(view, saved["fingerprint"]):
            raise _Refusal(
                f"was trained with another autoencoder for view {name!r} ({trained_with}): the "
                "weights fit the one given, but it computes other embeddings. Pass the same one."
            )
    elif callable(supplied) and encode(supplied) != saved["factory"]:
        outcome = "cannot be checked against it" if factory is supplied else "is ignored"
        warnings.warn(
            f"View {name!r} was trained with the autoencoder {trained_with}. The one given seems "
            f"to be another, and {outcome}.",
            stacklevel=5,
        )


def _restore_scaler(saved: dict[str, Any], layout: Layout) -> Scaler:
    if saved["kind"] not in KINDS:
        raise ValueError(f"view {layout.name!r} is of an unknown kind, {saved['kind']!r}")
    restored: dict[str, Any] = {"kind": KINDS[saved["kind"]], "shape": tuple(saved["shape"])}
    scaler = Scaler(**saved | restored)
    if not scaler.fits(layout.shape):
        raise ValueError(f"the scaling of view {layout.name!r} does not fit its shape")
    return scaler


def _check_weights(view: ViewModel, weights: dict[str, np.ndarray]) -> None:
    plan = view.plan
    if not is_builtin(plan.factory):
        try:
            view.encoder(torch.device("cpu"))
        except (RuntimeError, TypeError, ValueError) as error:
            raise _Refusal(
                f"has weights for view {plan.layout.name!r} that do not fit the autoencoder "
                f"given. Pass the one it was trained with. {error}"
            ) from None
        return
    if max(map(len, vars(plan.factory).values())) > len(weights):
        raise ValueError(f"view {plan.layout.name!r} declares more layers than it holds")
    with torch.device("meta"):  # shapes without memory, in case the declared sizes are absurd
        encoder, _ = plan.factory(plan.scaler.shape, view.centers.shape[1])
    declared = {key: tuple(value.shape) for key, value in encoder.state_dict().items()}
    if declared != {key: value.shape for key, value in weights.items()}:
        raise ValueError(f"the weights of view {plan.layout.name!r} do not fit its layers")


def _has_callable(spec: Any) -> bool:
    selectors = spec.values() if isinstance(spec, Mapping) else spec or ()
    return any(map(callable, selectors))
