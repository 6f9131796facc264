import base64
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest
from toy import frames, quick

from skmvc import Views, load
from skmvc._markers import Contrast
from skmvc.inspection import describe_clusters, report, wording

SCRIPT, MATH = "<script>x</script>", r"$\nonsense$"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.sections = set(), [], {"": ""}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]
        if tag == "h2":
            self.sections[dict(attrs)["id"]] = ""

    def handle_data(self, data):
        self.sections[next(reversed(self.sections))] += data

    @property
    def pictures(self):
        sources = [base64.b64decode(a.partition(",")[2]) for a in self.addresses if a[0] != "#"]
        return ["".join(ElementTree.fromstring(source).itertext()) for source in sources]


def test_a_whole_page_with_awkward_names(data, tmp_path):
    tables = frames(data[0], (SCRIPT, MATH + "\x07細胞"))
    views = Views(tables | {"flat": np.ones((150, 2))}, batch=np.arange(150) % 2)
    known = np.where(np.arange(150) < 30, np.array([SCRIPT, MATH, "c"])[data[1]], None)
    with pytest.warns(UserWarning, match="flat") as warned:
        model = quick().fit(views, known_labels=known)
    figures = plt.get_fignums()
    report(model, views, tmp_path / "page.html", title=SCRIPT, n_resamples=1)
    page = Page(tmp_path / "page.html")

    assert plt.get_fignums() == figures
    assert not page.tags & {"script", "link"}
    assert all(address.startswith(("#", "data:")) for address in page.addresses)
    assert [SCRIPT in text and MATH in text for text in page.pictures] == [True] * 3
    assert "left out" in page.sections["views"]
    assert str(warned[0].message) in page.sections["warnings"]
    assert page.sections["sizes"].count("50 (33%)") == 3
    best = describe_clusters(model, views).nlargest(1, "effect").iloc[0]
    assert f"{best['feature']}{best['effect']:+.1f}" in page.sections["markers"]
    assert "holds more than one cluster" in page.sections["significance"]
    assert page.sections["stability"].count("1.00 stable") == 3


def test_a_model_without_a_tree_says_so(tmp_path):
    kept = Path(__file__).parents[1] / "data"
    model = load(kept / "version1_images.skmvc")
    with np.load(kept / "version1_images_expected.npz") as arrays:
        views = {name: arrays[f"training.{name}"] for name in model.view_names_}
    report(model, views, tmp_path / "page.html", n_resamples=0)
    sections = Page(tmp_path / "page.html").sections
    assert "has no tree" in sections["tree"]
    assert "Fit it again" in sections["significance"]
    assert "n_resamples=0" in sections["stability"]


@pytest.mark.parametrize(
    ("kind", "means", "expected"),
    [
        ("number", (4321.4, 0.01234), ("4,321", "0.0123")),
        ("number", (51.501, 51.504), ("51.501", "51.504")),
        ("count", (2.5, 0.1), ("2.5 (90%)", "0.1 (5%)")),
        ("word", (0.5, 0), ("50%", "0%")),
        ("date", (0, 365), ("1970-01-01", "1971-01-01")),
        ("duration", (0.25, 0.5), ("6 h", "12 h")),
    ],
)
def test_means_in_words(kind, means, expected):
    assert wording.sides(Contrast(0, "view", "feature", kind, 1, *means, 0.9, 0.05)) == expected


def test_bad_arguments(model, data, tmp_path):
    with pytest.raises(FileNotFoundError, match="a folder that exists"):
        report(model, data[0], tmp_path / "absent" / "page.html")
    with pytest.raises(ValueError, match="n_resamples must be"):
        report(model, data[0], tmp_path / "page.html", n_resamples=-1)


def test_missing_extras_are_named():
    code = """
import sys

class Absent:
    def find_spec(self, name, *_):
        if name in ("pandas", "matplotlib", "jinja2"):
            raise ModuleNotFoundError(name)

import torch
sys.meta_path.insert(0, Absent())
import skmvc
calls = "skmvc.inspection.describe_clusters(0, 0)", "skmvc.inspection.report(0, 0, 0)"
for call in *calls, "import skmvc.plot":
    try:
        exec(call)
    except ImportError as error:
        print(str(error).split('"')[1])
"""
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, cwd=Path(__file__).parents[2]
    )
    assert result.stdout.split() == ["skmvc[pandas]", "skmvc[report]", "skmvc[plot]"], result.stderr
