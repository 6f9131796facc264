"""Gaps, annotated and lazy containers, and columns matched by name."""

import anndata
import dask.array
import mudata
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reads import fitted, only_view, predicted
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MaxAbsScaler

from skmvc import PerView, Views

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore::FutureWarning")
X = np.random.default_rng(0).normal(size=(30, 10)).clip(0)
IDS = [f"cell{i}" for i in range(30)]
FRAME = pd.DataFrame(X, IDS, list("abcdefghij"))


def dense(block):
    return block.toarray() if sparse.issparse(block) else np.asarray(block)


def annotated(frame, kind=np.asarray):
    adata = anndata.AnnData(frame)
    adata.X = kind(adata.X)
    return adata


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array, lambda x: x.reshape(30, 2, 5)])
def test_scattered_gaps_pass_and_empty_rows_are_missing(kind):
    x = X.copy()
    x[1], x[2, 0], x[3, 1:] = np.nan, np.nan, np.nan
    for samples in (fitted([kind(x), X]), predicted([kind(X), X], [kind(x), X])):
        assert_array_equal(samples.mask[:, 0], np.arange(30) != 1)
        assert_array_equal(dense(samples.views[0].read()).reshape(29, 10), np.delete(x, 1, 0))
    assert_array_equal(only_view(kind(x)).present, np.arange(30) != 1)


def test_a_gap_in_a_view_of_one_column_is_a_missing_view():
    assert fitted(np.array([[np.nan, 1], [2, 3]]), [1, 1]).mask[:, 0].tolist() == [False, True]


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_anndata_is_a_view_with_ids_and_columns(kind):
    adata = annotated(FRAME, kind)
    for samples in (fitted(adata), fitted({"rna": adata, "frame": FRAME})):
        assert (list(samples.ids), samples.views[0].columns) == (IDS, tuple(FRAME))
        assert_array_equal(dense(samples.views[0].read()), X)
    assert_array_equal(dense(predicted(adata, adata[:, ::-1]).views[0].read()), X)
    assert_array_equal(dense(fitted(adata, [4, 6]).views[1].read()), X[:, 4:])
    assert PerView(MaxAbsScaler()).fit_transform(adata).shape == X.shape
    with pytest.raises(ValueError, match="different indexes"):
        fitted([adata, FRAME[::-1]])
    assert_array_equal(dense(Views.join([FRAME, adata[::-1]]).view(1)), X)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.filterwarnings("ignore:Transforming to str index")  # from mudata 0.3.2
def test_backed_modalities(kind, tmp_path):
    empty = anndata.AnnData(obs=pd.DataFrame(index=IDS[:2]))
    mudata.MuData({"rna": annotated(FRAME, kind), "tcr": empty}).write(tmp_path / "x.h5mu")
    mdata = mudata.read_h5mu(tmp_path / "x.h5mu", backed="r")
    with pytest.warns(UserWarning, match=r"\['tcr'\] have no values.*from_mudata"):
        [view] = fitted(mdata).views
    assert view.is_sparse == (kind is not np.asarray)
    assert_array_equal(dense(view.take([7, 2, 20]).read()), X[[7, 2, 20]])
    scaled = PerView(MaxAbsScaler()).fit_transform(Views.from_mudata(mdata, "rna"))
    assert_allclose(dense(scaled.view("rna")), X / X.max(axis=0))
    with pytest.raises(ValueError, match="'tcr' has no values"):
        Views.from_mudata(mdata, ["rna", "tcr"])


def test_a_layer_and_an_obsm_entry_of_one_name():
    adata = annotated(FRAME)
    adata.layers["raw"], adata.obsm["raw"] = 2 * X, X[:, :3]
    mdata = mudata.MuData({"rna": adata})
    views = Views.from_mudata(mdata, ["rna:layers:raw", "rna:obsm:raw"])
    assert_array_equal(views.view(0), 2 * X)
    assert_array_equal(views.view(1), X[:, :3])
    with pytest.warns(UserWarning, match="'rna:layers:raw' or 'rna:obsm:raw'"):
        assert Views.from_mudata(mdata, "rna:raw").shape == (30, 3)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csr_array, sparse.coo_matrix])
def test_dask_with_sparse_chunks(kind):
    view = only_view(dask.array.from_array(X, chunks=(8, 6)).map_blocks(kind))
    assert view.is_sparse
    assert_array_equal(view.read().toarray(), X)
    assert_array_equal(view.take([20, 3, 9]).read().toarray(), X[[20, 3, 9]])


def test_sparse_blocks_follow_the_stored_values():
    n = 10**6
    view = only_view(sparse.csr_array((np.ones(n), np.arange(n), np.arange(n + 1)), (n, 2**20)))
    assert sum(1 for _ in view.blocks()) < 100
    assert len(next(view.blocks(dense=True))[0]) == 64


def test_space_around_ids_is_ignored():
    spaced = FRAME.set_axis([f" {key} " for key in IDS])
    assert list(Views([FRAME, spaced]).ids) == IDS
    joined = Views.join([spaced[::-1], FRAME], how="outer")
    assert list(joined.ids) == IDS[::-1]
    assert joined.mask.all()


NAMED = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.table(frame.to_dict("list")),
    "anndata": annotated,
    "sparse anndata": lambda frame: annotated(frame, sparse.csr_matrix),
    "sparse pandas": lambda frame: frame.astype(pd.SparseDtype(float, 0)),
}


@pytest.mark.parametrize("name", NAMED)
@pytest.mark.parametrize("alone", [False, True])
def test_extra_columns_are_ignored_and_a_few_absent_ones_are_gaps(name, alone):
    def read(new):
        given = [FRAME, NAMED[name](new)]
        return predicted(*(given if alone else [{"t": part} for part in given])).views[0]

    assert_array_equal(dense(read(FRAME.assign(z=np.inf).iloc[:, ::-1]).read()), X)
    with pytest.warns(UserWarning, match=r"lacks 2 of the 10.*\['b', 'j'\]"):
        view = read(FRAME.drop(columns=["b", "j"]))
    assert sparse.issparse(view.read()) == ("sparse" in name)
    assert_array_equal(dense(view.read()), FRAME.assign(b=np.nan, j=np.nan))
    if not alone:
        with pytest.raises(ValueError, match=r"'t'.*lacks \['a', 'b', 'c', 'd', 'e'\].*half"):
            read(FRAME.iloc[:, 5:])
    with pytest.warns(UserWarning, match="lacks 4 of the 10"):
        assert np.isnan(dense(read(FRAME.iloc[:, 4:]).read())).sum() == 4 * 30


def test_absent_columns_of_a_mixed_table_are_gaps_of_their_type():
    table = FRAME.assign(colour="red")
    with pytest.warns(UserWarning, match="lacks 2"):
        [view] = predicted(table, table.drop(columns=["a", "colour"])).views
    first, *numbers, last = view.read()[0]
    assert (np.isnan(first), numbers, last) == (True, list(X[0, 1:]), None)


def test_numbered_or_repeated_columns_are_not_names():
    with pytest.raises(ValueError, match="Only named columns may differ"):
        predicted({"t": pd.DataFrame(X[:, :6])}, {"t": pd.DataFrame(X)})
    repeated = FRAME.rename(columns={"b": "a"})
    assert_array_equal(predicted(repeated, repeated).views[0].read(), X)
    with pytest.raises(ValueError, match=r"\['a'\] are repeated"):
        predicted({"t": repeated}, {"t": repeated.iloc[:, ::-1]})


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
def test_per_view_matches_columns_too(kind):
    imputer = PerView(SimpleImputer()).fit({"t": kind(FRAME)})
    with pytest.warns(UserWarning, match="lacks 1"):
        filled = imputer.transform({"t": kind(FRAME.drop(columns="a").assign(z="text"))})
    assert_allclose(filled.view("t"), FRAME.assign(a=X[:, 0].mean()))
