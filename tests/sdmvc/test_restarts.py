from dataclasses import replace

import numpy as np
import pytest
from toy import blobs, quick

from skmvc._sdmvc import fitting


def test_restarts_keep_the_best_score(monkeypatch):
    """The scores are dictated, so that on any machine the best is neither first nor last."""
    runs, scores, train = [], iter([0.2, 0.9, 0.1, 0.5]), fitting.run_once

    def train_and_rescore(*args):
        runs.append(train(*args))
        return replace(runs[-1], score=next(scores))

    monkeypatch.setattr(fitting, "run_once", train_and_rescore)
    views, _ = blobs(spread=3)
    model = quick(5, n_init=4).fit(views)
    kept = [np.array_equal(run.model.centers, model.cluster_centers_) for run in runs]
    assert kept == [False, True, False, False]
    assert runs[1].score == pytest.approx(model.score(views), abs=1e-3)
