"""New samples in another form: the same result where the meaning is plain, and else one warning."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from toy import blobs, counts, images, quick

import skmvc
from skmvc import Views
from skmvc.exceptions import InputShiftWarning

pytestmark = pytest.mark.filterwarnings("error::skmvc.exceptions.InputShiftWarning")

[SIGNAL, _], CLASSES = blobs((100,) * 3)
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "height": 170 + 8 * SIGNAL[:, 0],
        "income": np.exp(10 + SIGNAL[:, 1]),
        "age": RNG.integers(18, 90, 300),
        "smokes": CLASSES == 1,
        "city": np.array(["Oslo", "New York", "Lima"])[CLASSES],
        "zip": np.array(["0150", "0999", "4001"])[CLASSES],
        "joined": pd.to_datetime("2020-01-01") + pd.to_timedelta(RNG.integers(99, size=300), "D"),
    }
)
RAW = counts(CLASSES, 600) + RNG.poisson(0.3, (300, 600))
LOGGED = np.log1p(1e3 * RAW / RAW.sum(axis=1, keepdims=True))
PIXELS = images(CLASSES, (12, 12))
CLEAN = {"table": TABLE, "raw": RAW, "logged": sparse.csr_array(LOGGED), "pixels": PIXELS}


@pytest.fixture(scope="module")
def fitted():
    """Fitted to half of the samples, and saved."""
    model, file = quick(view_weights=[1] * 4).fit(Views(CLEAN)[:150]), io.BytesIO()
    skmvc.save(model, file)
    return skmvc.load(io.BytesIO(file.getvalue()))


def test_honest_samples_are_silent(fitted):
    held_out = Views(CLEAN)[150:]
    for rows in [slice(None), *(CLASSES[150:] == c for c in range(3)), *([i] for i in range(20))]:
        fitted.predict(held_out[rows])
    fitted.predict({"table": TABLE.assign(joined=pd.to_datetime("2031-01-01"))})
    fitted.predict({"table": TABLE.assign(city=["Rome"] * 5 + list(TABLE.city[5:]))})


@pytest.mark.parametrize(
    "changed",
    [
        {"smokes": TABLE.smokes.astype(int)},
        {"smokes": TABLE.smokes.map({True: "Yes", False: "no"})},
        {"city": TABLE.city.str.upper().str.replace(" ", "  ")},
        {"zip": TABLE.zip.astype(int)},
    ],
)
def test_another_spelling_gives_the_same_result(fitted, changed):
    expected = fitted.predict_proba({"table": TABLE})
    assert_array_equal(fitted.predict_proba({"table": TABLE.assign(**changed)}), expected)


def test_a_spelling_that_fits_two_levels_is_not_guessed():
    table = pd.DataFrame({"x": SIGNAL[:, 0], "allele": np.array(["Ab", "aB", "c"])[CLASSES]})
    with pytest.warns(InputShiftWarning, match="'allele'.*'ab'"):
        quick().fit(table).predict(table.assign(allele=table.allele.str.lower()))


@pytest.mark.parametrize(
    ("name", "view", "message"),
    [
        ("table", TABLE.assign(height=TABLE.height / 2.54), "'height'.*units"),
        ("table", TABLE.assign(income=TABLE.income / 1000), "'income'.*units"),
        ("table", TABLE.assign(income=TABLE.income * 1000)[:1], "'income'.*units"),
        ("table", TABLE.assign(age=[-999, *TABLE.age[1:]]), "'age'.*-999.*NaN"),
        ("table", TABLE.assign(city=CLASSES), "'city'.*levels"),
        ("raw", LOGGED, "normalised"),
        ("logged", sparse.csr_array(RAW), "raw counts"),
        ("logged", LOGGED - LOGGED.mean(axis=0), "centred"),
        ("pixels", 255 * PIXELS, "units"),
    ],
)
def test_one_warning_names_the_view_and_the_cause(fitted, name, view, message):
    with pytest.warns(InputShiftWarning, match=f"'{name}'.*{message}") as caught:
        fitted.predict({name: view})
    assert len(caught) == 1


def test_several_views_share_one_warning(fitted):
    with pytest.warns(InputShiftWarning, match="'raw'.*'pixels'") as caught:
        fitted.transform({"raw": LOGGED, "pixels": 255 * PIXELS})
    assert len(caught) == 1
