"""View selection: which views the clustering uses, and with what weights.

Views whose neighbours agree are *related*, and related views form a *family*. Usually there is one
family, and all its views are used. Otherwise a family is kept or left out as a whole, by how
clearly it shows clusters.
"""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from scipy.special import softmax

from .._numerics.kmeans import kmeans
from .._runtime import Message
from ..preprocessing._components import Components
from ..preprocessing._dithering import draw_noise
from ..preprocessing._prepared import PreparedView
from ..preprocessing._spatial.smoothing import SOURCES
from ..preprocessing._view_transform import N_COMPONENTS
from ._dependence import Dependence, remove_repeats
from ._groups import intersect_groups, within_groups
from ._lda import ShrinkageLDA
from ._neighborhoods import GraphView, Neighborhoods, principal_components
from ._valleys import STRICT_LEVEL, find_valleys

_MIN_CERTAINTY_GAIN = 0.02  # other views replace the likeliest choice only for a gain this large
_EDGE_MARGIN = 1.5  # the largest eigenvalue of noise overshoots its limit in small samples

# A view keeps its whole weight if this share of its leading components is signal, or if it
# predicts this share of what its relatives hold. Below both, its weight falls with the square.
_FULL_SIGNAL, _FULL_PREDICTION = 0.6, 0.3
_MIN_RELIABILITY = 0.15
_LEADING_COMPONENTS = 20


class _Structure(IntEnum):
    """What a family of views shows, from least to most."""

    NOISE = 0
    CORRELATED_COLUMNS = 1
    RELATED_VIEWS = 2
    CLUSTERS = 3  # separated groups, or valleys in the density


@dataclass(frozen=True, eq=False)
class ViewSelection:
    """The chosen views of the landmarks."""

    weights: np.ndarray  # of all views; 0 for one that is left out
    rows: np.ndarray  # the landmarks that have a chosen view
    graphs: Neighborhoods  # on those rows, of the chosen views that repeat no other
    dithered: list[Components]  # all components of the same views, with their steps filled
    is_noise: bool  # whether those views hold only independent noise, apart from separated groups
    warnings: list[str]


def select_views(
    views: list[PreparedView],
    groups: list[np.ndarray],
    n_clusters: int | None,
    given_weights: np.ndarray | None,
    rng: np.random.Generator,
) -> ViewSelection:
    """Weigh the views, leave out those that would only add noise, and build graphs of the rest.

    ``groups`` holds each view's separated groups. ``n_clusters`` is None until it is known. With
    ``given_weights``, only constant views are left out.
    """
    views = list(map(_along_shared_axes, views))
    weights = np.ones(len(views)) if given_weights is None else given_weights
    varies = np.array([np.ptp(view.components.x, axis=0).any() for view in views]) & (weights > 0)
    usable = np.flatnonzero(varies if varies.any() else weights > 0)

    # A view that repeats another is left out of the graphs, and later gets its original's weight.
    trimmed, repeated = remove_repeats([views[v].components for v in usable])
    originals = np.arange(len(views))
    originals[usable] = usable[repeated]
    distinct = np.unique(originals[usable])
    candidates = [
        _Candidate.build(replace(views[v], components=components), groups[v], n_clusters or 1, rng)
        for v, components in zip(usable, trimmed, strict=True)
        if v in distinct
    ]

    dependence = Dependence.measure([candidate.graph_view for candidate in candidates])
    families = dependence.families
    structures = np.full(len(candidates), _Structure.CLUSTERS)
    if given_weights is None and families.max() > 0:
        structures = _family_structures(candidates, families, rng)
        is_chosen = _choose_families(candidates, families, structures, n_clusters, rng)
    else:
        is_chosen = np.ones(len(candidates), dtype=bool)
    found = np.zeros(len(views))
    found[distinct] = is_chosen
    if given_weights is None:
        found[distinct] *= _estimate_weights(candidates, dependence)
        found = found[originals]
    else:
        found = found[originals] * given_weights

    warnings = [
        _left_out_warning(views[v].name, varies[v], structures[distinct == originals[v]])
        for v in np.flatnonzero((found == 0) & (weights > 0))
    ]
    chosen = [candidates[i] for i in np.flatnonzero(is_chosen)]
    are_related = len(set(families[is_chosen])) == 1
    if not are_related:
        warnings.append(_unrelated_warning(chosen, families[is_chosen]))

    rows = np.flatnonzero(np.any([candidate.dithered.present for candidate in chosen], axis=0))
    sources = [c.view.smoothing.source for c in chosen if c.view.is_neighbor_dominated]  # type: ignore[union-attr]
    graphs = Neighborhoods.build(
        [candidate.graph_view.take(rows) for candidate in chosen],
        found[distinct[is_chosen]],
        groups=intersect_groups([candidate.groups[rows] for candidate in chosen]),
        are_related=are_related,
        neighbor_source=min(sources, key=SOURCES.index, default=None),
        n_clusters=n_clusters or 1,
        rng=rng,
    )
    are_independent = graphs.n_groups > 1 or len(set(families[is_chosen])) == len(chosen)
    is_noise = are_independent and not any(c.has_correlated_columns() for c in chosen)
    dithered = [candidate.dithered.take(rows) for candidate in chosen]
    return ViewSelection(found, rows, graphs, dithered, is_noise, warnings)


@dataclass(frozen=True, eq=False)
class _Candidate:
    """One view that may be chosen."""

    view: PreparedView
    groups: np.ndarray
    dithered: Components
    graph_view: GraphView

    @classmethod
    def build(
        cls, view: PreparedView, groups: np.ndarray, n_clusters: int, rng: np.random.Generator
    ) -> "_Candidate":
        dithered = view.components
        if view.dithering is not None and not view.dithering.is_wide:
            noise = draw_noise(view.dithering.mild, len(dithered.x), rng)
            dithered = replace(dithered, x=dithered.x + noise)
        graph_view = GraphView.build(view.components, dithered, n_clusters, rng)
        return cls(view, groups, dithered, graph_view)

    def has_correlated_columns(self) -> bool:
        """Tell whether a component within the groups passes the Marchenko-Pastur edge."""
        x = within_groups(self.dithered.x, self.groups[self.dithered.present])
        if len(x) < 2:
            return False
        variances = principal_components(x, x.shape[1]).var(axis=0)
        shorter, longer = sorted([self.view.n_features, len(x)])
        edge = (1 + np.sqrt(shorter / longer)) ** 2
        return bool(variances.max() > _EDGE_MARGIN * edge * np.median(variances))

    def has_valleys(self, rng: np.random.Generator) -> bool:
        return find_valleys(self.graph_view.dithered.x, rng, STRICT_LEVEL).pvalue < STRICT_LEVEL

    def signal_share(self) -> float:
        """Estimate the share of a typical row's leading components that is not noise.

        The last component gives the level of the noise, so a narrow view gets 1. The typical row
        is the median one, since the components of a very sparse view describe only a few rows.
        """
        x = self.view.components.x[:, :N_COMPONENTS]
        if x.shape[1] < N_COMPONENTS or self.view.n_features <= N_COMPONENTS:
            return 1.0
        squares = (x - x.mean(axis=0)) ** 2
        typical = np.median(squares[:, :_LEADING_COMPONENTS].mean(axis=1))
        noise = squares.mean(axis=0).min()
        return float(1 - noise / typical) if typical > noise else 0.0


def _along_shared_axes(view: PreparedView) -> PreparedView:
    """Keep only the axes along which neighbours are alike, in a view that they dominate.

    The other axes are faint, but whitening would bring back what they hold, such as cell types.
    """
    if view.smoothing is None or not view.is_neighbor_dominated:
        return view
    x = view.components.x @ view.smoothing.axes.astype(view.components.x.dtype)
    return replace(view, components=replace(view.components, x=x), dithering=None)


def _estimate_weights(candidates: list[_Candidate], dependence: Dependence) -> np.ndarray:
    """Weigh each view by how well it predicts its relatives, and by how reliable it is.

    The first factor is a root, since a view may also hold what no other does. A view with separated
    groups gets the highest in its family, so that it is never outvoted. The second factor lowers
    the weight of a view that is mostly noise, unless its relatives confirm it.
    """
    families, predicted = dependence.families, dependence.predicted_shares
    has_groups = np.array([candidate.groups.max() > 0 for candidate in candidates])
    roots = np.sqrt(np.where(predicted > 0, predicted, 1))
    for family in np.unique(families):
        is_member = families == family
        roots[is_member & has_groups] = roots[is_member].max()
        roots[is_member] /= roots[is_member].mean()
    signal = np.array([candidate.signal_share() for candidate in candidates])
    reliability = np.maximum(signal / _FULL_SIGNAL, predicted / _FULL_PREDICTION)
    return roots * np.clip(reliability, _MIN_RELIABILITY, 1) ** 2


def _family_structures(
    candidates: list[_Candidate], families: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Give each view the ``_Structure`` of its family."""
    structures = []
    for family in range(families.max() + 1):
        members = [candidates[i] for i in np.flatnonzero(families == family)]
        if any(c.groups.max() > 0 for c in members) or any(c.has_valleys(rng) for c in members):
            structures.append(_Structure.CLUSTERS)
        elif len(members) > 1:
            structures.append(_Structure.RELATED_VIEWS)
        elif members[0].has_correlated_columns():
            structures.append(_Structure.CORRELATED_COLUMNS)
        else:
            structures.append(_Structure.NOISE)
    return np.array(structures)[families]


def _choose_families(
    candidates: list[_Candidate],
    families: np.ndarray,
    structures: np.ndarray,
    n_clusters: int | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Mark the views to use, where there are several families.

    Until the number of clusters is known, those with the most structure are used. After that,
    families with separated groups are used whenever the groups fit into that number. Any other
    family shows a further trait, or is paired wrongly, and is used if the clusters are then more
    certain.
    """
    is_eligible = structures == structures.max()
    if n_clusters is None or structures.max() == _Structure.NOISE:
        return is_eligible
    n_groups = intersect_groups([candidate.groups for candidate in candidates]).max() + 1
    if n_groups < n_clusters:
        is_eligible = structures > _Structure.NOISE
    has_groups = np.isin(families, families[[c.groups.max() > 0 for c in candidates]])
    is_required = has_groups & (n_groups <= n_clusters)

    has_relatives = np.bincount(families)[families] > 1
    options = [is_eligible & has_relatives, is_eligible]
    options += [families == family for family in np.unique(families[is_eligible])]
    options = [option | is_required for option in options if option.any()]
    options = list({option.tobytes(): option for option in options}.values())
    if len(options) == 1:
        return options[0]
    certainties = [
        _certainty([candidates[i].graph_view for i in np.flatnonzero(option)], n_clusters, rng)
        for option in options
    ]
    certainties[0] += _MIN_CERTAINTY_GAIN
    return options[np.argmax(certainties)]


def _certainty(views: list[GraphView], k: int, rng: np.random.Generator) -> float:
    """Give the mean probability that LDA puts a held-out, dithered row in its k-means cluster."""
    rows = np.any([view.tapered.present for view in views], axis=0)
    x = np.hstack([view.tapered.padded()[rows] for view in views])
    labels = kmeans(x, k, 5, rng)[1]
    dithered = Components.of(np.hstack([view.dithered.padded()[rows] for view in views]))
    proba = softmax(ShrinkageLDA(dithered).held_out_scores(labels, k), axis=1)
    return float(proba[np.arange(len(labels)), labels].mean())


def _left_out_warning(name: str, varies: bool, structure: np.ndarray) -> str:
    if not varies:
        return (
            f"View {name!r} was left out: it is constant, or each of its features occurs in only "
            "one sample."
        )
    cause = "has structure, but none that the others share"
    if np.all(structure == _Structure.NOISE):
        cause = "looks like noise"
    return Message(
        f"View {name!r} was left out: it {cause}. Check that its rows are in the same order as "
        "theirs.",
        "To use it all the same, give view_weights.",
    )


def _unrelated_warning(chosen: list[_Candidate], families: np.ndarray) -> str:
    names = np.array([candidate.view.name for candidate in chosen])
    listed = " and ".join(str(names[families == family].tolist()) for family in np.unique(families))
    return (
        f"The views {listed} share no structure, so the clusters combine what each shows alone. "
        "Check that their rows are in the same order, or cluster them separately."
    )
