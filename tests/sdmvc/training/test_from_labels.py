"""Training from a given clustering: what it must keep, and what it may mend."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score
from torch import nn
from toy import blobs, images, quick

from skmvc import SDMVCClustering, Views
from skmvc._sdmvc.training.assignment import Assignment, Vote
from skmvc._sdmvc.training.loop import relocate_empty_clusters
from skmvc.autoencoders import ConvAutoencoder
from skmvc.metrics import clustering_accuracy


def fit(views, start, **params):
    model = SDMVCClustering(start.max() + 1, init=start, device="cpu", random_state=0, **params)
    return model.fit(Views(views))


@pytest.mark.parametrize("projection_dim", ["auto", None])
@pytest.mark.parametrize(("size", "offset"), [(1e-4, 0), (1e4, 0), (1, 300)])
def test_unscaled_values_of_any_size_are_learnt(size, offset, projection_dim):
    views, labels = blobs(spread=0.8)
    views = [views[0] * size + offset, views[1] / size]
    model = fit(views, labels, scale=None, projection_dim=projection_dim, update_interval=40)
    assert np.mean(model.view_labels_ == labels[:, None], axis=0).min() > 0.9
    assert_array_equal(model.labels_, labels)


@pytest.mark.parametrize("network", ["auto", ConvAutoencoder((8,), (3,))])
def test_the_networks_of_unscaled_views_work_in_the_users_units(network):
    _, labels = blobs()
    pixels = 255 * images(labels, (6, 6))
    x = pixels.reshape(150, -1) if network == "auto" else pixels
    model = fit([x], labels, scale=None, projection_dim=None, autoencoder=network, gamma=0.2)
    [trained] = model.networks_
    z = trained.encoder(torch.tensor(x, dtype=torch.float32))
    assert_allclose(z.detach(), model.transform(Views([x])), atol=1e-3)
    assert np.mean((trained.decoder(z).detach().numpy() - x) ** 2) < x.var() / 2


def test_large_unscaled_values_do_not_drown_a_custom_networks_clustering_loss():
    [x], labels = blobs(widths=(4,), spread=0.2)
    x = 30 * np.c_[x, 3 * np.random.default_rng(0).normal(size=(150, 12))]
    model = fit(
        [x], labels, scale=None, autoencoder=lambda s, d: (nn.Linear(*s, d), nn.Linear(d, *s))
    )
    assert clustering_accuracy(labels, model.labels_) > 0.95


def test_noise_does_not_blur_clusters_that_differ_along_a_thin_direction():
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    size = rng.normal(size=200)
    x = np.c_[size + 0.1 * labels, size - 0.1 * labels] + 0.02 * rng.normal(size=(200, 2))
    assert adjusted_rand_score(labels, fit([x], labels).labels_) > 0.97


@pytest.mark.parametrize("widths", [(24,), (12, 12)])
def test_many_clusters_of_all_sizes_are_kept(widths):
    views, labels = blobs([1] * 4 + [3] * 16 + [25] * 20, widths, spread=0.9)
    found = fit(views, labels).labels_
    assert len(set(found)) == 40
    assert adjusted_rand_score(labels, found) > 0.98


def test_a_lone_view_reproduces_a_start_that_cuts_through_it():
    x = np.random.default_rng(0).normal(size=(600, 8))
    start = (x[:, 0] * x[:, 1] > 0) + 2 * (x[:, 2] > 0)
    assert np.mean(fit([x], start).labels_ == start) > 0.99


def test_several_views_mend_a_start_with_errors():
    views, labels = blobs((1000,) * 3, widths=(8, 8, 8), spread=0.8)
    start = np.where(np.arange(3000) % 12, labels, (labels + 1) % 3)
    assert np.mean(fit(views, start).labels_ == labels) > 0.99


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_no_cluster_is_lost_however_short_the_training():
    views, labels = blobs((60, 60, 1, 1, 1, 1), spread=3)
    model = quick(6, init=labels, update_interval=5, max_iter=1).fit(views)
    assert len(set(model.labels_)) == 6


def test_a_relocated_centroid_takes_no_more_than_it_must():
    z, present = torch.arange(10.0)[:, None, None], torch.ones(10, 1, dtype=torch.bool)
    now = Assignment.of(z, torch.tensor([[[4.0], [30.0]]]), present, Vote(np.ones(1)))
    first, trainer = (torch.arange(10) >= 7).long(), SimpleNamespace()
    assert not now.labels.any()
    assert relocate_empty_clusters(trainer, now, first).labels.tolist() == [0] * 9 + [1]
    assert 13 < trainer.centers[0, 1, 0] < 14


def test_converged_means_that_labels_have_settled():
    [x], _ = blobs((300,) * 3, widths=(2,), spread=3)
    start = np.random.default_rng(0).integers(3, size=900)
    model = fit([x], start, update_interval=20)
    assert model.converged_
    assert model.history_[1]["label_change"] > model.tol >= model.history_[-1]["label_change"]
