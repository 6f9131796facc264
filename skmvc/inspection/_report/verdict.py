"""How far to trust the clusters, in words for someone who has never heard of clustering."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._runtime import KeptWarning
from ...cluster._valleys import LEVEL
from .._significance import Significance
from .._stability import Stability
from .wording import count, listed, percent, pvalue

STABLE, DISSOLVED = 0.9, 0.6  # mean Jaccard indices

_HEADLINES = {
    "poor": "A poor result: do not rely on these clusters",
    "single": "No separate groups were found",
    "mixed": "A mixed result: use these clusters with care",
    "unchecked": "These clusters have not been fully checked",
    "given": "These clusters were supplied, not discovered",
    "good": "A good result: these clusters are distinct and stable",
}


@dataclass(frozen=True, eq=False)
class Evidence:
    """A check that was not made holds the reason in place of its result."""

    numbers: list[str]  # by which the page calls the clusters
    sizes: np.ndarray
    warnings: list[KeptWarning]
    significance: Significance | str
    stability: Stability | str
    are_given: bool  # through ``init``, which the repeats get too
    are_edited: bool  # through ``with_labels``


class Finding(NamedTuple):
    grade: str  # a key of ``_HEADLINES``, or "note" for one that decides nothing
    text: str


class Verdict(NamedTuple):
    grade: str
    headline: str
    findings: list[Finding]


def judge(evidence: Evidence) -> Verdict:
    """The worst finding decides, and comes first."""
    if np.count_nonzero(evidence.sizes) < 2:
        findings = [_one_cluster(evidence.significance)]
    else:
        findings = [_gaps(evidence), _repeats(evidence), *_others(evidence)]
    findings.sort(key=lambda finding: [*_HEADLINES, "note"].index(finding.grade))
    grade = findings[0].grade
    caveat = ", but read the warnings" if grade == "good" and evidence.warnings else ""
    return Verdict(grade, _HEADLINES[grade] + caveat, findings)


def _one_cluster(result: Significance | str) -> Finding:
    if not isinstance(result, str) and result.pvalue < LEVEL:
        return Finding(
            "single",
            f"All rows are in one cluster, yet a test finds gaps among them "
            f"({pvalue(result.pvalue)}). It is worth asking for more clusters.",
        )
    return Finding("single", "The rows form one crowd, or are too few to show any gap.")


def _gaps(evidence: Evidence) -> Finding:
    result, k = evidence.significance, np.count_nonzero(evidence.sizes)
    if isinstance(result, str):
        return Finding("unchecked", f"Whether real gaps part the clusters was not tested. {result}")
    if not result.pvalue < LEVEL:
        return Finding(
            "poor",
            f"A test finds no real gap anywhere in the data ({pvalue(result.pvalue)}). The "
            "clusters may be mere slices of one crowd, or the rows may be too few to tell.",
        )
    is_fitted = result.splits["n_clusters"] <= len(evidence.sizes)
    parted = 1 + int(np.sum(result.splits["pvalue"][is_fitted] < LEVEL))
    if parted < k:
        return Finding(
            "mixed",
            f"A test finds real gaps in the data ({pvalue(result.pvalue)}), but they part "
            f"{count(parted, 'group')} rather than {k}. Some clusters shade into each other.",
        )
    return Finding(
        "good", f"A test finds real gaps between the clusters ({pvalue(result.pvalue)})."
    )


def _repeats(evidence: Evidence) -> Finding:
    if isinstance(evidence.stability, str):
        return Finding(
            "unchecked",
            f"Whether other rows would give the same clusters was not tested. {evidence.stability}",
        )
    scores, sizes = evidence.stability.clusters, evidence.sizes
    opening = "When the analysis is repeated with rows left out or reweighted,"
    if (lost := np.flatnonzero(scores < DISSOLVED)).size:
        share, numbers = sizes[lost].sum() / sizes.sum(), [evidence.numbers[i] for i in lost]
        which = f"clusters {listed(numbers)} do" if len(lost) > 1 else f"cluster {numbers[0]} does"
        text = f"{opening} {which} not come back. That concerns {percent(share)} of the rows."
        if share == 1:
            text = f"{opening} none of the clusters comes back."
        return Finding("poor" if share > 0.5 else "mixed", text)
    if np.nansum(scores * sizes) / sizes.sum() < STABLE:
        return Finding("mixed", f"{opening} every cluster comes back, but some rows change sides.")
    return Finding("good", f"{opening} every cluster comes back.")


def _others(evidence: Evidence) -> list[Finding]:
    findings = []
    if any(warning.category == "WeakClustersWarning" for warning in evidence.warnings):
        findings.append(Finding("poor", "The analysis itself warned that its clusters are weak."))
    if evidence.are_given:
        findings.append(
            Finding(
                "given",
                "The analysis started from labels that someone supplied. So a repeat shows only "
                "whether they can be learnt from the data, not that it would suggest them.",
            )
        )
    if evidence.are_edited:
        findings.append(
            Finding(
                "note",
                "Someone has edited these clusters. A repeat knows nothing of that, so an edited "
                "cluster may fail to come back and still be useful.",
            )
        )
    return findings
