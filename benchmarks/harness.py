"""What the benchmarks share: the data sets, scoring, and a log that makes runs resumable."""

import json
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from skmvc.metrics import clustering_accuracy

RESULTS = Path(os.environ.get("SKMVC_RESULTS", Path(__file__).parent / "results"))
ROOT = Path(__file__).parents[1]
HEADLINE = ["bdgp", "mnist_usps", "fashion_mv", "handwritten"]
SETS = [
    *HEADLINE,
    *["bbcsport", "citeseq_pbmc", "cora", "cub", "leaves100", "msrc_v1", "prokaryotic"],
    *["reuters1200", "scene15", "tcga_brca", "three_sources"],
]
FIELD = [
    *["abseq_bm", "multiome_pbmc", "patchseq_m1", "motionsense", "cll", "nci60"],
    *["penguins", "dermatology", "heart"],
]
# Photos and regions of tissue need more than their views, so they have benchmarks of their own.
FAMILIES = ["multiview", "omics", "table", "embedding", "text"]


@dataclass(frozen=True)
class Data:
    """A set's raw views, and what else is known of its samples."""

    views: list | dict  # a field set's are named
    classes: np.ndarray
    rows: np.ndarray  # each sample's row in the file
    columns: dict  # by view, for the views that name them
    batch: np.ndarray | None = None
    labels_fine: np.ndarray | None = None

    def take(self, rows):
        def cut(part):
            if isinstance(part, list):
                return [cut(view) for view in part]
            if isinstance(part, dict):
                return {name: cut(view) for name, view in part.items()}
            return None if part is None else getattr(part, "iloc", part)[rows]

        by_sample = {name: part for name, part in vars(self).items() if name != "columns"}
        return Data(**cut(by_sample), columns=self.columns)


def data_folder():
    if "SKMVC_DATA" not in os.environ:
        raise SystemExit("Set SKMVC_DATA to the data folder; docs/benchmarks.rst describes it.")
    return Path(os.environ["SKMVC_DATA"])


def corpus():
    """Give what is known of each set, by its name: its file, family and source."""
    return json.loads((data_folder() / "corpus.json").read_text())


def general_sets():
    return [name for name, about in corpus().items() if about["family"] in FAMILIES]


def load(name, seed):
    """Give the raw views and the classes of a set, as ``sample`` draws them."""
    data = sample(name, seed)
    return data.views, data.classes


def sample(name, seed):
    """Read a set with its rows shuffled, since many are sorted by class."""
    data = read(name)
    return data.take(np.random.default_rng(seed).permutation(len(data.classes)))


def read(name):
    """Read a set in the order of its file."""
    folder = "field" if name in FIELD else "corpus" if name in _corpus_files() else ""
    path = data_folder() / folder / name
    if path.with_suffix(".csv").exists():
        return _read_table(path.with_suffix(".csv"))
    with np.load(path.with_suffix(".npz")) as file:
        views = [file[f"view_{v}"] for v in range(sum(key.startswith("view_") for key in file))]
        names = file["names"].tolist() if "names" in file else []
        return Data(
            views=dict(zip(names, views, strict=True)) if names else views,
            classes=file["labels"],
            rows=np.arange(len(views[0])),
            batch=file.get("batch"),
            labels_fine=file.get("labels_fine"),
            columns={n: file[key] for v, n in enumerate(names) if (key := f"columns_{v}") in file},
        )


def _corpus_files():
    return {path.stem for path in data_folder().glob("corpus/*")}


def _read_table(path):
    table = pd.read_csv(path)
    layout = {"label": "label", "views": {"table": [c for c in table if c != "label"]}}
    if path.stem in FIELD:
        layout = json.loads(path.with_name("tables.json").read_text())[path.stem]
    return Data(
        views={name: table[columns] for name, columns in layout["views"].items()},
        classes=np.unique(table[layout["label"]], return_inverse=True)[1],
        rows=np.arange(len(table)),
        columns={name: np.array(columns) for name, columns in layout["views"].items()},
    )


def timed(function, *args, **kwargs):
    began = time.perf_counter()
    result = function(*args, **kwargs)
    return result, time.perf_counter() - began


def scores(classes, clusters):
    return {
        "acc": clustering_accuracy(classes, clusters),
        "nmi": normalized_mutual_info_score(classes, clusters),
        "ari": adjusted_rand_score(classes, clusters),
    }


class Log:
    """Results as lines of JSON, each written as it comes. Delete a line to measure it again."""

    def __init__(self, name):
        RESULTS.mkdir(parents=True, exist_ok=True)
        self.path = RESULTS / f"{name}.jsonl"

    def rows(self, **key):
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        return [row for row in map(json.loads, lines) if key.items() <= row.items()]

    def run(self, measure, **key):
        """Record ``measure(**key)``, unless it is on record already."""
        if not self.rows(**key):
            result = measure(**key)
            rounded = {k: round(v, 5) if isinstance(v, float) else v for k, v in result.items()}
            line = json.dumps(key | rounded)
            with self.path.open("a") as file:
                print(line, file=file)
            print(line, flush=True)

    def values(self, field, **key):
        return [row[field] for row in self.rows(**key) if field in row]


def spread(values, digits=3):
    """Write a mean and a standard deviation as text."""
    if not values:
        return "n/a"
    mean = f"{np.mean(values):.{digits}f}"
    return mean if len(values) == 1 else f"{mean} ± {np.std(values, ddof=1):.{digits}f}"


def write_table(name, header, rows):
    """Print a table, and put it below the comment ``.. table NAME`` in the manual or the README.

    Results that were sent elsewhere by SKMVC_RESULTS are only printed.
    """
    cells = [[str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    rule = "  ".join("=" * width for width in widths)
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    table = "\n".join([rule, lines[0], rule, *lines[1:], rule]) + "\n"
    print(table)
    if "SKMVC_RESULTS" in os.environ:
        return
    old_table = re.compile(rf"(?<=^\.\. table {name}\n\n)(.+\n)+", re.MULTILINE)
    for page in [ROOT / "README.rst", *ROOT.glob("docs/*.rst")]:
        text, count = old_table.subn(lambda _: table, page.read_text(encoding="utf-8"))
        if count:
            page.write_text(text, encoding="utf-8")
