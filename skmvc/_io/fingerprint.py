"""Recognising a custom encoder, whose code is not saved, by what it makes of fixed inputs."""

import math

import numpy as np
import torch

from .._runtime import borrowed_global_generator, isolated
from .._sdmvc.model.view_model import ViewModel
from .._sdmvc.training.networks import is_builtin

# Part of the format. Rows reach both sides of zero and far enough out to tell activations apart;
# one is within [0, 1], for encoders that accept nothing else.
_ROW_RANGES = (0.0, 1.0), (-1.0, 1.0), (-8.0, 8.0)
_TOLERANCE = 1e-4  # of a row's largest value: float32 layers round differently on other machines


def fingerprint(view: ViewModel) -> np.ndarray | None:
    """Embed the fixed inputs; None if the encoder is built in, unused or random."""
    if is_builtin(view.factory) or not view.is_trained:
        return None
    embeddings = _embed(view, seed=0)
    return embeddings if _agree(embeddings, _embed(view, seed=1)) else None


def has_fingerprint(view: ViewModel, expected: np.ndarray) -> bool:
    return _agree(_embed(view, seed=0), expected)


def _embed(view: ViewModel, seed: int) -> np.ndarray:
    shape, cpu = view.preprocessor.scaler.shape, torch.device("cpu")
    wave = (1 + np.sin(np.arange(1, math.prod(shape) + 1))).reshape(shape) / 2
    x = np.stack([low + (high - low) * wave for low, high in _ROW_RANGES])
    with isolated(cpu), borrowed_global_generator(True, seed, cpu), torch.no_grad():
        return view.encoder(cpu)(torch.from_numpy(x)).numpy()


def _agree(found: np.ndarray, expected: np.ndarray) -> bool:
    found, expected = (np.where(np.isfinite(z), z, 0) for z in (found, expected))
    scale = np.abs(expected).max(axis=1, keepdims=True)
    return bool(np.all(np.abs(found - expected) <= _TOLERANCE * scale))
