"""Text columns and folders of photos."""

import io
import re
from pathlib import Path

import huggingface_hub
import pandas as pd
import pytest
from media import LABELS, photo_encoder, photo_files, text_encoder, texts

import skmvc
from skmvc.metrics import clustering_accuracy
from skmvc.preprocessing._pretrained import choice

N = len(LABELS)


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos" / "june").mkdir(parents=True)
    photo_files(folder)
    (folder / "._0.png").write_text("what macOS leaves")
    (folder / "notes.txt").write_text("no photo")
    return folder


@pytest.mark.parametrize("form", ["june/{}.png", "{}.png", "{}", "photos/june/{}.png"])
def test_photos_are_joined_by_their_names_in_any_form(given, photos, form):
    ids = list(map(form.format, range(N)))
    pd.DataFrame({"name": ids, "price": LABELS + 0.5}).to_csv("a.csv", index=False)
    views = given("a.csv photos --id name")
    assert (views.names, views.ids.tolist()) == (["a", "photos"], ids)
    assert [Path(path).name for path in views.view("photos")] == [f"{i}.png" for i in range(N)]


def test_mistakes_with_folders(fails, photos):
    pd.DataFrame({"price": LABELS + 0.5}).to_csv("a.csv", index=False)
    assert "holds their files' names with --id" in fails("cluster a.csv photos")
    Path("empty").mkdir()
    assert "a folder without photos" in fails("cluster empty")
    (photos / "7.png").write_text("cut short")
    error = fails("cluster photos --out out.csv")
    assert "7.png" in error
    assert error.endswith("or remove it.")


def test_the_summary_suggests_pretrained_for_text(run):
    pd.DataFrame({"review": texts()}).to_csv("reviews.csv", index=False)
    said = run("cluster reviews.csv --clusters 3 --out out.csv").said
    assert "--pretrained would probably help with the text or photos in reviews" in said


def test_clusters_of_photos_are_described_by_a_typical_one(run, photos):
    said = run("cluster photos --clusters 3 --out out.csv").said
    assert len(re.findall(r"like file june/\d+\.png", said)) == 3
    assert "--pretrained would probably help" in said


def test_pretrained_reads_text_and_photos(run, photos, tmp_path, monkeypatch):
    photo, text = photo_encoder(tmp_path / "vit"), text_encoder(tmp_path / "bert")
    monkeypatch.setattr(
        huggingface_hub,
        "snapshot_download",
        lambda name, **_: photo if name == choice._PHOTOS else text,
    )
    pd.DataFrame({"item": range(N), "caption": texts()}).to_csv("a.csv", index=False)
    result = run("cluster a.csv photos --id item --pretrained --clusters 3 --save model.skmvc")
    found = pd.read_csv(io.StringIO(result.out))
    assert clustering_accuracy(LABELS, found["cluster"]) == 1
    assert "--pretrained" not in result.said
    assert skmvc.load("model.skmvc").view_kinds_ == ["documents", "embedding"]
    again = pd.read_csv(io.StringIO(run("predict model.skmvc photos").out), index_col=0)
    assert again["cluster"][[f"june/{i}.png" for i in range(N)]].tolist() == list(found["cluster"])
