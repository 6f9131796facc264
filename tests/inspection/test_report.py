import base64
import io
import re
import subprocess
import sys
from copy import copy
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import media
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from toy import counts, frames, quick

from skmvc import Views, load, save
from skmvc._runtime import KeptWarning
from skmvc.inspection import Significance, Stability, report
from skmvc.inspection._report import download, drawings, verdict, wording
from skmvc.inspection._report import page as report_page
from skmvc.inspection._report.content import gather
from skmvc.inspection._report.page import render
from skmvc.inspection._traits import Trait

SCRIPT = "</script><script>x</script>"


class Page(HTMLParser):
    """The text of each section, and of each cluster's card."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.parts = [], [], {"": ""}
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]
        if tag in ("section", "article", "script"):
            self.parts[dict(attrs).get("id")] = ""

    def handle_data(self, data):
        part = next(reversed(self.parts))
        self.parts[part] = re.sub(r"\s+", " ", self.parts[part] + data)


def content_of(model, X):
    return gather(model, X, lambda: "Skipped.")


def page_of(model, X):
    return Page(render(content_of(model, X), "Title").decode())


@pytest.fixture(scope="module")
def customers():
    rng, old = np.random.default_rng(0), np.arange(120) % 2
    words = [f"word{i}" for i in range(200)]
    table = pd.DataFrame(
        {
            "ID": 5000 + rng.permutation(900)[:120],
            "born": np.where(old, 1955, 1985) + np.arange(120) // 2 % 5 - 2,
            "income": rng.normal(30_000 + 40_000 * old, 4000),
            "school": rng.choice(["a", "b", "c"], 120),
            "comment": [" ".join([["app", "shop"][o], *rng.choice(words, 15)]) for o in old],
        }
    )
    table.loc[3, "income"] = np.nan
    with pytest.warns(UserWarning, match="id column"):
        return quick(2).fit(table), table


def test_a_whole_page_with_awkward_names(data, tmp_path):
    tables = frames(data[0], (SCRIPT, "{{ 7 * 7 }}\x07細胞"))
    views = Views(tables | {"flat": np.ones((150, 2))}, batch=np.arange(150) % 2)
    known = np.where(np.arange(150) < 30, np.array([SCRIPT, "b", "c"])[data[1]], None)
    with pytest.warns(UserWarning, match="flat") as warned:
        model = quick().fit(views, known_labels=known)
    report(model, views, tmp_path / "page.html", title=SCRIPT, n_resamples=1)
    page = Page((tmp_path / "page.html").read_text(encoding="utf-8"))

    assert page.tags.count("script") == 2
    assert "link" not in page.tags
    assert all(address.startswith(("#", "data:")) for address in page.addresses)
    assert page.parts["verdict"].startswith(" A good result")
    assert str(warned[0].message) in page.parts["verdict"]
    assert page.parts["overview"].count("50 (33%)") == 3
    assert f"0 {SCRIPT} 50 rows" in page.parts["cluster0"]
    assert "pretrained" not in page.parts["verdict"]
    assert "left out" in page.parts["details"]
    assert page.parts["details"].count("1.00 stable") == 3


def test_noise_opens_as_poor(tmp_path):
    X = np.random.default_rng(0).normal(size=(120, 8))
    with pytest.warns(UserWarning, match="clusters"):
        model = quick().fit(X)
    report(model, X, tmp_path / "page.html", n_resamples=0)
    opening = Page((tmp_path / "page.html").read_text(encoding="utf-8")).parts["verdict"]
    assert opening.startswith(" A poor result")
    assert "no evidence of real groups" in (tmp_path / "page.html").read_text(encoding="utf-8")


def significance(*pvalues):
    splits = {"n_clusters": np.arange(len(pvalues)) + 2, "pvalue": np.array(pvalues)}
    return Significance(pvalues[0], splits)


def stability(*scores):
    return Stability(np.array(scores), None, None)


@pytest.mark.parametrize(
    ("changes", "grade", "words"),
    [
        ({}, "good", "real valleys"),
        ({"warnings": [KeptWarning("UserWarning", "")]}, "good", "real valleys"),
        ({"weakness": "One cloud.", "stability": stability(0, 0, 0)}, "poor", "One cloud."),
        ({"significance": significance(0.2, 0.2), "reproduced_by": "views"}, "touching", "agree"),
        ({"significance": significance(0.2, 0.2)}, "mixed", "cannot rule out chance"),
        ({"significance": significance(0, 0.2)}, "mixed", "2 groups rather than 3"),
        ({"stability": stability(0.5, 1, 0.3)}, "unstable", "clusters 0 and 2 do not come back"),
        ({"stability": stability(1, 1, 0.3)}, "mixed", "cluster 2 does not come back"),
        ({"stability": stability(0.7, 0.8, 1)}, "mixed", "change sides"),
        ({"stability": "Too few."}, "unchecked", "not tested. Too few."),
        ({"are_edited": True}, "good", "real valleys"),
        ({"are_given": True}, "given", "supplied"),
        ({"sizes": np.array([9, 0, 0])}, "single", "yet a test finds valleys"),
    ],
)
def test_the_worst_finding_opens_the_verdict(changes, grade, words):
    sound = significance(0, 0, 0.9), stability(1, 0.95, 0.8)
    checks = verdict.Checks(["0", "1", "2"], np.array([50, 40, 10]), [], *sound)
    found = verdict.judge(replace(checks, **changes))
    assert found.grade == grade
    assert words in found.findings[0].text


def test_a_card_has_real_traits_in_the_users_units(customers, tmp_path):
    model, table = customers
    save(model, tmp_path / "model.skmvc")
    page = page_of(load(tmp_path / "model.skmvc"), table)
    assert "id column(s) 'ID'" in page.parts["verdict"]
    assert "“pretrained”" in page.parts["verdict"]
    traits, typical = page.parts[f"cluster{model.labels_[1]}"].split("Most typical")
    assert "born 1955 1985" in traits
    assert "comment: shop 100% 0%" in traits
    assert f"income {table['income'][1::2].mean():,.0f}" in traits
    assert "word" not in traits
    assert "school" not in traits
    quoted = table[[comment in typical for comment in table["comment"]]]
    assert len(quoted) == 4
    ids, years = re.search(r"ID ([\d ]+) born ([\d ]+) income", typical).groups()
    assert dict(zip(ids.split(), years.split(), strict=True)) == {
        str(row.ID): str(row.born) for row in quoted.itertuples()
    }


def test_names_differ_and_come_from_the_traits(data):
    classes = data[1]
    table = pd.DataFrame({"wings": classes == 0, "legs": 2.0 * classes + data[0][0][:, 0] / 9})
    model = quick().fit(views := {"table": table, "genes": counts(classes)})
    names = [cluster.name for cluster in content_of(model, views).clusters]
    assert names[model.labels_[classes == 0][0]].startswith("wings, ")
    assert "high genes[" in names[model.labels_[classes == 1][0]]
    assert len(set(names)) == 3


def test_a_cluster_between_two_others(data):
    classes, rng = data[1], np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "spent": 100 + 50 * classes + rng.uniform(-0.3, 0.3, 150),
            "arrival": [f"{8 + 4 * c:02}:{20 + 20 * (i % 2)}" for i, c in enumerate(classes)],
            "height": rng.normal(size=150),
        }
    )
    model = quick().fit(views := {"shop": table, "other": data[0][1]})
    content = content_of(model, views)
    traits = {t.heading: t for t in content.clusters[model.labels_[classes == 1][0]].traits}
    assert wording.trait_values(traits["spent"]) == ["150", "100 to 200"]
    assert re.fullmatch(
        r"12:\d\d 08:\d\d to 16:\d\d", " ".join(wording.trait_values(traits["arrival"]))
    )
    assert "height" not in traits
    assert content.clusters[model.labels_[classes == 1][0]].name.startswith("medium spent")


@pytest.mark.parametrize("as_files", [True, False])
def test_photos_are_shown_as_thumbnails(tmp_path, as_files):
    views = {"photo": media.photo_files(tmp_path) if as_files else media.photos()}
    model = quick().fit(views)
    content = content_of(model, views)
    assert "photos were compared" in content.advice[0]
    for channel in range(3):
        cluster = content.clusters[model.labels_[channel == media.LABELS][0]]
        [addresses] = cluster.examples.pictures
        images = [Image.open(io.BytesIO(base64.b64decode(a.partition(",")[2]))) for a in addresses]
        assert [np.mean(image, axis=(0, 1)).argmax() for image in images] == [channel] * 4
        assert re.fullmatch(r"like \d+\.png" if as_files else r"like row \d+", cluster.name)
    assert Page(render(content, "Title").decode()).tags.count("img") == 12


@pytest.mark.parametrize("are_random", [False, True])
def test_a_million_rows_fit_in_five_megabytes(customers, are_random):
    content, rng = content_of(*customers), np.random.default_rng(0)
    ids = rng.integers(10**10, size=10**6) if are_random else np.arange(10**6) + 10**9
    large = replace(
        content,
        labels=rng.integers(50, size=10**6),
        clusters=content.clusters * 25,
        ids=download.Ids("ID", ids),
    )
    page = render(large, "Title")
    assert len(page) < 2_000_000
    assert (b"too large" in page) == are_random


def test_an_old_model_says_what_it_lacks(tmp_path):
    kept = Path(__file__).parents[1] / "data"
    model = load(kept / "version1_images.skmvc")
    with np.load(kept / "version1_images_expected.npz") as arrays:
        views = {name: arrays[f"training.{name}"] for name in model.view_names_}
    report(model, views, tmp_path / "page.html", n_resamples=0)
    opening = Page((tmp_path / "page.html").read_text(encoding="utf-8")).parts["verdict"]
    assert all(words in opening for words in ["Fit it again", "switched off", "no warnings"])


def test_one_row_and_blank_rows(model, data):
    views = [np.where(np.arange(3)[:, None] == 1, view[:3], np.nan) for view in data[0]]
    with pytest.warns(UserWarning, match="-1"):
        opening = page_of(model, views).parts["verdict"]
    assert "1 row of data was sorted into 1 cluster" in opening
    assert "2 blank rows got no cluster" in opening


@pytest.mark.parametrize(
    ("kind", "means", "expected"),
    [
        ("number", [54321.4, 0.01234], ["54,321", "0.0123"]),
        ("number", [1985.2, 1984.9], ["1985.2", "1984.9"]),
        ("number", [51.501, 51.504], ["51.501", "51.504"]),
        ("count", [2.5, 0.1], ["2.5 (in 90%)", "0.1 (in 5%)"]),
        ("word", [0.999, 0.001], [">99%", "<1%"]),
        ("date", [0, 365], ["1970-01-01", "1971-01-01"]),
        ("duration", [0.25, 0.5], ["6 h", "12 h"]),
    ],
)
def test_means_in_words(kind, means, expected):
    assert wording.trait_values(Trait(None, 0, None, kind, 1, means, [0.9, 0.05])) == expected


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
        if name in ("matplotlib", "jinja2"):
            raise ModuleNotFoundError(name)

import torch
sys.meta_path.insert(0, Absent())
import skmvc
for call in "skmvc.inspection.report(0, 0, 0)", "import skmvc.plot":
    try:
        exec(call)
    except ImportError as error:
        print(str(error).split('"')[1])
"""
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, cwd=Path(__file__).parents[2]
    )
    assert result.stdout.split() == ["skmvc[report]", "skmvc[plot]"], result.stderr


def test_too_few_rows_still_get_a_page_but_other_errors_are_raised(
    model, data, tmp_path, monkeypatch
):
    report(model, [view[:5] for view in data[0]], tmp_path / "page.html")
    assert "too few to repeat" in (tmp_path / "page.html").read_text(encoding="utf-8")

    def fail(*args, **options):
        raise ValueError("A fault.")

    monkeypatch.setattr(report_page, "cluster_stability", fail)
    with pytest.raises(ValueError, match="A fault"):
        report(model, data[0], tmp_path / "page.html")


def test_a_near_tie_in_the_number_of_clusters_is_told(model, data):
    tied = copy(model)
    tied.n_clusters_scores_ = {2: 0.3, 3: 0.5, 4: 0.4994}
    assert "3 clusters was nearly tied: 4 would" in page_of(tied, data[0]).parts["verdict"]
    tied.n_clusters_scores_ = {2: 0.3, 3: 0.5, 4: 0.4}
    assert "tied" not in page_of(tied, data[0]).parts["verdict"]


def test_warnings_hold_no_python_lists():
    text = "Views ['a', \"b's\"] and clusters [0, 1, 2], but rna[3] and ['c']."
    expected = "Views 'a' and \"b's\" and clusters 0, 1 and 2, but rna[3] and 'c'."
    assert wording.plain_warning(text) == expected


def test_typical_rows_do_not_repeat_a_text(data):
    texts = np.array(media.texts(data[1]), dtype=object)
    texts[(data[1] == 0) & (np.arange(150) > 40)] = "bread soup rice cheese salad butter"
    views = {"numbers": data[0][0], "text": pd.DataFrame({"text": texts})}
    for cluster in content_of(quick().fit(views), views).clusters:
        assert len(set(cluster.examples.quotes)) == 4


def test_a_number_is_written_beside_a_small_cluster():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [500, 20])
    points = np.where(labels[:, None], [600, 300], [200, 300])
    points = points + np.where(labels[:, None], 4, 60) * rng.normal(size=(520, 2))
    large, small = drawings.label_positions(points, labels, 2)
    assert np.linalg.norm(large - [200, 300]) < 20
    assert 20 < np.linalg.norm(small - [600, 300]) < 60


def test_the_tree_is_drawn_to_its_heights():
    path = drawings.draw_tree(np.array([[0, 1, 0.1, 2], [2, 3, 1.0, 3]])).path
    assert sorted(set(re.findall(r"([\d.]+),", path))) == ["0.030", "0.903", "1.000"]
