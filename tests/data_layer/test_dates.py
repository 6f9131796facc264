"""Dates as labels, and in tables that are read twice."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skmvc import Views
from skmvc._data import Layout, read_as_fitted, read_for_fit, wrap

TIMES = ["2024-01-31", "2024-02-01 12:30:00"] * 3


@pytest.mark.parametrize(
    "batch",
    [
        np.array(TIMES, "datetime64[m]"),
        np.array(TIMES, "datetime64[ns]"),
        pd.Series(np.array(TIMES, "datetime64[s]")),
        list(map(np.datetime64, TIMES)),
        list(map(dt.datetime.fromisoformat, TIMES)),
    ],
)
def test_dates_name_batches_alike_in_any_container(batch):
    assert Views([np.eye(6)], batch=batch).batch.tolist() == TIMES


def test_a_missing_date_is_a_missing_batch():
    with pytest.raises(ValueError, match="batch has no label for 1 sample"):
        Views([np.eye(2)], batch=np.array(["2024-01-31", "NaT"], "datetime64[D]"))


def test_a_table_with_dates_can_be_read_again():
    table = pd.DataFrame({"seen": np.array(TIMES, "datetime64[s]"), "site": list("aabbcc")})
    samples = read_for_fit({"visits": table}, None).samples
    [view] = samples.views
    for again in (
        read_for_fit(wrap(samples), None).samples,
        read_as_fitted(wrap(samples), [Layout.of(view)], None, None, len),
    ):
        assert again.views[0].types == ("date", "category")
        assert_array_equal(again.views[0].read(), view.read())


def test_a_mistyped_time_is_a_gap_but_a_second_format_is_refused():
    times = [f"{9 + i % 8}:{i % 60:02}" for i in range(200)]
    with pytest.warns(UserWarning, match="'at' of view 't'.*1 cell.*'9.12'.*missing values"):
        given = read_for_fit({"t": pd.DataFrame({"at": [*times, "9.12"], "x": 1.5})}, None)
    days = given.samples.views[0].read()[:, 0].astype(float)
    assert days[0] == pytest.approx(9 / 24)
    assert_array_equal(np.isnan(days), np.arange(201) == 200)
    with pytest.raises(ValueError, match="holds dates, but '9.12'"):
        read_for_fit({"t": pd.DataFrame({"at": times + ["9.12"] * 10})}, None)
