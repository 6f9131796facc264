"""How the views vote, and when training stops."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from toy import quick, training_settings

from skmvc._sdmvc.training.algorithm import _has_converged
from skmvc._sdmvc.training.assignment import Vote
from skmvc._sdmvc.training.trainer import Trainer

PRIOR = np.array([0.9, 0.1])


def vote(q, weights=(1, 1), prior=PRIOR):
    q = torch.tensor(np.array([q]))
    return Vote(np.array(weights, dtype=float), prior)(q, ~q[..., 0].isnan())[0].numpy()


def test_a_view_that_cannot_tell_does_not_vote_for_the_large_cluster():
    q = [[0.3, 0.7], PRIOR]
    assert (vote(q).argmax(), vote(q, prior=None).argmax()) == (1, 0)


@pytest.mark.parametrize("prior", [None, PRIOR])
def test_a_missing_or_unweighted_view_has_no_say(prior):
    assert_allclose(vote([[0.3, 0.7], [np.nan] * 2], prior=prior), [0.3, 0.7])
    assert_allclose(vote([[0.3, 0.7], [1, 0]], (1, 0), prior), [0.3, 0.7])


@pytest.mark.parametrize("prior", [None, np.array([0.5, 0.5])])
def test_the_heavier_view_wins_a_tie(prior):
    q = [[0.8, 0.2], [0.2, 0.8]]
    assert [vote(q, weights, prior).argmax() for weights in ((2, 1), (1, 2))] == [0, 1]


def test_a_sample_without_voters_gets_the_prior():
    assert_allclose(vote([[np.nan] * 2, [0, 1]], (1, 0)), PRIOR)


def test_weights_scale_the_squared_distances_of_the_target():
    trainer = SimpleNamespace(weights=[2, 1, 0], settings=quick(rescale_embeddings=False))
    features = Trainer.global_features(trainer, torch.ones(1, 3, 1))
    assert_allclose(features.square(), [[2, 1, 0]], rtol=1e-6)


def stops_at(changes, aligned=(0,) * 4, start="consensus", **params):
    """The round that ends training, given each one's label change and aligned rate."""
    estimator = quick(**{"tol": 0.015} | params)
    settings = training_settings(estimator.set_params(init=start), 100)
    rounds = range(1, len(changes) + 1)
    return next((i for i in rounds if _has_converged(aligned[:i], changes[:i], settings)), None)


def test_training_stops_when_labels_settle_but_not_after_one_round_of_many():
    assert stops_at([0, 0.1, 0.01, 0]) == 3
    assert stops_at([0], max_iter=1) == 1
    assert stops_at([0, 0.1, 0.01, 0], start="k-means") == 4


def test_alignment_must_hold_for_rounds_on_end():
    rounds = [0.1] * 4, [0.95, 0.8, 0.95, 0.95]
    assert stops_at(*rounds, alignment_threshold=0.9, alignment_patience=2) == 4
    assert stops_at(*rounds) is None


def test_without_tol_nothing_stops_training():
    assert stops_at([0] * 4, [1] * 4, tol=None, alignment_threshold=0.9) is None
