"""The optimised paths against plain ones."""

import copy

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from toy import DEVICES, blobs, quick

from skmvc import Views
from skmvc._data import unwrap
from skmvc._model.problem import prepare
from skmvc._neural import ViewNetwork, batches
from skmvc._neural.stacked import StackedStep
from skmvc._neural.step import AutogradStep, GraphedStep, run_steps
from skmvc._settings import Settings
from skmvc.autoencoders import ConvAutoencoder, DenseAutoencoder


def trained(make_step, device, hidden=(16, 8), pretraining=False, **params):
    rng = np.random.default_rng(0)
    views = Views(blobs(widths=(12, 7, 3))[0], mask=np.arange(450).reshape(150, 3) % 7 > 0)
    estimator = quick(noise=0, batch_size=32, device=device, precision="float32", **params)
    settings = Settings.resolve(estimator.get_params(), len(views), views.names)
    data = prepare(unwrap(views), 3, settings, rng).data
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
    monkeypatch.setattr(batches, "_HOST_BUDGET", 0)
    assert_close(trained(AutogradStep, "cpu"), resident)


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
