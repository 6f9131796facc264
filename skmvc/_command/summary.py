"""What the command says when it is done."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .._sdmvc.estimator import SDMVCClustering, get_model
from ..inspection import representatives
from ..inspection._fitted import describe_near_ties
from ..inspection._markers import markers_of_model
from ..inspection._traits import automatic_names, cluster_traits
from ..preprocessing._pretrained.choice import would_gain
from .pairing import Paired

_WIDTH = 100
_MAX_LISTED = 30


def fit_summary(model: SDMVCClustering, paired: Paired) -> list[str]:
    n_clusters, n_samples = model.n_clusters_, int(np.sum(model.labels_ >= 0))
    opening = f"Found {_counted(n_clusters, 'cluster')} in {_counted(n_samples, 'sample')}."
    if model.n_clusters == "auto":
        opening += " The data chose the number; to set it, give --clusters."
    importances = zip(model.view_names_, model.view_importances_, strict=True)
    shares = [f"{name} {share:.0%}" for name, share in importances]
    lines = [opening, *_table(model.labels_, _descriptions(model, paired))]
    near_ties = describe_near_ties(model)
    if near_ties:
        lines.append(textwrap.fill(near_ties, _WIDTH))
    if len(shares) > 1:
        lines.append(
            textwrap.fill(f"How much each view tells of the clusters: {', '.join(shares)}.", _WIDTH)
        )
    parts = [view.preprocessor for view in get_model(model).views]
    unread = [part.layout.name for part in parts if would_gain(part.layout, part.encoder)]
    if unread and not model.pretrained:
        advice = f"--pretrained would probably help with the text or photos in {', '.join(unread)}."
        lines.append(textwrap.fill(advice, _WIDTH, break_on_hyphens=False))
    return lines


def predict_summary(labels: np.ndarray, names: Sequence[object]) -> list[str]:
    opening = f"Labelled {_counted(int(np.sum(labels >= 0)), 'sample')}."
    return [opening, *_table(labels, ["" if name is None else str(name) for name in names])]


def closing(notes: Sequence[str], warnings: Sequence[str], written: Sequence[Path]) -> list[str]:
    """Give the last lines of a summary."""
    lines = [
        textwrap.fill(
            text,
            _WIDTH,
            subsequent_indent="  ",
            break_on_hyphens=False,
            break_long_words=False,
        )
        for text in [*notes, *(f"Warning: {text}" for text in warnings)]
    ]
    return lines + [f"Wrote {', '.join(map(str, written))}."] * bool(written)


def _descriptions(model: SDMVCClustering, paired: Paired) -> list[str]:
    """Describe each cluster by its traits, or else by its most typical sample."""
    markers = markers_of_model(model, paired.views)
    names = automatic_names(cluster_traits(markers, model.n_clusters_))
    if not all(names):
        typical = representatives(model, paired.views, n=1)
        for cluster, row in zip(typical["cluster"], typical["row"], strict=True):
            names[cluster] = names[cluster] or f"like {paired.ids.name} {paired.ids[row]}"
    return names


def _table(labels: np.ndarray, names: Sequence[str]) -> list[str]:
    sizes = np.bincount(labels[labels >= 0], minlength=len(names))
    listed = np.sort(np.argsort(-sizes, kind="stable")[:_MAX_LISTED])
    rows = [
        f"{k:>7}  {sizes[k]:>9,}  {sizes[k] / max(1, sizes.sum()):>5.0%}  {names[k]}".rstrip()
        for k in listed
    ]
    if len(sizes) > _MAX_LISTED:
        rows.append(f"and {_counted(len(sizes) - _MAX_LISTED, 'smaller cluster')}")
    return ["", f"Cluster    Samples  Share{'  Description' * any(names)}", *rows, ""]


def _counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"
