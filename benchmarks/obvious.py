"""Simulated tasks whose answer is beyond doubt, and the share of them that each method solves.

Clusters are 12 to 30 standard deviations apart. What makes a task hard is everything else: uneven
sizes, columns of noise, other units, and further views that show no clusters.
"""

import warnings

import numpy as np
from harness import Log, write_table
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import StandardScaler

from skmvc import SDMVCClustering

LOG, N_TASKS = Log("obvious"), 100
MIN_SIZE, MIN_F1 = 10, 0.9
METHODS = ["skmvc", "skmvc without K", "k-means", "k-means, standardised"]


def clustered_view(labels, rng):
    """Put the centres at random in a few columns, and add columns of noise."""
    centers = rng.normal(size=(labels.max() + 1, rng.integers(2, 6)))
    centers *= rng.uniform(12, 30) / pdist(centers).min()
    x = np.pad(centers[labels], [(0, 0), (0, rng.integers(20))])
    x += rng.normal(size=x.shape)
    if rng.random() < 0.5:
        x = x @ np.linalg.qr(rng.normal(size=(x.shape[1], x.shape[1])))[0]
    return x


def distracting_views(n_samples, rng):
    """Give no view, a view of noise, or two views that follow one smooth gradient."""
    gradient = rng.uniform(0, 15, (n_samples, 1))
    noise = rng.normal(size=(n_samples, rng.integers(2, 40)))
    following = [gradient + rng.normal(size=(n_samples, width)) for width in (3, 6)]
    return [[], [noise], following][rng.integers(3)]


def draw_task(seed):
    rng = np.random.default_rng(seed)
    k = rng.integers(2, 11)
    shares = rng.dirichlet(np.full(k, rng.choice([0.3, 10])))
    sizes = MIN_SIZE + rng.multinomial(rng.integers(100, 2000), shares)
    labels = rng.permutation(np.repeat(np.arange(k), sizes))
    is_split = k > 3 and rng.random() < 0.5  # then neither view shows all the clusters
    shown = [labels // 2, labels % 2] if is_split else [labels]
    views = [clustered_view(part, rng) for part in shown] + distracting_views(len(labels), rng)
    if rng.random() < 0.5:
        views = [x * rng.lognormal(0, 3, x.shape[1]) for x in views]
    return views, labels


def cluster(method, views, k):
    if method.startswith("skmvc"):
        return SDMVCClustering(k if method == "skmvc" else "auto", random_state=0).fit_predict(
            views
        )
    x = np.hstack(views)
    x = x if method == "k-means" else StandardScaler().fit_transform(x)
    return KMeans(k, n_init=10, random_state=0).fit_predict(x)


def measure(method, seed):
    """A task is solved if there are as many clusters as classes, and each class has its own."""
    views, labels = draw_task(seed)
    counts = contingency_matrix(labels, cluster(method, views, int(labels.max()) + 1))
    f1 = 2 * counts / (counts.sum(axis=0) + counts.sum(axis=1, keepdims=True))
    return {"solved": bool(len(f1) == len(f1.T) and f1.max(axis=1).min() >= MIN_F1)}


def main():
    warnings.simplefilter("ignore")
    for seed in range(N_TASKS):
        for method in METHODS:
            LOG.run(measure, method=method, seed=seed)
    rows = [[method, f"{np.mean(LOG.values('solved', method=method)):.0%}"] for method in METHODS]
    write_table("obvious", ["Method", "Tasks solved"], rows)


if __name__ == "__main__":
    main()
