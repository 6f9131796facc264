"""Multi-view clustering for scikit-learn."""

from . import autoencoders, datasets, functional, metrics
from ._per_view import PerView
from ._persistence import load, save
from ._sdmvc import SDMVCClustering
from ._version import __version__
from ._views import Views

__all__ = [
    "PerView",
    "SDMVCClustering",
    "Views",
    "__version__",
    "autoencoders",
    "datasets",
    "functional",
    "load",
    "metrics",
    "save",
]
