"""Neighbour graphs, smoothing, and the views' weights."""

from .graphs import edge_weights, nearest_neighbors, neighbor_votes, over_cluster, smooth
from .lda import ShrinkageLDA
from .neighborhoods import Neighborhoods
from .projections import canonical_variates, principal_components, unit_rows
from .selection import NamedView, ViewSelection, select_views
from .smoothing import fit_smoothings, independent_rows, with_neighbors
from .valleys import LEVEL, Valleys, find_valleys

__all__ = [
    "LEVEL",
    "NamedView",
    "Neighborhoods",
    "ShrinkageLDA",
    "Valleys",
    "ViewSelection",
    "canonical_variates",
    "edge_weights",
    "find_valleys",
    "fit_smoothings",
    "independent_rows",
    "nearest_neighbors",
    "neighbor_votes",
    "over_cluster",
    "principal_components",
    "select_views",
    "smooth",
    "unit_rows",
    "with_neighbors",
]
