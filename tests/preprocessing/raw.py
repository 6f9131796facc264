"""Raw views of every kind with known clusters, and the steps that turn them into features."""

import numpy as np
import pandas as pd
from scipy import ndimage, sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score
from toy import images

from skmvc import Views
from skmvc._data import read_for_fit
from skmvc.preprocessing._kinds.choice import KINDS
from skmvc.preprocessing._kinds.recognition import recognize_kind
from skmvc.preprocessing._view_transform import fit_preprocessor

LABELS = np.random.default_rng(0).permutation(np.arange(300) % 3)
CONTAINERS = [np.asarray, sparse.csr_array, pd.DataFrame]


def sequenced(rng, width, depth, labels=LABELS, unevenness=1.8, depth_spread=0.4, effect=1.0):
    """Negative binomial counts, of which a tenth differ between the clusters."""
    markers = rng.random((3, width)) < max(0.1, 6 / width)
    rates = np.exp(
        unevenness * rng.normal(size=width) + effect * markers * rng.choice([-1, 1], markers.shape)
    )
    rates /= rates.sum(axis=1, keepdims=True)
    means = depth * rng.lognormal(0, depth_spread, (len(labels), 1)) * rates[labels]
    return rng.poisson(means * rng.gamma(10, 0.1, means.shape))


def words(rng, length=80, width=800):
    topics = rng.lognormal(0, 1, (3, width)) / np.arange(5, width + 5)
    topics /= topics.sum(axis=1, keepdims=True)
    return rng.poisson(length * rng.lognormal(0, 0.5, (len(LABELS), 1)) * topics[LABELS])


def measured(rng, width=12, gap=1.5, labels=LABELS):
    return gap * rng.normal(size=(3, width))[labels] + rng.normal(size=(len(labels), width))


def log_normalised(counts):
    return np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))


def neural(rng):
    x = np.tanh(measured(rng, 20) @ rng.normal(size=(20, 96)) / 6)
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def flat_images(rng):
    strokes = (rng.random((3, 14, 14)) < 0.12)[LABELS] * (rng.random((len(LABELS), 14, 14)) < 0.8)
    blurred = ndimage.gaussian_filter(strokes * 1.0, (0, 0.5, 0.5), truncate=1.5)
    return np.minimum(500 * blurred, 255).astype(np.uint8).reshape(len(LABELS), -1)


# For each, the kind that it is, and how to make it.
MATRICES = {
    "deep UMIs": ("counts", lambda r: sequenced(r, 2500, 4000)),
    "shallow UMIs": ("counts", lambda r: sequenced(r, 2500, 600, effect=2)),
    "gene panel": ("counts", lambda r: sequenced(r, 200, 700, effect=2)),
    "bulk RNA": ("counts", lambda r: sequenced(r, 600, 2e6, depth_spread=0.3)),
    "antibody tags": ("counts", lambda r: sequenced(r, 20, 3000, unevenness=1)),
    "peaks": ("peaks", lambda r: sequenced(r, 4000, 900, unevenness=0.7, effect=2).clip(0, 4)),
    "binary peaks": (
        "peaks",
        lambda r: sequenced(r, 4000, 900, unevenness=0.7, effect=2).clip(0, 1),
    ),
    "words": ("text", words),
    "binary words": ("text", lambda r: words(r).clip(0, 1)),
    "TF-IDF": ("text", lambda r: TfidfTransformer().fit_transform(words(r)).toarray()),
    "log-normalised": ("text", lambda r: log_normalised(sequenced(r, 1500, 1000, effect=2))),
    "amounts": ("nonnegative", lambda r: np.exp(measured(r) / 2)),
    "sparse amounts": (
        "nonnegative",
        lambda r: (r.random((300, 50)) < 0.4) * r.gamma(9, 1, (300, 50)) * 4.0 ** LABELS[:, None],
    ),
    "Likert scores": ("nonnegative", lambda r: np.clip(np.round(3 + 0.7 * measured(r, 20)), 1, 5)),
    "whole measurements": (
        "nonnegative",
        lambda r: np.round((20 + measured(r)) * r.uniform(2, 30, 12)),
    ),
    "one-hot and numbers": (
        "table",
        lambda r: np.c_[measured(r), np.eye(30)[r.integers(30, size=300)]],
    ),
    "principal components": (
        "embedding",
        lambda r: PCA(20, random_state=0).fit_transform(measured(r, 60)),
    ),
    "neural embedding": ("plain", neural),
    "mixed units": ("plain", lambda r: measured(r) * 10.0 ** r.integers(-3, 4, 12)),
    "flattened images": ("nonnegative", flat_images),
}


def matrix(name, seed=0):
    return MATRICES[name][1](np.random.default_rng(seed))


def table(seed=0):
    rng = np.random.default_rng(seed)
    topics = np.array(
        [
            ["soil", "seed", "hose", "lawn"],
            ["pan", "oven", "bowl", "fork"],
            ["doll", "game", "kite", "ball"],
        ]
    )
    common = ["new", "great", "value", "gift", "light", "strong"]
    return pd.DataFrame(
        {
            "price": np.exp(LABELS + 0.2 * rng.normal(size=300)),
            "colour": np.array(["red", "green", "blue"])[LABELS],
            "on_sale": rng.random(300) < 0.1,
            "listed": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(200 * LABELS + rng.integers(60, size=300), "D"),
            "review": [" ".join(rng.choice([*topics[y], *topics[y], *common], 9)) for y in LABELS],
        }
    )


def example(kind):
    """A view of this kind."""
    if kind == "table":
        return table()
    if kind == "documents":
        return table()[["review"]]
    if kind == "image":
        return images(LABELS, (10, 10))
    return matrix(next((name for name in MATRICES if MATRICES[name][0] == kind), "mixed units"))


def with_holes(x, share=0.1, seed=0):
    holes = np.random.default_rng(seed).random(x.shape) < share
    return x.mask(holes) if isinstance(x, pd.DataFrame) else np.where(holes, np.nan, x)


def as_view(x):
    return read_for_fit(Views({"v": x}), None).samples.views[0]


def planned(x, kind="auto", batch=None, projection_dim=64):
    """The preprocessor for a view, and the view's principal components."""
    view = as_view(x)
    chosen = recognize_kind(view).kind if kind == "auto" else KINDS[kind]
    preprocessor, summary = fit_preprocessor(
        view, batch, chosen, projection_dim, np.random.default_rng(0)
    )
    return preprocessor, preprocessor.adjust(summary, view, batch).x


def recovery(x, labels=LABELS):
    """How well k-means finds the labels in these features."""
    found = KMeans(len(set(labels)), n_init=4, random_state=0).fit_predict(x)
    return adjusted_rand_score(labels, found)
