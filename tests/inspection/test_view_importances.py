import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from toy import quick, with_gaps

from skmvc.inspection import _view_importances, local_view_importances

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# Only the first view parts the types 0 and 1, and only the second parts 2 and 3.
TYPES = np.arange(400) % 4
VIEWS = [
    8 * np.eye(10)[np.array(profiles)[TYPES]] + np.random.default_rng(v).normal(size=(400, 10))
    for v, profiles in enumerate([[0, 1, 2, 2], [0, 0, 1, 2]])
]


@pytest.fixture(scope="module")
def fitted():
    return quick(4, scale=None).fit(VIEWS)


@pytest.mark.parametrize("pool", [400, 200])
def test_a_sample_relies_on_the_view_that_parts_its_type(fitted, pool, monkeypatch):
    monkeypatch.setattr(_view_importances, "_MAX_POOL", pool)
    importances = local_view_importances(fitted, VIEWS)
    assert_allclose(importances.sum(axis=1), 1)
    assert np.mean(importances.argmax(axis=1) == TYPES // 2) > 0.95


def test_the_clusters_play_no_part(fitted):
    renamed = fitted.with_labels(VIEWS, np.arange(400) % 2)
    expected = local_view_importances(fitted, VIEWS)
    assert_allclose(local_view_importances(renamed, VIEWS), expected, atol=1e-3)


def test_missing_views_and_blank_rows(fitted):
    present = np.ones((400, 2), dtype=bool)
    present[:3] = [[True, False], [False, True], [False, False]]
    importances = local_view_importances(fitted, with_gaps(VIEWS, present))
    assert_array_equal(importances[:3], present[:3])
    assert np.mean(importances[3:].argmax(axis=1) == TYPES[3:] // 2) > 0.95
    assert_array_equal(local_view_importances(fitted, [v[:1] for v in VIEWS]), [[0.5, 0.5]])


def test_three_views_and_one_that_was_left_out():
    views = [VIEWS[0], np.ones((400, 2)), VIEWS[1], VIEWS[1][:, ::-1] + VIEWS[0][::-1, 3:4]]
    importances = local_view_importances(quick(4, scale=None).fit(views), views)
    assert_allclose(importances.sum(axis=1), 1)
    assert not importances[:, 1].any()
    assert np.mean((importances.argmax(axis=1) == 0) == (TYPES < 2)) > 0.9
