"""
Your own autoencoder
====================

A factory takes the shape of one sample and the width of the embedding, and returns an encoder and
a decoder. It is code, so it is not saved with the model: pass it again when loading.
"""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

from torch import nn

import skmvc
from skmvc.datasets import load_digit_views
from skmvc.metrics import clustering_accuracy


def gelu_autoencoder(input_shape, embedding_dim):
    width = math.prod(input_shape)
    encoder = nn.Sequential(
        nn.Flatten(), nn.Linear(width, 96), nn.GELU(), nn.Linear(96, embedding_dim)
    )
    decoder = nn.Sequential(
        nn.Linear(embedding_dim, 96), nn.GELU(), nn.Linear(96, width), nn.Unflatten(1, input_shape)
    )
    return encoder, decoder


views, digits = load_digit_views()
networks = {"image": "auto", "profile": gelu_autoencoder, "spectrum": gelu_autoencoder}
model = skmvc.SDMVCClustering(10, autoencoder=networks, update_interval=80, random_state=0)
model.fit(views)

with TemporaryDirectory() as folder:
    skmvc.save(model, Path(folder, "digits.skmvc"))
    loaded = skmvc.load(Path(folder, "digits.skmvc"), autoencoder=networks)
print(f"Accuracy of the loaded model: {clustering_accuracy(digits, loaded.predict(views)):.3f}")
