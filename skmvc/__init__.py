"""Multi-view clustering for scikit-learn."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._version import __version__

__all__ = [
    "PerView",
    "SDMVCClustering",
    "Views",
    "__version__",
    "autoencoders",
    "cluster",
    "datasets",
    "exceptions",
    "functional",
    "inspection",
    "load",
    "metrics",
    "preprocessing",
    "save",
]

# Names are imported on first use, so that the command's --help does not wait for torch.
if TYPE_CHECKING:
    from . import (
        autoencoders,
        cluster,
        datasets,
        exceptions,
        functional,
        inspection,
        metrics,
        preprocessing,
    )
    from . import plot as plot
    from ._data import Views
    from ._io import load, save
    from ._sdmvc.estimator import SDMVCClustering
    from .preprocessing._per_view import PerView
else:
    _HOMES = {
        "PerView": ".preprocessing",
        "SDMVCClustering": "._sdmvc.estimator",
        "Views": "._data",
        "load": "._io",
        "save": "._io",
    }

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            return getattr(import_module(_HOMES[name], __name__), name)
        if name in __all__ or name == "plot":  # which needs matplotlib, so * leaves it out
            return import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*__all__, *globals()} - {"TYPE_CHECKING", "import_module"})
