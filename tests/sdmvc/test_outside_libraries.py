"""Options of scikit-learn and joblib that reach the estimator from outside."""

import joblib
import pandas as pd
import pytest
import sklearn
from dask.distributed import Client
from numpy.testing import assert_array_equal
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from toy import frames, quick

from skmvc import PerView, Views
from skmvc.inspection import cluster_stability


def test_a_backend_that_cannot_yield_results(data, model):
    with joblib.parallel_config(backend="multiprocessing"):
        labels = quick(n_init=2, n_jobs=2).fit_predict(data[0])
        assert cluster_stability(model, data[0], n_resamples=1).clusters.min() > 0.9
    assert_array_equal(labels, quick(n_init=2).fit_predict(data[0]))


def test_restarts_on_dask_workers_in_threads(data):
    options = {"processes": False, "n_workers": 2, "threads_per_worker": 1}
    with Client(**options, dashboard_address=None), joblib.parallel_config(backend="dask"):
        labels = quick(n_init=2, n_jobs=2).fit_predict(data[0])
    assert adjusted_rand_score(data[1], labels) > 0.95


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_pipeline_scores_with_routing_and_names_its_features(data, output):
    X = Views(frames(data[0]))
    with sklearn.config_context(enable_metadata_routing=True, transform_output=output):
        pipeline = make_pipeline(PerView({"rna": PCA(2)}), quick()).fit(X)
        assert pipeline.score(X) > 0.5
        with pytest.raises(ValueError, match="sample_weight"):
            pipeline.score(X, sample_weight=data[1])
    first = "pca0" if output == "pandas" else "rna__x0"
    assert pipeline[0].get_feature_names_out()[[0, 2]].tolist() == [first, "protein0"]
    assert pipeline.get_feature_names_out()[[0, -1]].tolist() == ["rna__z0", "protein__z9"]


def test_pandas_output_is_indexed_by_id(data):
    named = {name: frame.rename_axis("cell") for name, frame in frames(data[0]).items()}
    model = quick().set_output(transform="pandas")
    z = model.fit_transform(named)
    pd.testing.assert_index_equal(z.index, named["rna"].index)
    assert_array_equal(z.columns, model.get_feature_names_out())
    joined = Views.join({"rna": named["rna"][5:], "protein": named["protein"][:-5]}, how="outer")
    assert model.transform(joined).index.name == "cell"
    pd.testing.assert_frame_equal(model.transform(joined).loc[z.index[5:-5]], z[5:-5])
