"""What the benchmarks share: the data sets, scoring, and a log that makes runs resumable."""

import json
import os
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from skmvc.metrics import clustering_accuracy

RESULTS = Path(os.environ.get("SKMVC_RESULTS", Path(__file__).parent / "results"))
HEADLINE = ["bdgp", "mnist_usps", "fashion_mv", "handwritten"]
SETS = [
    *HEADLINE,
    *["bbcsport", "citeseq_pbmc", "cora", "cub", "leaves100", "msrc_v1", "prokaryotic"],
    *["reuters1200", "scene15", "tcga_brca", "three_sources"],
]


def data_folder():
    if "SKMVC_DATA" not in os.environ:
        raise SystemExit("Set SKMVC_DATA to the data folder; docs/benchmarks.rst describes it.")
    return Path(os.environ["SKMVC_DATA"])


def load(name, seed):
    """The raw views and classes of a set, with the rows shuffled: many are sorted by class."""
    with np.load(data_folder() / f"{name}.npz") as file:
        labels = file["labels"]
        order = np.random.default_rng(seed).permutation(len(labels))
        return [file[f"view_{v}"][order] for v in range(len(file) - 1)], labels[order]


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
    """Mean and standard deviation as text."""
    if not values:
        return "n/a"
    mean = f"{np.mean(values):.{digits}f}"
    return mean if len(values) == 1 else f"{mean} ± {np.std(values, ddof=1):.{digits}f}"


def write_table(name, header, rows):
    """Write a table for the manual to include."""
    lines = [",".join(f'"{cell}"' for cell in row) for row in [header, *rows]]
    (RESULTS / f"{name}.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
