"""Traits: the few markers of a cluster that are worth telling a reader, and a name made of them."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import stats
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ._drawing import shorten
from ._features import DescribedView, FeatureGroup
from ._markers import ViewMarkers

_SMALL_EFFECT, _LARGE_EFFECT = 0.2, 0.8  # Cohen's conventional bounds for d
_LEVEL = 0.01  # the chance that any feature unrelated to the clusters is listed for any cluster
_CANDIDATES = 40  # the features that are tested in each group, in each direction
_MIDDLE_DISTANCE = 2  # from a middle cluster to those on either side, in its standard deviations
_MAX_VARIANCE_RATIO = 1e4  # since a variance may be 0

_MAX_TRAITS, _MAX_ABSENCES = 6, 2  # for each cluster
_MAX_PHRASES = 3  # in a name, unless more are needed to tell it from another
_NAME_LENGTH, _TERM_LENGTH = 44, 28  # characters
_ADJECTIVES = {
    "date": ("late", "early"),
    "time of day": ("late", "early"),
    "duration": ("long", "short"),
}


class Trait(NamedTuple):
    """One way in which a cluster differs from the rest."""

    described: DescribedView
    column: int  # its position in the view
    term: str | None  # the level or word
    type: str  # as in ``FeatureGroup``, or "flag" for a number that is always 0 or 1
    effect: float
    means: list[float]  # inside the cluster and outside it
    nonzero: list[float]  # likewise, the shares of counts that are not zero
    # Whether the cluster is a narrow band, with other clusters on both sides. ``means`` then holds
    # its own mean, and the lowest and the highest mean of any cluster.
    is_middle: bool = False

    @property
    def heading(self) -> str:
        return self.described.heading(self.column)


def cluster_traits(views: list[ViewMarkers], n_clusters: int) -> list[list[Trait]]:
    """List the main traits of each cluster. Single pixels describe nothing, and are left out.

    Among thousands of words or genes, some differ between any two groups. Bonferroni's correction
    removes those. It cannot show that a cluster is real, since the same data chose the clusters.
    """
    groups = [(v.described, group) for v in views if v.described.is_flat for group in v.groups]
    n_tests = n_clusters * sum(len(group.names) for _, group in groups)
    level = _LEVEL / max(n_tests, 1)
    found = []
    for cluster in range(n_clusters):
        traits = {}
        for described, group in groups:
            # A feature that is a trait in both ways is listed once, as a middle value.
            for find in _high_or_low_traits, _middle_traits:
                for trait in find(described, group, cluster, level):
                    traits[described, trait.column, trait.term] = trait
        found.append(_main_traits(sorted(traits.values(), key=lambda trait: -abs(trait.effect))))
    return found


def _high_or_low_traits(
    described: DescribedView, group: FeatureGroup, cluster: int, level: float
) -> Iterator[Trait]:
    """Yield the features whose mean in the cluster differs from that of the rest."""
    comparison = group.sums.compare(cluster)
    effects = np.nan_to_num(comparison.effects)
    order = np.argsort(effects, kind="stable")
    candidates = np.union1d(order[:_CANDIDATES], order[-_CANDIDATES:])
    candidates = candidates[np.abs(effects[candidates]) >= _SMALL_EFFECT]

    mean, variance = group.sums.overall()
    # Values between 0 and 1 have this variance only if all of them are 0 or 1.
    is_flag = np.isclose(variance, mean * (1 - mean), rtol=1e-9, atol=0) & (group.nonzero is None)
    # A feature that is mostly zero may be constant in a small cluster by chance, so each side's
    # variance is taken to be at least the overall one.
    variances = np.maximum(comparison.variances, variance)[:, candidates]
    errors = np.sqrt(np.sum(variances / comparison.counts[:, candidates], axis=0))
    pvalues = 2 * stats.norm.sf(np.abs(comparison.difference[candidates]) / errors)
    flags = candidates[is_flag[candidates]]
    pvalues[is_flag[candidates]] = _fisher_test(
        comparison.means[:, flags], comparison.counts[:, flags]
    )

    means, nonzero = group.means(cluster), group.nonzero_shares(cluster)
    for j in candidates[pvalues < level].tolist():
        term = group.terms[j] if group.terms else None
        if group.types[j] == "word" and term in ENGLISH_STOP_WORDS:
            continue
        yield Trait(
            described,
            group.columns[j],
            term,
            "flag" if group.types[j] == "number" and is_flag[j] else group.types[j],
            float(effects[j]),
            means[:, j].tolist(),
            nonzero[:, j].tolist(),
        )


def _fisher_test(shares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Compute two-sided p-values from the shares of ones, and the sizes, of shape (2, n_features).

    This is Fisher's exact test, since the count of a rare word is far from normal.
    """
    ones = np.rint(shares * sizes)
    null = {"M": sizes.sum(axis=0), "n": ones.sum(axis=0), "N": sizes[0]}
    lower, upper = stats.hypergeom.cdf(ones[0], **null), stats.hypergeom.sf(ones[0] - 1, **null)
    return 2 * np.minimum(lower, upper)


def _middle_traits(
    described: DescribedView, group: FeatureGroup, cluster: int, level: float
) -> Iterator[Trait]:
    """Yield the numbers in which the cluster is a narrow band, with others far on either side.

    Its mean is then like that of the rest, so the test is an F-test of the variances, and the
    effect is the logarithm of the ratio of the standard deviations.
    """
    if group.nonzero is not None or group.terms is not None:
        return
    comparison = group.sums.compare(cluster)
    inside, outside = comparison.variances
    has_usual_mean = np.abs(comparison.effects) < _LARGE_EFFECT
    candidates = np.flatnonzero(has_usual_mean & (outside > _MIDDLE_DISTANCE**2 * inside))
    inside, outside = inside[candidates], outside[candidates]

    ratios = outside / np.maximum(inside, outside / _MAX_VARIANCE_RATIO)
    n_inside, n_outside = comparison.counts[:, candidates]
    is_narrow = stats.f.sf(ratios, n_outside - 1, n_inside - 1) < level
    means = comparison.means[0, candidates]
    lowest, highest = group.sums.range_of_means(candidates)
    is_between = np.minimum(means - lowest, highest - means) > _MIDDLE_DISTANCE * np.sqrt(inside)
    for i in np.flatnonzero(is_narrow & is_between):
        j, effect = candidates[i], float(np.log(ratios[i]) / 2)
        values = [means[i], lowest[i], highest[i]]
        yield Trait(described, group.columns[j], None, group.types[j], effect, values, [], True)


def _main_traits(traits: list[Trait]) -> list[Trait]:
    """Keep the first few traits, but put what a cluster has before what it lacks."""
    present = [trait for trait in traits if not _is_absence(trait)]
    listed_columns = {(trait.described, trait.column) for trait in present if trait.term}
    absent = [
        trait
        for trait in traits
        if _is_absence(trait) and (trait.described, trait.column) not in listed_columns
    ]
    return (present + absent[:_MAX_ABSENCES])[:_MAX_TRAITS]


def _is_absence(trait: Trait) -> bool:
    """Return whether the cluster lacks a word, level or gene. Most clusters lack most of them."""
    is_mostly_zero = trait.type == "number" and trait.described.kind.is_sparse
    return trait.effect < 0 and (is_mostly_zero or trait.type in ("word", "category", "count"))


def automatic_names(traits: list[list[Trait]]) -> list[str]:
    """Name each cluster after its first traits; with "" if it has none.

    Two clusters that would get the same name take further traits, until their names differ.
    """
    phrases = [list(dict.fromkeys(map(_phrase, own))) for own in traits]
    lengths = [_n_phrases(own, texts) for own, texts in zip(traits, phrases, strict=True)]
    while True:
        names = [own[:length] for own, length in zip(phrases, lengths, strict=True)]
        uses = Counter(map(frozenset, names))
        clashing = [
            cluster
            for cluster, name in enumerate(names)
            if uses[frozenset(name)] > 1 and len(name) < len(phrases[cluster])
        ]
        if not clashing:
            return [", ".join(name) for name in names]
        for cluster in clashing:
            lengths[cluster] += 1


def _n_phrases(traits: list[Trait], phrases: list[str]) -> int:
    """Count the phrases that fit in a name, among traits that are large or near the first."""
    effects = [abs(trait.effect) for trait in traits]
    n_strong = sum(effect >= min(effects[0] / 2, _LARGE_EFFECT) for effect in effects)
    n = max(min(n_strong, len(phrases), _MAX_PHRASES), 1)
    while n > 1 and len(", ".join(phrases[:n])) > _NAME_LENGTH:
        n -= 1
    return n


def _phrase(trait: Trait) -> str:
    """Put a trait into a few words, such as "high income" or "island = Biscoe"."""
    heading, term = shorten(trait.heading, _TERM_LENGTH), shorten(trait.term, _TERM_LENGTH)
    is_higher = trait.effect > 0
    if trait.is_middle:
        return f"medium {heading}"
    if trait.type == "word":
        return f"“{term}”" if is_higher else f"less “{term}”"
    if trait.type == "category":
        return f"{heading} = {term}" if is_higher else f"{heading} less often {term}"
    if trait.type == "flag":
        share = trait.means[0]
        if is_higher:
            return heading if share > 0.5 else f"more often {heading}"
        return f"no {heading}" if share < 0.5 else f"less often {heading}"
    high, low = _ADJECTIVES.get(trait.type, ("high", "low"))
    return f"{high if is_higher else low} {heading}"
