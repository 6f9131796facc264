"""Amounts, ids and layouts as people type them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from reads import only_view, predicted

from skmvc import Views
from skmvc._data.notation import read_quantity

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [
        ("$1,234.50", ".", (1234.5, "$")),
        ("-£5", ".", (-5, "£")),
        ("$-5", ".", (-5, "$")),
        ("($5.25)", ".", (-5.25, "$")),
        ("$ (5.25)", ".", (-5.25, "$")),
        ("(12 kg)", ".", (-12, "kg")),
        ("24.5-", ".", (-24.5, "")),
        ("\u22121.5e3", ".", (-1500, "")),
        ("CHF 1\u2019200.05", ".", (1200.05, "CHF")),
        ("₹12,34,567", ".", (1234567, "₹")),
        ("1.234,5 €", ",", (1234.5, "€")),
        ("1\u00a0234,5", ",", (1234.5, "")),
        (",5", ",", (0.5, "")),
        ("12%", ".", (12, "%")),
        ("3.5 mg/dL", ".", (3.5, "mg/dL")),
        ("21 ℃", ".", (21, "°C")),
        *((text, ".", None) for text in ["1,5", "0,123", "1.2.3", "<5", "5+", "(5", "--5", "$5k"]),
        *((text, ",", None) for text in ["1.5", "1,234.5", "18-25", "1.234 567"]),
    ],
)
def test_quantities(text, decimal, expected):
    assert read_quantity(text, decimal) == expected


def test_amounts_of_one_currency_are_numbers():
    typed = pd.DataFrame({"paid": ["$1,200.50", "($3.00)", None, "0", "$12"]})
    assert_array_equal(only_view(typed).read()[:, 0], [1200.5, -3, 0, 12])
    [view] = predicted({"t": pd.DataFrame({"paid": [1.5, 2.5]})}, {"t": typed[:1]}).views
    assert_array_equal(view.read(), [[1200.5]])


@pytest.mark.parametrize("how", ["inner", "outer"])
@pytest.mark.parametrize("short", [["7", "100"], [7, 100]])
def test_ids_that_lost_their_zeros_are_refused(how, short):
    frames = [pd.DataFrame({"id": ids, "x": [1.0, 2.0]}) for ids in (["007", "100"], short)]
    with pytest.raises(ValueError, match="'007' where 'view1' has '?7.*leading zeros"):
        Views.join(frames, on="id", how=how)


def test_ids_that_differ_by_zeros_within_each_view_are_kept_apart():
    frame = pd.DataFrame({"id": ["07", "7"], "x": [1.0, 2.0]})
    assert Views.join([frame, frame[1:]], on="id", how="outer").ids.tolist() == ["07", "7"]


@pytest.mark.parametrize("samples", [[f"s{i}" for i in range(15)], np.arange(15) * 7])
def test_a_long_table_is_refused(samples):
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(15, 4)), columns=list("abcd")).assign(who=samples)
    long = wide.melt("who")
    for table in (long, long.sample(frac=0.8, random_state=0)):
        with pytest.raises(ValueError, match="long table.*'who' and 'variable'.*Pivot"):
            only_view(table)
    only_view(long.assign(variable=rng.permutation(long["variable"])))
    only_view(long.astype({"variable": "category"}))
    only_view(long.assign(second=rng.normal(size=len(long))))
