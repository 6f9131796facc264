"""Everything that the page says of a model and its samples, as plain values for the template."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..._data import PHOTO, Samples, sample_rows
from ..._runtime import keeping_warnings
from ..._sdmvc.estimator import SDMVCClustering
from ..._sdmvc.model.model import Model
from ...preprocessing._pretrained.choice import would_gain
from .._drawing import linkage_above, medoids
from .._features import read_sources
from .._fitted import fitted_step, read_samples, ready_for
from .._markers import Markers
from .._representatives import typical_rows
from .._significance import Significance
from .._stability import Stability
from .._traits import Trait, automatic_names, clear_traits, telling_traits
from .download import Ids, find_ids
from .drawings import Batches, color, map_points, read_batches, tree_branches
from .examples import Examples, picture_views, quotes, show_rows
from .verdict import Evidence, Verdict, judge
from .wording import clipped

# These bound the page's size, and the time of its t-SNE.
_MAP_ROWS = 2000
_EXAMPLES, _EXAMPLES_IN_ALL = 4, 300
_HOVER_LENGTH = 100  # characters


class Cluster(NamedTuple):
    number: str  # by which the page calls it
    name: str
    color: str
    size: int
    stability: float  # NaN if it was not measured
    traits: list[Trait]
    examples: Examples


class Map(NamedTuple):
    """A sample of the rows."""

    rows: np.ndarray
    points: np.ndarray
    doubts: np.ndarray
    quotes: list[str]
    centers: np.ndarray  # where to write each cluster's number


@dataclass(frozen=True, eq=False)
class Content:
    labels: np.ndarray
    ids: Ids
    clusters: list[Cluster]
    evidence: Evidence
    verdict: Verdict
    advice: list[str]
    map: Map
    batches: list[Batches]
    views: list[dict[str, Any]]
    tree: tuple[list[int], str] | None
    n_fitted: int
    has_warnings: bool  # whether the model kept them


def gather(
    estimator: Any,
    X: Any,
    significance: Callable[[], Significance | str],
    stability: Callable[[], Stability | str],
) -> Content:
    """The two checks are slow, so they are called once ``X`` has proved readable."""
    with keeping_warnings() as of_reading:
        samples = read_samples(estimator, X)
    if samples.blank.all():
        raise ValueError("No sample of X has any value, so there is nothing to report.")
    step, (model, device) = fitted_step(estimator), ready_for(estimator, samples)
    labels, k = model.predict(samples, device), model.n_clusters
    sources = read_sources(estimator, X, samples)
    ids = find_ids(X, samples, sources, any(v.preprocessor.layout.dropped for v in model.views))

    numbers, names = _given_names(step)
    evidence = Evidence(
        numbers,
        np.bincount(labels[labels >= 0], minlength=k),
        list(dict.fromkeys([*(model.warnings or ()), *of_reading])),
        significance(),
        stability(),
        not isinstance(step.init, str),
        model.overrides is not None,
    )
    markers = [Markers.of(source, labels, k) for source in sources]
    traits = [telling_traits(clear_traits(markers, c, k)) for c in range(k)]
    typical = typical_rows(
        model, samples, labels, device, int(np.clip(_EXAMPLES_IN_ALL // k, 1, _EXAMPLES))
    )
    pictures = picture_views(sources, samples)
    scores = getattr(evidence.stability, "clusters", np.full(k, np.nan))
    clusters = [
        Cluster(
            numbers[c],
            names[c] or automatic or _like(ids.of(typical[c][:1])),
            color(c),
            int(evidence.sizes[c]),
            float(scores[c]),
            traits[c],
            show_rows(sources, pictures, typical[c], ids.of(typical[c]), traits[c]),
        )
        for c, automatic in enumerate(automatic_names(traits))
    ]

    rows = np.flatnonzero(labels >= 0)
    rows = rows[sample_rows(samples.mask[rows], _MAP_ROWS, np.random.default_rng(0), labels[rows])]
    rows = np.random.default_rng(0).permutation(rows)  # or sorted batches would hide each other
    points = map_points(model.embed(samples[rows], device))
    doubts = 1 - model.infer(samples[rows], device, model.probabilities).max(axis=1)
    texts = quotes(sources, rows, _HOVER_LENGTH)
    return Content(
        labels,
        ids,
        clusters,
        evidence,
        judge(evidence),
        _advice(model),
        Map(rows, points, doubts, texts, medoids(points, labels[rows], k)),
        read_batches(samples.batch),
        _views(step, model, samples),
        _tree(model),
        int(np.sum(step.labels_ >= 0)),
        model.warnings is not None,
    )


def _given_names(step: SDMVCClustering) -> tuple[list[str], list[str]]:
    """Each cluster's number and the user's name for it, if any. A user's numbers are kept."""
    given = step.cluster_names_.tolist()
    if all(isinstance(name, Integral) and not isinstance(name, bool) for name in given):
        return list(map(str, given)), [""] * len(given)
    names = ["" if name in (None, c) else str(name) for c, name in enumerate(given)]
    return list(map(str, range(len(given)))), names


def _like(ids: list[str]) -> str:
    return f"like {clipped(ids[0])}" if ids else "no rows"


def _advice(model: Model) -> list[str]:
    """On texts and photos that no pretrained network encoded."""
    fitted = [view.preprocessor for view in model.views]
    found = {would_gain(own.layout, own.encoder) for own in fitted}
    return [
        f"The {items} were compared by their {parts}, not by what they {verb}. A pretrained "
        "encoder would probably give better clusters: fit with pretrained=True, or --pretrained."
        for modality, items, parts, verb in [
            ("text", "texts", "words", "mean"),
            (PHOTO, "photos", "colours and edges", "show"),
        ]
        if modality in found
    ]


def _views(step: SDMVCClustering, model: Model, samples: Samples) -> list[dict[str, Any]]:
    weights = model.vote.weights * [view.is_trained for view in model.views]
    return [
        {
            "name": view.name,
            "kind": step.view_kinds_[v] or "unscaled",
            "width": int(np.prod(model.views[v].preprocessor.layout.shape)),
            "n_rows": int(view.present.sum()),
            "weight": weights[v] / (weights.sum() or 1),
            "importance": step.view_importances_[v],
        }
        for v, view in enumerate(samples.views)
    ]


def _tree(model: Model) -> tuple[list[int], str] | None:
    """Two clusters can be joined in only one way."""
    if model.tree is None or model.n_clusters < 3:
        return None
    return tree_branches(linkage_above(model.tree.linkage, model.tree.cut(model.n_clusters)))
