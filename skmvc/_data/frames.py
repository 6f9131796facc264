"""pandas, polars and Arrow tables and series, handled alike through narwhals.

pandas frames are cut by pandas itself, since narwhals refuses their repeated column names.
"""

from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies


def is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc")


def is_series(data: Any) -> bool:
    return dependencies.is_into_series(data)


def is_frame(data: Any) -> bool:
    """Whether this is a table or a series."""
    if isinstance(data, np.ndarray):  # asked for every block, and narwhals is slow to say no
        return False
    return dependencies.is_into_dataframe(data) or is_series(data)


def frame_shape(frame: Any) -> tuple[int, ...]:
    return (len(frame),) if is_series(frame) else frame.shape


def column_labels(data: Any) -> list[Any] | None:
    """The labels of a table's columns, which in pandas need not be text."""
    if not dependencies.is_into_dataframe(data):
        return None
    return list(data.columns) if is_pandas(data) else nw.from_native(data).columns


def take_rows(frame: Any, rows: np.ndarray) -> Any:
    if is_pandas(frame):
        return frame.iloc[rows]
    return nw.from_native(frame, allow_series=True)[rows].to_native()


def take_columns(frame: Any, positions: np.ndarray) -> Any:
    if is_pandas(frame):
        return frame.iloc[:, positions]
    return nw.from_native(frame)[:, positions.tolist()].to_native()


def add_null_columns(frame: Any, columns: tuple[str, ...]) -> Any:
    """A table with exactly these columns, of which those that ``frame`` lacks are null."""
    labels = {str(label): label for label in column_labels(frame) or ()}
    if is_pandas(frame):
        return frame.reindex(columns=[labels.get(column, column) for column in columns])
    nulls = [nw.lit(None, nw.Float64).alias(column) for column in columns if column not in labels]
    return nw.from_native(frame).with_columns(nulls).select(columns).to_native()


def split_column(frame: Any, label: Any) -> tuple[Any, Any]:
    """One column of a table, and the table without it."""
    if is_pandas(frame):
        return frame[label], frame.drop(columns=label)
    return frame[label], nw.from_native(frame).drop(label).to_native()


def iter_series(frame: Any) -> Iterator[nw.Series]:
    if is_series(frame):
        yield nw.from_native(frame, series_only=True)
    elif is_pandas(frame):
        yield from (nw.from_native(series, series_only=True) for _, series in frame.items())
    else:
        yield from nw.from_native(frame).iter_columns()


def series_values(series: nw.Series) -> np.ndarray:
    """A series as an array in which a null is NaN, NaT or None, whatever the library's own."""
    null = series.is_null().to_numpy()
    if not null.any():
        return series.to_numpy()
    # Without its nulls a series keeps its type: integers stay whole, and booleans boolean.
    known = series.filter(~series.is_null()).to_numpy()
    gap = {"f": np.nan, "M": "NaT", "m": "NaT"}.get(known.dtype.kind)
    values = np.full((len(null), *known.shape[1:]), gap, object if gap is None else known.dtype)
    values[~null] = known
    return values


def as_numbers(frame: Any) -> np.ndarray | None:
    """A table of integers and floats as one array, with NaN for nulls; None for any other."""
    if not is_pandas(frame):
        table = nw.from_native(frame)
        is_numeric = all(d.is_integer() or d.is_float() for d in set(table.schema.values()))
        return table.to_numpy() if is_numeric else None
    dtypes = set(frame.dtypes)
    if not all(dtype.kind in "iuf" for dtype in dtypes):
        return None
    if all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return frame.to_numpy()  # which need not copy
    return frame.to_numpy(np.float64, na_value=np.nan)


def is_categorical(series: nw.Series) -> bool:
    return series.dtype in (nw.Categorical, nw.Enum)


def from_arrow_stream(data: Any) -> Any:
    """An Arrow table from a record batch, or from anything else that streams Arrow data."""
    return nw.from_arrow(data, backend="pyarrow").to_native()
