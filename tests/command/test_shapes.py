"""Files that are not one plain table with a row for each sample, and the limits on their size."""

import gzip
import tracemalloc
from pathlib import Path

import anndata
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy import sparse
from scipy.io import mmwrite

from skmvc import load
from skmvc._data.photos import open_photo

COUNTS = np.random.default_rng(0).poisson(3, (12, 5)).astype(np.float32)
BARCODES = [f"{'ACGT'[i % 4] * 8}{'ACGT'[i // 4] * 8}-1" for i in range(12)]
GENES, TYPES = ["A", "B", "B", "CD3", "CD4"], ["Gene Expression"] * 3 + ["Antibody Capture"] * 2


def cells(rows=slice(None), **more):
    obs = pd.DataFrame(index=pd.Index(BARCODES, dtype=object)[rows])
    var = pd.DataFrame(index=pd.Index(list("vwxyz"), dtype=object))
    return anndata.AnnData(COUNTS[rows], obs, var, **more)


def workbook(rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save("a.xlsx")


@pytest.mark.parametrize("path", ["run", "run/matrix.mtx.gz", "run.h5"])
def test_cell_rangers_output_has_a_view_for_each_feature_type(given, path):
    Path("run").mkdir()
    with gzip.open("run/matrix.mtx.gz", "wb") as file:
        mmwrite(file, sparse.coo_matrix(COUNTS.T))
    pd.Series(BARCODES).to_csv("run/barcodes.tsv.gz", header=False, index=False)
    pd.DataFrame({"a": GENES, "b": TYPES}).to_csv("run/features.tsv.gz", sep="\t", header=False)
    x = sparse.csr_matrix(COUNTS)
    with h5py.File("run.h5", "w") as file:
        parts = {"data": x.data, "indices": x.indices, "indptr": x.indptr, "shape": [5, 12]}
        texts = {"barcodes": BARCODES, "features/name": GENES, "features/feature_type": TYPES}
        for name, values in (parts | {k: np.array(v, "S") for k, v in texts.items()}).items():
            file[f"matrix/{name}"] = values
    views = given(path)
    assert (views.names, views.ids.tolist()) == ([TYPES[0], TYPES[-1]], BARCODES)
    assert_array_equal(views[TYPES[-1]].toarray(), COUNTS[:, 3:])


def test_a_layer_and_an_entry_of_obsm_are_chosen_and_remembered(given, run, fails):
    cells(layers={"raw": 2 * COUNTS}, obsm={"tags": COUNTS[:, :2] + 1}).write_h5ad("a.h5ad")
    assert "give --obsm tags or --layer raw" in run("cluster a.h5ad --clusters 2").said
    assert "its layers are ['raw']" in fails("cluster a.h5ad --layer counts")
    views = given("a.h5ad --layer raw --obsm tags")
    assert_array_equal(np.c_[views["a"], views["tags"]], np.c_[2 * COUNTS, COUNTS[:, :2] + 1])
    fitted = run("cluster a.h5ad --layer raw --obsm tags --clusters 2 --save m")
    assert run("predict m a.h5ad").out == fitted.out


def test_genes_as_rows_are_noticed_and_transposed(given, run):
    table = pd.DataFrame(COUNTS.T, columns=[f"P{i}" for i in range(12)])
    table.insert(0, "Hugo_Symbol", GENES)
    table.insert(1, "Entrez_Gene_Id", range(5))
    table.to_csv("a.txt", sep="\t", index=False)
    assert "give --transpose" in run("cluster a.txt --clusters 2").said
    pd.DataFrame({"who": ["P3", "P1"], "age": [30.5, 40.5]}).to_csv("b.csv", index=False)
    views = given("a.txt b.csv --transpose --id who")
    assert list(views["a"]) == ["A", "B", "B (2)", "CD3", "CD4"]
    assert_array_equal(views["a"], COUNTS)
    assert views["b"]["age"].dropna().to_dict() == {"P1": 40.5, "P3": 30.5}


def test_a_file_for_each_donor_is_stacked_and_shared_ids_stay_apart(given, run):
    cells(slice(7)).write_h5ad("ann.h5ad")
    cells(slice(6, 12)).write_h5ad("bob.h5ad")
    views = given("ann.h5ad bob.h5ad --batch file")
    assert views.batch.tolist() == ["ann.h5ad"] * 7 + ["bob.h5ad"] * 6
    assert_array_equal(views[views.names[0]], COUNTS[np.r_[:7, 6:12]])
    result = run("cluster ann.h5ad bob.h5ad --clusters 2 --out o.csv")
    written = pd.read_csv("o.csv")
    assert "stacked" in result.said
    assert list(written) == ["id", "file", "cluster"]
    assert written["id"].tolist() == BARCODES[:7] + BARCODES[6:]


def test_monthly_tables_are_stacked_unless_they_name_the_same_samples(given, shop):
    shop[:30].to_csv("may.csv", index=False)
    shop[30:].to_csv("june.csv", index=False)
    assert given("may.csv june.csv --id customer").mask.shape == (60, 1)
    assert given("may.csv june.csv --drop customer").mask.shape == (60, 1)
    shop[:30].to_csv("june.csv", index=False)
    assert given("may.csv june.csv --id customer").mask.shape == (30, 2)


def test_files_with_the_same_columns_and_ids_are_not_paired_silently(given, run, shop):
    shop[:30].to_csv("ann.csv", index=False)
    shop[30:].assign(customer=shop["customer"][:30].tolist()).to_csv("bob.csv", index=False)
    assert "--batch file" in run("cluster ann.csv bob.csv --id customer --clusters 3").said
    views = given("ann.csv bob.csv --id customer --batch file")
    assert views.batch.tolist() == ["ann.csv"] * 30 + ["bob.csv"] * 30


def test_parquet_parts_with_a_column_of_vectors(given):
    table = pd.DataFrame({"id": BARCODES, "size": COUNTS[:, 0], "vector": list(COUNTS)})
    Path("parts").mkdir()
    table[:5].to_parquet("parts/0.parquet", index=False)
    table[5:].to_parquet("parts/1.parquet", index=False)
    views = given("parts --id id")
    assert (views.names, views.ids.tolist()) == (["parts", "vector"], BARCODES)
    assert_array_equal(views["vector"], COUNTS)


def test_the_kind_can_be_given(run, fails):
    cells().write_h5ad("a.h5ad")
    run("cluster a.h5ad --clusters 2 --kind a=counts --save m")
    assert load("m").view_kinds_ == ["counts"]
    assert "--kind is one of" in fails("cluster a.h5ad --kind genes")


def test_merged_cells_are_filled_and_hidden_sheets_passed_over(given):
    def change(sheet):
        sheet.merge_cells("A1:C1")
        sheet.merge_cells("B3:B4")
        hidden = sheet.parent.create_sheet("old")
        hidden.sheet_state = "hidden"
        for i in range(30):
            hidden.append([i, i])

    workbook(
        [["Title"], ["id", "region", "x"], ["a", "NA", 1], ["b", None, 2], ["c", "EU", 3]], change
    )
    assert given("a.xlsx --id id")["a"].to_dict("list") == {
        "region": ["NA", "NA", "EU"],
        "x": [1, 2, 3],
    }


def test_a_stray_cell_in_the_last_corner_of_a_sheet_costs_nothing(given):
    workbook([["x", "y"], [1.5, 2], [3.5, 4], [5.5, 7]], lambda s: s.cell(2**20, 2**14, "oops"))
    assert_array_equal(given("a.xlsx")["a"], [[1.5, 2], [3.5, 4], [5.5, 7]])


def test_formulas_without_results_are_refused(fails):
    workbook([["x", "y"], [1.5, "=A2*2"], [3.5, "=A3*2"]])
    assert "never computed" in fails("cluster a.xlsx")


def test_one_long_line_of_commas_costs_no_memory(given):
    Path("a.csv").write_text("x,y\n1.5,2" + "," * 16383 + "\n" + "2.5,3\n" * 5000)
    given("a.csv")
    tracemalloc.start()
    assert given("a.csv")["a"].shape == (5001, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_input_past_a_limit_is_refused(fails):
    Path("a.csv.gz").write_bytes(gzip.compress(b"0,0,0\n" * 20_000_000))
    assert "unpacks to more than 100 MB" in fails("cluster a.csv.gz --out o.csv")
    Path("a.csv").write_text(",".join(f"c{j}" for j in range(5000)) + "\n" + "1\n" * 60_000)
    assert "limits are 250,000,000 cells" in fails("cluster a.csv --header 1")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("x;n\n1.492;1\n600;2\n4.210;3\n", '--decimal ","'),
        ("born,x\n13/03/45,1\n14/03/95,2\n", "two-digit years"),
        ("5.1,3.5,1.4,setosa\n4.9,3.0,1.3,setosa\n7.0,3.2,4.7,other\n", "--header 0"),
        ("yes,red,a\nno,red,b\nyes,blue,a\n", "--header 0"),
        ("x,y,z\n1,2,3\n4,5,7\n8,", "cut off"),
    ],
)
def test_what_is_ambiguous_is_said(run, text, advice):
    Path("a.csv").write_text(text)
    assert advice in run("cluster a.csv --clusters 2").said


def test_spaces_separate_cells_and_a_name_may_start_with_a_hash(given):
    Path("a.txt").write_text("# made by hand\n  x    y\n  1.5  2\n 12.5 30\n")
    assert given("a.txt")["a"].to_dict("list") == {"x": [1.5, 12.5], "y": [2, 30]}
    Path("a.txt").write_text("#,power\n7,1.5\n3,2.5\n")
    assert list(given("a.txt")["a"]) == ["#", "power"]


def test_photos_of_16_bits_keep_their_brightness(tmp_path):
    for value in 10_280, 51_400:
        Image.fromarray(np.full((8, 8), value, np.uint16)).save(tmp_path / "a.png")
        assert np.all(np.asarray(open_photo(tmp_path / "a.png", 8)) == value // 257)


def test_a_rotated_grey_tiff_is_turned_upright(tmp_path):
    pixels, exif = np.arange(24, dtype=np.uint8).reshape(4, 6), Image.Exif()
    exif[274] = 6
    Image.fromarray(pixels).save(tmp_path / "a.tif", exif=exif)
    assert_array_equal(np.asarray(open_photo(tmp_path / "a.tif", 4))[..., 0], np.rot90(pixels, -1))
