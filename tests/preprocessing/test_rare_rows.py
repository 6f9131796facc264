import numpy as np
from toy import blobs

from skmvc._data import read_for_fit
from skmvc.cluster import ConsensusClustering
from skmvc.preprocessing import ViewPreprocessor


def test_a_rare_cluster_beyond_max_samples_reaches_the_landmarks():
    """A random 1,500 rows would hold one or two of its eight."""
    views, labels = blobs((4000, 4000, 8))
    samples = read_for_fit(views, None).samples
    training = ViewPreprocessor(random_state=0)._fit_training_set(samples, max_samples=1500)
    clusterer = ConsensusClustering(3, random_state=0)
    problem = clusterer._build_problem(training.views, training.strata)
    assert len(training.rows) == len(set(training.rows)) == 1500
    assert np.sum(labels[training.rows[problem.rows[problem.landmarks]]] == 2) == 8
