"""View selection: which views the clustering uses, and with what weights."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from .._kmeans import kmeans
from .._preprocessing import Components
from .._settings import Settings
from .dependence import Dependence
from .lda import ShrinkageLDA
from .neighborhoods import GraphView, Neighborhoods
from .redundancy import remove_repeats
from .structure import has_structure
from .valleys import LEVEL, find_valleys

_CLEARER = 0.02  # of certainty: other views replace the likeliest choice only for a gain this large


class NamedView(NamedTuple):
    name: str
    width: int
    components: Components
    dither: np.ndarray | None  # noise that would fill the steps of its discrete features


@dataclass(frozen=True, eq=False)
class ViewSelection:
    weights: np.ndarray  # each view's say in the target and the vote; 0 if it is left out
    rows: np.ndarray  # the landmarks that have a view with a say, and so are in ``space``
    space: Neighborhoods  # of those views, less any that repeat another
    warnings: list[str]
    is_noise: bool = False  # whether every view looks like it


def select_views(
    views: list[NamedView], n_clusters: int | None, settings: Settings, rng: np.random.Generator
) -> ViewSelection:
    """Weigh the views, and leave out those that would only add noise.

    The user's weights stand as they are, and the paper's start takes all views equally.
    """
    weights = np.ones(len(views)) if settings.view_weights is None else settings.view_weights
    varies = np.array([np.ptp(view.components.x, axis=0).any() for view in views]) & (weights > 0)
    active = np.flatnonzero(varies if varies.any() else weights > 0)
    trimmed, repeated = remove_repeats([views[v].components for v in active])
    originals = np.arange(len(views))
    originals[active] = active[repeated]
    ids, k = np.unique(originals[active]), n_clusters or 1
    built = [
        GraphView.build(components, views[v].dither, k, rng)
        for v, components in zip(active, trimmed, strict=True)
        if v in ids
    ]
    dependence = Dependence.measure(built)
    families, chosen, noise = dependence.families, np.ones(len(ids), bool), np.zeros(len(ids), bool)
    shares = weights[ids]
    if settings.view_weights is None and settings.start != "k-means":
        is_alone = np.bincount(families)[families] == 1
        noise[is_alone] = [not _is_structured(views[v]) for v in ids[is_alone]]
        chosen = _clearest_families(built, families, noise, n_clusters, settings, rng)
        shares = dependence.weights

    rows = np.flatnonzero(np.any([built[v].tapered.present for v in np.flatnonzero(chosen)], 0))
    used = [built[v].take(rows) for v in np.flatnonzero(chosen)]
    are_related = len(set(families[chosen])) == 1
    space = Neighborhoods.build(used, shares[chosen], are_related, k, rng)
    if settings.start == "k-means":
        return ViewSelection(weights, rows, space, [])

    found = np.zeros(len(views))
    found[ids] = shares * chosen
    found = found[originals] if settings.view_weights is None else weights * (found[originals] > 0)
    warnings = [
        _left_out(views[v].name, varies[v], noise[ids == originals[v]].all())
        for v in np.flatnonzero((found == 0) & (weights > 0))
    ]
    if not are_related:
        names = np.array([views[v].name for v in ids])
        warnings.append(_unrelated([names[families == f].tolist() for f in set(families[chosen])]))
    return ViewSelection(found, rows, space, warnings, bool(noise.all()))


def _is_structured(view: NamedView) -> bool:
    """The steps of flags and categories are no structure, so they are dithered away first."""
    x = view.components.x
    return has_structure(x if view.dither is None else x + view.dither, view.width)


def _clearest_families(
    views: list[GraphView],
    families: np.ndarray,
    noise: np.ndarray,
    n_clusters: int | None,
    settings: Settings,
    rng: np.random.Generator,
) -> np.ndarray:
    """Which views to use, where some are unrelated to the others.

    Related views vouch for each other. A view with structure that no other shares shows a further
    trait, or is paired wrongly, and is taken in only if the clusters are then clearer. If no views
    are related, all with structure are used, unless one is clearer alone. Until the number of
    clusters is known, any view with valleys is taken in.
    """
    related = np.bincount(families)[families] > 1
    if related.any() and not n_clusters:
        for v in np.flatnonzero(~related & ~noise):
            related[v] = find_valleys(views[v].dithered.x, rng, LEVEL).pvalue < LEVEL
    if related.any():
        options = [related, ~noise]
    else:
        options = [~noise, *(families == family for family in families[~noise])]
    options = list({option.tobytes(): option for option in options}.values())
    if len(options) == 1 or not n_clusters:
        return options[0] if options[0].any() else noise
    certainties = np.array(
        [
            _certainty([views[v] for v in np.flatnonzero(option)], n_clusters, settings, rng)
            for option in options
        ]
    )
    certainties[0] += _CLEARER
    return options[certainties.argmax()]


def _certainty(
    views: list[GraphView], k: int, settings: Settings, rng: np.random.Generator
) -> float:
    """How surely LDA puts held-out, dithered samples in the clusters that k-means finds."""
    rows = np.any([view.tapered.present for view in views], axis=0)
    x = np.hstack([view.tapered.padded()[rows] for view in views])
    labels = kmeans(x, k, settings.kmeans_restarts, rng)[1]
    dithered = Components.of(np.hstack([view.dithered.padded()[rows] for view in views]))
    proba = softmax(ShrinkageLDA(dithered).held_out_scores(labels, k), axis=1)
    return float(proba[np.arange(len(labels)), labels].mean())


def _left_out(name: str, varies: bool, is_noise: bool) -> str:
    if not varies:
        return f"View {name!r} was left out: it is constant."
    cause = "looks like noise" if is_noise else "has structure, but none that the others share"
    return (
        f"View {name!r} was left out: it {cause}. Check that its rows are in the same order as "
        "theirs. To use it all the same, give view_weights."
    )


def _unrelated(families: list[list[str]]) -> str:
    return (
        f"The views {' and '.join(map(str, families))} share no structure, so the clusters combine "
        "what each shows alone. Check that their rows are in the same order, or cluster them "
        "separately."
    )
