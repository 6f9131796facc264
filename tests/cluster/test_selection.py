"""Which views count, and what the user hears of the others."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from selections import components, selected, showing
from toy import blobs, quick

from skmvc.cluster._dependence import remove_repeats

VIEWS, LABELS = blobs((70, 70, 70), widths=(12, 7, 9))
NOISE = np.random.default_rng(1).normal(size=(210, 10))


def test_related_views_all_count_and_raise_no_warning():
    found = selected(VIEWS)
    assert found.weights == pytest.approx([1, 1, 1], abs=0.1)
    assert not found.warnings


def test_a_views_weight_falls_as_its_noise_grows():
    spreads = enumerate([0.3, 0.3, 1.0, 2.0])
    weights = selected([showing(LABELS, spread=s, seed=seed) for seed, s in spreads]).weights
    assert weights[0] > weights[2] > weights[3] > 0


@pytest.mark.parametrize(
    ("third", "cause"),
    [
        (NOISE, "looks like noise"),
        (np.ones((210, 3)), "is constant"),
        (VIEWS[2][::-1], "has structure, but none that the others share"),
    ],
)
def test_a_useless_view_is_left_out_and_named(third, cause):
    found = selected([VIEWS[0], third, VIEWS[1]])
    assert (found.weights > 0).tolist() == [True, False, True]
    [warning] = found.warnings
    assert warning.startswith(f"View 'b' was left out: it {cause}")


def test_one_real_view_is_kept_beside_noise():
    assert selected([NOISE, VIEWS[0]]).weights.tolist() == [0, 1]


def test_the_fit_warns_with_the_views_name():
    with pytest.warns(UserWarning, match="View 'static' was left out"):
        model = quick().fit({"rna": VIEWS[0], "protein": VIEWS[1], "static": NOISE})
    assert model.view_importances_[2] == 0


def test_a_repeated_view_counts_once():
    found = selected([VIEWS[0], VIEWS[1], 3 * VIEWS[0][:, ::-1]])
    assert len(found.graphs.views) == 2
    assert found.weights.all()


def test_repeated_noise_does_not_vouch_for_itself():
    assert selected([*VIEWS[:2], NOISE, NOISE]).weights.nonzero()[0].tolist() == [0, 1]


def test_a_column_kept_in_both_views_is_taken_out_of_the_second():
    column = 3 * NOISE[:, :1]
    views = [components(np.c_[view, column]) for view in VIEWS[:2]]
    trimmed, originals = remove_repeats(views)

    def unexplained(view):
        centered = column - column.mean()
        fit = view.x @ np.linalg.lstsq(view.x, centered, rcond=1e-4)[0]
        return np.var(centered - fit) / column.var()

    assert_array_equal(originals, [0, 1])
    assert [unexplained(view) for view in trimmed] == pytest.approx([0, 1], abs=0.01)


def test_views_that_share_nothing_are_kept_and_named():
    first, second = np.divmod(np.arange(240) % 4, 2)
    found = selected([showing(first), showing(second, seed=1)], k=4)
    assert found.weights.tolist() == [1, 1]
    [warning] = found.warnings
    assert "['a'] and ['b'] share no structure" in warning


@pytest.mark.parametrize(("k", "weight"), [(2, 0), (4, 1)])
def test_a_further_trait_is_taken_in_only_if_the_clusters_need_it(k, weight):
    first, second = np.divmod(np.arange(240) % 4, 2)
    views = [showing(first), showing(first, seed=1), showing(second, seed=2)]
    assert selected(views, k).weights == pytest.approx([1, 1, weight], abs=0.1)


def test_the_users_weights_replace_the_selection():
    found = selected([VIEWS[0], VIEWS[1], NOISE], view_weights=[2, 0, 1])
    assert found.weights.tolist() == [1, 0, 0.5]
    assert found.graphs.weights == pytest.approx([4 / 3, 2 / 3])
    assert not any("left out" in warning for warning in found.warnings)


def test_a_wide_view_that_is_nearly_all_noise_has_next_to_no_weight():
    rng, labels = np.random.default_rng(0), np.arange(1500) % 3
    faint = rng.normal(0.09 * rng.normal(size=(3, 200))[labels])
    clear, weak = selected([showing(labels, spread=0.6), faint]).weights
    assert weak < 0.3 * clear


def test_a_view_with_clear_clusters_is_kept_beside_two_that_share_a_gradient():
    gradient = np.linspace(0, 20, 210)[:, None]
    found = selected([gradient + NOISE[:, :3], VIEWS[0], gradient + NOISE[:, 3:]])
    assert found.weights.tolist() == [0, 1, 0]
