"""One fitted view as plain values and arrays, and back with its parts checked."""

import warnings
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import torch

from .._data import PHOTO, Layout
from .._sdmvc.model.view_model import ViewModel
from .._sdmvc.training.networks import is_builtin
from ..preprocessing._kinds.choice import KINDS
from ..preprocessing._pretrained.checkpoints import Checkpoint
from ..preprocessing._pretrained.encoder import Encoder
from ..preprocessing._projection import Scaler
from ..preprocessing._spatial.smoothing import Smoothing
from ..preprocessing._view_transform import Preprocessor
from .corrections import restore_correction, serialize_correction
from .encoding import decode, encode
from .fingerprint import fingerprint, has_fingerprint


class Refusal(Exception):
    """The file is sound, but cannot be loaded as asked."""


def serialize_view(view: ViewModel) -> dict[str, Any]:
    preprocessor = view.preprocessor
    return {
        "layout": asdict(preprocessor.layout),
        "encoder": preprocessor.encoder and _serialize_encoder(preprocessor.encoder),
        "factory": encode(view.factory),
        "scaler": None
        if preprocessor.scaler is preprocessor.projector
        else _serialize_scaler(preprocessor.scaler),
        "projector": _serialize_scaler(preprocessor.projector),
        "correction": preprocessor.correction and serialize_correction(preprocessor.correction),
        "lift": preprocessor.inverse_projection,
        "smoothing": preprocessor.smoothing and vars(preprocessor.smoothing),
        "weights": view.weights and list(view.weights.items()),
        "centers": view.centers,
        "probe": view.classifiers,
        "sharpness": view.sharpness,
        "fingerprint": fingerprint(view),
    }


def restore_view(saved: dict[str, Any], supplied: Any) -> ViewModel:
    parts = saved["layout"].items()
    frozen: dict[str, Any] = {
        k: tuple(part) if isinstance(part, list) else part for k, part in parts
    }
    layout = Layout(**frozen)
    name = layout.name
    encoder = saved["encoder"] and _restore_encoder(layout, **saved["encoder"])
    encoded = encoder.encoded_layout(layout) if encoder else layout
    projector = _restore_scaler(saved["projector"], encoded)
    scaler = _restore_scaler(saved["scaler"], encoded) if saved["scaler"] else projector
    factory = decode(saved["factory"]) or supplied
    if not callable(factory):
        raise Refusal(
            f"has a custom autoencoder for view {name!r} ({saved['factory']['custom']}). Pass "
            "the same one: load(path, autoencoder=factory)."
        )
    weights = None if saved["weights"] is None else dict(saved["weights"])
    correction = saved["correction"] and restore_correction(saved["correction"])
    smoothing = saved["smoothing"] and Smoothing(**saved["smoothing"])
    if smoothing and not smoothing.has_valid_shapes(projector.shape[0]):
        raise ValueError(f"the smoothing of view {name!r} does not fit its components")
    preprocessor = Preprocessor(
        layout, scaler, projector, correction, saved["lift"], encoder, smoothing
    )
    view = ViewModel(
        preprocessor, factory, weights, saved["centers"], saved["probe"], saved["sharpness"]
    )
    if view.classifiers.shape[1:] != (projector.shape[0] + 1, len(view.centers)) or not len(
        view.classifiers
    ):
        raise ValueError(f"the classifiers of view {name!r} have the wrong shape")
    if weights is not None:
        _check_weights(view, weights)
        _check_factory(view, saved, supplied)
    return view


def _check_factory(view: ViewModel, saved: dict[str, Any], supplied: Any) -> None:
    """Notice a factory that is not the one trained with, even though the weights fit it."""
    name, factory = view.preprocessor.layout.name, view.factory
    trained_with = repr(factory) if decode(saved["factory"]) else saved["factory"]["custom"]
    if saved["fingerprint"] is not None:
        if not has_fingerprint(view, saved["fingerprint"]):
            raise Refusal(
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


def _serialize_encoder(encoder: Encoder) -> dict[str, Any]:
    checkpoint = encoder.checkpoint and asdict(encoder.checkpoint)
    plain = {
        name: getattr(encoder, name)
        for name in ("modality", "keeps_words", "shape", "sees_whole_photo")
    }
    return plain | {"checkpoint": checkpoint}


def _restore_encoder(
    layout: Layout,
    modality: str,
    checkpoint: Any,
    keeps_words: bool,
    shape: list[int],
    sees_whole_photo: bool,
) -> Encoder:
    """Nothing is looked for or downloaded until there are samples to encode."""
    is_named = checkpoint is not None and all(isinstance(v, str) for v in checkpoint.values())
    is_known = modality in ("text", PHOTO) and modality in (layout.types or ())
    if not is_known or not (is_named or (modality, checkpoint) == (PHOTO, None)):
        raise ValueError(f"the encoder of view {layout.name!r} does not fit it")
    return Encoder(
        modality,
        checkpoint and Checkpoint(**checkpoint),
        keeps_words,
        tuple(shape),
        sees_whole_photo,
    )


def _serialize_scaler(scaler: Scaler) -> dict[str, Any]:
    saved = {field.name: getattr(scaler, field.name) for field in fields(scaler)}
    return saved | {"kind": {"name": scaler.kind.name} | vars(scaler.kind)}


def _restore_scaler(saved: dict[str, Any], layout: Layout) -> Scaler:
    state = dict(saved["kind"])
    name = state.pop("name")
    if name not in KINDS:
        raise ValueError(f"view {layout.name!r} is of an unknown kind, {name!r}")
    restored: dict[str, Any] = {"kind": KINDS[name](**state), "shape": tuple(saved["shape"])}
    scaler = Scaler(**saved | restored)
    if not scaler.has_valid_shapes(layout.shape):
        raise ValueError(f"the scaling of view {layout.name!r} does not fit its shape")
    return scaler


def _check_weights(view: ViewModel, weights: dict[str, np.ndarray]) -> None:
    preprocessor = view.preprocessor
    if not is_builtin(view.factory):
        try:
            view.encoder(torch.device("cpu"))
        except (RuntimeError, TypeError, ValueError) as error:
            raise Refusal(
                f"has weights for view {preprocessor.layout.name!r} that do not fit the "
                f"autoencoder given. Pass the one it was trained with. {error}"
            ) from None
        return
    if max(map(len, vars(view.factory).values())) > len(weights):
        raise ValueError(f"view {preprocessor.layout.name!r} declares more layers than it holds")
    with torch.device("meta"):  # shapes without memory, in case the declared sizes are absurd
        encoder, _ = view.factory(preprocessor.scaler.shape, view.centers.shape[1])
    declared = {key: tuple(value.shape) for key, value in encoder.state_dict().items()}
    if declared != {key: value.shape for key, value in weights.items()}:
        raise ValueError(f"the weights of view {preprocessor.layout.name!r} do not fit its layers")
