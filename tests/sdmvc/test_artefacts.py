"""The warnings of clusters that follow a row's total, or its pattern of zeros."""

import warnings

import numpy as np
import pytest
from toy import quick

TYPES = np.arange(240) % 3


def cells(rng):
    rates = rng.lognormal(1, 1, 300) * rng.lognormal(0, 0.6, (3, 300))
    return rng.poisson(rates[TYPES] * rng.lognormal(0, 0.4, (240, 1)))


def with_empty_droplets(rng):
    x = cells(rng)
    return np.vstack([x, rng.poisson(0.008 * x.mean(axis=0), (700, 300))])


def padded(rng):
    x = cells(rng)
    x[:120, :90] = x[120:, 90:180] = 0
    return x


def with_zeros_for_not_measured(rng):
    x = 2 ** rng.normal(22 + 0.4 * rng.normal(size=(3, 300))[TYPES] + rng.normal(0, 2, 300), 0.5)
    return x * (rng.random(x.shape) > rng.uniform(0.02, 0.3, (240, 1)))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (with_empty_droplets, "empty droplets"),
        (padded, "padded with zeros"),
        (with_zeros_for_not_measured, "not measured"),
    ],
)
def test_the_cause_is_named(make, advice):
    with pytest.warns(UserWarning, match=f"clusters mostly follow.*{advice}"):
        quick().fit(make(np.random.default_rng(0)))


def test_cell_types_of_different_depth_are_no_artefact():
    with warnings.catch_warnings(action="error"):
        quick().fit(cells(np.random.default_rng(0)) * np.array([1, 3, 9])[TYPES, None])


def test_deeper_counts_are_not_taken_for_a_code():
    rng = np.random.default_rng(0)
    x = cells(rng)
    model = quick().fit(x)
    with warnings.catch_warnings(action="error"):
        model.predict(np.where(x == x.max(axis=0), 999, 9 * x))
