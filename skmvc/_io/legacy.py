"""Everything that only files of older format versions need.

``load`` reads a file into a tree of plain values and arrays, and ``migrate`` brings that tree up to
the current version, one version at a time. The rest of the package sees only current trees.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._parameters import per_view
from .encoding import decode

Tree = dict[str, Any]

_SCALERS = "scaler", "projector"


def _from_version_1(tree: Tree) -> Tree:
    """Version 1 has no batches, gaps or hierarchy, and every view has an equal part in a mean."""
    views = list(map(_view_from_version_1, tree["views"]))
    n_clusters = len(views[0]["centers"])
    scales = per_view("scale", decode(tree["params"]["scale"]), tree["attributes"]["view_names_"])
    kinds = [view["projector"]["kind"]["name"] for view in views]
    kinds = [kind if scale == "auto" else scale for kind, scale in zip(kinds, scales, strict=True)]
    return tree | {
        "attributes": tree["attributes"] | {"n_clusters_": n_clusters, "view_kinds_": kinds},
        "cluster_names": [None] * n_clusters,
        "views": views,
        "vote": {"weights": np.ones(len(views)), "prior": None},
        "tree": None,
        "leaves": None,
        "notes": None,
        "folds": None,
        "prototypes": None,
    }


def _view_from_version_1(view: Tree) -> Tree:
    scalers = {key: view[key] and _scaler_from_version_1(view[key]) for key in _SCALERS}
    absent = {"fingerprint": None, "correction": None, "lift": None}
    return absent | view | scalers | {"probe": view["probe"][None]}


def _scaler_from_version_1(scaler: Tree) -> Tree:
    name, weights, bounds = scaler["kind"], scaler["weights"], scaler["bounds"]
    kind = {"name": name, "weights": weights, "bounds": bounds}
    if name == "text":
        kind = {"name": name, "weights": weights, "energy": weights**2}
    elif name == "root":
        kind |= {"name": "nonnegative", "rooted": np.ones(len(weights), dtype=bool)}
    kept = {key: scaler[key] for key in ("shape", "offset", "components", "gain")}
    return kept | {"kind": kind, "means": None}


def _from_version_2(tree: Tree) -> Tree:
    """Version 2 has fewer kinds of view, an older batch correction, and no summaries of input."""
    absent: Tree = {"summaries": [], "roles": None, "embedding": None, "overrides": None}
    absent["confidence"] = None
    absent["prototypes"] = tree["prototypes"] and tree["prototypes"] | {"whiteners": None}
    notes = tree["notes"] and [{"category": "UserWarning", "text": t} for t in tree["notes"]]
    views = list(map(_view_from_version_2, tree["views"]))
    return tree | absent | {"views": views, "warnings": notes, "n_clusters_scores": []}


def _view_from_version_2(view: Tree) -> Tree:
    old = view["correction"]
    correction = old and {"method": "legacy", "names": old["names"], **old["harmony"]}
    return view | {"correction": correction, "encoder": None, "smoothing": None}


def _from_version_3(tree: Tree) -> Tree:
    """Version 3 has one centroid for each cluster, and no calibration or heights."""
    views = list(map(_view_from_version_3, tree["views"]))
    hierarchy = tree["tree"]
    if hierarchy is not None:
        heights = np.maximum.accumulate(1 / (1 + np.maximum(hierarchy["affinities"], 0)))
        hierarchy = hierarchy | {"heights": heights}
    attributes = tree["attributes"] | {"device_": None}
    return tree | {
        "centroid_clusters": None,
        "views": views,
        "tree": hierarchy,
        "attributes": attributes,
    }


def _view_from_version_3(view: Tree) -> Tree:
    encoder = view["encoder"] and view["encoder"] | {"sees_whole_photo": False}
    return view | {"sharpness": None, "encoder": encoder}


# MIGRATIONS[n] turns a tree of version n into one of version n + 1, with the same predictions.
# What an older file lacks becomes None, and a method that needs it says to fit again.
MIGRATIONS: dict[int, Callable[[Tree], Tree]] = {
    1: _from_version_1,
    2: _from_version_2,
    3: _from_version_3,
}


def current_version() -> int:
    """The version that is written. It follows the chain, so none can be left without a step."""
    return len(MIGRATIONS) + 1


def migrate(tree: Tree) -> Tree:
    for version in range(tree["format_version"], current_version()):
        tree = MIGRATIONS[version](tree) | {"format_version": version + 1}
    return tree
