from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.metrics import silhouette_score
from sklearn.neighbors import NearestNeighbors
from toy import blobs, quick

from skmvc import Views, load, save
from skmvc.preprocessing import ViewPreprocessor


def test_distances_are_those_of_the_scaled_views(data):
    model = quick(view_weights=[3, 1], max_iter=1).fit(data[0])
    scaled = ViewPreprocessor(projection_dim=None).fit_transform(data[0])
    pairs = zip(dict(scaled.items()).values(), [0.75, 0.25], strict=True)
    parts = [x * (weight / x.var(axis=0).sum()) ** 0.5 for x, weight in pairs]
    assert_allclose(pdist(model.embed(data[0])), pdist(np.hstack(parts)), rtol=1e-4)


def test_it_does_not_depend_on_the_clusters(model, data):
    assert_allclose(quick(12).fit(data[0]).embed(data[0]), model.embed(data[0]))


def test_noise_does_not_look_clustered():
    X = np.random.default_rng(0).normal(size=(200, 20))
    with pytest.warns(UserWarning, match="clusters"):
        model = quick(5).fit(X)
    assert silhouette_score(model.embed(X), model.labels_) < 0.15


def test_rows_that_lack_a_view_lie_among_their_class(tmp_path):
    views, classes = blobs()
    whole = [view.copy() for view in views]
    views[0][:60], views[1][0] = np.nan, np.nan
    with pytest.warns(UserWarning, match="-1"):
        model = quick().fit(views)
    with pytest.warns(UserWarning, match="-1"):
        z = model.embed(views)
    assert np.isnan(z[0]).all()
    truth = model.embed(whole)[1:60, :12]
    assert np.sum((z[1:60, :12] - truth) ** 2) < 0.6 * np.sum(truth**2)
    nearest = NearestNeighbors().fit(z[60:]).kneighbors(z[1:60], 1)[1].ravel()
    assert np.mean(classes[60:][nearest] == classes[1:60]) > 0.95
    save(model, tmp_path / "model.skmvc")
    assert_allclose(load(tmp_path / "model.skmvc").embed([v[5:6] for v in views]), z[5:6])


def test_batches_are_corrected_and_unused_views_left_out(data):
    batch = np.arange(150) % 2
    views = Views([data[0][0] + 3 * batch[:, None], np.ones((150, 2))], batch=batch)
    with pytest.warns(UserWarning, match="view1"):
        z = quick().fit(views).embed(views)
    assert z.shape == (150, 12)
    assert silhouette_score(z, batch) < 0.05 < 0.3 < silhouette_score(z, data[1])


def test_a_model_from_an_older_file():
    kept = Path(__file__).parents[1] / "data"
    model = load(kept / "version1_images.skmvc")
    with np.load(kept / "version1_images_expected.npz") as arrays:
        z = model.embed({name: arrays[f"training.{name}"] for name in model.view_names_})
    assert z.var(axis=0).sum() == pytest.approx(1, rel=0.05)
