from functools import partial

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_wine, make_circles, make_moons
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from toy import blobs, frames, quick

from skmvc import PerView, SDMVCClustering, Views
from skmvc.cluster._reproducibility import jaccard_matrix
from skmvc.inspection import cluster_stability
from skmvc.inspection._stability import _choose_half, boundary_stability

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

VIEWS, LABELS = blobs((20, 20, 20))
MATRIX = np.hstack(VIEWS)
FORMS = {
    "frames": (quick(), frames(VIEWS)),
    "batches": (quick(), Views(VIEWS, batch=np.arange(60) % 2)),
    "pandas": (quick(views=[12, 7]), pd.DataFrame(MATRIX)),
    "polars": (quick(views=[12, 7]), pl.DataFrame(MATRIX)),
    "sparse": (quick(views=[12, 7]), sparse.coo_matrix(MATRIX)),
    "lists": (quick(), MATRIX.tolist()),
    "pipeline": (make_pipeline(PerView(PCA(3)), quick()), VIEWS),
    "start from labels": (quick(init=LABELS), VIEWS),
}


def test_jaccard_is_adjusted_for_chance():
    # Sizes 2 and 3 of 4 share 2, and by chance 1.5: (2/3 - 3/7) / (1 - 3/7).
    found = jaccard_matrix(np.array([0, 0, 1, 1]), np.array([0, 0, 0, 1]), 2)
    assert_allclose(found, [[5 / 12, 0], [0, 3 / 8]])
    assert jaccard_matrix(np.zeros(4, int), np.zeros(4, int), 1).item() == 1


def test_a_half_keeps_rare_clusters_and_views():
    labels, present = np.repeat([0, 1], [90, 10]), np.c_[np.ones(100), np.arange(100) < 2]
    for seed in range(10):
        rows = _choose_half(labels, present, np.random.default_rng(seed))
        assert (len(rows), labels[rows].sum(), present[rows, 1].sum()) == (54, 9, 1)


@pytest.mark.parametrize("form", FORMS)
def test_real_clusters_are_stable_in_any_form(form):
    estimator, X = FORMS[form]
    result = cluster_stability(estimator, X, n_resamples=1, random_state=0)
    assert result.clusters.shape == (3,)
    assert result.clusters.min() > 0.9
    assert result.samples.shape == (60,)
    assert not hasattr(estimator, "n_features_in_")


def test_halves_of_noise_are_not():
    X = [np.random.default_rng(width).normal(size=(120, width)) for width in (200, 100)]
    assert cluster_stability(quick(2), X, n_resamples=4, random_state=0).clusters.max() < 0.6


@pytest.mark.parametrize("length", [4, 12])
def test_the_halves_of_a_long_cloud_are_not(length):
    x = np.random.default_rng(0).normal(size=(300, 8))
    x = x + length * x[:, :1] / 8**0.5
    result = cluster_stability(quick(2, update_interval=100), x, n_resamples=1, random_state=0)
    assert result.clusters.max() < 0.6
    assert result.samples.max() < 0.6


@pytest.mark.parametrize("make", [make_moons, partial(make_circles, factor=0.5)])
def test_a_curved_boundary_in_a_gap_stays(make):
    assert boundary_stability(*make(500, noise=0.1, random_state=0), 2).min() == 1


def test_the_boundary_of_classes_that_only_touch_stays():
    classes = np.repeat([0, 1], [300, 60])
    x = np.random.default_rng(0).normal(size=(360, 10)) + 5 * np.outer(classes, np.eye(10)[0])
    assert boundary_stability(x, classes, 2).min() > 0.9


def test_only_the_cluster_that_was_cut_dissolves(data):
    views, classes = data
    cut, side = classes == 0, views[0][:, 0]
    halved = np.where(cut & (side > np.median(side[cut])), 3, classes)
    model = quick(4, update_interval=100).fit(views, known_labels=halved)
    assert np.bincount(model.labels_[cut], minlength=4)[[0, 3]].min() > 15
    result = cluster_stability(model, views, n_resamples=4, random_state=0)
    assert_array_equal(result.labels, model.labels_)
    assert result.samples[cut].mean() < 0.6 < result.samples[~cut].mean()


def test_jobs_and_progress_change_nothing(capsys):
    options = {"estimator": quick(4, random_state=None), "X": VIEWS, "n_resamples": 2}
    alone = cluster_stability(**options, random_state=0)
    assert not capsys.readouterr().err
    with joblib.parallel_config(backend="threading"):
        together = cluster_stability(**options, n_jobs=2, verbose=1, random_state=0)
    assert "2/2" in capsys.readouterr().err
    assert_array_equal(alone.samples, together.samples)


def test_errors_name_the_cause(model, data):
    with pytest.raises(TypeError, match="got PCA"):
        cluster_stability(PCA(), MATRIX)
    with pytest.raises(ValueError, match="n_resamples"):
        cluster_stability(model, data[0], n_resamples=0)
    with pytest.raises(ValueError, match="at least 6 samples"):
        cluster_stability(model, [view[:5] for view in data[0]])


class WithFewParameters(SDMVCClustering):
    def __init__(self, n_clusters=3):
        super().__init__(n_clusters, update_interval=20, tol=1, device="cpu")


def test_a_subclass_need_not_have_the_parameters():
    first, second = (
        cluster_stability(WithFewParameters(), VIEWS, n_resamples=1, random_state=0) for _ in "ab"
    )
    assert first.clusters.min() > 0.9
    assert_array_equal(first.labels, second.labels)


def test_resamples_seek_as_many_clusters_as_auto_found_in_all_the_samples():
    """Half of the wines are too few to show the valley between two of the three varieties."""
    wines, _ = load_wine(return_X_y=True)
    model = SDMVCClustering("auto", random_state=0).fit(wines)
    stability = cluster_stability(model, wines, n_resamples=3, random_state=0)
    assert (stability.clusters > 0.6).tolist() == [True] * 3
