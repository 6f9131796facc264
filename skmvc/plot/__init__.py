"""Pictures of a fitted model, as scikit-learn Display objects. These need matplotlib.

Make each with ``from_estimator``. It keeps its data, so ``plot`` can draw it again on other axes.
"""

from .._adapters import import_extra as _import_extra

_import_extra("matplotlib", "plot", "skmvc.plot")

from ._agreement import AgreementDisplay  # noqa: E402
from ._composition import CompositionDisplay  # noqa: E402
from ._embedding import EmbeddingDisplay  # noqa: E402
from ._importance import ImportanceDisplay  # noqa: E402
from ._markers import MarkerDisplay  # noqa: E402
from ._score import ScoreDisplay  # noqa: E402
from ._training import TrainingDisplay  # noqa: E402
from ._tree import TreeDisplay  # noqa: E402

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
