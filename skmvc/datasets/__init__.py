"""Multi-view data: a set that needs no download, and a reader for the field's MATLAB files."""

from ._digits import load_digit_views
from ._mat import load_mat

__all__ = ["load_digit_views", "load_mat"]
