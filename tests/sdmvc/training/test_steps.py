"""The optimised paths against plain ones."""

import copy

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from toy import DEVICES, blobs, quick, training_settings

from skmvc import Views
from skmvc._sdmvc.training import data as batches
from skmvc._sdmvc.training.data import NetworkInput, TrainingData
from skmvc._sdmvc.training.networks import ViewNetwork
from skmvc._sdmvc.training.stacked import StackedStep
from skmvc._sdmvc.training.steps import AutogradStep, GraphedStep, Objective, run_steps
from skmvc.autoencoders import ConvAutoencoder, DenseAutoencoder
from skmvc.preprocessing import ViewPreprocessor


def ingredients(device, hidden, pretraining, noise=0, **params):
    """A step's arguments, on views of unequal widths that are each missing in some samples."""
    rng = np.random.default_rng(0)
    views = Views(blobs(widths=(12, 7, 3))[0], mask=np.arange(450).reshape(150, 3) % 7 > 0)
    estimator = quick(noise=noise, batch_size=32, device=device, precision="float32", **params)
    settings = training_settings(estimator, len(views), 3)
    prepared = ViewPreprocessor(scale="plain", random_state=0).fit_transform(views)
    sources = [
        NetworkInput(name, x.shape[1:], present, False, x.__getitem__)
        for (name, x), present in zip(prepared.items(), prepared.mask.T, strict=True)
    ]
    data = TrainingData(sources, settings.device, settings.cuda_optimizations)
    generator = torch.Generator().manual_seed(0)
    networks = [
        ViewNetwork("", DenseAutoencoder(hidden), s, (3, 4), generator) for s in data.shapes
    ]
    for network in networks:
        network.centers.data.normal_(generator=generator)
        network.to(device)
    p = rng.dirichlet(np.ones(3), (3 if settings.target == "own" else 1, 150))
    target = None if pretraining else torch.tensor(p, dtype=torch.float32, device=device)
    objective = Objective.fit(data, None, settings)
    return networks, data, target, objective, settings, torch.Generator(device)


def contrast(embeddings, soft_assignments):
    first, second, _ = soft_assignments
    return (embeddings[0] - embeddings[2]).square().mean() - (first * second).sum(dim=1).mean()


def trained(make_step, device, hidden=(16, 8), pretraining=False, **params):
    networks, data, *rest = ingredients(device, hidden, pretraining, **params)
    step = make_step(networks, data, *rest)
    losses = run_steps(step, data.batches(12, 32, np.random.default_rng(0)))
    return losses, copy.deepcopy([network.state_dict() for network in networks])


class AutogradWithStackedNoise(AutogradStep):
    """Corrupts its inputs with the very noise that a ``StackedStep`` draws from this generator."""

    def __init__(self, networks, *args):
        self.table = StackedStep(copy.deepcopy(networks), *args).noise
        super().__init__(networks, *args)

    def __call__(self, rows):
        n_rows = self.table.shape[1]
        picks = torch.randint(n_rows, rows.shape, generator=self.generator, device=rows.device)
        self.noises = iter(self.table[:, picks])
        return super().__call__(rows)

    def _corrupt(self, x, noise):
        return x + next(self.noises)[:, : x.shape[1]]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("pretraining", [False, True])
@pytest.mark.parametrize("hidden", [(), (16, 8)])
def test_the_stacked_step_equals_autograd(device, hidden, pretraining):
    stacked = trained(StackedStep, device, hidden, pretraining)
    assert_close(stacked, trained(AutogradStep, device, hidden, pretraining), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("pretraining", "params"),
    [(True, {}), (False, {}), (False, {"target": "own"}), (False, {"extra_loss": contrast})],
)
@pytest.mark.parametrize("hidden", [(), (16, 8)])
def test_written_gradients_equal_autograds_with_noise_and_gaps(device, hidden, pretraining, params):
    """The gradients themselves, since Adam's update would hide a wrong factor."""
    ours, theirs = (ingredients(device, hidden, pretraining, 0.5, **params) for _ in range(2))
    stacked, autograd = StackedStep(*ours), AutogradWithStackedNoise(*theirs)
    [flat] = stacked.optimizer.parameters
    data = ours[1]
    for rows in data.batches(3, 32, np.random.default_rng(0)):
        assert not data.present[rows].all(dim=0).any()
        assert_close(stacked(rows), autograd(rows))
        for network, reference in zip(ours[0], theirs[0], strict=True):
            for p, expected in zip(network.parameters(), reference.parameters(), strict=True):
                gradient = flat.grad.as_strided(p.shape, p.stride(), p.storage_offset())
                wanted = torch.zeros_like(p) if expected.grad is None else expected.grad
                assert_close(gradient, wanted, atol=1e-5, rtol=1e-4)


def test_the_stacked_noise_has_the_given_spread_and_spares_the_padding():
    networks, data, *rest = ingredients("cpu", (), False, noise=0.5)
    for table, (width,) in zip(StackedStep(networks, data, *rest).noise, data.shapes, strict=True):
        assert float(table[:, :width].std()) == pytest.approx(0.5, rel=0.03)
        assert not table[:, width:].any()


@pytest.mark.gpu
@pytest.mark.parametrize("kind", [StackedStep, AutogradStep])
def test_a_replayed_graph_equals_the_eager_step(kind):
    graphed = trained(lambda *args: GraphedStep(kind(*args)), "cuda", cuda_optimizations=True)
    assert_close(graphed, trained(kind, "cuda"), atol=1e-4, rtol=1e-4)


def test_frozen_layers_get_no_optimiser_state():
    networks, *rest = ingredients("cpu", (16,), False)
    for network in networks:
        network.encoder.requires_grad_(False)
    held = AutogradStep(networks, *rest).optimizer.parameters
    assert set(held) == {p for n in networks for p in (n.centers, *n.decoder.parameters())}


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
