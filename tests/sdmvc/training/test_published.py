"""Where the published networks train as in the authors' code."""

import numpy as np
import pytest
import torch
from toy import blobs, training_settings

from skmvc import SDMVCClustering
from skmvc._sdmvc.training.adam import Adam
from skmvc._sdmvc.training.data import TrainingData


def test_adam_adds_epsilon_before_the_bias_correction():
    estimator = SDMVCClustering.from_paper(2, device="cpu")
    settings = training_settings(estimator, 9, published=True)
    assert settings.precision == "float32"
    weight = torch.zeros(4, dtype=torch.float64)
    optimizer = Adam([weight], settings)
    expected = m = v = np.zeros(4)
    for t, g in enumerate(np.random.default_rng(0).normal(size=(5, 4)) * [1, 1e-5, 1e-7, 1e-9], 1):
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
        expected = expected - 0.001 * (1 - 0.999**t) ** 0.5 / (1 - 0.9**t) * m / (v**0.5 + 1e-7)
        weight.grad = torch.tensor(g)
        optimizer.step()
    np.testing.assert_allclose(weight, expected, rtol=1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_fine_tuning_goes_round_fixed_batches_across_rounds(monkeypatch):
    seen, take = [], TrainingData.take
    monkeypatch.setattr(TrainingData, "take", lambda s, r: seen.append(r.tolist()) or take(s, r))
    short = {"pretrain_epochs": 0, "update_interval": 4, "max_iter": 2, "kmeans_restarts": 1}
    model = SDMVCClustering.from_paper(2, batch_size=4, device="cpu", random_state=0, **short)
    model.fit(blobs((5, 5), widths=(300,))[0][0])  # too wide for the stacked step
    batches = [rows for rows in seen if len(rows) == 4]
    assert batches == (batches[:3] * 3)[:8]
    assert set(np.ravel(batches[:3])) == set(range(10))
