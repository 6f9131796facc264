"""The methods we compare with, on views prepared as their users would prepare them."""

import importlib
import multiprocessing
import warnings

import numpy as np
from harness import timed
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import StandardScaler

TIME_LIMIT = 60
PACKAGES = {"NEMO": "imml.cluster", "CoReg": "polyview", "mvlearn": "mvlearn.cluster"}
PEERS = ["k-means", "spectral", *PACKAGES]


def installed(peer):
    try:
        importlib.import_module(PACKAGES.get(peer, "sklearn"))
    except ImportError:
        return False
    return True


def prepare(view):
    """Pixels over 255, TF-IDF for views of mostly zeros, and standardised columns otherwise."""
    if view.ndim > 2:
        return view.reshape(len(view), -1) / 255
    if view.min() >= 0 and np.mean(view == 0) > 0.8:
        return TfidfTransformer().fit_transform(view).toarray()
    return StandardScaler().fit_transform(view.astype(float))


def cluster(peer, views, k, seed):
    if peer == "k-means":
        joined = np.hstack(views)
        filled = np.where(np.isnan(joined), np.nanmean(joined, axis=0), joined)
        return KMeans(k, n_init=10, random_state=seed).fit_predict(filled)
    if peer == "spectral":
        model = SpectralClustering(k, affinity="nearest_neighbors", random_state=seed)
        return model.fit_predict(np.hstack(views))
    package = importlib.import_module(PACKAGES[peer])
    if peer == "NEMO":
        model = package.NEMO(n_clusters=k, random_state=seed)
    elif peer == "CoReg":
        model = package.MultiViewCoRegSpectralClustering(n_clusters=k, random_state=seed)
    else:
        model = package.MultiviewSpectralClustering(
            n_clusters=k, affinity="nearest_neighbors", random_state=seed
        )
    return model.fit_predict(views)


def _run(peer, views, k, seed):
    warnings.simplefilter("ignore")
    return timed(cluster, peer, views, k, seed)


def run(peer, views, k, seed):
    """Labels and seconds, from a process that can be stopped; ``None`` past the time limit."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["peers", *PACKAGES.values()])
    with context.Pool(1) as pool:
        try:
            return pool.apply_async(_run, (peer, views, k, seed)).get(TIME_LIMIT)
        except multiprocessing.TimeoutError:
            return None
