"""Labels are decided in float32, and must be those of float64."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal


def test_samples_on_a_boundary_get_the_float64_label(model, data):
    views, _ = data
    ends = [[view[model.labels_ == c][:40] for view in views] for c in (0, 1)]

    def between(t):
        return [a + t[:, None] * (b - a) for a, b in zip(*ends, strict=True)]

    low, high = np.zeros(40), np.ones(40)
    for _ in range(32):  # to far closer than float32 can tell
        middle = (low + high) / 2
        is_first = model.predict_proba(between(middle)).argmax(axis=1) == 0
        low, high = np.where(is_first, middle, low), np.where(is_first, high, middle)
    assert not model.predict(between(low)).any()
    assert model.predict(between(high)).all()


@pytest.mark.parametrize("scale", [3, 1e25])
def test_strange_samples_get_the_float64_labels(model, data, scale):
    rng = np.random.default_rng(0)
    X = [scale * rng.normal(size=(500, view.shape[1])) for view in data[0]]
    assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))
    assert_array_equal(model.predict_views(X), model.predict_proba_views(X).argmax(axis=2))
