"""The fitted model, as arrays, and what it predicts."""

from .editing import label_samples, renumbering, with_overrides
from .embedding import Embedding
from .model import Model, Output, view_scores
from .overrides import Overrides
from .view_model import ViewModel

__all__ = [
    "Embedding",
    "Model",
    "Output",
    "Overrides",
    "ViewModel",
    "label_samples",
    "renumbering",
    "view_scores",
    "with_overrides",
]
