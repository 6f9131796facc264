import csv
import shutil
import warnings

import media
import numpy as np
import pandas as pd
import pytest
from toy import blobs, quick

from skmvc import Views
from skmvc.inspection import report

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")

MARKUP = "<img src=x onerror=\"document.title='run'\"></script>"
IDS = ["=1+1", "@SUM(A1)", "-5", 'a "b", c', "two\nlines", "細胞", MARKUP, "x" * 300]


@pytest.fixture(scope="module")
def written(data, tmp_path_factory):
    ids = pd.Index(IDS + [f"cell{i}" for i in range(len(IDS), 150)], name="barcode")
    table = pd.DataFrame(data[0][0], ids).add_prefix("a_very_long_name_" * 5)
    table.iloc[-1] = np.nan
    views = Views({"table": table}, batch=np.array([MARKUP, "b"])[np.arange(150) % 2])
    names = np.array(["=cmd|' /C calc'!A0", MARKUP, "plain"])[data[1]]
    path = tmp_path_factory.mktemp("report") / "page.html"
    with pytest.warns(UserWarning, match="-1"):
        model = quick().fit(views, known_labels=np.where(np.arange(150) < 30, names, None))
    with pytest.warns(UserWarning, match="-1"):
        report(model, views, path, title="Title", n_resamples=0)
    return path, model, ids


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, written):
    """The report, which must end each test with no error, request or script of the user's."""
    page, errors, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(written[0].as_uri())
    yield page
    assert (errors, requests, page.title()) == ([], [written[0].as_uri()], "Title")
    page.close()


def test_hovering_describes_a_row(page, written):
    _, model, ids = written
    dot = page.locator("#dots circle").last
    dot.hover(force=True)
    identifier, cluster, batch, _ = page.locator("#tooltip div").all_text_contents()
    row = ids.get_loc(identifier)
    assert cluster == f"Cluster {model.labels_[row]}: {model.cluster_names_[model.labels_[row]]}"
    assert batch == f"batch: {[MARKUP, 'b'][row % 2]}"


def test_coloring(page):
    def fills():
        return page.eval_on_selector_all("#dots circle", "d => d.map(c => c.getAttribute('fill'))")

    by_cluster = fills()
    assert (len(by_cluster), len(set(by_cluster))) == (149, 3)
    page.get_by_role("radio", name="batch").check()
    assert sorted(map(fills().count, set(fills()))) == [74, 75]
    assert page.locator("#key span").all_text_contents() == [MARKUP, "b"]
    page.get_by_role("radio", name="doubt").check()
    assert set(fills()).isdisjoint(by_cluster)
    page.get_by_role("radio", name="cluster").check()
    assert fills() == by_cluster


def test_the_csv_has_every_row_and_no_formula(page, written):
    _, model, ids = written
    with page.expect_download() as started:
        page.get_by_role("button").click()
    with open(started.value.path(), encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["barcode", "cluster", "cluster_name"]
    assert [row[0] for row in rows] == ["'=1+1", "'@SUM(A1)", *ids[2:]]
    assert [int(row[1]) for row in rows] == model.labels_.tolist()
    assert {row[2] for row in rows} == {"'=cmd|' /C calc'!A0", MARKUP, "plain", ""}


def test_batches_have_their_own_colors_and_a_key_above_the_map(page):
    page.set_viewport_size({"width": 360, "height": 700})
    of_clusters = {dot.get_attribute("fill") for dot in page.locator("#dots circle").all()}
    page.get_by_role("radio", name="batch").check()
    assert page.locator("#dots circle").first.get_attribute("fill") not in of_clusters
    assert page.locator("#key").bounding_box()["y"] < page.locator("#map").bounding_box()["y"]
    assert page.locator("#map").get_attribute("aria-label").endswith("coloured by batch")
    borders = "chips => chips.map(chip => getComputedStyle(chip).borderLeftColor)"
    assert len(set(page.eval_on_selector_all("#sizes .chip", borders))) == 1


def test_a_number_on_the_map_leads_to_its_card(page):
    page.locator("#map a text").nth(2).click()
    assert page.url.endswith("#cluster2")


def test_the_keyboard_reaches_tooltips_and_highlights(page):
    page.get_by_role("radio", name="cluster").focus()
    seen = []
    for key in "Tab", "ArrowRight", "ArrowDown", "ArrowUp":
        page.keyboard.press(key)
        seen.append(page.locator("#tooltip div").all_text_contents())
    assert [lines[1][:9] for lines in seen] == ["Cluster 0", "Cluster 0", "Cluster 1", "Cluster 0"]
    assert seen[1] != seen[0] == seen[3]
    page.keyboard.press("Tab")
    assert page.locator("#tooltip").is_hidden()
    assert 0 < page.locator("#dots .faded").count() < 149


def photos():
    return quick(), {"photo": media.photos()}


def one_cluster():
    return quick(1), blobs()[0]


def thirty_clusters():
    views, _ = blobs((12,) * 30, spread=0.1)
    return quick(30), Views(views, batch=np.arange(360) % 2)


def wide_values():
    """Names that differ only at their ends, beside long numbers and dates."""
    [x], classes = blobs(widths=(6,))
    table = pd.DataFrame(1e6 * x).add_prefix("antibody_CD27")
    table["collected"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(100 * classes, "D")
    return quick(), {"proteins": table}


@pytest.fixture(scope="module", params=[None, photos, one_cluster, thirty_clusters, wide_values])
def any_report(request, written, tmp_path_factory):
    """The path of a page. The first has blank rows, named clusters and very long names."""
    if request.param is None:
        return written[0]
    path = tmp_path_factory.mktemp("report") / "page.html"
    estimator, X = request.param()
    with warnings.catch_warnings(action="ignore"):
        report(estimator.fit(X), X, path, n_resamples=0)
    return path


# The text of each element that is cut off or that sticks out of the page.
CUT_OFF = """() => [...document.querySelectorAll("section, article, table, td, th, img, #sizes")]
    .filter(e => e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > innerWidth)
    .map(e => e.textContent)"""
# Each word of up to 15 characters, in a card's tables, that is broken across lines.
BROKEN_WORDS = """() => [...document.querySelectorAll("article :is(td, td bdi, td strong)")]
    .flatMap(element => [...element.childNodes].filter(node => node.data))
    .flatMap(node => [...node.data.matchAll(/[\\w.,]+/g)].filter(word => {
        const range = new Range();
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        return word[0].length <= 15 && range.getClientRects().length > 1;
    }).map(word => word[0]))"""


@pytest.mark.parametrize(
    ("medium", "width"), [("screen", 360), ("screen", 1200), ("print", 718), ("print", 1047)]
)
def test_nothing_is_cut_off_on_a_phone_or_on_paper(browser, any_report, medium, width):
    page, errors = browser.new_page(viewport={"width": width, "height": 700}), []
    page.on("pageerror", lambda error: errors.append(error))
    page.emulate_media(media=medium)
    page.goto(any_report.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate(BROKEN_WORDS) == []
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.get_by_role("button").count() == (medium == "screen")
    assert errors == []
    page.close()
