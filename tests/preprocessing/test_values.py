"""Codes for missing values, and negative values among amounts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from skmvc.preprocessing import ViewPreprocessor
from skmvc.preprocessing._kinds.missing_codes import codes_by_column, find_codes

ROWS = np.arange(200)
RATINGS = np.random.default_rng(0).integers(1, 6, (200, 4)).astype(float)


def with_values(*changes):
    x = RATINGS.copy()
    for rows, columns, value in changes:
        x[rows, columns] = value
    return x


@pytest.mark.parametrize(
    ("x", "codes", "kept"),
    [
        (with_values((ROWS < 9, 0, 99)), {}, {0: [99]}),
        (with_values((ROWS < 90, 0, 999)), {}, {0: [999]}),
        (with_values((ROWS < 9, slice(2), 99)), {}, {0: [99], 1: [99]}),
        (with_values((ROWS < 9, 0, 999)), {0: [999]}, {}),
        (with_values((ROWS < 90, 0, -99)), {0: [-99]}, {}),
        (with_values((ROWS < 9, 0, 99), (ROWS > 190, 1, 99)), {0: [99], 1: [99]}, {}),
        (with_values((ROWS < 9, slice(4), 99)), {j: [99] for j in range(4)}, {}),
        (with_values(([0, 1], 0, 98), ([2], 0, 99), ([3, 4], 1, 99)), {0: [98, 99], 1: [99]}, {}),
        (20 * RATINGS - 1, {}, {}),
    ],
)
def test_a_suspect_value_is_erased_only_on_further_evidence(x, codes, kept):
    assert list(map(codes_by_column, find_codes(x))) == [codes, kept]


def test_a_price_of_99_is_kept_and_named():
    x = with_values((ROWS < 100, 0, 99))
    with pytest.warns(UserWarning, match=r"taken as it is.*\{0: \[99\]\}"):
        prepared = ViewPreprocessor(concatenate=True, projection_dim=None).fit_transform(x)
    assert prepared[:100, 0].min() > prepared[100:, 0].max()


@pytest.mark.parametrize("kind", ["nonnegative", "counts"])
def test_one_negative_value_changes_next_to_nothing(kind):
    rng = np.random.default_rng(0)
    x = rng.lognormal(2, 0.7, (200, 30))
    if kind == "counts":
        profiles = rng.lognormal(2, 1, (3, 30))[ROWS % 3]
        x = rng.poisson(profiles * rng.lognormal(0, 0.6, (200, 1))).astype(float)
    slipped = x.copy()
    slipped[0, 0] = -1
    clean, other = (ViewPreprocessor(concatenate=True).fit(data) for data in (x, slipped))
    assert clean.view_kinds_ == other.view_kinds_ == [kind]
    assert_allclose(pdist(other.transform(x)), pdist(clean.transform(x)), rtol=0.1)


def test_skewed_intensities_with_noise_below_zero_are_amounts():
    rng = np.random.default_rng(0)
    x = 3000 * rng.lognormal(0, 1.2, (500, 6)) * (rng.random((500, 6)) < 0.5)
    assert ViewPreprocessor().fit(rng.normal(x, 100)).view_kinds_ == ["nonnegative"]
    assert ViewPreprocessor().fit(rng.normal(0 * x, 100)).view_kinds_ == ["plain"]
