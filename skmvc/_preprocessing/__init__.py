"""A view's kind, one file for each, and its fitted map from raw rows to components."""

from .components import Components, softly_normalized
from .counts import Counts
from .fitting import read_sample
from .grain import blur, dither, is_coarse
from .image import Image
from .kind import Kind
from .kinds import choose_kinds, without_empty_counts
from .plain import Plain
from .preprocessor import N_COMPONENTS, Preprocessor, fit_preprocessor
from .pretrained import (
    Checkpoint,
    Encoder,
    EncodingOptions,
    choose_encoders,
    encode_views,
    would_gain,
)
from .recognition import KINDS, recognize_kind
from .scaler import Scaler
from .sentinels import GAP_CODES
from .series import Series
from .smoothing import MAX_HOPS, SOURCES, Smoothing
from .table import Table
from .units import reconcile_units

__all__ = [
    "GAP_CODES",
    "KINDS",
    "MAX_HOPS",
    "N_COMPONENTS",
    "SOURCES",
    "Checkpoint",
    "Components",
    "Counts",
    "Encoder",
    "EncodingOptions",
    "Image",
    "Kind",
    "Plain",
    "Preprocessor",
    "Scaler",
    "Series",
    "Smoothing",
    "Table",
    "blur",
    "choose_encoders",
    "choose_kinds",
    "dither",
    "encode_views",
    "fit_preprocessor",
    "is_coarse",
    "read_sample",
    "recognize_kind",
    "reconcile_units",
    "softly_normalized",
    "without_empty_counts",
    "would_gain",
]
