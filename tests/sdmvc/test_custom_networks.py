"""Factories and modules as users write them."""

import copy
import threading

import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn
from toy import blobs, quick

from skmvc import load, save
from skmvc.autoencoders import DenseAutoencoder
from skmvc.metrics import clustering_accuracy


class CastsItsInput(nn.Module):
    def __init__(self, width, dim):
        super().__init__()
        self.layer = nn.Linear(width, dim)

    def forward(self, x):
        return self.layer(x.float())


class MultipliesInFloat32(CastsItsInput):
    def forward(self, x):
        return x.float() @ self.layer.weight.T


@pytest.mark.parametrize(("kind", "atol"), [(CastsItsInput, 1e-12), (MultipliesInFloat32, 1e-5)])
def test_a_network_may_insist_on_float32(data, kind, atol):
    views, labels = data
    model = quick(autoencoder=lambda s, d: (kind(*s, d), kind(d, *s)), update_interval=60)
    assert clustering_accuracy(labels, model.fit(views).predict(views)) == 1
    alone = model.transform([view[:1] for view in views])
    assert_allclose(alone, model.transform(views)[:1], atol=atol, rtol=0)


def test_ready_built_modules_are_neither_shared_nor_changed():
    views, _ = blobs(widths=(7, 7))
    ready = nn.Linear(7, 10), nn.Linear(10, 7)
    before = copy.deepcopy(ready)
    model = quick(autoencoder=lambda s, d: ready).fit(views)
    fresh = quick(autoencoder=lambda s, d: copy.deepcopy(before)).fit(views)
    assert_array_equal(model.transform(views), fresh.transform(views))
    for module, original in zip(ready, before, strict=True):
        torch.testing.assert_close(module.state_dict(), original.state_dict(), atol=0, rtol=0)
        assert module.training


@pytest.mark.filterwarnings("ignore:.*weight_norm")
@pytest.mark.parametrize("lock", [None, threading.Lock()], ids=["weight_norm", "lock"])
def test_modules_that_deepcopy_refuses_still_train(data, lock):
    def factory(shape, dim):
        decoder = nn.utils.weight_norm(nn.Linear(dim, *shape))
        decoder.lock = lock
        return nn.Linear(*shape, dim), decoder

    labels = quick(autoencoder=factory, update_interval=60).fit_predict(data[0])
    assert clustering_accuracy(data[1], labels) == 1


@pytest.mark.parametrize("given", [DenseAutoencoder, ["auto", DenseAutoencoder]])
def test_a_factory_class_without_brackets_is_explained(data, given):
    with pytest.raises(ValueError, match=r"brackets: autoencoder=DenseAutoencoder\(\)"):
        quick(autoencoder=given).fit(data[0])


class Wrapped(nn.Linear):
    """A linear layer, followed by any function."""

    def __init__(self, width, dim, function):
        super().__init__(width, dim)
        self.function = function

    def forward(self, x):
        return self.function(super().forward(x))


def ending_in(function):
    return lambda shape, dim: (Wrapped(*shape, dim, function), nn.Linear(dim, *shape))


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (ending_in(lambda z: (z, z)), "encoder of view 'view0' must return one tensor; got tuple"),
        (ending_in(torch.log), "encoder of view 'view0' returns NaN"),
        (lambda s, d: (nn.Linear(784, d), nn.Linear(d, 784)), "'view0' must encode.*raised"),
    ],
)
def test_a_broken_encoder_is_named(data, factory, message):
    with pytest.raises((TypeError, ValueError), match=message):
        quick(autoencoder=factory).fit(data[0])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("function", "params", "message"),
    [
        (lambda z: 0 * z, {}, "encoder of view 'view.' has collapsed"),
        (lambda z: z - z.mean(dim=0), {}, "depend on the other rows"),
        (lambda z: z, {"projection_dim": 4}, "projection_dim=4 does not apply"),
    ],
)
def test_a_doubtful_encoder_is_warned_of(data, function, params, message):
    with pytest.warns(UserWarning, match=message):
        quick(autoencoder=ending_in(function), **params).fit(data[0])


@pytest.mark.filterwarnings("error")
def test_a_random_encoder_is_not_taken_to_mix_rows(data):
    quick(autoencoder=ending_in(lambda z: z + 0.01 * torch.randn_like(z))).fit(data[0])


def test_a_ready_built_module_with_a_lock_is_not_shared():
    views, _ = blobs(widths=(7, 7))
    ready = nn.Linear(7, 10), nn.Linear(10, 7)
    expected = quick(autoencoder=lambda s, d: ready).fit_transform(views)
    ready[0].lock, before = threading.Lock(), ready[0].weight.clone()
    assert_array_equal(quick(autoencoder=lambda s, d: ready).fit_transform(views), expected)
    assert torch.equal(ready[0].weight, before)


class CountsItsSteps(nn.Linear):
    n_steps = 0

    def forward(self, x):
        self.n_steps += self.training
        return super().forward(x)

    def get_extra_state(self):
        return {"n_steps": self.n_steps}

    def set_extra_state(self, state):
        self.n_steps = state["n_steps"]


def test_extra_state_is_kept_and_saved(data, tmp_path):
    def factory(shape, dim):
        return CountsItsSteps(*shape, dim), CountsItsSteps(dim, *shape)

    save(quick(autoencoder=factory).fit(data[0]), tmp_path / "model")
    assert load(tmp_path / "model", autoencoder=factory).networks_[0].encoder.n_steps == 40
