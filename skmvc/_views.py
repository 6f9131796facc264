"""The container for several views of the same samples."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from . import _ids
from ._storage import View, is_frame, is_pandas


class Views:
    """Several views of the same samples, indexed by sample.

    scikit-learn's splitters cut a plain list by view. They cut a ``Views`` by sample, so use it
    with ``GridSearchCV``, ``cross_val_predict`` and ``train_test_split``. Nothing is copied:
    ``views[rows]`` only records which rows were chosen.

    Parameters
    ----------
    views : list, tuple or dict
        One entry for each view, samples first: NumPy arrays and memmaps, SciPy sparse matrices,
        pandas or polars frames, torch tensors, or h5py, zarr and Dask arrays. A dict names them;
        otherwise they are ``"view0"``, ``"view1"`` and so on. ``None`` stands for a view that no
        sample has. pandas frames must have the same index.
    mask : array-like of shape (n_samples, n_views), optional
        True where a sample **has** the view. A row that is all NaN is missing too.

    Examples
    --------
    >>> import numpy as np
    >>> from skmvc import Views
    >>> views = Views({"rna": np.ones((6, 100)), "protein": np.ones((6, 8))})
    >>> views[:4]
    Views(4 samples; rna: 100, protein: 8)
    >>> views[:4].view("protein").shape
    (4, 8)
    """

    def __init__(
        self, views: Sequence[Any] | Mapping[Any, Any], *, mask: ArrayLike | None = None
    ) -> None:
        named = _by_name(views)
        given = [View.wrap(name, data) for name, data in named.items() if data is not None]
        if not given:
            raise ValueError("There are no views. Pass at least one array or frame.")
        self._ids = _ids.shared_ids(given)
        self._named = isinstance(views, Mapping)
        n_samples = len(given[0])
        if any(len(view) != n_samples for view in given):
            counts = ", ".join(f"{view.name!r} has {len(view)}" for view in given)
            raise ValueError(
                f"Every view needs one row per sample, but the row counts differ: {counts}. "
                "Transpose a view that is features by samples; give a sample that lacks a view "
                "a row of NaN, or use Views.join."
            )
        found = {view.name: view for view in given}
        self._views = [found.get(name, absent_view(name, n_samples)) for name in named]
        if mask is not None:
            columns = _check_mask(mask, self.names, self._ids, n_samples).T
            self._views = list(map(View.keep, self._views, columns))

    @classmethod
    def join(
        cls,
        views: Sequence[Any] | Mapping[Any, Any],
        *,
        how: str = "inner",
        on: str | None = None,
    ) -> Self:
        """Pair the rows of frames by sample id.

        Parameters
        ----------
        views : list, tuple or dict of DataFrames
            The views, each with its rows in any order.
        how : {"inner", "outer"}, default="inner"
            Keep the samples that are in every view, or keep all and mark views as missing.
        on : str, optional
            The column that holds the ids. By default, the pandas index.

        Returns
        -------
        Views
            Samples in order of first appearance; see :attr:`ids`.
        """
        parts = {name: _ids.split_ids(name, data, on) for name, data in _by_name(views).items()}
        return cls._joined(parts, how)

    @classmethod
    def from_mudata(cls, mdata: Any, views: Sequence[str] | None = None) -> Self:
        """Take the views from a MuData object, in the order of ``mdata.obs_names``.

        Parameters
        ----------
        mdata : mudata.MuData
            The data. A cell that lacks a modality gets a missing view.
        views : list of str, optional
            Each is a modality, for its ``X``, or ``"modality:key"``, for an entry of its ``obsm``
            or ``layers``. By default, every modality's ``X``.

        Returns
        -------
        Views
            One sample for each row of ``mdata.obs``, so labels can be assigned to a column of it.
        """
        choices = {}
        for name, modality in mdata.mod.items():
            stores = {"layers": modality.layers, "obsm": modality.obsm}
            choices[name] = (modality, "X", None)
            choices |= {
                f"{name}:{key}": (modality, store, key) for store in stores for key in stores[store]
            }
        parts, features = {}, []
        for name in mdata.mod if views is None else views:
            if name not in choices:
                raise ValueError(f"The MuData has no {name!r}. Choose from {list(choices)}.")
            modality, store, key = choices[name]
            data = modality.X if key is None else getattr(modality, store)[key]
            parts[name] = (list(modality.obs_names), data)
            features.append(None if store == "obsm" else tuple(modality.var_names))
        joined = cls._joined(parts, "outer", order=list(mdata.obs_names))
        named = [
            replace(view, columns=columns or view.columns)
            for view, columns in zip(joined._views, features, strict=True)
        ]
        return joined._with(named)

    @classmethod
    def _joined(
        cls, parts: dict[str, tuple[list[Any], Any]], how: str, order: list[Any] | None = None
    ) -> Self:
        ids, rows = _ids.join({name: keys for name, (keys, _) in parts.items()}, how, order)
        views = [View.wrap(name, data) for name, (_, data) in parts.items()]
        return cls._of((replace(v, rows=r) for v, r in zip(views, rows, strict=True)), ids)

    @classmethod
    def _of(cls, views: Iterable[View], ids: np.ndarray | None) -> Self:
        self = cls.__new__(cls)
        self._views, self._ids, self._named = list(views), ids, False
        return self

    def _with(self, views: Iterable[View]) -> Self:
        """The same samples, with other views."""
        other = copy(self)
        other._views = list(views)
        return other

    @property
    def names(self) -> list[str]:
        """The views' names, in order."""
        return [view.name for view in self._views]

    @property
    def ids(self) -> np.ndarray | None:
        """The samples' ids, where the data came with any."""
        return self._ids

    @property
    def mask(self) -> np.ndarray:
        """Booleans of shape (n_samples, n_views), False where a mask or join left a view out."""
        return np.column_stack([view.present for view in self._views])

    @property
    def shape(self) -> tuple[int, int]:
        """The number of samples, and of features in all views together."""
        return len(self), sum(view.width for view in self._views)

    def view(self, key: str | int) -> Any:
        """Load one view.

        Parameters
        ----------
        key : str or int
            The view's name or position.

        Returns
        -------
        array, sparse matrix or DataFrame
            A row for each sample. Missing rows are NaN, or empty in a sparse matrix.
        """
        if isinstance(key, str) and key not in self.names:
            raise KeyError(f"There is no view {key!r}. The views are {self.names}.")
        view = self._views[self.names.index(key) if isinstance(key, str) else key]
        data, present = view.read(), view.present
        if present.all():
            return data
        if sparse.issparse(data):
            return sparse.csr_array(sparse.eye(len(self), format="csc")[:, present]) @ data
        if is_pandas(data):
            frame = data.set_axis(np.flatnonzero(present)).reindex(range(len(self)))
            return frame if self.ids is None else frame.set_axis(self.ids)
        data = data.to_numpy() if is_frame(data) else data
        dtype = np.result_type(data, np.float32) if data.dtype.kind in "biuf" else object
        filled = np.full((len(self), *view.sample_shape), np.nan, dtype=dtype)
        filled[present] = data
        return filled

    def __len__(self) -> int:
        return len(self._views[0])

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, tuple) and len(rows) == 2 and rows[1] is Ellipsis:
            rows = rows[0]  # as scikit-learn's splitters write it
        if not isinstance(rows, slice) and (isinstance(rows, tuple) or np.ndim(rows) != 1):
            raise TypeError(
                f"Views is indexed by a slice, list or mask of samples, not by {rows!r}. Use "
                ".view(name_or_position) for one view, or views[[i]] for one sample."
            )
        chosen = self._with(view.take(rows) for view in self._views)
        chosen._ids = None if self._ids is None else self._ids[rows]
        return chosen

    def __iter__(self) -> NoReturn:
        raise TypeError("Views is not iterable. Use [views.view(name) for name in views.names].")

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "Views is not one array. Wrap a transformer in PerView to apply it to each view, or "
            "use .view(name) for one view."
        )

    def __repr__(self) -> str:
        shapes = [f"{v.name}: {'x'.join(map(str, v.sample_shape)) or 1}" for v in self._views]
        return f"Views({len(self)} samples; {', '.join(shapes)})"


def default_names(n_views: int) -> list[str]:
    return [f"view{v}" for v in range(n_views)]


def absent_view(name: str, n_samples: int) -> View:
    return View(name, np.empty((0, 0)), np.full(n_samples, -1))


def as_views(X: Any) -> Views | None:
    """``X`` as a ``Views`` if it is a collection of views, and None if it is one matrix."""
    if isinstance(X, Views):
        return X
    if hasattr(X, "mod") and hasattr(X, "obs_names"):
        return Views.from_mudata(X)
    if isinstance(X, Mapping) and not sparse.issparse(X):
        return Views(X)
    if not isinstance(X, list | tuple) or not any(map(_has_rows, X)):
        return None
    if len(X) == 1:
        raise ValueError(
            "Got a list of one view, which is what scikit-learn's cross-validation makes of a "
            "list of views. Wrap the list as Views([...]), which is split by sample."
        )
    return Views(X)


def _has_rows(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return len(item) > 0 and np.ndim(item[0]) > 0
    return len(getattr(item, "shape", ())) > 1


def _by_name(views: Any) -> dict[str, Any]:
    if isinstance(views, list | tuple):
        return dict(zip(default_names(len(views)), views, strict=True))
    if not isinstance(views, Mapping):
        raise TypeError(f"Views takes a list, tuple or dict of views; got {type(views).__name__}.")
    named = {str(name): data for name, data in views.items()}
    if len(named) < len(views):
        raise ValueError(f"The views' names must differ as text; got {list(views)}.")
    return named


def _check_mask(mask: Any, names: list[str], ids: np.ndarray | None, n_samples: int) -> np.ndarray:
    if is_frame(mask) and sorted(map(str, mask.columns)) == sorted(names):
        mask = mask[sorted(mask.columns, key=lambda column: names.index(str(column)))]
    if is_pandas(mask) and ids is not None and list(mask.index) != list(ids):
        raise ValueError("The mask and the views have different indexes. Reindex the mask.")
    values = np.asarray(mask)
    if values.shape != (n_samples, len(names)) or not np.isin(values, [0, 1]).all():
        raise ValueError(
            f"mask must be booleans of shape {(n_samples, len(names))}, True where a sample has "
            f"the view; got {values.dtype} of shape {values.shape}."
        )
    return values.astype(bool)
