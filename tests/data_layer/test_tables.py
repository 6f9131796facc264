"""Tables of numbers, dates, categories and text."""

import datetime as dt
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reads import fitted, only_view, predicted

from skmvc import Views
from skmvc._data import ColumnDetails, align_column, infer_type

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
N = 40
RNG = np.random.default_rng(0)
X = RNG.normal(size=N).round(3)
VOCABULARY = ["soil", "seed", "hose", "spade", "pan", "knife", "oven", "bowl", "doll"]
TABLE = {
    "size": [None, *X[1:].tolist()],
    "visits": [1, None, 3, 3] * 10,
    "colour": ["red", "blue", None, "red"] * 10,
    "smokes": [True, False, False, None] * 10,
    "seen": [dt.date(1970, 1, 11), dt.date(1970, 2, 1), dt.date(1969, 12, 31), None] * 10,
    "note": [None, *(" ".join(RNG.choice(VOCABULARY, 6)) for _ in range(N - 1))],
}
TYPES = ("number", "number", "category", "category", "date", "text")
CSV = pd.DataFrame(TABLE).to_csv(index=False)
CONTAINERS = {
    "pandas": lambda: pd.DataFrame(TABLE),
    "nullable": lambda: pd.DataFrame(TABLE).convert_dtypes(),
    "categorical": lambda: pd.DataFrame(TABLE).astype({"colour": "category", "seen": "M8[s]"}),
    "pandas on arrow": lambda: pa.table(TABLE).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas csv": lambda: pd.read_csv(io.StringIO(CSV)),
    "polars": lambda: pl.DataFrame(TABLE),
    "polars categorical": lambda: pl.DataFrame(TABLE).cast({"colour": pl.Categorical}),
    "polars csv": lambda: pl.read_csv(io.StringIO(CSV)),
    "arrow": lambda: pa.table(TABLE),
    "arrow dictionary": lambda: pa.table(
        TABLE | {"colour": pa.array(TABLE["colour"]).dictionary_encode()}
    ),
    "arrow batch": lambda: pa.record_batch(TABLE),
    "objects": lambda: pd.DataFrame(TABLE).to_numpy(),
    "strings": lambda: pd.read_csv(io.StringIO(CSV)).to_numpy().astype(str),
    "rows": lambda: list(zip(*TABLE.values(), strict=True)),
}
EXPECTED = np.array(
    [
        [np.nan, *X[1:]],
        [1.0, np.nan, 3.0, 3.0] * 10,
        TABLE["colour"],
        ["True", "False", "False", None] * 10,
        [10.0, 31.0, -1.0, np.nan] * 10,
        TABLE["note"],
    ],
    dtype=object,
).T


def assert_same_cells(found, expected):
    assert found.dtype == object
    assert repr(found.tolist()).replace("np.float64", "") == repr(
        [[float(cell) if isinstance(cell, float) else cell for cell in row] for row in expected]
    )


def beside_numbers(values, name="c"):
    return pd.DataFrame({"x": X, name: (list(values) * N)[:N]})


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_the_same_cells(name):
    view = only_view(CONTAINERS[name]())
    assert view.types == TYPES
    assert_same_cells(view.read(), EXPECTED)
    for rows in (slice(None), [3], [7, 0]):
        new = Views({"t": CONTAINERS[name]()})[rows]
        assert_same_cells(
            predicted({"t": pd.DataFrame(TABLE)}, new).views[0].read(), EXPECTED[rows]
        )


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_numbers_and_booleans_are_a_float_array(kind):
    columns = {"a": [1, None, 3], "b": [True, False, None], "c": [Decimal("0.5")] * 3}
    view = only_view(kind(columns | {"d": [None] * 3}))
    assert view.types is None
    nan = np.nan
    assert_array_equal(view.read(), [[1, 1, 0.5, nan], [nan, 0, 0.5, nan], [3, nan, 0.5, nan]])


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.Index, pl.Series, pa.array])
def test_a_vector_of_strings_is_a_table_of_one_column(kind):
    [view, _] = fitted([kind(TABLE["note"]), X[:, None]]).views
    assert (view.types, view.sample_shape) == (("text",), (1,))
    assert_array_equal(view.present, np.arange(N) > 0)
    assert view.read()[:, 0].tolist() == TABLE["note"][1:]


@pytest.mark.parametrize("kind", [pd.Series, pl.Series, lambda x: pa.chunked_array([x])])
def test_a_list_of_series_is_a_list_of_views(kind):
    samples = fitted([kind(X), kind(-X)])
    assert_array_equal(np.hstack([view.read() for view in samples.views]), np.c_[X, -X])


@pytest.mark.parametrize(
    "values",
    [
        [dt.datetime(1970, 1, 2, 12), None],
        [dt.datetime(1970, 1, 2, 14, tzinfo=dt.timezone(dt.timedelta(hours=2))), None],
        [dt.timedelta(hours=36), None],
        ["1970-01-02 12:00:00", None],
        ["1970-01-02T13:00:00+01:00", ""],
        ["1970/1/2 12:00", None],
    ],
)
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_times_are_days(kind, values):
    view = only_view(kind({"when": values, "x": [0.5, 0.5]}))
    assert view.types == ("date", "number")
    assert_allclose(view.read()[:, 0].astype(float), [1.5, np.nan])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1", "2", "3"], "category"),
        (["007", "010"], "category"),
        (["1st", "2nd", "3rd"], "category"),
        (["0", "1", "2", "3+"], "category"),
        (["2WD", "4WD"], "category"),
        (["18-25", "26-35"], "category"),
        (pd.cut([1, 2, 9], 2), "category"),
        (["yes", "no", "unknown"], "category"),
        (["some college but no degree", "left school at sixteen"], "category"),
        ([f"{a} {b}" for a in VOCABULARY for b in VOCABULARY], "text"),
        ([sep.join(f"E{j}" for j in RNG.choice(30, 4)) for sep in " ;" * (N // 2)], "text"),
        (["今天天气很好" + chr(0x4E00 + i) for i in range(N)], "text"),
    ],
)
def test_strings_are_told_apart(values, expected):
    assert only_view(beside_numbers(values)).types == ("number", expected)


def test_categories_are_spelt_alike():
    train = {"t": beside_numbers([1, 2]).astype({"c": "category"})}
    for values in ([1, 2], [1.0, 2.0], ["1", " 2 "], ["1.0", "2.0"]):
        [view] = predicted(train, {"t": beside_numbers(values)}).views
        assert view.read()[:2, 1].tolist() == ["1", "2"]


@pytest.mark.parametrize(
    ("values", "offender"),
    [
        (["1,5", "2,25"], "1,5"),
        (["12 kg", "15 kg"], "12 kg"),
        (["999.5", "1,234.5"], "1,234.5"),
        (["$5", "€7"], r"\$5"),
        (["$5", "$7", "n/a"], "n/a"),
        (["€950", "€1.200"], r"€1\.200"),
        (["1,50 €", "2,25 €"], "1,50 €"),
        (["12%", "7%"], "12%"),
        ([*X[1:], "n/a"], "n/a"),
        (["0", "1", "?"], r"\?"),
        ([*X[1:], "<0.01"], "<0.01"),
        ([1, 2, 3] * 13 + ["twelve"], "twelve"),
        ([f"{i} years" for i in range(N)], "0 years"),
    ],
)
def test_numbers_in_disguise_are_refused(values, offender):
    with pytest.raises(ValueError, match=f"'c' of view 't'.*'{offender}'.*decimal=.*na_values="):
        only_view(beside_numbers(values))


@pytest.mark.parametrize("date", ["01/02/2024", "1.2.2024", "1 Feb 2024", "February 1, 2024"])
def test_local_dates_are_not_guessed(date):
    with pytest.raises(ValueError, match=f"'c' of view 't' holds dates.*'{date}'.*to_datetime"):
        only_view(beside_numbers([date]))


@pytest.mark.parametrize("separator", [";", "\t", "|", " "])
@pytest.mark.parametrize("index_col", [None, 0])
def test_the_wrong_separator_is_named(separator, index_col):
    text = pd.DataFrame({"a": X, "b": X, "c": X}).to_csv(sep=separator, index=False)
    frame = pd.read_csv(io.StringIO(text), index_col=index_col)
    for X_ in (frame, {"t": frame}):
        with pytest.raises(ValueError, match="not split.*sep="):
            fitted(X_)


def test_cells_of_several_values_are_refused():
    with pytest.raises(TypeError, match="'c' of view 't' holds values of type list"):
        only_view(beside_numbers([[1, 2]]))


def test_made_up_columns_are_refused():
    with pytest.raises(ValueError, match="'t'.*index_col=0"):
        only_view(pd.read_csv(io.StringIO(pd.DataFrame(TABLE).to_csv())))
    with pytest.raises(ValueError, match="'t'.*title.*skiprows="):
        only_view(pd.read_csv(io.StringIO("Results,,,,,\n" + CSV)))
    with pytest.raises(ValueError, match="'t'.*empty column"):
        only_view(pd.read_csv(io.StringIO("a,b,\n" + "1,2,\n" * 5)))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("who", [f"P{i:03}" for i in range(N)]),
        ("who", [f"Ann {a.title()}{b}" for a in VOCABULARY for b in VOCABULARY]),
        ("who", [f"visit of patient {i}" for i in range(N)]),
        ("who", [f"donor d{i % 5} well a{i // 5}" for i in range(N)]),
        ("n", range(101, 101 + N)),
        ("n", RNG.permutation(N)),
        ("patient_id", RNG.permutation(10**5)[:N]),
        ("CustomerID", RNG.permutation(10**5)[:N].astype(float)),
    ],
)
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
def test_ids_are_left_out_and_not_needed_again(kind, name, values):
    table = beside_numbers(values, name)[[name, "x"]]
    for new in (kind(table), table[["x"]], table.to_numpy(), X[:, None]):
        with pytest.warns(UserWarning, match=f"'t' has the id column.*'{name}'"):
            [view] = predicted({"t": kind(table)}, {"t": new}).views
        assert view.types is None
        assert_array_equal(view.read(), X[:, None])


@pytest.mark.parametrize(
    "table",
    [
        {"id": np.arange(N)},
        {"year": np.arange(N), "constant": np.ones(N)},
        {"income": RNG.permutation(10**5)[:N], "x": X},
        {"judge1": RNG.permutation(N), "judge2": RNG.permutation(N)},
        {"site_id": np.arange(N) % 4, "x": X},
    ],
)
def test_measurements_are_not_taken_for_ids(table):
    assert_array_equal(only_view(pd.DataFrame(table)).read(), pd.DataFrame(table))


def test_a_view_of_ids_alone_is_refused():
    with pytest.raises(ValueError, match="'t' holds only ids"):
        only_view([f"P{i}" for i in range(N)])


def test_a_totals_row_is_left_out():
    table = pd.DataFrame({"a": X + 5, "b": X**2})
    summed = pd.concat([table, table.sum().round(2).to_frame().T], ignore_index=True)
    averaged = pd.concat([table, table.mean().to_frame("Average").T])
    for given in (summed, pl.from_pandas(summed), summed.assign(kind="a"), averaged):
        with pytest.warns(UserWarning, match="'t', row 40.*totals"):
            samples = fitted({"t": given, "other": np.ones((N + 1, 2))})
        assert_array_equal(samples.blank, np.arange(N + 1) == N)
    with pytest.warns(UserWarning, match="row 0.*totals"):
        only_view(summed[::-1])
    fitted(Views([summed])[:-1])


def test_columns_keep_the_types_of_the_fit():
    train = {"t": pd.DataFrame(TABLE)}
    row = dict.fromkeys(TABLE, [None]) | {"colour": ["green"], "note": [12]}  # noqa: RUF024
    for kind in (pd.DataFrame, pl.DataFrame, pa.table):
        [view] = predicted(train, {"t": kind(row)}).views
        assert view.types == TYPES
        assert_same_cells(view.read(), [[np.nan, np.nan, "green", None, np.nan, "12"]])
    for column, kind in (("size", "number"), ("seen", "date")):
        with pytest.raises(ValueError, match=f"'{column}' of view 't' held {kind}s.*'big'"):
            predicted(train, {"t": pd.DataFrame(row | {column: ["big"]})})


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_one_mixed_frame_is_cut_into_views(kind):
    assert_same_cells(fitted(kind(TABLE)).views[0].read(), EXPECTED)
    spec = {"numbers": ["size", "visits"], "words": slice("colour", "note")}
    for samples in (fitted(kind(TABLE), spec), predicted(kind(TABLE), kind(TABLE), spec)):
        numbers, words = samples.views
        assert (numbers.types, words.types) == (None, TYPES[2:])
        assert_array_equal(numbers.read(), EXPECTED[:, :2].astype(float))
        assert_same_cells(words.read(), EXPECTED[:, 2:])


def test_one_frame_needs_no_id_at_predict():
    table = pd.DataFrame(TABLE).assign(id=range(N))
    with pytest.warns(UserWarning, match="id column"):
        [view] = predicted(table, table.iloc[:, -2::-1]).views
    assert_same_cells(view.read(), EXPECTED)


def test_empty_rows_and_infinity_in_a_mixed_table():
    table = pd.DataFrame({"x": [1, None, None], "c": ["a", None, "b"]})
    assert fitted([table, np.ones((3, 1))]).mask[:, 0].tolist() == [True, False, True]
    with pytest.raises(ValueError, match="'t' contains infinity.*row 2.*column 'x'"):
        only_view(table.assign(x=[1, 2, np.inf]))


def test_categories_that_differ_only_in_case_are_one():
    with pytest.warns(UserWarning, match="'Paris' and 'PARIS'.*one category"):
        view = only_view(beside_numbers(["Paris", "Lyon", "Paris", "PARIS"]))
    assert set(view.read()[:, 1]) == {"Paris", "Lyon"}
    for distinct in (["AA", "Aa", "aa"], ["b", "B"], ["AABB", "aabb"]):
        assert set(only_view(beside_numbers(distinct)).read()[:, 1]) == set(distinct)
    declared = beside_numbers(["Paris", "PARIS"]).astype({"c": "category"})
    assert set(only_view(declared).read()[:, 1]) == {"Paris", "PARIS"}


@pytest.mark.parametrize(
    ("values", "details"),
    [
        (["2024-01-31"], ColumnDetails(time_form="date")),
        (["8:30"], ColumnDetails(time_form="clock")),
        ([dt.time(8, 30)], ColumnDetails(time_form="clock")),
        ([dt.timedelta(hours=3)], ColumnDetails(time_form="duration")),
        (["a|b", "a", "b|c", "c"], ColumnDetails(separator="|")),
        (["1; 2", "1", "2; 3", "3"], ColumnDetails(separator=";")),
        (["Paris, France", "Lyon, France", "Bonn, Germany"], ColumnDetails()),
    ],
)
def test_a_column_keeps_the_details_that_its_cells_lose(values, details):
    table = beside_numbers(values)
    assert only_view(table).details[1] == details
    assert predicted({"t": table}, {"t": table}).views[0].details[1] == details


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1.5, 2.5], "number"),
        (["1,5", "2,5"], "category"),
        (pd.Categorical([1, 2]), "category"),
        (pd.to_datetime(["2024-01-31", None]), "date"),
        (pd.to_timedelta(["1h", "2h"]), "date"),
    ],
)
def test_a_column_given_beside_the_views_is_typed_without_refusal(values, expected):
    column = align_column("color", pd.Series(values), fitted([np.eye(2)]))
    assert infer_type(column, strict=False) == expected
