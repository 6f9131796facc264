"""Pictures of a fitted model, as scikit-learn Display objects. These need matplotlib.

Make each with ``from_estimator``. It keeps its data, so ``plot`` can draw it again on other axes.
"""

from .._runtime import import_extra as _import_extra

_import_extra("matplotlib", "plot", "skmvc.plot")

from ._clusters import CompositionDisplay, MarkerDisplay, TreeDisplay  # noqa: E402
from ._embedding import EmbeddingDisplay  # noqa: E402
from ._fits import ScoreDisplay, TrainingDisplay  # noqa: E402
from ._views import AgreementDisplay, ImportanceDisplay  # noqa: E402

__all__ = [
    "AgreementDisplay",
    "CompositionDisplay",
    "EmbeddingDisplay",
    "ImportanceDisplay",
    "MarkerDisplay",
    "ScoreDisplay",
    "TrainingDisplay",
    "TreeDisplay",
]
