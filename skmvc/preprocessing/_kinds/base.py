"""What every kind of view provides."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, Self

from numpy.typing import DTypeLike

from ..._data import View

# What a view holds, whatever its values: rows of numbers, images, the output of a pretrained
# encoder, columns of mixed types, or columns of free text alone.
Form = Literal["numbers", "images", "encodings", "mixed", "texts"]


class Kind(ABC):
    """A fitted map from raw rows to features in which Euclidean distance is meaningful.

    A kind is a frozen dataclass of plain values and arrays. Saved models hold its ``name`` and its
    fields, so what ``__call__`` does with them never changes once it is released. It also has an
    attribute ``is_sparse``, which says whether the features are a sparse matrix.
    """

    name: ClassVar[str | None]  # as in the parameter ``scale``
    forms: ClassVar[set[Form]] = {"numbers"}  # of the views that it can scale
    # Whether the components keep the size that this gives them, and are not rescaled to variance 1.
    keeps_scale: ClassVar[bool] = False
    # Whether the rows are bags of words or the like. Any few that share rare terms then lie far
    # from the rest, so separated groups say nothing about the clusters.
    is_bag: ClassVar[bool] = False
    # Whether the projection leaves out the rows' mean direction.
    omits_mean_direction: ClassVar[bool] = False
    # Whether the default network for images of this kind is dense, and not convolutional.
    flattens_images: ClassVar[bool] = False

    is_sparse: bool

    @property
    def missing_codes(self) -> dict[int, list[float]]:
        """The values that are read as missing, such as 999, by the position of their column."""
        return {}

    @property
    def possible_codes(self) -> dict[int, list[float]]:
        """The values that look like such codes but are taken as they are, likewise."""
        return {}

    @classmethod
    @abstractmethod
    def fit(cls, rows: Any, view: View) -> Self:
        """Fit to raw ``rows``, a sample of the view."""

    @abstractmethod
    def __call__(self, block: Any, dtype: DTypeLike) -> Any:
        """Give a new matrix of features, in which missing values stay NaN."""

    @abstractmethod
    def width(self, shape: tuple[int, ...]) -> int | None:
        """Count the features of a sample of this shape; None if the fields do not suit it."""


def form_of(view: View) -> Form:
    """Tell what a view holds."""
    if view.types:
        return "texts" if set(view.types) <= {"text", "encoding"} else "mixed"
    if len(view.sample_shape) > 1:
        return "images"
    return "numbers" if view.source is None else "encodings"
