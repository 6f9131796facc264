"""A view as preprocessing hands it to the clustering."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._data import View
from ._components import Components
from ._dithering import Dithering
from ._spatial.smoothing import Smoothing


@dataclass(frozen=True, eq=False)
class PreparedView:
    """A view's components, with the facts about its raw values that the components do not show."""

    name: str
    components: Components
    # The components before batch correction, in which copies of a row are equal in every batch.
    uncorrected: Components
    n_features: int  # of the raw view, in which a column of categories or text counts as one
    dithering: Dithering | None = None  # None if the features were not projected
    smoothing: Smoothing | None = None
    is_bag: bool = False  # see ``Kind``

    @property
    def is_neighbor_dominated(self) -> bool:
        """Whether smoothing has made the view mostly its neighbours' means."""
        return self.smoothing is not None and self.smoothing.is_neighbor_dominated

    def take(self, samples: np.ndarray) -> Self:
        """Choose some samples."""
        components = self.components.take(samples)
        is_corrected = self.uncorrected is not self.components
        uncorrected = self.uncorrected.take(samples) if is_corrected else components
        return replace(self, components=components, uncorrected=uncorrected)

    def to_view(self) -> View:
        """Wrap the components as a view of a ``Views``, on which this object travels privately."""
        present = self.components.present
        view = replace(View.wrap(self.name, self.components.x), prepared=self)
        return view.spread_over(present)

    @classmethod
    def from_view(cls, view: View) -> Self | None:
        """Undo ``to_view`` for any choice of its samples. Any other view gives None."""
        whole = view.prepared
        if whole is None or view.data is not whole.components.x or view.subset is not None:
            return None
        rows = view.rows[view.present]
        components = Components(whole.components.x[rows], view.present)
        uncorrected = Components(whole.uncorrected.x[rows], view.present)
        return replace(whole, name=view.name, components=components, uncorrected=uncorrected)
