"""Small data with known clusters, and estimators that fit it quickly."""

import numpy as np
import pandas as pd
import pytest
from torch import nn

from skmvc import SDMVCClustering
from skmvc._sdmvc.starts import NAMED_STARTS
from skmvc._sdmvc.training.settings import Settings

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def blobs(sizes=(50, 50, 50), widths=(12, 7), spread=0.4, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centers = [rng.normal(size=(len(sizes), width)) for width in widths]
    return [c[labels] + spread * rng.normal(size=c[labels].shape) for c in centers], labels


def images(labels, shape, seed=0):
    """A bright band whose height in the image depends on the class."""
    pixels = np.random.default_rng(seed).random((len(labels), *shape)) * 0.3
    for image, label in zip(pixels, labels, strict=True):
        image[..., np.array_split(np.arange(shape[-2]), labels.max() + 1)[label], :] += 0.7
    return pixels


def counts(labels, width=300, seed=0):
    rng = np.random.default_rng(seed)
    topics = rng.dirichlet(np.full(width, 0.1), size=labels.max() + 1)
    return rng.poisson(30 * topics[labels])


def frames(views, names=("rna", "protein")):
    ids = [f"cell{i}" for i in range(len(views[0]))]
    return {
        name: pd.DataFrame(view, ids, [f"{name}{j}" for j in range(view.shape[1])], copy=True)
        for name, view in zip(names, views, strict=True)
    }


def with_gaps(views, present):
    return [np.where(rows[:, None], v, np.nan) for v, rows in zip(views, present.T, strict=True)]


def quick(n_clusters=3, **params):
    short = {"update_interval": 20, "tol": 1, "kmeans_restarts": 2, "random_state": 0}
    return SDMVCClustering(n_clusters, **{"device": "cpu"} | short | params)


def training_settings(estimator, n_rows, n_views=1, **options):
    start = NAMED_STARTS[estimator.init](known=None)
    params = start.resolve(estimator.get_params(), n_rows)
    return Settings.resolve(params, n_rows, n_views, **options)


def product_vote(q, prior):
    """The root of the product of the views' assignments, with the ``prior`` counted once."""
    voters = np.sum(~np.isnan(q[:, :, :1]), axis=1)
    product = (prior * np.nanprod(q / prior, axis=1)) ** (1 / voters)
    return product / product.sum(axis=1, keepdims=True)


def dropout_autoencoder(input_shape, embedding_dim):
    [width] = input_shape
    hidden = [nn.Linear(width, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Dropout(0.1)]
    return nn.Sequential(*hidden, nn.Linear(32, embedding_dim)), nn.Linear(embedding_dim, width)
