"""The published loop on the small networks, from its own k-means start."""

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits

from skmvc import SDMVCClustering
from skmvc._numerics.kmeans import kmeans
from skmvc._sdmvc.training.trainer import whitened
from skmvc.metrics import clustering_accuracy


@pytest.mark.parametrize("rescale_embeddings", ["whiten", False])
def test_the_loop_beats_its_start(rescale_embeddings):
    """As in MNIST-USPS, a sample is two different images of one digit."""
    x, digits = load_digits(return_X_y=True)
    rng, partners = np.random.default_rng(0), np.arange(len(x))
    for digit in range(10):
        partners[digits == digit] = rng.permutation(partners[digits == digit])
    model = SDMVCClustering(
        10,
        init="k-means",
        pretrain_epochs=20,
        update_interval=60,
        rescale_embeddings=rescale_embeddings,
        device="cpu",
        random_state=0,
    ).fit([x, x[partners]])
    errors = [1 - clustering_accuracy(digits, c) for c in (model.init_labels_, model.labels_)]
    assert errors[1] < min(errors[0] / 2, 0.02)


def test_whitening_lets_k_means_find_what_the_views_share():
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    z = rng.normal(size=(400, 3, 2)) * [3, 0.1]
    z[..., 1] += 2.5 * labels[:, None]
    z = torch.tensor(z, dtype=torch.float32)
    plain, white = (kmeans(x.flatten(1).numpy(), 2, 10, rng)[1] for x in (z, whitened(z)))
    assert clustering_accuracy(labels, plain) < 0.7
    assert clustering_accuracy(labels, white) > 0.99
    torch.testing.assert_close(whitened(z).var(dim=0).sum(dim=1), z.var(dim=0).sum(dim=1))


def test_whitening_leaves_a_constant_view_constant():
    z = torch.stack([torch.arange(12.0).view(6, 2), torch.ones(6, 2)], dim=1)
    assert whitened(z).isfinite().all()
    assert not whitened(z)[:, 1].any()
