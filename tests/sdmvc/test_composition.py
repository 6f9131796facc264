"""Pipelines, searches, and many processes."""

import dask.array
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from toy import blobs, frames, quick

from skmvc import PerView, Views
from skmvc.autoencoders import DenseAutoencoder
from skmvc.metrics import accuracy_scorer, clustering_accuracy


def test_column_transformer_prefixes_become_views(data):
    table = pd.concat(frames(data[0]).values(), axis=1)
    columns = ColumnTransformer([("a", PCA(3), slice(0, 12)), ("b", "passthrough", slice(12, 19))])
    pipeline = make_pipeline(columns, quick(views="prefix")).set_output(transform="pandas")
    assert clustering_accuracy(data[1], pipeline.fit_predict(table)) == 1
    assert pipeline[-1].view_names_ == ["a", "b"]
    assert pipeline.transform(table).index.equals(table.index)


def test_per_view_in_a_cached_pandas_pipeline(data, tmp_path):
    pipeline = make_pipeline(PerView(StandardScaler()), quick(), memory=str(tmp_path))
    views = Views(frames(data[0]))
    assert pipeline.set_output(transform="pandas").fit_transform(views).columns[0] == "rna__z0"
    assert clustering_accuracy(data[1], pipeline.predict(views)) == 1
    assert_array_equal(
        pipeline.predict({"rna": views.view("rna")}), pipeline[-1].view_labels_[:, 0]
    )


def test_per_view_passes_missing_rows_through():
    numbers = np.array([[1, 2], [np.nan, np.nan], [3, np.nan], [5, 6]])
    text = ["red fox", "blue fox", None, "red hen"]
    counts = sparse.csr_array([[2.0], [0], [4], [8]])
    mask = np.ones((4, 3), dtype=bool)
    mask[3, 2] = False
    steps = PerView([SimpleImputer(), TfidfVectorizer(), MaxAbsScaler()])
    views = steps.fit_transform(Views([numbers, text, counts], mask=mask))
    assert_array_equal(views.view(0), [[1, 2], [np.nan, np.nan], [3, 4], [5, 6]])
    assert_array_equal(views.view(2).toarray().ravel(), [0.5, 0, 1, 0])
    assert np.argwhere(~views.mask).tolist() == [[1, 0], [2, 1], [3, 2]]


def test_per_view_parameters_nest():
    steps = clone(PerView({"rna": PCA(2), "protein": "passthrough"}))
    steps.set_params(transformer__rna__n_components=4, transformer__protein=PCA(1))
    assert steps.get_params()["transformer__rna__n_components"] == 4
    assert steps.fit_transform(frames(blobs()[0])).shape == (150, 5)
    assert PerView([PCA()]).set_params(transformer__0__whiten=True).transformer[0].whiten
    with pytest.raises(ValueError, match="Invalid parameter 'transformer__atac__whiten'"):
        steps.set_params(transformer__atac__whiten=True)
    with pytest.raises(ValueError, match="one entry for each of the views"):
        steps.fit(blobs()[0])


def test_search_with_labels(data):
    pipeline = make_pipeline(PerView(PCA()), quick(autoencoder=DenseAutoencoder()))
    grid = {
        "perview__transformer__n_components": [4],
        "sdmvcclustering__autoencoder__hidden_layer_sizes": [(64,)],
        "sdmvcclustering__n_clusters": [2, 3],
    }
    search = GridSearchCV(pipeline, grid, scoring=accuracy_scorer, cv=2).fit(
        Views(data[0]), data[1]
    )
    assert (search.best_estimator_[-1].n_clusters, search.best_score_) == (3, 1)


def test_cross_val_predict(data):
    labels = cross_val_predict(quick(), Views(data[0]), cv=2)
    assert clustering_accuracy(data[1][:75], labels[:75]) == 1


def search_and_restart(n_jobs):
    views = Views(blobs(spread=0.8)[0])
    search = GridSearchCV(quick(), {"n_clusters": [2, 3, 5]}, cv=2, n_jobs=n_jobs).fit(views)
    assert search.best_params_ == {"n_clusters": 3}
    restarted = quick(4, n_init=3, n_jobs=n_jobs).fit_transform(views)
    return search.cv_results_["mean_test_score"], restarted


@pytest.fixture(scope="module")
def serial():
    return search_and_restart(1)


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as client:
        yield client


def test_processes_give_the_serial_result(serial):
    scores, restarted = search_and_restart(2)
    assert_allclose(scores, serial[0], rtol=1e-6)
    assert_array_equal(restarted, serial[1])


def test_a_dask_cluster_gives_the_serial_result(serial, client):
    with joblib.parallel_config(backend="dask"):
        scores, restarted = search_and_restart(2)
    assert_allclose(scores, serial[0], rtol=1e-6)
    assert_array_equal(restarted, serial[1])
    assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 1


def test_blockwise_predict_on_a_dask_cluster(model, data, client):
    views = [dask.array.from_array(view, chunks=(40, -1)) for view in data[0]]
    blocks = [part for view, axis in zip(views, "ab", strict=True) for part in (view, f"i{axis}")]
    labels = dask.array.blockwise(
        lambda *parts: model.predict(parts), "i", *blocks, concatenate=True, meta=np.empty(0, int)
    )
    assert_array_equal(client.compute(labels).result(), model.labels_)
