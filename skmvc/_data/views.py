"""The public container for several views of the same samples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import Any, NoReturn, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from . import assembly
from .containers import is_pandas
from .samples import Samples

_V = TypeVar("_V", bound="Views")


class Views:
    """Several views of the same samples, indexed by sample.

    scikit-learn's splitters cut a plain list by view. They cut a ``Views`` by sample, so use it
    with ``GridSearchCV``, ``cross_val_predict`` and ``train_test_split``. Nothing is copied:
    ``views[rows]`` only records which rows were chosen. ``views[name]`` loads one view.

    Parameters
    ----------
    views : list, tuple or dict
        One entry for each view, samples first: NumPy arrays and memmaps, SciPy sparse matrices,
        pandas, polars or Arrow tables and series, lists of strings, AnnData objects, torch
        tensors, or h5py, zarr and Dask arrays. A dict names them; otherwise they are ``"view0"``,
        ``"view1"`` and so on. ``None`` stands for a view that no sample has. pandas and AnnData
        views must have the same index.
    mask : array-like of shape (n_samples, n_views), optional
        True where a sample **has** the view. A row that is all NaN is missing too.
    batch : array-like, DataFrame, str or list of str, optional
        A label for each sample (donor, site, run) whose effect is unwanted, or several columns of
        them. pandas objects are aligned by their index if the views have ids. A string, or a list
        of a few, names columns of the frames, which are then no features, or of an AnnData's
        ``obs``.
    coords : array-like of shape (n_samples, 2 or 3) or str, optional
        Each sample's position, or the name of an entry of an AnnData's ``obsm``. The clusters are
        then regions: each view is joined by its mean over the samples nearby, which are sought
        within each batch (by the first column, if there are several). See :ref:`neighbors`.
    graph : sparse matrix or array-like of shape (n_samples, n_samples) or str, optional
        The strengths of the links between samples, or the name of an entry of an AnnData's
        ``obsp``. Each view is joined by its mean over the linked samples. Slicing keeps the
        subgraph. A pandas frame, here or as ``coords``, is aligned by sample id.

    Examples
    --------
    >>> import numpy as np
    >>> from skmvc import Views
    >>> views = Views({"rna": np.ones((6, 100)), "protein": np.ones((6, 8))})
    >>> views[:4]
    Views(4 samples; rna: 100, protein: 8)
    >>> views[:4]["protein"].shape
    (4, 8)
    """

    def __init__(
        self,
        views: Sequence[Any] | Mapping[Any, Any],
        *,
        mask: ArrayLike | None = None,
        batch: ArrayLike | str | None = None,
        coords: ArrayLike | str | None = None,
        graph: Any = None,
    ) -> None:
        self._samples = assembly.pair_by_position(views, mask, batch, coords, graph)

    @classmethod
    def join(
        cls,
        views: Sequence[Any] | Mapping[Any, Any],
        *,
        how: str = "inner",
        on: str | None = None,
        batch: ArrayLike | str | None = None,
        coords: ArrayLike | str | None = None,
        graph: Any = None,
    ) -> Self:
        """Pair the rows of frames by sample id.

        Parameters
        ----------
        views : list, tuple or dict of DataFrames, Series or AnnData objects
            The views, each with its rows in any order.
        how : {"inner", "outer"}, default="inner"
            Keep the samples that are in every view, or keep all and mark views as missing.
        on : str, optional
            The column that holds the ids. By default, the pandas index. Space around an id is
            ignored.
        batch : pandas.Series, pandas.DataFrame, str or list of str, optional
            Each sample's batches: indexed by id, or as names of columns in any of the frames, which
            are then no features.
        coords, graph : pandas.DataFrame or str, optional
            As in :class:`Views`: indexed by id, or the name of an entry of an AnnData's ``obsm`` or
            ``obsp``. A sample that the graph lacks has no links.

        Returns
        -------
        Views
            Samples in order of first appearance; see :attr:`ids`.
        """
        return _from_samples(cls, assembly.pair_by_id(views, how, on, batch, coords, graph))

    @classmethod
    def from_mudata(
        cls,
        mdata: Any,
        views: str | Sequence[str] | None = None,
        *,
        batch: ArrayLike | str | None = None,
        coords: ArrayLike | str | None = None,
        graph: Any = None,
    ) -> Self:
        """Take the views from a MuData object, in the order of ``mdata.obs_names``.

        Parameters
        ----------
        mdata : mudata.MuData
            The data. A cell that lacks a modality gets a missing view.
        views : str or list of str, optional
            Each is a modality, for its ``X``, or ``"modality:key"``, for an entry of its ``obsm``
            or ``layers``. ``"modality:obsm:key"`` and ``"modality:layers:key"`` say which. By
            default, the ``X`` of every modality that has one.
        batch : str, list of str, array-like or DataFrame, optional
            Each cell's batches: names of columns of ``mdata.obs`` or of the modalities' ``obs``, or
            the labels themselves.
        coords, graph : str or array-like, optional
            As in :class:`Views`. A name is sought in the ``obsm`` or ``obsp`` of ``mdata``, and
            then in those of its modalities.

        Returns
        -------
        Views
            One sample for each row of ``mdata.obs``, so labels can be assigned to a column of it.
        """
        return _from_samples(cls, assembly.from_mudata(mdata, views, batch, coords, graph))

    @classmethod
    def concat(cls, parts: Iterable["Views"]) -> Self:
        """Stack the samples of several ``Views``, matching their views by name.

        Parameters
        ----------
        parts : list of Views
            A view that one part lacks is missing in the samples of that part. Named columns are
            matched by name. Either every part has ``batch``, ``coords`` or ``graph``, or none has.

        Returns
        -------
        Views
            The samples of each part in turn. They keep their ids if every part has ids, other than
            integers that would repeat, as row numbers do. The data is copied into memory, unless
            the parts are slices of the same ``Views``.
        """
        parts = list(parts)
        if not parts or not all(isinstance(part, Views) for part in parts):
            raise ValueError(
                f"Views.concat takes a list of Views; got {[type(p).__name__ for p in parts]}."
            )
        return _from_samples(cls, assembly.concatenate([unwrap(part) for part in parts]))

    def with_mask(self, mask: ArrayLike) -> Self:
        """Return a copy in which a sample lacks a view wherever ``mask`` is False.

        Parameters
        ----------
        mask : array-like of shape (n_samples, n_views)
            True where a sample keeps the view. A view that is missing already stays missing.

        Returns
        -------
        Views
            The same samples, which share their data with this object.
        """
        return _from_samples(type(self), assembly.with_mask(self._samples, mask))

    @property
    def names(self) -> list[str]:
        """The views' names, in order."""
        return self._samples.names

    @property
    def ids(self) -> np.ndarray | None:
        """The samples' ids, where the data came with any."""
        return self._samples.ids

    @property
    def batch(self) -> np.ndarray | None:
        """Each sample's batch, if any; for several columns, a structured array of them."""
        return self._samples.batch

    @property
    def coords(self) -> np.ndarray | None:
        """Each sample's position, if any."""
        return self._samples.coords

    @property
    def graph(self) -> sparse.csr_array | None:
        """The links between these samples, if any."""
        return None if self._samples.graph is None else self._samples.graph.read()

    @property
    def obs(self) -> pd.DataFrame | None:
        """The ``obs`` of the AnnData or MuData objects that the views came from, if any.

        It has a row for each sample. A column that several of them have is taken from the first.
        """
        return self._samples.obs()

    @property
    def mask(self) -> np.ndarray:
        """Booleans of shape (n_samples, n_views), False where a mask or join left a view out.

        The array is read-only. To leave out more, call :meth:`with_mask`.
        """
        mask = self._samples.mask
        mask.flags.writeable = False
        return mask

    @property
    def shape(self) -> tuple[int, int]:
        """The number of samples, and of features in all views together."""
        return len(self), sum(view.width for view in self._samples.views)

    def view(self, key: str | int) -> Any:
        """Load one view.

        Parameters
        ----------
        key : str or int
            The view's name or position.

        Returns
        -------
        array, sparse matrix or DataFrame
            A row for each sample. Missing rows are NaN, or empty in a sparse matrix. A table or
            series of polars or Arrow is returned as pandas.
        """
        if isinstance(key, str) and key not in self.names:
            raise KeyError(f"There is no view {key!r}. The views are {self.names}.")
        view = self._samples.views[self.names.index(key) if isinstance(key, str) else key]
        data, present = view.read(), view.present
        if present.all():
            return data
        if sparse.issparse(data):
            return sparse.csr_array(sparse.eye(len(self), format="csc")[:, present]) @ data
        if is_pandas(data):
            frame = data.set_axis(np.flatnonzero(present)).reindex(range(len(self)))
            return frame if self.ids is None else frame.set_axis(self.ids)
        dtype = np.result_type(data, np.float32) if data.dtype.kind in "biuf" else object
        filled = np.full((len(self), *view.sample_shape), np.nan, dtype=dtype)
        filled[present] = data
        return filled

    def items(self) -> Iterator[tuple[str, Any]]:
        """Load the views one at a time.

        Yields
        ------
        name : str
            The view's name.
        data : array, sparse matrix or DataFrame
            As :meth:`view` returns it.
        """
        for name in self.names:
            yield name, self.view(name)

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, str):
            return self.view(rows)
        if isinstance(rows, tuple) and len(rows) == 2 and rows[1] is Ellipsis:
            rows = rows[0]  # as scikit-learn's splitters write it
        if not isinstance(rows, slice) and (isinstance(rows, tuple) or np.ndim(rows) != 1):
            raise TypeError(
                "Views is indexed by the name of a view, or by a slice, list or mask of samples, "
                f"not by {rows!r}. Use .view(position) for one view, or views[[i]] for one sample."
            )
        chosen = copy(self)
        chosen._samples = self._samples[rows]  # noqa: SLF001
        return chosen

    def __iter__(self) -> NoReturn:
        raise TypeError("Views is not iterable. Loop over views.items(), or use .view(name).")

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "Views is not one array. Wrap a transformer in PerView to apply it to each view, or "
            "use .view(name) for one view."
        )

    def __repr__(self) -> str:
        shapes = [
            f"{v.name}: {'x'.join(map(str, v.sample_shape)) or 1}" for v in self._samples.views
        ]
        return f"Views({len(self)} samples; {', '.join(shapes)})"


def wrap(samples: Samples) -> Views:
    """Wrap samples in the public class."""
    return _from_samples(Views, samples)


def unwrap(views: Views) -> Samples:
    """Return the samples that ``views`` holds. As a method, this would be a public name."""
    return views._samples  # noqa: SLF001


def _from_samples(cls: type[_V], samples: Samples) -> _V:
    views = cls.__new__(cls)
    views._samples = samples  # noqa: SLF001
    return views
