"""Factories and modules as users write them."""

import copy
import threading

import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn
from toy import blobs, quick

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
