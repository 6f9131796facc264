"""Turn raw views into components that can be clustered. See :doc:`/pipelines`."""

from ._estimator import ViewPreprocessor
from ._per_view import PerView

__all__ = ["PerView", "ViewPreprocessor"]
