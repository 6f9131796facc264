import tracemalloc

import anndata
import dask.array
import h5py
import mudata
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from toy import blobs, counts, frames, quick

from skmvc import Views
from skmvc._data import storage
from skmvc.metrics import clustering_accuracy


def memmap(x, folder):
    np.save(folder / "x.npy", x)
    return np.load(folder / "x.npy", mmap_mode="r")


CONTAINERS = {
    "list": lambda x, _: x.tolist(),
    "fortran": lambda x, _: np.asfortranarray(x),
    "reversed": lambda x, _: x[::-1].copy()[::-1],
    "big-endian": lambda x, _: x.astype(">f8"),
    "uint8": lambda x, _: x.astype(np.uint8),
    "float16": lambda x, _: x.astype(np.float16),
    "object": lambda x, _: x.astype(object),
    "masked": lambda x, _: np.ma.masked_less(x, 0),
    "pandas": lambda x, _: pd.DataFrame(x),
    "nullable": lambda x, _: pd.DataFrame(x).convert_dtypes(),
    "pandas sparse": lambda x, _: pd.DataFrame(x).astype(pd.SparseDtype(int, 0)),
    "polars": lambda x, _: pl.DataFrame(x),
    "torch": lambda x, _: torch.tensor(x, dtype=torch.bfloat16, requires_grad=True),
    "torch sparse": lambda x, _: torch.tensor(x).to_sparse(),
    "csc": lambda x, _: sparse.csc_matrix(x),
    "dok": lambda x, _: sparse.dok_array(x),
    "memmap": memmap,
    "h5py": lambda x, folder: h5py.File(folder / "x.h5", "w").create_dataset("x", data=x),
    "zarr": lambda x, folder: zarr.create_array(folder / "x.zarr", data=x, chunks=(32, 100)),
    "dask": lambda x, _: dask.array.from_array(x, chunks=(32, 100)),
}


@pytest.fixture(scope="module")
def words(data):
    x = counts(data[1])
    return x, quick(max_samples=100).fit_transform([x, data[0][1]])


@pytest.mark.parametrize("name", CONTAINERS)
def test_the_container_makes_no_difference(data, words, name, tmp_path):
    views = [CONTAINERS[name](words[0], tmp_path), data[0][1]]
    assert_array_equal(quick(max_samples=100).fit_transform(views), words[1])


@pytest.mark.parametrize("scale", ["auto", "unit", None])
@pytest.mark.parametrize("projection_dim", [64, None])
def test_sparse_equals_dense_under_any_scaling(data, words, scale, projection_dim):
    dense = [words[0], data[0][1]]
    model = quick(scale=scale, projection_dim=projection_dim)
    expected = model.fit(dense).predict_proba(dense)
    given = [sparse.coo_array(view) for view in dense]
    assert_allclose(model.fit(given).predict_proba(given), expected, atol=1e-4)
    assert_array_equal(given[0].toarray(), words[0])


def test_booleans_are_numbers(data, words):
    flags = words[0] > 0
    expected = quick().fit_transform([flags.astype(float), data[0][1]])
    for view in (flags, pd.DataFrame(flags).astype("boolean"), pl.DataFrame(flags)):
        assert_array_equal(quick().fit_transform([view, data[0][1]]), expected)


def test_rows_of_nulls_are_missing_views(model, data):
    first = np.where(np.arange(150)[:, None] < 5, np.nan, data[0][0])
    for view in (pd.DataFrame(first).astype("Float64"), pl.DataFrame(first).fill_nan(None)):
        assert_array_equal(model.predict_views([view, data[0][1]])[:, 0] < 0, np.arange(150) < 5)


class Watched:
    """An on-disk array that notes its largest read."""

    def __init__(self, x):
        self.x, self.shape, self.dtype, self.most = x, x.shape, x.dtype, 0

    def __getitem__(self, rows):
        self.most = max(self.most, len(self.x[rows]))
        return self.x[rows]


def test_no_step_reads_a_whole_view(monkeypatch):
    monkeypatch.setattr(storage, "_BLOCK_CELLS", 1200)
    views, labels = blobs((300,) * 3)
    watched = Watched(views[0])
    half = Views([watched, views[1]])[::-2]
    assert watched.most == 0
    model = quick(max_samples=200).fit(half)
    assert model.score(half) > 0
    assert clustering_accuracy(labels[::-2], model.predict(half)) == 1
    assert 0 < watched.most <= 100


def test_a_wide_sparse_view_is_never_dense():
    rng = np.random.default_rng(0)
    labels = np.arange(2000) % 2
    columns = rng.integers(50, size=(2000, 10)) + 19_950 * labels[:, None]
    x = sparse.csr_array((np.ones(20_000), (np.repeat(np.arange(2000), 10), columns.ravel())))
    quick(2).fit(Views([x[:20]]))  # so that imports are not counted
    tracemalloc.start()
    found = quick(2).fit_predict(Views([x]))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert clustering_accuracy(labels, found) == 1
    assert peak < 8 * 2000 * 20_000 / 2


@pytest.mark.parametrize(
    "spec",
    [
        [12, 7],
        {"a": 12, "b": 7},
        [slice(0, 12), slice(12, None)],
        [slice("rna__0", "rna__11"), [f"protein__{j}" for j in range(7)]],
        [range(12), np.arange(19) >= 12],
        [lambda X: list(X.columns[:12]), slice(-7, None)],
        "prefix",
    ],
)
def test_one_table_is_cut_into_views(model, data, spec):
    columns = [f"rna__{j}" for j in range(12)] + [f"protein__{j}" for j in range(7)]
    table = pd.DataFrame(np.hstack(data[0]), columns=columns)
    assert_array_equal(quick(views=spec).fit_transform(table), model.transform(data[0]))


def test_one_sparse_or_on_disk_matrix_is_cut_too(model, data):
    for wrap in (sparse.csr_matrix, dask.array.from_array):
        found = quick(views=[12, 7]).fit_transform(wrap(np.hstack(data[0])))
        assert_array_equal(found, model.transform(data[0]))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ([12, 6], "add up"),
        ([12, slice(12, None)], "mixes widths"),
        ({"a": [0], "b": ["gene"]}, "view 'b' are not in X"),
        ([slice(0, 19), slice(19, None)], "'view1' is empty"),
        ("prefix", "set_output"),
    ],
)
def test_bad_column_specs(data, spec, message):
    with pytest.raises(ValueError, match=message):
        quick(views=spec).fit(np.hstack(data[0]))


def spoil(view, value):
    view = view.copy()
    view[3, 2] = value
    return view


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (lambda x: x[:-1], "'view0' has 150, 'view1' has 149.*Transpose"),
        (lambda x: spoil(x, np.inf), "'view1' contains infinity, first at row 3, column 2"),
        (lambda x: sparse.csr_array(spoil(x, -np.inf)), "'view1'.*infinity.*row 3, column 2"),
        (lambda x: x[:, :0], "'view1' is empty"),
        (lambda x: x[:, 0], "'view1' has 1 dimension"),
        (lambda x: x * 1j, "'view1' must hold real numbers"),
        (lambda x: pd.DataFrame(x, index=[5, *range(1, 150)]), r"'view1' has duplicate.*\[5\]"),
    ],
)
def test_bad_views_are_named(model, data, second, message):
    for call in (quick().fit, model.predict):
        with pytest.raises(ValueError, match=message):
            call([data[0][0], second(data[0][1])])


def test_ambiguous_input_names_the_fix(data):
    with pytest.raises(ValueError, match=r"Views\(\[X\]\).*list\(X\)"):
        quick().fit(np.ones((4, 5, 6)))
    with pytest.raises(TypeError, match="sparse.*Views"):
        quick().fit(sparse.csr_array(data[0][0]))
    with pytest.raises(ValueError, match="n_samples=150 should be >= n_clusters=151"):
        quick(151).fit(data[0])


def test_a_list_of_one_view_is_that_view(data):
    model = quick().fit(data[0][:1])
    assert_array_equal(model.labels_, quick().fit(Views(data[0][:1])).labels_)
    with pytest.raises(ValueError, match=r"cross-validation.*Views\(\[\.\.\.\]\)"):
        model.predict(data[0][1:])


def test_other_views_at_predict_are_refused(model, data):
    first, second = data[0]
    for views, message in [
        ([second, first], r"'view0' has samples of shape \(7,\)"),
        ([first, second, second], "Got 3 view.*Views"),
        (np.hstack([first, second]), "Got 1 view"),
        ({"rna": first, "view1": second}, r"\['rna'\] were not seen"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(views)


def test_views_and_columns_are_matched_by_name(data):
    named = frames(data[0])
    model = quick(embedding_dim=2).fit(named)
    assert list(model.get_feature_names_out()) == [
        "rna__z0",
        "rna__z1",
        "protein__z0",
        "protein__z1",
    ]
    shuffled = {
        "protein": named["protein"].iloc[:, ::-1],
        "rna": pl.DataFrame(named["rna"].to_dict("list")),
    }
    assert_array_equal(model.transform(shuffled), model.transform(named))


def test_one_frame_is_matched_by_name(data):
    table = pd.concat(frames(data[0]).values(), axis=1)
    model = quick(views=[12, 7]).fit(table)
    wider = table.assign(note="extra").iloc[:, ::-1]
    assert_array_equal(model.transform(wider), model.transform(table))
    with pytest.raises(ValueError, match="yet now missing:\n- rna0"):
        model.predict(table.iloc[:, 6:])


def test_numbered_columns_are_matched_too(model, data):
    views = [pd.DataFrame(view) for view in data[0]]
    fitted = quick().fit(views)
    assert_array_equal(fitted.transform([views[0].iloc[:, ::-1], views[1]]), model.transform(views))


def test_frames_are_paired_by_id_or_not_at_all(model, data):
    named = frames(data[0])
    named["protein"] = named["protein"].iloc[:9:-1]
    with pytest.raises(ValueError, match="'rna' and 'protein' have different indexes.*Views.join"):
        quick().fit(named)
    inner, outer = Views.join(named), Views.join(named, how="outer")
    assert list(inner.ids) == list(named["rna"].index[10:])
    assert_array_equal(inner.view("protein"), data[0][1][10:])
    assert_array_equal(outer.mask[:, 1], np.arange(150) >= 10)
    assert outer.view("protein").loc["cell3"].isna().all()
    labels = quick().fit(outer).labels_
    assert clustering_accuracy(data[1], labels) == 1
    with pytest.raises(ValueError, match="No sample id is in every view"):
        Views.join({"a": named["rna"], "b": named["rna"].reset_index(drop=True)})


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_joining_on_a_column(kind):
    a, b = kind({"id": ["x", "y", "z"], "a": [1, 2, 3]}), kind({"id": ["z", "x"], "b": [30, 10]})
    views = Views.join([a, b], on="id", how="outer")
    assert list(views.ids) == ["x", "y", "z"]
    assert_array_equal(np.ravel(views.view(1)), [10, np.nan, 30])
    for bad, message in [(["x", "x"], "duplicate sample ids"), (["x", None], "without an id")]:
        with pytest.raises(ValueError, match=f"'view1'.*{message}"):
            Views.join([a, kind({"id": bad, "b": [1, 2]})], on="id")


def test_views_is_indexed_by_sample(data):
    views = Views(data[0])
    assert views.shape == (150, 19)
    assert_array_equal(views[10:][[3, 1], ...].view(1), data[0][1][[13, 11]])
    assert len(views[data[1] == 0]) == 50
    for misuse in (
        lambda: views[0],
        lambda: list(views),
        lambda: np.array(views),
    ):
        with pytest.raises(TypeError, match=r"\.view\("):
            misuse()
    with pytest.raises(ValueError, match="mask must be booleans"):
        Views(data[0], mask=np.ones((2, 150)))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_mudata_labels_reach_the_right_cells(data):
    named = frames(data[0])
    rna, protein = anndata.AnnData(named["rna"][20:]), anndata.AnnData(named["protein"][99::-1])
    rna.obsm["X_pca"] = rna.X[:, :6]
    rna.X = sparse.csr_matrix(rna.X)
    mdata = mudata.MuData({"rna": rna, "protein": protein})
    truth = pd.Series(data[1], named["rna"].index)[mdata.obs_names]
    for views in (mdata, Views.from_mudata(mdata, ["rna:X_pca", "protein"])):
        model = quick().fit(views)
        assert clustering_accuracy(truth, model.labels_) > 0.98
        assert list(np.sum(model.view_labels_ >= 0, axis=0)) == [130, 100]
    with pytest.raises(ValueError, match="no 'atac'.*rna:X_pca"):
        Views.from_mudata(mdata, ["atac"])
