"""Cross-validate the weights of the validity indices, leaving out whole sets of the corpus.

Each set is scored with the weights that do best on the sets unrelated to it. That figure is of the
start, on its landmarks. Run it with PYTHONPATH=benchmarks. The first run caches every set's
candidates and indices, in the folder given; after that, trying other weights takes seconds.
"""

import argparse
import warnings
from itertools import product
from unittest import mock

import joblib
import numpy as np
from corpus import FAR_BEHIND, best_peer
from harness import FAMILIES, corpus, general_sets, sample, spread, write_table

from skmvc import SDMVCClustering, Views
from skmvc._data import read_for_fit
from skmvc._numerics.matching import contingency
from skmvc._sdmvc import fitting
from skmvc.cluster._candidates import propose
from skmvc.cluster._consensus import consensus, with_most_clusters
from skmvc.cluster._validity import WEIGHTS, Indices, Validity, adjusted_rand_index

GRID = [Indices(*row) for row in product([0.125, 0.25, 0.5], [2, 4], [0.25, 0.5], [0.5, 1], [1, 2])]
SAME_SOURCE = {"texas": "cornell", "wisconsin": "cornell", "bbcsport": "bbc_news"}


class Prepared(Exception):
    """Ends a fit before its start."""


def candidates_of(data, seed):
    """The landmarks' classes, the candidates and their validity."""
    drawn = sample(data, seed)
    views, classes = (
        Views(drawn.views, batch=drawn.batch),
        np.unique(drawn.classes, return_inverse=True)[1],
    )
    model = SDMVCClustering(int(classes.max()) + 1, random_state=seed)
    with mock.patch.object(fitting, "run_once", side_effect=Prepared) as run:
        try:
            model.fit(views)
        except Prepared:
            problem = run.call_args.args[0]
    space, k, rng = problem.selection.space, model.n_clusters, np.random.default_rng(seed)
    candidates = with_most_clusters(propose(space, k, model.kmeans_restarts, rng))
    classes = classes[~read_for_fit(views, None).samples.blank][problem.rows[problem.landmarks]]
    return classes, candidates, Validity.measure(space, candidates, k), k


def scores(classes, candidates, validity, k):
    """The ARI of the consensus, for each of the weights in the grid."""
    voted = (consensus(candidates, validity.scores(weights), k) for weights in GRID)
    return [adjusted_rand_index(contingency(labels, classes, k, k)) for labels in voted]


def source(data):
    """Sets from one source, and a text with its embedding, are left out together."""
    name = data.removesuffix("_minilm")
    return SAME_SOURCE.get(name, name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    cached, index, sets = (
        joblib.Memory(args.cache, verbose=0).cache(candidates_of),
        corpus(),
        general_sets(),
    )
    ari = np.array([[scores(*cached(data, seed)) for data in sets] for seed in args.seeds])
    sources, means = np.array([*map(source, sets)]), ari.mean(axis=0)
    chosen = [means[sources != own].mean(axis=0).argmax() for own in sources]
    held_out, default = ari[:, range(len(sets)), chosen], ari[..., GRID.index(WEIGHTS)]
    print("Best on all sets:", GRID[means.mean(axis=0).argmax()])

    families = np.array([index[data]["family"] for data in sets])
    best, rows = np.array([best_peer(index[data]) for data in sets]), []
    for family in [*FAMILIES, "All"]:
        own = (families == family) | (family == "All")
        behind = np.array(sets)[own & (best - held_out.mean(axis=0) > FAR_BEHIND)]
        ours = [spread(x[:, own].mean(axis=1).tolist()) for x in (held_out, default)]
        losses = len(behind) if family == "All" else ", ".join(behind)
        rows.append([family, own.sum(), *ours, f"{best[own].mean():.3f}", losses])
    header = ["Family", "Sets", "Cross-validated", "Default weights", "Best peer"]
    write_table("corpus_cross_validated", [*header, f"Over {FAR_BEHIND} behind it"], rows)


if __name__ == "__main__":
    main()
