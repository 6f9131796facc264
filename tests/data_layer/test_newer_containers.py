"""Arrow's newer types, polars' arrays, and Dask's masks and frames."""

import uuid

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from reads import fitted

from skmvc import Views

X = np.random.default_rng(0).normal(size=(30, 4))
WORDS = ["red", "green", None] * 10


def test_string_views_are_strings():
    frame = pl.DataFrame({"s": WORDS, "c": pl.Series(WORDS, dtype=pl.Categorical), "x": X[:, 0]})
    table = pa.table(frame).set_column(0, "s", pa.array(WORDS, pa.string_view()))
    for view in table, table["s"]:
        assert fitted([view, X]).views[0].read()[:2, 0].tolist() == WORDS[:2]
    assert Views([table])[[1, 0]].view(0)["c"].tolist() == ["green", "red"]


def test_uuids_are_ids():
    keys = [uuid.UUID(int=2**127 + 977 * i) for i in range(30)]
    table = pa.table({"id": pa.array([key.bytes for key in keys], pa.uuid()), "x": X[:, 0]})
    with pytest.warns(UserWarning, match="id column"):
        assert fitted([table, X]).views[0].columns == ("x",)
    assert Views.join([table, table[5:]], on="id").ids.tolist() == list(map(str, keys[5:]))


def test_a_column_of_arrays_is_named():
    with pytest.raises(TypeError, match="'vector' of view 'view0'.*view of their own"):
        fitted([pl.DataFrame({"vector": X, "s": WORDS}), X])


def test_dask_masks_are_gaps():
    masked = da.ma.masked_greater(da.from_array(X, chunks=(7, 3)), 1)
    assert_array_equal(Views([masked]).view(0), np.where(X > 1, np.nan, X))


def test_dask_arrays_of_unknown_length_are_read():
    x = da.from_array(X, chunks=(7, -1))
    assert_array_equal(Views([x[x[:, 0] > 0]]).view(0), X[X[:, 0] > 0])


def test_a_dask_frame_is_named():
    import dask.dataframe as dd  # which is slow to import

    with pytest.raises(ValueError, match="'lazy'.*compute it first"):
        Views({"lazy": dd.from_pandas(pd.DataFrame(X), npartitions=2)})
