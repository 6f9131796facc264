"""The methods we compare with."""

import importlib
import multiprocessing
import warnings
from functools import cache

import numpy as np
from harness import read, timed
from preparation import prepare_field
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.metrics import euclidean_distances

GENERAL = ["k-means", "Ward", "spectral", "Leiden"]
MULTI_VIEW = {"NEMO": "imml.cluster", "CoReg": "polyview", "mvlearn": "mvlearn.cluster"}
PACKAGES = MULTI_VIEW | {"Leiden": "scanpy", "WNN": "muon"}
WNN_SETS = ["abseq_bm", "multiome_pbmc"]  # it is made for cells that have every modality

# As many as scanpy's graph has. With scikit-learn's 10, motionsense's graph falls apart.
FIELD_NEIGHBOURS = 15
TIME_LIMIT = 60  # for the multi-view packages, whose cost grows with the square of n or faster
RESOLUTIONS = (1e-4, 1e4)  # the search starts at their geometric mean, Leiden's default of 1
SEARCH_STEPS = 20


def installed(peer):
    try:
        importlib.import_module(PACKAGES.get(peer, "sklearn"))
    except ImportError:
        return False
    return True


def cluster(peer, views, k, seed, **spectral_options):
    if peer in MULTI_VIEW:
        return _multi_view_model(peer, k, seed).fit_predict(views)
    joined = np.hstack(views)
    if peer == "k-means":
        filled = np.where(np.isnan(joined), np.nanmean(joined, axis=0), joined)
        return KMeans(k, n_init=10, random_state=seed).fit_predict(filled)
    if peer == "spectral":
        model = SpectralClustering(k, affinity="nearest_neighbors", random_state=seed)
        return model.set_params(**spectral_options).fit_predict(joined)
    if peer == "Ward":
        # The same tree as AgglomerativeClustering's, which finds the distances without BLAS.
        distances = squareform(euclidean_distances(joined), checks=False)
        return fcluster(linkage(distances, "ward"), k, "maxclust")
    graph = _with_neighbours(joined, seed).obsp["connectivities"]
    return leiden(graph, k, seed)


def _multi_view_model(peer, k, seed):
    package = importlib.import_module(MULTI_VIEW[peer])
    if peer == "NEMO":
        return package.NEMO(n_clusters=k, random_state=seed)
    if peer == "CoReg":
        return package.MultiViewCoRegSpectralClustering(n_clusters=k, random_state=seed)
    return package.MultiviewSpectralClustering(
        n_clusters=k, affinity="nearest_neighbors", random_state=seed
    )


def _with_neighbours(x, seed):
    """An AnnData with scanpy's graph of exact neighbours. It reduces a wide ``x`` first."""
    import scanpy as sc

    cells = sc.AnnData(x.astype(np.float32))
    if x.shape[1] > sc.settings.N_PCS:
        sc.pp.pca(cells, random_state=seed)
    sc.pp.neighbors(cells, transformer="sklearn", random_state=seed)
    return cells


def leiden(graph, k, seed):
    """Bisect the resolution for ``k`` groups, or the nearest count."""
    import scanpy as sc

    cells = sc.AnnData(shape=(graph.shape[0], 0))
    (low, high), tried = RESOLUTIONS, []
    for _ in range(SEARCH_STEPS):
        resolution = (low * high) ** 0.5
        options = {"flavor": "igraph", "n_iterations": 2, "random_state": seed}
        sc.tl.leiden(cells, resolution, adjacency=graph, **options)
        labels = cells.obs["leiden"].cat.codes.to_numpy(dtype=int)
        if labels.max() + 1 == k:
            return labels
        low, high = (resolution, high) if labels.max() + 1 < k else (low, resolution)
        tried.append(labels)
    return min(tried, key=lambda labels: abs(labels.max() + 1 - k))


def wnn(name, rows, k, seed):
    """Leiden on muon's weighted nearest neighbours (Hao et al. 2021), for these rows of a set."""
    return leiden(_graph_of_set(name)[rows][:, rows], k, seed)


@cache  # it takes a minute, so the seeds share it
def _graph_of_set(name):
    return weighted_neighbors(read(name).views).obsp["connectivities"].tocsr()


def weighted_neighbors(raw_views):
    """Give a MuData with muon's graph, and each cell's weights of its views."""
    import muon

    views = prepare_field(raw_views)
    cells = muon.MuData({f"view{v}": _with_neighbours(x, 0) for v, x in enumerate(views)})
    muon.pp.neighbors(cells)
    return cells


def _run(peer, views, k, seed, **spectral_options):
    with warnings.catch_warnings(action="ignore"):
        return timed(cluster, peer, views, k, seed, **spectral_options)


def run(peer, views, k, seed, **spectral_options):
    """Labels and seconds, or ``None`` from a multi-view package stopped at the time limit."""
    if peer not in MULTI_VIEW:
        return _run(peer, views, k, seed, **spectral_options)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["peers", *MULTI_VIEW.values()])
    with context.Pool(1) as pool:
        try:
            return pool.apply_async(_run, (peer, views, k, seed)).get(TIME_LIMIT)
        except multiprocessing.TimeoutError:
            return None
