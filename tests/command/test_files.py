"""Files as people save them reach the estimator as a clean one does, or are refused by name."""

import gzip
from pathlib import Path

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import savemat

from skmvc import Views
from skmvc._data import read_for_fit

ROLES = "--id customer --drop kind"


def cells(views):
    """The ids, and the cells as the estimator reads them."""
    [view] = read_for_fit(views, None).samples.views
    return views.ids.tolist(), view.columns, view.types, repr(view.read().tolist())


def write(text, name="a.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))


def as_csv(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


def spelt(table, column, form):
    return as_csv(table.assign(**{column: table[column].map(form)}))


def dated(table, form):
    return as_csv(table.assign(since=pd.to_datetime(table["since"]).dt.strftime(form)))


def european(value):
    return f"{value:,.2f} €".translate(str.maketrans(".,", ",."))


SAVED = {
    "semicolons": lambda t: as_csv(t, sep=";"),
    "tabs": lambda t: as_csv(t, sep="\t"),
    "byte-order mark": lambda t: "\ufeff" + as_csv(t).replace("\n", "\r\n"),
    "old Mac": lambda t: as_csv(t).replace("\n", "\r"),
    "spaces": lambda t: as_csv(t).replace(",", " , "),
    "title": lambda t: "Customers, by town\nExported;2024\n\n" + as_csv(t, sep=";"),
    "padded title": lambda t: "Customers,,,,,,,\n,,,,,,,\n" + as_csv(t),
    "comments": lambda t: "#Made by,a,b,c,d,e,f,g\n#1,1,1,1,1,1,1,1\n" + as_csv(t),
    "units row": lambda t: as_csv(t).replace("\n", "\n,USD,years,USD,,,,\n", 1),
    "a line of commas": lambda t: as_csv(t).replace("\n0007", "\n" + "," * 16383 + "\n0007"),
    "blank rows": lambda t: as_csv(t).replace("\n0007", "\n\n  \n,,,,,,,\n0007") + ",,,,,,,\n",
    "empty columns": lambda t: "".join(f",{line},\n" for line in as_csv(t).splitlines()),
    "saved index": lambda t: t.to_csv(),
    "dollars": lambda t: spelt(t, "income", "${:,.2f}".format),
    "units": lambda t: spelt(t, "age", "{} years".format),
    "brackets": lambda t: spelt(t, "balance", lambda x: f"({-x})" if x < 0 else x),
    "decomposed accents": lambda t: as_csv(t).replace("ö", "o\u0308", 3),
    "day first": lambda t: dated(t, "%d/%m/%Y"),
    "month first": lambda t: dated(t, "%m/%d/%y"),
    "month names": lambda t: dated(t, "%d %b %Y"),
}


@pytest.fixture
def clean(given, shop):
    write(as_csv(shop), "clean.csv")
    return cells(given(f"clean.csv {ROLES}"))


def test_a_clean_file_is_read_as_pandas_would_with_care(clean, shop):
    assert clean == cells(Views.join([shop.drop(columns="kind")], on="customer"))


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it(given, shop, clean, form):
    write(SAVED[form](shop))
    assert cells(given(f"a.csv {ROLES}")) == clean


def test_a_first_column_without_a_name_holds_the_ids(given, shop, clean):
    for label in ("", False):  # as pandas writes it, and as R does
        write(shop.set_index("customer").rename_axis(None).to_csv(sep="\t", index_label=label))
        assert cells(given("a.csv --drop kind")) == clean


def test_decimal_commas_need_no_flag(given, fails, shop, clean):
    write(as_csv(shop.assign(income=shop["income"].map(european)), sep=";", decimal=","))
    assert cells(given(f"a.csv {ROLES}")) == cells(given(f"a.csv {ROLES} --decimal ,")) == clean
    assert '--decimal "."' in fails(f"cluster clean.csv {ROLES} --decimal ,")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-32"])
def test_the_usual_encodings_need_no_flag(given, fails, shop, clean, encoding):
    write(as_csv(shop), encoding=encoding)
    assert cells(given(f"a.csv {ROLES}")) == clean
    assert cells(given(f"a.csv {ROLES} --encoding {encoding}")) == clean
    assert "--encoding" in fails(f"cluster a.csv {ROLES} --encoding utf-8")


@pytest.mark.parametrize("name", ["a.xlsx", "A.XLSX", "a.parquet", "a.tsv.gz"])
def test_other_formats_of_table(given, shop, clean, name):
    typed = shop.assign(since=pd.to_datetime(shop["since"]))
    typed["opens"] = pd.to_datetime(shop["opens"], format="%H:%M").dt.time
    if name == "a.parquet":
        typed.set_index("customer").to_parquet(name)
    elif name == "a.tsv.gz":
        Path(name).write_bytes(gzip.compress(as_csv(shop, sep="\t").encode()))
    else:
        with open(name, "wb") as file, pd.ExcelWriter(file, engine="openpyxl") as book:
            pd.DataFrame({"Notes": ["See the next sheet."]}).to_excel(book, sheet_name="About")
            typed.to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
            book.sheets["Data"]["A1"] = "Our customers"
        assert given(f"{name} --sheet About").shape == (1, 1)
    assert cells(given(f"{name} {ROLES}")) == clean


def test_dates_that_read_two_ways_need_their_flag(given, fails):
    write("when,x\n01/02/2024,1\n03/04/2024,2\n")
    assert "'01/02/2024' on line 2" in (error := fails("cluster a.csv"))
    assert "--dates dmy" in error
    assert given("a.csv --dates dmy").view(0)["when"][1].startswith("2024-02-01")
    assert given("a.csv --dates mdy").view(0)["when"][1].startswith("2024-01-02")
    write("when,x\n13/02/2024 1:05 PM,1\n01.02.2024 08:00:30,2\n")
    assert given("a.csv").view(0)["when"].tolist() == ["2024-02-13 13:05:00", "2024-02-01 08:00:30"]
    write("when,x\n13/02/2024,1\n31/02/2024,2\n")
    assert "'31/02/2024' on line 3" in fails("cluster a.csv")
    write("when,x\n13/02/2024,1\n02/13/2024,2\n")
    assert "'02/13/2024' on line 3" in fails("cluster a.csv")


def test_gaps_codes_and_categories(given):
    write("x,zip,region,n\n1.5,01234,1,-9\nNA,10115,2,3\n#DIV/0!,01234,1,<LOD\n?,10115,2,4\n")
    table = given("a.csv --category region --missing -9 --missing <LOD").view(0)
    assert_array_equal(table[["x", "n"]].T, [[1.5, *[np.nan] * 3], [np.nan, 3, np.nan, 4]])
    assert table["zip"].tolist() == ["01234", "10115"] * 2
    assert table["region"].dtype == "category"


def test_a_file_without_column_names(given, fails):
    write("3.5,1.5,2\n4.5,2.5,1\n")
    assert "--header 0" in fails("cluster a.csv")
    assert_array_equal(given("a.csv --header 0 --drop column2").view(0), [[3.5, 2], [4.5, 1]])
    write("2021,2022,2023\n4.5,2.5,1\n")
    assert list(given("a.csv").view(0)) == ["2021", "2022", "2023"]
    write("made,today\na b\nx y\n1 2\n")
    assert list(given("a.csv --header 3 --sep", " ").view(0)) == ["x", "y"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("id,x\n", "no rows below"),
        ('id,x\na,1\nb,"2\nc,3\n', "quotation mark on line 3"),
        ("id,x\na,1\nb,2,5\nc,3\nd,4\ne,5\n", "line 3 has '5' in a column that has no name"),
        ("id,x\na,1\n,2\n", "line 3 has values but no 'id'"),
        ("id,x\na,1\na,2\n", "duplicate sample ids"),
        ("id,x\na,$1.5\nb,€2.5\n", "'€2.5' on line 3, but also '$1.5'"),
        ("id,x\na,1.5 kg\nb,900.5 g\n", "in one unit"),
        ("id,x\n" + "".join(f"{i},{i}.5\n" for i in range(9)) + "z,1O.5\n", "'1O.5' on line 11"),
        ("ids,x\na,1\n", "Did you mean 'ids'?"),
        ("id\na\nb\n", "No column is left"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(fails, text, cause):
    write(text)
    assert cause in fails("cluster a.csv --id id --out out.csv")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.h5ad", "a.h5mu", "a.mat", "a.csv.gz"])
def test_a_damaged_file_is_named(fails, name):
    write("a,b\n1,2\n", name)
    assert f"Cannot read {name}: " in fails("cluster", name)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_path_is_never_a_pattern_or_an_address(given, fails, ending):
    Path("memory:").mkdir()
    names = [f"{stem}.{ending}" for stem in ("a1", "a[1]", "memory:/a")]
    for value, name in enumerate(names):
        getattr(pd.DataFrame({"x": [value + 0.5]}), f"to_{ending}")("plain")
        Path("plain").rename(name)
    assert given(f"a[1].{ending}").view(0)["x"].tolist() == [1.5]
    assert given(f"memory://a.{ending}").view(0)["x"].tolist() == [2.5]
    assert "No such file" in fails(f"cluster a*.{ending}")


def test_files_are_joined_on_their_ids(given):
    write("id,x\n007,1.5\n008,2.5\n009,3.5\n")
    write("y;id\n30;009\n10;007\n40;010\n", "b.csv")
    write("id,site,run,died\n010,NA,1,0\n009,EU,1,1\n008,EU,2,0\n007,NA,2,1\n", "about.csv")
    views = given("a.csv b.csv --id ID about.csv --batch site --batch run --drop died")
    assert (views.names, views.ids.tolist()) == (["a", "b"], ["007", "008", "009", "010"])
    assert_array_equal(views.view("b")["y"], [10, np.nan, 30, 40])
    assert views.batch.tolist() == [("NA", "2"), ("EU", "2"), ("EU", "1"), ("NA", "1")]


def test_rows_are_paired_by_order_only_if_nothing_says_otherwise(given, fails):
    write("x,z\n1.5,1\n2.5,1\n,\n,\n")
    write("y,w\n,\n1.5,2\n", "b.csv")
    assert given("a.csv b.csv a.csv").names == ["a", "b", "a (2)"]
    assert len(given("a.csv b.csv")) == 2
    write("y\n1.5\n", "b.csv")
    assert "a.csv has 2, b.csv has 1" in fails("cluster a.csv b.csv")
    write("who,x\nann,1\nbob,2\n")
    assert "b.csv has no column 'who'" in fails("cluster a.csv b.csv --id who")
    write("who,y\nbob,1\nann,2\n", "b.csv")
    assert "different orders. Join them with --id who" in fails("cluster a.csv b.csv")


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_single_cell_files(given):
    counts = np.arange(12, dtype=np.float32).reshape(3, 4)
    obs = pd.DataFrame({"donor": ["p", "q", "p"]}, ["c1", "c2", "c3"], dtype=object)
    var = pd.DataFrame({"feature_types": ["RNA"] * 3 + ["ADT"]}, list("wxyz"), dtype=object)
    both = anndata.AnnData(sparse.csr_matrix(counts), obs, var)
    both.write_h5ad("both.h5ad")
    write("cell,size\nc3,3.5\nc1,1.5\n")
    views = given("both.h5ad a.csv --id cell --batch donor --drop x")
    assert (views.names, views.batch.tolist()) == (["RNA", "ADT", "a"], ["p", "q", "p"])
    assert_array_equal(views.view("RNA").toarray(), counts[:, [0, 2]])
    assert_array_equal(views.view("a")["size"], [1.5, np.nan, 3.5])

    parts = {
        name: anndata.AnnData(counts, obs[[]], var[[]].add_prefix(name, axis=0)) for name in "abc"
    }
    multi = mudata.MuData(parts | {"b": parts["b"][1:].copy()})
    multi.obs["donor"] = obs["donor"]
    multi.write("multi.h5mu")
    views = given("multi.h5mu --batch donor --drop c")
    assert (views.names, views.batch.tolist()) == (["a", "b"], ["p", "q", "p"])
    assert views.mask[:, 1].tolist() == [False, True, True]


def test_a_matlab_file_gives_its_views_but_not_its_labels(given, fails):
    x, present = np.arange(15.0).reshape(5, 3), np.c_[np.ones(5), np.arange(5) > 0]
    savemat(
        "a.mat", {"X1": x.T, "X2": sparse.csc_matrix(x), "Y": np.arange(5) % 2, "mask": present}
    )
    views = given("a.mat")
    assert views.names == ["X1", "X2"]
    assert_array_equal(views.view("X1"), x)
    assert_array_equal(views.mask, present)
    savemat("a.mat", {"X1": x, "X2": x, "Y": np.arange(5) % 2, "gt": np.arange(5) % 3})
    assert "may be the labels. Save the views alone" in fails("cluster a.mat")
