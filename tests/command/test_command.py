"""Whole runs of ``skmvc cluster`` and ``skmvc predict``."""

import io
import re
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from toy import quick

import skmvc
from skmvc._command import actions, main
from skmvc.metrics import clustering_accuracy

ODD_IDS = ["=1+1", "@home", "-5", "1.50", "a;=b", 'say "hi", Zoë', "NA"]
PYTHON = re.compile(r"\w=|Views|skmvc\.|NaN|dtype|view_weights")


def read_labels(source):
    return pd.read_csv(source, dtype={"customer": str}, keep_default_na=False)


@pytest.fixture(scope="module")
def fitted(shop, tmp_path_factory):
    """A folder after a run on two files, and the run's summary."""
    folder = tmp_path_factory.mktemp("fitted")
    table = shop.assign(customer=[*ODD_IDS, *shop["customer"][len(ODD_IDS) :]])
    table["since"] = pd.to_datetime(table["since"]).dt.strftime("%d/%m/%Y")
    table["branch"] = np.where(np.arange(60) < 30, "01", "02")
    table["receipt"] = [f"R{i}" for i in range(60)]
    table.loc[60] = {"customer": "silent"}
    line = (
        "cluster money.csv life.tsv --id customer --batch branch --drop kind --out out.csv "
        "--save model.skmvc --clusters 3"
    )
    with chdir(folder), redirect_stdout(io.StringIO()) as out:
        table[["customer", "income", "balance", "branch", "kind"]].to_csv("money.csv", index=False)
        life = table[["age", "town", "since", "receipt", "customer"]]
        life[::-1].to_csv("life.tsv", sep="\t", index=False)
        assert main(line.split()) == 0
    return folder, " ".join(out.getvalue().split())


@pytest.fixture
def saved(fitted, tmp_path):
    """A copy of that folder to work in, and its labels."""
    shutil.copytree(fitted[0], tmp_path, dirs_exist_ok=True)
    return read_labels(tmp_path / "out.csv")


def test_the_csv_has_each_id_as_text_and_its_cluster(saved, shop, tmp_path):
    assert list(saved) == ["customer", "cluster"]
    assert saved["customer"].tolist()[:8] == ["'=1+1", "'@home", *ODD_IDS[2:], "0007"]
    assert '\n"a;=b",' in (tmp_path / "out.csv").read_text(encoding="utf-8")
    assert clustering_accuracy(shop["kind"], saved["cluster"][:60]) == 1
    assert saved.iloc[-1].tolist() == ["silent", -1]


def test_the_summary_has_the_sizes_and_every_warning_in_the_terms_of_the_command(fitted):
    summary = fitted[1]
    assert summary.startswith("Found 3 clusters in 60 samples.")
    assert len(re.findall(r"\b[012] 20 33%", summary)) == 3
    assert "Köln" in summary
    assert re.search(r"Warning: .*'receipt'.* --drop", summary)
    assert re.search(r"Warning: .*sample silent.* -1", summary)
    assert summary.endswith("Wrote model.skmvc, out.csv.")
    assert not PYTHON.search(summary)


def test_predict_repeats_the_fit_even_after_python_saved_the_model_again(run, saved):
    skmvc.save(skmvc.load("model.skmvc"), "again.skmvc")
    result = run("predict again.skmvc money.csv life.tsv")
    assert result.out == Path("out.csv").read_text(encoding="utf-8")
    assert "Labelled 60 samples" in result.err


def test_predict_takes_any_rows_under_any_name(run, saved):
    """Here one row, whose date alone does not show its order, without the dropped columns."""
    Path("a.txt").write_text("Balance;CUSTOMER;income;branch;note\n5.5;0900;$50,100;02;1,5\n")
    Path("b.txt").write_text("customer,age,town,since\n0900,25,Köln,01/02/2006\n", "utf-8")
    result = run("predict model.skmvc a.txt b.txt --out new.csv")
    assert read_labels("new.csv").to_numpy().tolist() == [["0900", saved["cluster"][1]]]
    assert "Warning" not in result.out


def test_predict_from_some_of_the_views(run, fails, saved):
    assert read_labels(io.StringIO(run("predict model.skmvc money.csv").out)).equals(saved)
    shutil.copy("money.csv", "a.csv")
    assert "['money', 'life'], but the files hold 1" in fails("predict model.skmvc a.csv")
    assert "--batch names 'branch'" in fails("predict model.skmvc life.tsv")
    error = fails("predict model.skmvc life.tsv a.csv")
    assert "other columns" in error
    assert not PYTHON.search(error)


def test_predict_warns_of_other_units(run, saved):
    money = pd.read_csv("money.csv", dtype=str, keep_default_na=False)[:60]
    money.assign(income=money["income"].astype(float) * 100).to_csv("money.csv", index=False)
    assert "Warning: These samples are unlike" in run("predict model.skmvc money.csv").said


@pytest.mark.parametrize("views", [None, {"a": ["income"], "b": ["age", "balance"]}])
def test_predict_with_a_model_from_python_gives_its_names(run, shop, views):
    names = np.array(["=old", "young", "rich"])[shop["kind"]]
    table = shop[["income", "age", "balance"]]
    skmvc.save(quick(views=views, init=names).fit(table), "model.skmvc")
    shop.to_csv("a.csv", index=False)
    found = read_labels(io.StringIO(run("predict model.skmvc a.csv --id customer").out))
    assert found["cluster_name"].tolist()[:3] == ["'=old", "young", "rich"]


def test_without_flags_rows_are_numbered_and_the_clusters_counted(run, shop):
    table = shop[["income", "age", "balance"]].reindex([0, -1, *range(1, 60), -1])
    Path("a.csv").write_text(f"Our customers\n{table.to_csv(index=False)}")
    result = run("cluster a.csv --report a.html")
    found = read_labels(io.StringIO(result.out))
    assert found["row"].tolist() == list(range(1, 62))
    assert found["cluster"][1] == -1
    assert clustering_accuracy(shop["kind"], found["cluster"].drop(1)) == 1
    assert "Reading a.csv" in result.err
    page = Path("a.html").read_text(encoding="utf-8")
    assert "Clusters in a.csv" in page
    assert "the column names were read from line 2" in page


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cluster money.csv --out money.csv", "also an input"),
        ("cluster money.csv --out a --save a", "also the file of --save"),
        ("cluster money.csv --report nowhere/a.html", "does not exist"),
        ("cluster money.csv --out .", "a folder"),
        ("cluster money.csv --out a.xlsx", "it writes CSV"),
        ("cluster money.csv --drop knd", "Did you mean 'kind'?"),
        ("cluster money.csv --id customer --clusters 100", "too few for --clusters 100"),
        ("cluster absent.csv", "absent.csv: No such file"),
        ("predict money.csv life.tsv", "money.csv is not a whole model"),
        ("predict model.skmvc money.csv --out model.skmvc", "also an input"),
    ],
)
def test_mistakes_end_in_a_sentence(fails, saved, line, cause):
    assert cause in (error := fails(line))
    assert not PYTHON.search(error)


def test_no_file_is_written_unless_all_are(fails, saved, monkeypatch):
    fill_the_disk = Mock(side_effect=[None, OSError(28, "No space left on device")])
    monkeypatch.setattr(actions, "SDMVCClustering", lambda *args, **kwargs: quick())
    monkeypatch.setattr("os.fsync", fill_the_disk)
    error = fails("cluster money.csv --id customer --save new.skmvc --out out.csv")
    assert error.endswith("out.csv: No space left on device.")


@pytest.mark.parametrize("flag", ["--clusters 0", "--clusters 2.5", "--seed -1", "--encoding x"])
def test_a_wrong_value_of_a_flag_is_refused_at_once(run, capsys, flag):
    with pytest.raises(SystemExit, match="2"):
        run(f"cluster a.csv {flag}")
    assert f"argument {flag.split()[0]}: give" in capsys.readouterr().err


def test_help_imports_no_large_library():
    command = [sys.executable, "-X", "importtime", "-m", "skmvc", "cluster", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert (result.returncode, "--clusters K" in result.stdout) == (0, True)
    assert "argparse" in result.stderr
    assert not re.search(r"\b(torch|numpy|pandas|sklearn)\b", result.stderr)
