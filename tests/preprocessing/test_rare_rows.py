import numpy as np
from toy import blobs, quick

from skmvc._data import read_for_fit
from skmvc._sdmvc.problem import prepare
from skmvc._settings import Settings
from skmvc.preprocessing._kinds.plain import Plain


def test_a_rare_cluster_beyond_max_samples_reaches_the_landmarks():
    """A random 1,500 rows would hold one or two of its eight."""
    views, labels = blobs((4000, 4000, 8))
    samples, rng = read_for_fit(views, None).samples, np.random.default_rng(0)
    params = quick(max_samples=1500).get_params()
    settings = Settings.resolve(params, len(samples), samples.names, "consensus")
    problem, _ = prepare(samples, [Plain] * 2, 3, np.full(len(samples), -1), settings, rng)
    assert len(problem.rows) == len(set(problem.rows)) == 1500
    assert np.sum(labels[problem.rows[problem.landmarks]] == 2) == 8
