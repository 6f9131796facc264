"""One fit from start to end, and the fitted model with its predictions."""

from .fitting import fit_model
from .model import Model, Output
from .plans import ViewPlan
from .view_model import ViewModel

__all__ = ["Model", "Output", "ViewModel", "ViewPlan", "fit_model"]
