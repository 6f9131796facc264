import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toy import counts, frames, images, quick

from skmvc import PerView
from skmvc._data import storage
from skmvc.inspection import describe_clusters
from skmvc.inspection._effects import ClusterSums


def cohens_d(x, inside):
    a, b = x[inside], x[~inside]
    spread = np.sqrt((np.nanvar(a, axis=0) + np.nanvar(b, axis=0)) / 2)
    return (np.nanmean(a, axis=0) - np.nanmean(b, axis=0)) / spread


def rows_of(table, cluster, view):
    return table[(table["cluster"] == cluster) & (table["view"] == view)].set_index("feature")


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_sums_in_blocks_match_the_plain_formula(container):
    rng = np.random.default_rng(0)
    x, labels = rng.poisson(1, (90, 5)).astype(float), rng.integers(3, size=90)
    x[rng.random(x.shape) < 0.1] = np.nan
    sums = ClusterSums(4)
    for rows in np.array_split(np.arange(90), 4):
        sums.add(container(x[rows]), labels[rows])
    assert_allclose(sums.compare(1).effects, cohens_d(x, labels == 1))
    assert_allclose(sums.compare(1).means[1], np.nanmean(x[labels != 1], axis=0))
    assert np.isnan(sums.compare(3).effects).all()


def test_effects_of_constants_perfect_markers_and_large_offsets():
    labels, noise = np.arange(60) % 2, np.random.default_rng(0).normal(size=60)
    sums = ClusterSums(2)
    sums.add(np.c_[np.full(60, 0.1), labels, 1e10 + labels + noise], labels)
    assert_allclose(
        sums.compare(1).effects, [0, 100, cohens_d(labels + noise, labels == 1)], rtol=1e-4
    )


def test_numbers_with_gaps_codes_and_missing_views(data, monkeypatch):
    views = frames(data[0])
    views["rna"].iloc[:10] = np.nan
    views["rna"].iloc[20:30, 1] = np.nan
    expected = views["rna"].to_numpy().copy()
    views["rna"].iloc[40:43, 2], expected[40:43, 2] = -999, np.nan
    with pytest.warns(UserWarning, match="read as a missing value"):
        model = quick().fit(views)
    monkeypatch.setattr(storage, "_BLOCK_CELLS", 1)
    table = describe_clusters(model, views)
    for cluster in range(3):
        rows, inside = rows_of(table, cluster, "rna"), model.labels_ == cluster
        assert rows["effect"].is_monotonic_decreasing
        rows = rows.loc[views["rna"].columns]
        assert_allclose(rows["effect"], cohens_d(expected, inside))
        assert_allclose(rows["mean_inside"], np.nanmean(expected[inside], axis=0))
        assert_allclose(rows["mean_outside"], np.nanmean(expected[~inside], axis=0))
    assert set(describe_clusters(model, {"protein": views["protein"]})["view"]) == {"protein"}
    few = rows_of(describe_clusters(model, views, max_features=1), 0, "rna")
    assert_array_equal(few.index, rows_of(table, 0, "rna").index[[0, -1]])


def test_levels_words_dates_and_durations(data):
    classes, rng = data[1], np.random.default_rng(0)
    words = ["red", "big", "old", "new", "flat", "soft", "warm", "dry"]
    table = pd.DataFrame(
        {
            "island": np.array(["Biscoe", "Dream", "Far"], dtype=object)[classes],
            "note": [
                f"{['seed', 'oven', 'doll'][c]} {' '.join(rng.choice(words, 4))}" for c in classes
            ],
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(100 * classes, "D"),
            "stay": pd.to_timedelta(6 * classes + 6, "h"),
        }
    )
    table.loc[:20, ["island", "note"]] = None
    views = {"numbers": data[0][0], "table": table}
    model = quick().fit(views)
    rows = rows_of(describe_clusters(model, views), model.labels_[classes == 0][0], "table")
    columns = ["type", "mean_inside", "mean_outside"]
    assert rows.loc["island=Biscoe", columns].tolist() == ["category", 1, 0]
    assert rows.loc["note: seed", columns].tolist() == ["word", 1, 0]
    assert rows.loc["note: oven", "effect"] < -1
    assert rows.loc["stay", columns].tolist() == ["duration", 0.25, 0.625]
    assert rows.loc["seen", "type"] == "date"
    assert pd.to_datetime(rows.loc["seen", "mean_inside"], unit="D") == pd.Timestamp("2020-01-01")


def test_counts_are_compared_at_a_common_depth(data):
    classes = data[1]
    x = counts(classes) * np.where(classes == 0, 5, 1)[:, None]
    model = quick(scale=["counts", "auto"]).fit([x, data[0][0]])
    table = describe_clusters(model, [x, data[0][0]], max_features=None)
    used = np.flatnonzero(x.any(axis=0))
    rows, inside = rows_of(table, 0, "view0").loc[used.astype(str)], model.labels_ == 0
    totals = x.sum(axis=1, keepdims=True)
    scaled = np.log1p(x / totals * np.median(totals))[:, used]
    assert_allclose(rows["effect"], cohens_d(scaled, inside), atol=1e-9)
    assert_allclose(rows["mean_inside"], np.expm1(scaled[inside].mean(axis=0)), atol=1e-9)
    assert_array_equal(rows["effect"] > 0, rows["mean_inside"] > rows["mean_outside"] + 1e-9)
    assert_allclose(rows["nonzero_outside"], (x[~inside] > 0).mean(axis=0)[used], atol=1e-9)
    again = describe_clusters(model, [sparse.csr_matrix(x), data[0][0]], max_features=None)
    pd.testing.assert_frame_equal(again, table)


def test_a_wide_sparse_view_is_never_made_dense(data):
    x = sparse.csr_array(counts(data[1]))
    x.resize(150, 100_000)
    views = [x, data[0][0]]
    model = quick(scale=["text", "auto"], projection_dim=4).fit(views)
    tracemalloc.start()
    table = describe_clusters(model, views)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150 * 100_000 * 8 / 2
    best = rows_of(table, 0, "view0").iloc[0]
    assert best["mean_inside"] > best["mean_outside"]
    column = x[:, [int(best.name)]][model.labels_ == 0]
    assert best["nonzero_inside"] == pytest.approx(column.sign().mean())


def test_pipelines_are_described_in_the_units_of_their_input(data):
    views = frames(data[0])
    pipeline = make_pipeline(PerView(PCA(3)), quick()).fit(views)
    rows = rows_of(describe_clusters(pipeline, views), 1, "rna").loc[views["rna"].columns]
    assert_allclose(rows["mean_inside"], views["rna"][pipeline[-1].labels_ == 1].mean())

    matrix = np.hstack(data[0])
    pipeline = make_pipeline(StandardScaler(), quick(views=[12, 7])).fit(matrix)
    row = rows_of(describe_clusters(pipeline, matrix), 1, "view1").loc["12"]
    assert row["mean_inside"] == pytest.approx(matrix[pipeline[-1].labels_ == 1, 12].mean())


def test_input_that_only_the_steps_can_read(data):
    codes = np.array([f"k{c}-{i:03}" for i, c in enumerate(data[1])], dtype=object)
    views = {"a": data[0][0], "codes": codes}
    pipeline = make_pipeline(PerView({"codes": CountVectorizer()}), quick()).fit(views)
    with pytest.warns(UserWarning, match="those that the Pipeline's steps put out"):
        assert set(describe_clusters(pipeline, views)["view"]) == {"a", "codes"}


def test_pixels_are_named_by_place(data):
    views = [images(data[1], (6, 4)), data[0][0]]
    model = quick().fit(views)
    rows = rows_of(describe_clusters(model, views), model.labels_[data[1] == 2][0], "view0")
    assert {name[:2] for name in rows.index[:8]} == {"[4", "[5"}


def test_one_cluster_and_bad_arguments(model, data):
    table = describe_clusters(model, [view[model.labels_ == 0] for view in data[0]])
    assert table.empty
    assert table["effect"].dtype == float
    with pytest.raises(ValueError, match="max_features must be a positive"):
        describe_clusters(model, data[0], max_features=0)
    with pytest.raises(NotFittedError):
        describe_clusters(quick(), data[0])
    with pytest.raises(TypeError, match="Pipeline that ends in one"):
        describe_clusters(PCA(), data[0])


def log_normalized(x):
    return np.log1p(1e4 * x / x.sum(axis=1, keepdims=True))


NOT_COUNTS = {
    "flags": lambda x: (x > 0).astype(int),
    "genotypes": lambda x: np.minimum(x, 2),
    "log-normalised": log_normalized,
    "shares": lambda x: x / x.sum(axis=1, keepdims=True),
    "signed": lambda x: x * np.where(np.arange(x.shape[1]) % 2, 1, -1),
    "intensities": lambda x: (x + 50.5) * np.random.default_rng(0).lognormal(0, 1, (len(x), 1)),
    "amounts": lambda x: x[:, np.argsort(-x.sum(axis=0))[:8]] * 1.5,
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("form", NOT_COUNTS)
def test_anything_but_raw_counts_has_the_means_of_pandas(data, form):
    x = NOT_COUNTS[form](counts(data[1]))
    table = pd.DataFrame(x).rename(columns=str)
    model = quick().fit([x, data[0][0]])
    for view in x, sparse.csr_array(x):
        found = describe_clusters(model, [view, data[0][0]], max_features=None)
        rows, inside = rows_of(found, 1, "view0").loc[table.columns], model.labels_ == 1
        assert set(rows["type"]) == {"number"}
        assert_allclose(rows["mean_inside"], table[inside].mean(), atol=1e-9)
        assert_allclose(rows["mean_outside"], table[~inside].mean(), atol=1e-9)
        varying = table.columns[table.std() > 0]
        assert_allclose(rows["effect"][varying], cohens_d(table[varying], inside), atol=1e-6)


def test_counts_of_words_are_put_at_a_common_depth(data):
    views = [counts(data[1]), data[0][0]]
    model = quick(scale=["text", "auto"]).fit(views)
    assert set(rows_of(describe_clusters(model, views), 0, "view0")["type"]) == {"count"}


def test_any_labels_can_be_described(data):
    views = frames(data[0])
    model, rna = quick().fit(views), views["rna"]
    finer = model.labels_at(5)
    table = describe_clusters(model, views, labels=finer)
    assert table["cluster"].unique().tolist() == [0, 1, 2, 3, 4]
    rows = rows_of(table, 4, "rna").loc[rna.columns]
    assert_allclose(rows["effect"], cohens_d(rna, finer == 4))

    names = pd.Series(np.array(["b", "a", None])[np.arange(150) % 3], rna.index)
    rows = rows_of(describe_clusters(model, views, labels=names[::-1]), "a", "rna").loc[rna.columns]
    assert_allclose(rows[["mean_inside", "mean_outside"]].T, rna.groupby(names).mean())
    numbers = np.array([7, 20, -1])[np.arange(150) % 3]
    assert describe_clusters(model, views, labels=numbers)["cluster"].unique().tolist() == [7, 20]


def test_clusters_against_one_reference(model, data):
    x, labels = data[0][0], model.labels_
    table = describe_clusters(model, data[0], reference=2)
    assert table["cluster"].unique().tolist() == [0, 1]
    rows = rows_of(table, 0, "view0").loc[list(map(str, range(12)))]
    assert_allclose(rows["mean_outside"], x[labels == 2].mean(axis=0))
    assert_allclose(rows["effect"], cohens_d(x[labels != 1], labels[labels != 1] == 0))

    names = np.array(["a", "b", "c"])[labels]
    by_name = describe_clusters(model.with_labels(data[0], names), data[0], reference="c")
    pd.testing.assert_frame_equal(by_name, table)
    by_label = describe_clusters(model, data[0], labels=names, reference="c")
    assert_allclose(by_label["effect"], table["effect"])
    with pytest.raises(ValueError, match=r"in \[0, 1, 2\]; got 3"):
        describe_clusters(model, data[0], reference=3)
