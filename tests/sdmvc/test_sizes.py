"""Sizes that are a slip of the finger."""

import pytest
from numpy.testing import assert_array_equal
from toy import images, quick

from skmvc.autoencoders import ConvAutoencoder, DenseAutoencoder

ABSURD = 10**10
COSTLY = (
    "embedding_dim projection_dim pretrain_epochs update_interval kmeans_restarts n_init n_jobs"
)


@pytest.mark.parametrize("name", COSTLY.split())
def test_absurd_sizes_are_refused_by_name(data, name):
    with pytest.raises(ValueError, match=f"'{name}' parameter must be at most 1[,0]+. Got"):
        quick(**{name: ABSURD}).fit(data[0])


@pytest.mark.parametrize(
    ("name", "factory"),
    [
        ("hidden_layer_sizes", DenseAutoencoder((ABSURD,))),
        ("channels", ConvAutoencoder((ABSURD,), (3,))),
        ("kernel_sizes", ConvAutoencoder((2,), (ABSURD,))),
    ],
)
def test_absurd_layers_are_refused_by_name(data, name, factory):
    with pytest.raises(ValueError, match=f"{name} must each be at most 1"):
        quick(autoencoder=factory).fit({"pixels": images(data[1], (6, 6))})


def test_ceilings_may_be_huge(data):
    huge = dict.fromkeys(["max_iter", "max_samples", "batch_size", "alignment_patience"], ABSURD)
    expected = quick(batch_size=150).fit(data[0]).transform(data[0])
    assert_array_equal(quick(**huge).fit(data[0]).transform(data[0]), expected)
