"""Choosing, masking and stacking the views and samples of a ``Views``."""

import anndata
import mudata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from reads import predicted
from scipy import sparse

from skmvc import Views

X = np.arange(24.0).reshape(6, 4)


def test_a_name_chooses_a_view_and_other_keys_choose_rows():
    views = Views({"rna": X, "protein": -X[:, :2]})
    assert_array_equal(views[[4, 1]]["protein"], -X[[4, 1], :2])
    assert [(name, data.shape) for name, data in views.items()] == [
        ("rna", (6, 4)),
        ("protein", (6, 2)),
    ]
    with pytest.raises(KeyError, match="no view 'atac'"):
        views["atac"]


def test_with_mask_removes_more_views_from_a_copy():
    first, second = np.ones((2, 6, 2), dtype=bool)
    first[0, 0] = second[1, 1] = False
    views = Views([X, X], mask=first, batch=list("aabbcc"))
    masked = views.with_mask(second)
    assert_array_equal(masked.mask, first & second)
    assert_array_equal(views.mask, first)
    assert_array_equal(masked.batch, views.batch)
    assert np.isnan(masked["view1"][1]).all()
    with pytest.raises(ValueError, match=r"shape \(6, 2\)"):
        views.with_mask(second[:3])
    with pytest.raises(ValueError, match="read-only"):
        views.mask[0, 1] = False


def test_concat_matches_views_and_columns_by_name():
    table = pd.DataFrame(X, list("abcdef"), list("wxyz"))
    first = Views({"t": table[:2], "s": sparse.csr_array(X[:2])}, batch=["p", "p"])
    second = Views({"s": X[2:4], "t": table.iloc[2:4, ::-1]}, batch=["q", "long"])
    third = Views({"t": table[4:], "new": X[4:]}, batch=["q", "q"])
    views = Views.concat([first, second, third])
    pd.testing.assert_frame_equal(views["t"].set_axis(views.ids), table)
    assert_array_equal(views["s"].toarray()[:4], X[:4])
    assert_array_equal(views["new"][4:], X[4:])
    assert views.mask.sum(axis=0).tolist() == [6, 4, 2]
    assert views.batch.tolist() == ["p", "p", "q", "long", "q", "q"]


def test_concat_puts_slices_back_together_with_their_links():
    graph = np.roll(np.eye(6), 1, axis=1)
    views = Views([X], coords=X[:, :2], graph=graph)
    again = Views.concat([views[:2], views[2:]])
    assert np.shares_memory(again["view0"], X)
    assert_array_equal(again.coords, X[:, :2])
    assert_array_equal(again.graph.toarray(), graph)
    apart = Views.concat([views, Views([X], coords=X[:, :2], graph=graph)])
    assert_array_equal(apart.graph.toarray(), np.kron(np.eye(2), graph))


def test_concat_keeps_categories_and_drops_row_numbers():
    parts = [pd.DataFrame({"code": pd.Categorical(codes)}) for codes in ([1, 2], [2, 3])]
    views = Views.concat([Views([part]) for part in parts])
    assert views["view0"]["code"].dtype == "category"
    assert views.ids is None
    mixed = Views.concat([Views([pl.DataFrame({"a": [1.5]})]), Views([np.array([[2.5]])])])
    assert mixed["view0"]["a"].tolist() == [1.5, 2.5]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (Views([X[:, :3]]), r"shapes \(4,\) and \(3,\)"),
        (Views([pd.DataFrame(X, columns=list("abce"))]), r"\['d', 'e'\]"),
        (Views([X], batch=[0] * 6), "Only some of the Views have batch="),
        ([X], "takes a list of Views"),
    ],
)
def test_concat_refuses_parts_that_do_not_match(other, cause):
    with pytest.raises(ValueError, match=cause):
        Views.concat([Views([pd.DataFrame(X, columns=list("abcd"))]), other])


def test_one_sample_given_as_vectors_is_told_how_to_shape_them():
    with pytest.raises(ValueError, match=r"single sample.*reshape\(1, -1\)"):
        predicted([X, X[:, :2]], [X[0], X[0, :2]])


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_obs_follows_the_rows():
    cells = pd.DataFrame({"type": pd.Categorical(list("BTBTBT"))}, list("abcdef"))
    rna = anndata.AnnData(X, cells)
    tags = anndata.AnnData(X[:2], pd.DataFrame({"depth": [5, 7]}, ["f", "a"]))
    mdata = mudata.MuData({"rna": rna, "tags": tags})
    mdata.obs["donor"] = list("pppqqq")
    views = Views.from_mudata(mdata, batch="donor")[[5, 1]]
    assert views.obs.index.tolist() == ["f", "b"]
    assert views.obs[["donor", "type"]].to_numpy().tolist() == [["q", "T"], ["p", "T"]]
    assert_array_equal(views.obs["depth"], [5, np.nan])
    assert Views.concat([views, views[:1]]).obs["donor"].tolist() == ["q", "p", "q"]
    assert Views.join([tags, rna]).obs["type"].tolist() == ["T", "B"]
    assert Views([X]).obs is None
