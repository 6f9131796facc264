"""The few markers of a cluster that a reader is told of, and a name made from them."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import f, hypergeom, norm
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ._drawing import clipped
from ._features import Features, Source
from ._markers import Markers

_MIN_EFFECT = 0.2  # Cohen's bound for a small effect
_LEVEL = 0.01  # the chance that any feature unrelated to the clusters is listed for any of them
_MAX_MIDDLE_EFFECT = 0.8  # his bound for a large one
_MIDDLE_GAP = 2  # standard deviations of a cluster, between it and those on either side
_MAX_RATIO = 1e4  # of two variances, since one may be 0
_CANDIDATES = 40  # in each direction, of each group of features


class Trait(NamedTuple):
    source: Source
    column: int  # its position in the view
    term: str | None  # the level or word
    type: str  # as in ``Contrast``, or "clock", or "flag" for a number that is always 0 or 1
    effect: float
    means: list[float]  # inside the cluster and outside it
    nonzero: list[float]
    is_middle: bool = False  # then ``means`` has the lowest and highest clusters' after its own

    @property
    def heading(self) -> str:
        return self.source.heading(self.column)


def clear_traits(views: list[Markers], cluster: int, n_clusters: int) -> list[Trait]:
    """Strongest first, in either direction. Pixels say nothing to a reader, and are left out.

    Among thousands of words or genes, some differ between any two groups. Bonferroni's correction
    removes those. It cannot show that a cluster is real, since the same data chose the clusters.
    """
    views = [view for view in views if len(view.source.view.sample_shape) <= 1]
    n_tests = n_clusters * sum(len(group.names) for view in views for group in view.groups)
    traits = {
        (view.source, trait.column, trait.term): trait
        for view in views
        for group in view.groups
        for find in (_passing, _middling)  # the later one wins
        for trait in find(view.source, group, cluster, _LEVEL / n_tests)
    }
    return sorted(traits.values(), key=lambda trait: -abs(trait.effect))


def _passing(source: Source, group: Features, cluster: int, level: float) -> Iterator[Trait]:
    effects = np.nan_to_num(group.values.effects(cluster))
    order = np.argsort(effects, kind="stable")
    chosen = np.unique(np.r_[order[:_CANDIDATES], order[-_CANDIDATES:]])
    chosen = chosen[np.abs(effects[chosen]) >= _MIN_EFFECT]
    means, are_flags = group.means(cluster), group.values.are_flags() & (group.nonzero is None)
    pvalues = 2 * norm.sf(np.abs(group.values.z_scores(cluster)[chosen]))
    flags = chosen[are_flags[chosen]]
    pvalues[are_flags[chosen]] = _fisher(means[:2, flags], group.values.counts(cluster)[:, flags])
    for j in chosen[pvalues < level].tolist():
        term, kind = group.terms and group.terms[j], group.types[j]
        if not (kind == "word" and term in ENGLISH_STOP_WORDS):
            kind = "flag" if kind == "number" and are_flags[j] else kind
            kind = source.form(group.columns[j]) if kind == "duration" else kind
            sides = means[:2, j].tolist(), means[2:, j].tolist()
            yield Trait(source, group.columns[j], term or None, kind, float(effects[j]), *sides)


def _middling(source: Source, group: Features, cluster: int, level: float) -> Iterator[Trait]:
    """Numbers in which the cluster is a narrow band, with other clusters far on either side.

    Its mean is then like that of the rest, and so an F-test of the variances judges chance. The
    effect is the logarithm of the ratio of the standard deviations.
    """
    if group.nonzero is not None or group.terms is not None:
        return
    values = group.values
    (inside, outside), counts = values.variances(cluster), values.counts(cluster)
    is_level = np.abs(values.effects(cluster)) < _MAX_MIDDLE_EFFECT
    chosen = np.flatnonzero(is_level & (outside > _MIDDLE_GAP**2 * inside))
    ratios = outside[chosen] / np.maximum(inside[chosen], outside[chosen] / _MAX_RATIO)
    means, (low, high) = values.means(cluster)[0, chosen], values.extremes(chosen)
    is_between = np.minimum(means - low, high - means) > _MIDDLE_GAP * np.sqrt(inside[chosen])
    for i in np.flatnonzero(is_between & (f.sf(ratios, *counts[::-1, chosen] - 1) < level)):
        j, effect = group.columns[chosen[i]], float(np.log(ratios[i]) / 2)
        sides = [means[i], low[i], high[i]]
        yield Trait(source, j, None, source.form(j), effect, sides, [], is_middle=True)


def _fisher(shares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Fisher's exact test, since a rare word is far from normal. The smaller tail is doubled."""
    hits = np.rint(shares * sizes)
    urn = sizes.sum(axis=0), hits.sum(axis=0), sizes[0]
    return 2 * np.minimum(hypergeom.cdf(hits[0], *urn), hypergeom.sf(hits[0] - 1, *urn))


_LISTED, _LACKS = 6, 2  # traits on a card, and of those the things that a cluster lacks
_NAME_LENGTH, _TERM_LENGTH = 44, 28  # characters; a name takes no more traits than fit
_MAX_PHRASES = 3
_LARGE_EFFECT = 0.8  # Cohen's bound
_ADJECTIVES = {"date": ("late", "early"), "clock": ("late", "early"), "duration": ("long", "short")}


def telling_traits(traits: list[Trait]) -> list[Trait]:
    """The strongest, but what a cluster has comes before what it lacks."""
    has = [trait for trait in traits if not _is_lack(trait)]
    told = {(id(trait.source), trait.column) for trait in has if trait.term}
    lacks = [t for t in traits if _is_lack(t) and (id(t.source), t.column) not in told]
    lacks = lacks[: _LACKS if len(has) < _LISTED else 0]
    return (has + lacks)[:_LISTED]


def automatic_names(clusters: list[list[Trait]]) -> list[str]:
    """From each cluster's traits; empty without any. Names that clash take more traits."""
    phrases = [list(dict.fromkeys(map(_phrase, traits))) for traits in clusters]
    lengths = [_fitting(own[: _n_strong(t)]) for own, t in zip(phrases, clusters, strict=True)]
    while True:
        chosen = [frozenset(own[:n]) for own, n in zip(phrases, lengths, strict=True)]
        uses = Counter(chosen)
        clashes = [
            i for i, own in enumerate(chosen) if uses[own] > 1 and len(own) < len(phrases[i])
        ]
        if not clashes:
            return [", ".join(own[:n]) for own, n in zip(phrases, lengths, strict=True)]
        for i in clashes:
            lengths[i] += 1


def _is_lack(trait: Trait) -> bool:
    """Most clusters lack most words, levels and genes, so that says little."""
    return trait.effect < 0 and trait.type in ("word", "category", "count")


def _n_strong(traits: list[Trait]) -> int:
    """How many traits are strong by themselves, or at least half as strong as the first."""
    effects = [abs(trait.effect) for trait in traits]
    return sum(effect >= min(effects[0] / 2, _LARGE_EFFECT) for effect in effects)


def _fitting(phrases: list[str]) -> int:
    counts = range(min(len(phrases), _MAX_PHRASES), 1, -1)
    return next((n for n in counts if len(", ".join(phrases[:n])) <= _NAME_LENGTH), 1)


def _phrase(trait: Trait) -> str:
    heading, is_more = clipped(trait.heading, _TERM_LENGTH), trait.effect > 0
    term = clipped(trait.term, _TERM_LENGTH)
    if trait.is_middle:
        return f"medium {heading}"
    if trait.type == "word":
        return f"“{term}”" if is_more else f"less “{term}”"
    if trait.type == "category":
        return f"{heading} = {term}" if is_more else f"{heading} less often {term}"
    if trait.type == "flag":
        inside = trait.means[0]
        if is_more:
            return heading if inside > 0.5 else f"more often {heading}"
        return f"no {heading}" if inside < 0.5 else f"less often {heading}"
    return f"{_ADJECTIVES.get(trait.type, ('high', 'low'))[not is_more]} {heading}"
