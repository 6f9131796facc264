"""Which views count, candidate clusterings, and the choice among them."""

from .consensus import consensus_labels
from .landmarks import choose_landmarks
from .screening import screen

__all__ = ["choose_landmarks", "consensus_labels", "screen"]
