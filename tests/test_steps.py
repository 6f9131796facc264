"""The optimised paths against plain ones."""

import copy

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors
from torch.testing import assert_close
from toy import blobs, quick

from skmvc import Views, _batches
from skmvc._graphs import nearest_neighbors, spectral_embedding
from skmvc._kmeans import kmeans, matching_order
from skmvc._network import ViewNetwork
from skmvc._params import Settings
from skmvc._preparation import prepare
from skmvc._probes import Summary, held_out_scores
from skmvc._stacked import StackedStep
from skmvc._step import AutogradStep, GraphedStep, run_steps
from skmvc.autoencoders import ConvAutoencoder, DenseAutoencoder
from skmvc.metrics import clustering_accuracy

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def trained(make_step, device, hidden=(16, 8), pretraining=False, **params):
    rng = np.random.default_rng(0)
    views = Views(blobs(widths=(12, 7, 3))[0], mask=np.arange(450).reshape(150, 3) % 7 > 0)
    estimator = quick(noise=0, batch_size=32, device=device, precision="float32", **params)
    settings = Settings.resolve(estimator.get_params(), len(views), views.names)
    data = prepare(views, settings, rng).data
    generator = torch.Generator().manual_seed(0)
    networks = [
        ViewNetwork("", DenseAutoencoder(hidden), s, (3, 4), generator) for s in data.shapes
    ]
    for network in networks:
        network.centers.data.normal_(generator=generator)
        network.to(device)
    target = torch.tensor(rng.dirichlet(np.ones(3), 150), dtype=torch.float32, device=device)
    step = make_step(
        networks, data, None if pretraining else target, settings, torch.Generator(device)
    )
    losses = run_steps(step, data.batches(12, 32, rng))
    return losses, copy.deepcopy([network.state_dict() for network in networks])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("pretraining", [False, True])
@pytest.mark.parametrize("hidden", [(), (16, 8)])
def test_the_stacked_step_equals_autograd(device, hidden, pretraining):
    stacked = trained(StackedStep, device, hidden, pretraining)
    assert_close(stacked, trained(AutogradStep, device, hidden, pretraining), atol=1e-4, rtol=1e-4)


@pytest.mark.gpu
@pytest.mark.parametrize("kind", [StackedStep, AutogradStep])
def test_a_replayed_graph_equals_the_eager_step(kind):
    graphed = trained(lambda *args: GraphedStep(kind(*args)), "cuda", cuda_optimizations=True)
    assert_close(graphed, trained(kind, "cuda"), atol=1e-4, rtol=1e-4)


def test_streamed_batches_equal_resident_ones(monkeypatch):
    resident = trained(AutogradStep, "cpu")
    monkeypatch.setattr(_batches, "_HOST_BUDGET", 0)
    assert_close(trained(AutogradStep, "cpu"), resident)


@pytest.mark.parametrize("device", DEVICES)
def test_kmeans_and_neighbors_agree_with_scikit_learn(device):
    [x], _ = blobs((100,) * 5, widths=[6])
    far = torch.tensor(x + 1000, dtype=torch.float32, device=device)
    _, labels = kmeans(far, 5, 5, np.random.default_rng(0))
    assert (
        clustering_accuracy(KMeans(5, n_init=5, random_state=0).fit_predict(x), labels.cpu()) == 1
    )
    expected = NearestNeighbors(n_neighbors=4).fit(x).kneighbors(return_distance=False)
    assert np.mean(nearest_neighbors(x, 4, torch.device(device)) == expected) > 0.999


def test_cluster_numbers_are_matched():
    reference = torch.tensor([0, 0, 1, 1, 2, 2])
    assert matching_order(torch.tensor([2, 2, 0, 0, 1, 0]), reference, 3).tolist() == [2, 0, 1]


def test_the_spectral_embedding_finds_every_component():
    rng = np.random.default_rng(0)
    graph = sparse.csr_array(sparse.block_diag([rng.random((30, 30)) < 0.2 for _ in range(20)]))
    embedding = spectral_embedding((graph + graph.T).astype(float), 20, rng)
    embedding /= np.linalg.norm(embedding, axis=1, keepdims=True)
    same = np.kron(np.eye(20), np.ones((30, 30)))
    np.testing.assert_allclose(embedding @ embedding.T, same, atol=0.01)


def test_held_out_scores_equal_refitting_without_the_sample():
    [x], labels = blobs((60, 60, 60), widths=[5], spread=2)
    view = Summary(x, np.ones(180, dtype=bool))
    scores = held_out_scores(view, labels, 3)
    for i in range(10):
        refitted = held_out_scores(view, np.where(np.arange(180) == i, -1, labels), 3)
        np.testing.assert_allclose(scores[i], refitted[i], rtol=0.015)


def test_the_convolutional_decoder_equals_torchs_own_layers():
    generator = torch.Generator().manual_seed(0)
    _, decoder = ConvAutoencoder((4, 6), (5, 3))((3, 10, 13), 5, generator)
    for parameter in decoder.parameters():
        parameter.data.normal_(generator=generator)
    plain = copy.deepcopy(decoder)
    for layer in plain:
        if isinstance(layer, torch.nn.ConvTranspose2d):
            layer.__class__ = torch.nn.ConvTranspose2d
    z = torch.randn(4, 5, generator=generator, dtype=torch.float64)
    ours, theirs = (
        torch.autograd.grad(network.double()(z).square().sum(), list(network.parameters()))
        for network in (decoder, plain)
    )
    assert_close(ours, theirs)
