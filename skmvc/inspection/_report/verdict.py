"""How far to trust the clusters, in words for someone who has never heard of clustering."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._runtime import KeptWarning
from ...cluster._reproducibility import DISSOLVED, STABLE
from ...cluster._valleys import LEVEL
from .._significance import Significance
from .._stability import Stability
from .wording import count, listed, percent, pvalue

# The grades, from worst to best.
_HEADLINES = {
    "poor": "A poor result: do not rely on these clusters",
    "single": "No separate groups were found",
    "unstable": "A mixed result: these clusters change when the analysis is repeated",
    "touching": "These clusters are reproducible, but no clear valley lies between them",
    "mixed": "A mixed result: use these clusters with care",
    "unchecked": "These clusters have not been fully checked",
    "given": "These clusters were supplied, not discovered",
    "good": "A good result: these clusters are distinct and stable",
}
_REPRODUCED_BY = {
    "views": "separate views of the rows agree on them",
    "resamples": "random halves of the rows give them again",
}


@dataclass(frozen=True, eq=False)
class Checks:
    """What the verdict is made from. A check that was not made holds the reason, as a sentence."""

    numbers: list[str]  # by which the page calls the clusters
    sizes: np.ndarray
    warnings: list[KeptWarning]  # other than of weak clusters
    significance: Significance | str
    stability: Stability | str
    weakness: str | None = None  # this and the next are those of ``ClusterEvidence``
    reproduced_by: str | None = None
    near_ties: str | None = None  # in the choice of the number of clusters
    are_given: bool = False  # through ``init``, which the resamples get too
    are_edited: bool = False  # by ``with_labels``, beyond renaming


class Finding(NamedTuple):
    grade: str  # a key of ``_HEADLINES``, or "note" for a finding that decides nothing
    text: str


class Verdict(NamedTuple):
    grade: str
    headline: str
    findings: list[Finding]


def judge(checks: Checks) -> Verdict:
    """Put each check into words. The worst finding comes first, and gives the grade.

    Only ``checks.weakness`` gives the grade "poor", as it alone makes the fit warn.
    """
    if np.count_nonzero(checks.sizes) < 2:
        findings = [_judge_one_cluster(checks.significance)]
    else:
        findings = [_judge_separation(checks), _judge_stability(checks), *_judge_origin(checks)]
    if checks.near_ties:
        findings.append(Finding("note", checks.near_ties))
    order = [*_HEADLINES, "note"]
    findings.sort(key=lambda finding: order.index(finding.grade))
    grade = findings[0].grade
    caveat = ", but read the warnings" if grade == "good" and checks.warnings else ""
    return Verdict(grade, _HEADLINES[grade] + caveat, findings)


def _judge_one_cluster(result: Significance | str) -> Finding:
    if not isinstance(result, str) and result.pvalue < LEVEL:
        return Finding(
            "single",
            "All rows are in one cluster, yet a test finds valleys among them "
            f"({pvalue(result.pvalue)}). It is worth asking for more clusters.",
        )
    return Finding("single", "The rows form one cloud, or are too few to show any valley.")


def _judge_separation(checks: Checks) -> Finding:
    result, n_clusters = checks.significance, np.count_nonzero(checks.sizes)
    if checks.weakness:
        return Finding("poor", checks.weakness)
    if isinstance(result, str):
        return Finding("unchecked", f"Whether valleys part the clusters was not tested. {result}")
    if result.pvalue >= LEVEL and checks.reproduced_by:
        return Finding(
            "touching",
            f"A test cannot show a valley between the clusters ({pvalue(result.pvalue)}): they "
            "shade into each other, or the rows are too few. But the rows thin out between them, "
            f"and {_REPRODUCED_BY[checks.reproduced_by]}.",
        )
    if result.pvalue >= LEVEL:
        return Finding(
            "mixed",
            "No row has a near neighbour in another cluster, but a test cannot rule out chance "
            f"({pvalue(result.pvalue)}). The rows may be too few.",
        )
    is_fitted_split = result.splits["n_clusters"] <= len(checks.sizes)
    n_parted = 1 + int(np.sum(result.splits["pvalue"][is_fitted_split] < LEVEL))
    if n_parted < n_clusters:
        return Finding(
            "mixed",
            f"A test finds real valleys in the data ({pvalue(result.pvalue)}), but they part "
            f"{count(n_parted, 'group')} rather than {n_clusters}. Some clusters shade into each "
            "other, or are too small to test.",
        )
    return Finding(
        "good", f"A test finds real valleys between the clusters ({pvalue(result.pvalue)})."
    )


def _judge_stability(checks: Checks) -> Finding:
    if isinstance(checks.stability, str):
        return Finding(
            "unchecked",
            f"Whether other rows would give the same clusters was not tested. {checks.stability}",
        )
    scores, sizes = checks.stability.clusters, checks.sizes
    opening = "When the analysis is repeated with rows left out or reweighted,"
    lost = np.flatnonzero(scores < DISSOLVED)
    if len(lost) == np.count_nonzero(sizes):
        return Finding("unstable", f"{opening} none of the clusters comes back.")
    if len(lost):
        share, numbers = sizes[lost].sum() / sizes.sum(), [checks.numbers[i] for i in lost]
        which = f"clusters {listed(numbers)} do" if len(lost) > 1 else f"cluster {numbers[0]} does"
        text = f"{opening} {which} not come back. That concerns {percent(share)} of the rows."
        return Finding("unstable" if share > 0.5 else "mixed", text)
    if np.nansum(scores * sizes) / sizes.sum() < STABLE:
        return Finding("mixed", f"{opening} every cluster comes back, but some rows change sides.")
    return Finding("good", f"{opening} every cluster comes back.")


def _judge_origin(checks: Checks) -> list[Finding]:
    """Say if a person, rather than the data alone, shaped the clusters."""
    findings = []
    if checks.are_given:
        findings.append(
            Finding(
                "given",
                "The analysis started from labels that someone supplied. So a repeat shows only "
                "whether they can be learnt from the data, not that it would suggest them.",
            )
        )
    if checks.are_edited:
        findings.append(
            Finding(
                "note",
                "Someone has edited these clusters. A repeat does not include the edits, so an "
                "edited cluster may fail to come back and still be useful.",
            )
        )
    return findings
