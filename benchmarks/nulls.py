"""How often skmvc finds clusters in simulated data that has none."""

import argparse
import warnings
import zlib

import numpy as np
import pandas as pd
from harness import Log, write_table

from skmvc import SDMVCClustering, Views
from skmvc.exceptions import WeakClustersWarning
from skmvc.inspection import cluster_significance

LOG, LEVEL, N_SETS = Log("nulls"), 0.05, 100
SHAPES = [(300, (6, 4)), (300, (40, 20))]  # samples and the views' widths, taken in turn
# Neither the test nor the choice of K reads the networks, so they are not trained.
UNTRAINED = {"max_iter": 0, "pretrain_epochs": 0}


def gaussian(n, widths, rng):
    """Up to three factors that the views share, under independent noise."""
    factors = rng.normal(size=(n, rng.integers(4)))
    return [
        factors @ rng.normal(size=(factors.shape[1], w)) + rng.normal(size=(n, w)) for w in widths
    ]


def skewed(n, widths, rng):
    return [np.exp(1.5 * x / x.std()) for x in gaussian(n, widths, rng)]


def heavy_tails(n, widths, rng):
    lengths = np.sqrt(3 / rng.chisquare(3, (n, 1)))
    return [x * lengths for x in gaussian(n, widths, rng)]


def uniform(n, widths, rng):
    return [rng.random((n, width)) for width in widths]


def low_counts(n, widths, rng):
    depths = rng.lognormal(0, 0.4, (n, 1))
    return [rng.poisson(depths * rng.gamma(2, 0.5, width)) for width in widths]


def categories(n, widths, rng):
    levels = [list("abcd")[: rng.integers(2, 5)] for _ in range(min(widths) // 2)]
    return [pd.DataFrame([rng.choice(some, n) for some in levels]).T for _ in widths]


def random_words(n, widths, rng):
    words = np.array(["".join(rng.choice(list("aeioustnrl"), 6)) for _ in range(1000)])
    zipf = 1 / np.arange(1, len(words) + 1)
    drawn = rng.choice(words, (n, widths[0]), p=zipf / zipf.sum())
    return [pd.DataFrame({"text": [" ".join(row) for row in drawn]})]


def repeated_rows(n, widths, rng):
    rows = rng.integers(n // 4, size=n)
    return [x[rows] for x in gaussian(n, widths, rng)]


NULLS = {
    "Gaussian": gaussian,
    "Skewed: log-normal": skewed,
    "Heavy tails: t, 3 degrees": heavy_tails,
    "Uniform": uniform,
    "Low counts": low_counts,
    "A few categories": categories,
    "Random words": random_words,
    "Repeated rows": repeated_rows,
}
IN_BATCHES = "Each of those in turn, in 30 batches"


def simulate(kind, seed):
    """In batches, Gaussian and heavy-tailed views are also shifted by their batch."""
    rng = np.random.default_rng([seed, zlib.crc32(kind.encode())])
    n, widths = SHAPES[seed % 2]
    if kind != IN_BATCHES:
        return Views(NULLS[kind](n, widths, rng))
    draw, batch = [*NULLS.values()][seed // 2 % len(NULLS)], np.arange(450) % 30
    views = draw(len(batch), widths, rng)
    if draw in (gaussian, heavy_tails):
        views = [x + rng.normal(size=(30, x.shape[1]))[batch] for x in views]
    return Views(views, batch=batch)


def measure(kind):
    found = []
    for seed in range(N_SETS):
        views = simulate(kind, seed)
        with warnings.catch_warnings(record=True, action="always") as caught:
            model = SDMVCClustering("auto", random_state=seed, **UNTRAINED).fit(views)
            pvalue = cluster_significance(model, views, random_state=seed).pvalue
        is_weak = any(warning.category is WeakClustersWarning for warning in caught)
        is_split = model.n_clusters_ > 1
        found.append([pvalue < LEVEL, not is_split, is_split and is_weak, is_split and not is_weak])
    return {"counts": np.sum(found, axis=0).tolist()}


def main():
    kinds = [*NULLS, IN_BATCHES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=kinds, default=kinds)
    for kind in parser.parse_args().kinds:
        LOG.run(measure, kind=kind)
    rows = [[kind, *counts] for kind in kinds for counts in LOG.values("counts", kind=kind)]
    header = [f"{N_SETS} sets of", f"p under {LEVEL}", "One cluster"]
    write_table("nulls", [*header, "More, with a warning", "More, silently"], rows)


if __name__ == "__main__":
    main()
