"""The numerical routines against scikit-learn's, and against naive versions."""

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors
from toy import DEVICES, blobs

from skmvc._numeric import Summary, kmeans, matching_order, nearest_neighbors, spectral_embedding
from skmvc._numeric.probes import held_out_scores
from skmvc.metrics import clustering_accuracy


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
