"""The networks, their targets and steps, and the SDMVC training loop."""

from .assignment import Assignment, assign
from .batches import TrainingData, block_size
from .factories import Factory, build_autoencoder, choose_factory, is_builtin
from .inference import in_float64
from .network import ViewNetwork, centers_shape
from .training import Record, Training

__all__ = [
    "Assignment",
    "Factory",
    "Record",
    "Training",
    "TrainingData",
    "ViewNetwork",
    "assign",
    "block_size",
    "build_autoencoder",
    "centers_shape",
    "choose_factory",
    "in_float64",
    "is_builtin",
]
