"""Everything that the page says of a model and its samples, as plain values for the template."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import torch

from ..._data import PHOTO, Samples, sample_rows
from ..._runtime import KeptWarning, keeping_warnings
from ..._sdmvc.estimator import SDMVCClustering
from ..._sdmvc.evidence import SEED, ClusterEvidence
from ..._sdmvc.model.model import Model, Outdated
from ...exceptions import WeakClustersWarning
from ...preprocessing._pretrained.choice import would_gain
from .._drawing import linkage_of_clusters, palette, shorten
from .._features import DescribedView, describe_views
from .._fitted import (
    describe_near_ties,
    fitted_step,
    given_names,
    model_for,
    read_samples,
    starts_from_labels,
)
from .._markers import find_markers
from .._representatives import representative_rows
from .._significance import Significance, cluster_significance
from .._stability import Stability
from .._traits import Trait, automatic_names, cluster_traits
from .download import Ids, find_ids
from .drawings import (
    BatchColumn,
    TreeDrawing,
    draw_tree,
    label_positions,
    map_points,
    read_batch_columns,
)
from .examples import Examples, picture_views, quotes, show_rows, without_repeated_texts
from .verdict import Checks, Verdict, judge

# These bound the page's size, and the time of its t-SNE.
_MAP_ROWS = 2000
_EXAMPLES_PER_CLUSTER, _EXAMPLES_IN_ALL = 4, 300
_CANDIDATE_EXAMPLES = 50  # for each cluster, since some may repeat a text
_TOOLTIP_LENGTH = 100  # characters

_KINDS_IN_WORDS = {
    "counts": "counts, scaled to the same total in every row",
    "peaks": "low counts in very many columns, as of open chromatin",
    "text": "many columns that are mostly zero",
    "documents": "free text",
    "image": "pictures",
    "series": "measurements over time",
    "table": "a mix of numbers, categories, dates or text",
    "embedding": "coordinates that another method computed",
    "nonnegative": "amounts of zero or more",
    "plain": "ordinary measurements",
    "unit": "measurements, scaled to lie between 0 and 1",
    "unscaled": "values that were used as they are",
}


class Cluster(NamedTuple):
    number: str  # by which the page calls it
    name: str
    color: str
    size: int
    stability: float  # NaN if it was not measured
    traits: list[Trait]
    examples: Examples


class Map(NamedTuple):
    """A sample of the rows, in two dimensions."""

    rows: np.ndarray
    points: np.ndarray
    doubts: np.ndarray  # one less the probability of the row's cluster
    quotes: list[str]
    label_positions: np.ndarray  # for each cluster


class ViewRow(NamedTuple):
    """A row of the table of views."""

    name: str
    kind_in_words: str
    width: int
    n_rows: int
    weight: float
    importance: float


@dataclass(frozen=True, eq=False)
class Content:
    labels: np.ndarray
    ids: Ids
    clusters: list[Cluster]
    checks: Checks
    verdict: Verdict
    advice: list[str]
    map: Map
    batches: list[BatchColumn]
    views: list[ViewRow]
    tree: TreeDrawing | None
    n_fitted: int  # the number of samples of the fit
    kept_warnings: bool  # False for a model from an older file


def gather(estimator: Any, X: Any, measure_stability: Callable[[], Stability | str]) -> Content:
    """Compute the page's content. Stability is slow, so it waits until ``X`` has been read."""
    with keeping_warnings() as reading_warnings:
        samples = read_samples(estimator, X)
    if samples.blank.all():
        raise ValueError("No sample of X has any value, so there is nothing to report.")
    step = fitted_step(estimator)
    model, device = model_for(estimator, samples)
    labels = model.predict(samples, device)
    views = describe_views(estimator, X, samples)
    has_id_column = any(view.preprocessor.layout.dropped for view in model.views)
    ids = find_ids(X, samples, views, has_id_column)

    numbers, names = _numbers_and_names(step)
    evidence = ClusterEvidence(model, samples.without_blanks(), labels[labels >= 0])
    checks = Checks(
        numbers=numbers,
        sizes=np.bincount(labels[labels >= 0], minlength=model.n_clusters),
        warnings=_other_warnings([*(model.warnings or ()), *reading_warnings]),
        significance=_significance(estimator, X),
        stability=measure_stability(),
        weakness=evidence.weakness,
        reproduced_by=evidence.reproduced_by,
        near_ties=describe_near_ties(step),
        are_given=starts_from_labels(step),
        are_edited=model.overrides is not None or model.centroid_clusters is not None,
    )
    typical = representative_rows(model, samples, labels, device, _CANDIDATE_EXAMPLES)
    return Content(
        labels=labels,
        ids=ids,
        clusters=_clusters(views, samples, labels, ids, names, typical, checks),
        checks=checks,
        verdict=judge(checks),
        advice=_encoder_advice(model),
        map=_map(model, device, views, samples, labels),
        batches=read_batch_columns(samples.batch, model.n_clusters),
        views=_view_rows(step, model, samples),
        tree=_tree(model),
        n_fitted=int(np.sum(step.labels_ >= 0)),
        kept_warnings=model.warnings is not None,
    )


def _numbers_and_names(step: SDMVCClustering) -> tuple[list[str], list[str | None]]:
    """Return each cluster's number and any name. If the user numbered them, use those numbers."""
    names = step.cluster_names_.tolist()
    if all(isinstance(name, Integral) and not isinstance(name, bool) for name in names):
        return list(map(str, names)), [None] * len(names)
    return list(map(str, range(len(names)))), given_names(step)


def _other_warnings(warnings: list[KeptWarning]) -> list[KeptWarning]:
    """Drop repeats, and any warning of weak clusters: the verdict checks that on these samples."""
    return [w for w in dict.fromkeys(warnings) if w.category != WeakClustersWarning.__name__]


def _significance(estimator: Any, X: Any) -> Significance | str:
    """Test with the seed of ``ClusterEvidence``, so that the two find the same valleys."""
    try:
        return cluster_significance(estimator, X, random_state=SEED)
    except Outdated as error:
        return str(error)


def _clusters(
    views: list[DescribedView],
    samples: Samples,
    labels: np.ndarray,
    ids: Ids,
    names: list[str | None],
    typical: list[np.ndarray],
    checks: Checks,
) -> list[Cluster]:
    """Make the clusters' cards. One without a name is named for its traits, or a typical row."""
    n_clusters = len(names)
    traits = cluster_traits(find_markers(views, labels, n_clusters), n_clusters)
    trait_names, colors = automatic_names(traits), palette(n_clusters)
    pictures = picture_views(views, samples)
    n_examples = int(np.clip(_EXAMPLES_IN_ALL // n_clusters, 1, _EXAMPLES_PER_CLUSTER))
    stability = np.full(n_clusters, np.nan)
    if isinstance(checks.stability, Stability):
        stability = checks.stability.clusters
    clusters = []
    for c in range(n_clusters):
        rows = without_repeated_texts(views, typical[c])[:n_examples]
        row_name = f"like {shorten(ids.of(rows)[0])}" if len(rows) else "no rows"
        cluster = Cluster(
            number=checks.numbers[c],
            name=names[c] or trait_names[c] or row_name,
            color=colors[c],
            size=int(checks.sizes[c]),
            stability=float(stability[c]),
            traits=traits[c],
            examples=show_rows(views, pictures, rows, ids.of(rows), traits[c]),
        )
        clusters.append(cluster)
    return clusters


def _map(
    model: Model,
    device: torch.device,
    views: list[DescribedView],
    samples: Samples,
    labels: np.ndarray,
) -> Map:
    rng, rows = np.random.default_rng(0), np.flatnonzero(labels >= 0)
    rows = rows[sample_rows(samples.mask[rows], _MAP_ROWS, rng, labels[rows])]
    rows = rng.permutation(rows)  # or sorted batches would hide each other
    points = map_points(model.embed(samples[rows], device))
    doubts = 1 - model.infer(samples[rows], device, model.probabilities).max(axis=1)
    positions = label_positions(points, labels[rows], model.n_clusters)
    return Map(rows, points, doubts, quotes(views, rows, _TOOLTIP_LENGTH), positions)


def _encoder_advice(model: Model) -> list[str]:
    """Suggest a pretrained encoder for any texts or photos that went through none."""
    preprocessors = [view.preprocessor for view in model.views]
    unencoded = {would_gain(own.layout, own.encoder) for own in preprocessors}
    problems = {
        "text": "The texts were compared by their words, not by what they mean.",
        PHOTO: "The photos were compared by their colours and edges, not by what they show.",
    }
    fix = (
        "A pretrained encoder would probably give better clusters: whoever runs the analysis can "
        "switch on the option “pretrained”."
    )
    return [f"{problem} {fix}" for modality, problem in problems.items() if modality in unencoded]


def _view_rows(step: SDMVCClustering, model: Model, samples: Samples) -> list[ViewRow]:
    weights = np.where([view.is_trained for view in model.views], model.vote.weights, 0)
    kinds = [kind or "unscaled" for kind in step.view_kinds_]
    return [
        ViewRow(
            name=view.name,
            kind_in_words=_KINDS_IN_WORDS.get(kinds[v], kinds[v]),
            width=int(np.prod(model.views[v].preprocessor.layout.shape)),
            n_rows=int(view.present.sum()),
            weight=weights[v] / (weights.sum() or 1),
            importance=step.view_importances_[v],
        )
        for v, view in enumerate(samples.views)
    ]


def _tree(model: Model) -> TreeDrawing | None:
    if model.tree is None or model.n_clusters < 3:  # two clusters can be joined in only one way
        return None
    return draw_tree(linkage_of_clusters(model.tree.linkage, model.tree.cut(model.n_clusters)))
