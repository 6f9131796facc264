"""The features that set each cluster apart, in the user's own names and units."""

from .contrasts import Contrast, Markers, compare_clusters
from .features import SHARES
from .overview import top_effects

__all__ = ["SHARES", "Contrast", "Markers", "compare_clusters", "top_effects"]
