"""The estimator's parameters as JSON, and back."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch

from .._sdmvc.training.networks import is_builtin
from ..autoencoders import ConvAutoencoder, DenseAutoencoder

_BUILTIN = {"dense": DenseAutoencoder, "conv": ConvAutoencoder}


def encode(value: Any) -> Any:
    """Convert a parameter to JSON, with a one-key dict to tag each type that JSON lacks."""
    match value:
        case list():
            return list(map(encode, value))
        case tuple() | range():
            return {"tuple": encode(list(value))}
        case Mapping():
            return {"dict": [encode([key, entry]) for key, entry in value.items()]}
        case slice():
            return {"slice": [value.start, value.stop, value.step]}
        case os.PathLike():
            return os.fspath(value)
        case torch.device():
            return str(value)
        case np.random.RandomState():
            return {"random_state": encode(list(value.get_state()))}
        case _ if is_builtin(value):
            tag = next(tag for tag, kind in _BUILTIN.items() if type(value) is kind)
            return {tag: encode(value.get_params())}
        case _ if callable(value):
            return {"custom": getattr(value, "__qualname__", type(value).__qualname__)}
        case _ if hasattr(value, "iloc") and np.ndim(value) == 1:  # its index says whose they are
            cells = value.astype(object).where(value.notna(), None)
            return {"series": [list(map(encode_label, part)) for part in (cells, cells.index)]}
        case _ if np.ndim(value):
            array = np.asarray(value)
            return array if array.dtype.kind in "biuf" else list(map(encode_label, array))
    return value


def encode_label(label: Any) -> Any:
    """Convert a label to JSON. One of a type that JSON lacks, such as a date, becomes text."""
    label = label.item() if isinstance(label, np.number | np.bool_) else label
    return label if isinstance(label, str | int | float | None) else str(label)


def decode(value: Any) -> Any:
    match value:
        case list():
            return list(map(decode, value))
        case {"tuple": items}:
            return tuple(decode(items))
        case {"dict": items}:
            return dict(decode(items))
        case {"slice": parts}:
            return slice(*parts)
        case {"random_state": state}:
            generator = np.random.RandomState(0)
            generator.set_state(tuple(decode(state)))
            return generator
        case {"series": [cells, index]}:
            return pd.Series(cells, index)
        case {"custom": _}:
            return None
        case dict():
            [(tag, params)] = value.items()
            return _BUILTIN[tag](**decode(params))
    return value
