"""What every kind of view provides."""

from typing import Any, ClassVar, Protocol, Self

from numpy.typing import DTypeLike

from ..._data import View


class Kind(Protocol):
    """A fitted map from raw rows to features in which Euclidean distance is meaningful.

    A kind is a frozen dataclass of plain values and arrays. Saved models hold its ``name`` and its
    fields, so what ``__call__`` does with them never changes once it is released.
    """

    name: ClassVar[str | None]

    @classmethod
    def fit(cls, rows: Any, view: View) -> Self:
        """Fit to raw ``rows``, a sample of the view."""

    @property
    def is_sparse(self) -> bool:
        """Whether the features are a sparse matrix. The values decide that, not the container."""

    def __call__(self, block: Any, dtype: DTypeLike) -> Any:
        """A new matrix of features. Gaps stay NaN."""

    def width(self, shape: tuple[int, ...]) -> int | None:
        """The number of features of a sample of this shape; None if the fields do not suit it."""
