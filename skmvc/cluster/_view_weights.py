"""View selection: which views the clustering uses, and with what weights.

How much views say of each other: which are related, and what weight each deserves.

Columns and views that repeat others exactly.

Whether a view, taken by itself, holds more than independent noise.
"""

from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax

from .._numerics.kmeans import kmeans
from .._runtime import Message, in_threads
from ..preprocessing._components import Components
from ..preprocessing._prepared import PreparedView
from ..preprocessing._spatial.smoothing import SOURCES
from ..preprocessing._view_transform import N_COMPONENTS
from ._lda import ShrinkageLDA
from ._neighborhoods import GraphView, Neighborhoods
from ._valleys import LEVEL, find_valleys

_CLEARER = 0.02  # of certainty: other views replace the likeliest choice only for a gain this large

_SIGMAS = 5  # Moran's I is roughly normal, and there may be hundreds of pairs of views
_MIN_ROWS = 50  # with fewer rows in common, finding no relation is no evidence of none

_ROWS_PER_COMPONENT = 4  # with under two, any two views would seem to repeat each other
_EXACT = 1 - 1e-8  # a canonical correlation that only the same column reaches

_EDGE_MARGIN = 1.5  # the largest eigenvalue of noise overshoots its limit in small samples
_TWO_GROUPS = 0.85  # two groups explain 64% of a normal variable, and 75% of a uniform one


@dataclass(frozen=True, eq=False)
class ViewSelection:
    weights: np.ndarray  # each view's say in the target and the vote; 0 if it is left out
    rows: np.ndarray  # the landmarks that have a view with a say, and so are in ``space``
    space: Neighborhoods  # of those views, less any that repeat another
    warnings: list[str]
    is_noise: bool = False  # whether every view looks like it


def select_views(
    views: list[PreparedView],
    n_clusters: int | None,
    given: np.ndarray | None,
    rng: np.random.Generator,
) -> ViewSelection:
    """Weigh the views, and leave out those that would only add noise.

    Weights that are ``given`` stand as they are.
    """
    views = list(map(_along_shared_axes, views))
    dithers = [_draw_dither(view, rng) for view in views]
    weights = np.ones(len(views)) if given is None else given
    varies = np.array([np.ptp(view.components.x, axis=0).any() for view in views]) & (weights > 0)
    active = np.flatnonzero(varies if varies.any() else weights > 0)
    trimmed, repeated = remove_repeats([views[v].components for v in active])
    originals = np.arange(len(views))
    originals[active] = active[repeated]
    ids, k = np.unique(originals[active]), n_clusters or 1
    built = [
        GraphView.build(components, dithers[v], k, rng)
        for v, components in zip(active, trimmed, strict=True)
        if v in ids
    ]
    dependence = Dependence.measure(built)
    families, chosen, noise = dependence.families, np.ones(len(ids), bool), np.zeros(len(ids), bool)
    shares = weights[ids]
    if given is None:
        is_alone = np.bincount(families)[families] == 1
        noise[is_alone] = [not _is_structured(views[v], dithers[v]) for v in ids[is_alone]]
        chosen = _clearest_families(built, families, noise, n_clusters, rng)
        shares = dependence.weights

    rows = np.flatnonzero(np.any([built[v].tapered.present for v in np.flatnonzero(chosen)], 0))
    used = [built[v].take(rows) for v in np.flatnonzero(chosen)]
    are_related = len(set(families[chosen])) == 1
    space = Neighborhoods.build(used, shares[chosen], are_related, k, rng)
    sources = [views[v].smoothing.source for v in ids[chosen] if _is_neighbor_dominated(views[v])]
    space = replace(space, neighbor_source=min(sources, key=SOURCES.index, default=None))

    found = np.zeros(len(views))
    found[ids] = shares * chosen
    found = found[originals] if given is None else weights * (found[originals] > 0)
    warnings = [
        _left_out(views[v].name, varies[v], noise[ids == originals[v]].all())
        for v in np.flatnonzero((found == 0) & (weights > 0))
    ]
    if not are_related:
        names = np.array([views[v].name for v in ids])
        warnings.append(_unrelated([names[families == f].tolist() for f in set(families[chosen])]))
    return ViewSelection(found, rows, space, warnings, bool(noise.all()))


def _is_neighbor_dominated(view: PreparedView) -> bool:
    return view.smoothing is not None and view.smoothing.prevails


def _along_shared_axes(view: PreparedView) -> PreparedView:
    """Keep only the axes along which neighbours are alike, in a view that they dominate.

    The other axes are faint, but whitening would bring back what they hold, such as cell types.
    """
    if view.smoothing is None or not _is_neighbor_dominated(view):
        return view
    x = view.components.x @ view.smoothing.axes.astype(view.components.x.dtype)
    return replace(view, components=replace(view.components, x=x), dithering=None)


def _draw_dither(view: PreparedView, rng: np.random.Generator) -> np.ndarray | None:
    if view.dithering is None:
        return None
    shape = len(view.components.x), len(view.dithering)
    return rng.standard_normal(shape, np.float32) @ view.dithering


def _is_structured(view: PreparedView, dither: np.ndarray | None) -> bool:
    """The steps of flags and categories are no structure, so they are dithered away first."""
    x = view.components.x
    return has_structure(x if dither is None else x + dither, view.n_features)


def _clearest_families(
    views: list[GraphView],
    families: np.ndarray,
    noise: np.ndarray,
    n_clusters: int | None,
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
            _certainty([views[v] for v in np.flatnonzero(option)], n_clusters, rng)
            for option in options
        ]
    )
    certainties[0] += _CLEARER
    return options[certainties.argmax()]


def _certainty(views: list[GraphView], k: int, rng: np.random.Generator) -> float:
    """How surely LDA puts held-out, dithered samples in the clusters that k-means finds."""
    rows = np.any([view.tapered.present for view in views], axis=0)
    x = np.hstack([view.tapered.padded()[rows] for view in views])
    labels = kmeans(x, k, 5, rng)[1]
    dithered = Components.of(np.hstack([view.dithered.padded()[rows] for view in views]))
    proba = softmax(ShrinkageLDA(dithered).held_out_scores(labels, k), axis=1)
    return float(proba[np.arange(len(labels)), labels].mean())


def _left_out(name: str, varies: bool, is_noise: bool) -> str:
    if not varies:
        return f"View {name!r} was left out: it is constant."
    cause = "looks like noise" if is_noise else "has structure, but none that the others share"
    return Message(
        f"View {name!r} was left out: it {cause}. Check that its rows are in the same order as "
        "theirs.",
        "To use it all the same, give view_weights.",
    )


def _unrelated(families: list[list[str]]) -> str:
    return (
        f"The views {' and '.join(map(str, families))} share no structure, so the clusters combine "
        "what each shows alone. Check that their rows are in the same order, or cluster them "
        "separately."
    )


@dataclass(frozen=True, eq=False)
class Dependence:
    """Each array has a row for the view whose graph is used, and a column for the one described."""

    morans: np.ndarray  # Moran's I: how alike the graph's neighbours are in the other view
    errors: np.ndarray  # its standard deviation for unrelated views; 0 if they share no rows
    overlaps: np.ndarray  # the number of samples that have both

    @classmethod
    def measure(cls, views: list[GraphView]) -> Self:
        pairs = [*in_threads(lambda pair: _morans_i(*pair), [*product(views, views)])]
        return cls(*np.array(pairs, dtype=float).T.reshape(3, len(views), len(views)))

    @property
    def families(self) -> np.ndarray:
        """A number for each group of related views. One too rare to be tested joins all."""
        others = ~np.eye(len(self.morans), dtype=bool)
        untested = ~np.any(others & (self.overlaps >= _MIN_ROWS), axis=1)
        return connected_components((self.morans > _SIGMAS * self.errors) | untested[:, None])[1]

    @property
    def weights(self) -> np.ndarray:
        """How well each view's neighbours describe its relatives, with a mean of 1 in each family.

        That is as a share of how well a relative's own neighbours describe it. Its root is taken,
        since a view may also hold what no other does.
        """
        families, told = self.families, np.maximum(self.morans, 0) + self.errors
        relatives = (families[:, None] == families) & (told > 0) & (told.diagonal() > 0)
        np.fill_diagonal(relatives, False)
        shares = np.divide(told, told.diagonal(), out=np.zeros_like(told), where=relatives)
        counts = relatives.sum(axis=1)
        roots = np.sqrt(np.divide(shares.sum(1), counts, out=np.ones(len(told)), where=counts > 0))
        return roots * (np.bincount(families) / np.bincount(families, roots))[families]


def _morans_i(source: GraphView, other: GraphView) -> tuple[float, float, int]:
    """Over all components at once, with its standard error and the number of samples."""
    graph, view = source.graph, other.tapered
    both = source.tapered.present & view.present
    graph = graph if both.all() else graph[both][:, both]
    x = view.normalized.x[both[view.present]]
    if not graph.nnz or not np.ptp(x, axis=0).any():
        return 0, 0, both.sum()
    x = x - x.mean(axis=0)
    covariance = x.T @ x / len(x)
    scale = graph.sum() * covariance.trace()
    chance = np.sqrt(2 * np.sum(graph.data**2)) * np.linalg.norm(covariance)
    return np.vdot(x, graph @ x) / scale, chance / scale, both.sum()


def remove_repeats(views: list[Components]) -> tuple[list[Components], np.ndarray]:
    """Take out of each view what an earlier one holds exactly, such as a column kept in both.

    Such a column is perfectly shared, and would pass for the views' common structure. Also returns,
    for each view, the earlier one that it repeats whole, or its own position.
    """
    views, originals = list(views), np.arange(len(views))
    for u, v in combinations(range(len(views)), 2):
        if originals[u] != u or originals[v] != v or np.any(views[v].present > views[u].present):
            continue
        rows = np.flatnonzero(views[v].present)[: _ROWS_PER_COMPONENT * N_COMPONENTS]
        width = min(N_COMPONENTS // 2, len(rows) // _ROWS_PER_COMPONENT)
        a, b = (views[i].take(rows).x[:, :width].astype(np.float64) for i in (u, v))
        repeated = _exact_directions(a - a.mean(axis=0), b - b.mean(axis=0))
        if repeated.shape[1] and repeated.shape[1] == np.linalg.matrix_rank(b - b.mean(axis=0)):
            originals[v] = u
        elif repeated.shape[1]:
            x = views[v].x - views[v].x.mean(axis=0)
            basis = np.linalg.qr(x[:, :width] @ repeated)[0].astype(x.dtype)
            views[v] = Components(x - basis @ (basis.T @ x), views[v].present)
    return views, originals


def _exact_directions(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The combinations of the columns of ``b`` that ``a`` reproduces, as columns."""
    (basis_a, _), (basis_b, to_basis) = _whitened(a), _whitened(b)
    _, correlations, directions = np.linalg.svd(basis_a.T @ basis_b, full_matrices=False)
    return to_basis @ directions[correlations > _EXACT].T


def _whitened(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    variances, axes = np.linalg.eigh(x.T @ x)
    kept = variances > (1 - _EXACT) * variances.max(initial=0)
    whitening = axes[:, kept] / np.sqrt(variances[kept])
    return x @ whitening, whitening


def has_structure(x: np.ndarray, width: int) -> bool:
    """Whether a component exceeds the Marchenko-Pastur edge of noise, or falls in two groups.

    ``x`` holds principal components of a view that has ``width`` columns.
    """
    variances = x.var(axis=0)
    edge = (1 + (min(width, len(x)) / max(width, len(x))) ** 0.5) ** 2
    return bool(
        variances.max() > _EDGE_MARGIN * edge * np.median(variances)
        or max(map(_two_group_share, x.T)) > _TWO_GROUPS
    )


def _two_group_share(values: np.ndarray) -> float:
    """The share of the variance that the best split explains: 0.64 if normal, 0.75 if uniform."""
    n, below = len(values), np.arange(1, len(values))
    sums = np.cumsum(np.sort(values - values.mean()))[:-1]
    return float(np.max(sums**2 / (below * (n - below)), initial=0) / (values.var() or 1))
