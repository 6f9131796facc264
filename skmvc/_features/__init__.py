"""A view's kind, one file for each, and its fitted map from raw rows to features."""

from .fitting import fit_scaler
from .recognition import KINDS
from .scaler import Scaler

__all__ = ["KINDS", "Scaler", "fit_scaler"]
