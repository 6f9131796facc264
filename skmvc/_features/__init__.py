"""A view's kind, one file for each, and its fitted map from raw rows to features."""

from .batches import MIN_BATCH_ROWS, BatchCorrection
from .counts import Counts
from .fitting import fit_scaler, read_sample
from .grain import blur, is_coarse
from .image import Image
from .kind import Kind
from .plain import Plain
from .recognition import KINDS, recognize_kind
from .scaler import Scaler
from .table import Table

__all__ = [
    "KINDS",
    "MIN_BATCH_ROWS",
    "BatchCorrection",
    "Counts",
    "Image",
    "Kind",
    "Plain",
    "Scaler",
    "Table",
    "blur",
    "fit_scaler",
    "is_coarse",
    "read_sample",
    "recognize_kind",
]
