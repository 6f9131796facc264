"""What a user should hear about a fit, other than the choice of views."""

import numpy as np
import torch
from sklearn.metrics import normalized_mutual_info_score

from .._data import Samples
from .._features import MIN_BATCH_ROWS, Plain, Table
from .._numeric import nearest_neighbors
from .._start import supported
from .model import Model
from .plans import ViewPlan
from .problem import Problem

_CONFOUNDED = 0.8  # the normalised mutual information from which clusters are just the batches
_UNMIXED = 0.02  # neighbours from other batches, over chance, below which batches do not overlap
_ROWS_FOR_MIXING, _NEIGHBORS = 1000, 5
_SHOWN = 5


def cautions(model: Model, problem: Problem, samples: Samples, labels: np.ndarray) -> list[str]:
    notes = [note for view in model.views if (note := _codes(view.plan))]
    if unheard := int(np.sum(~samples.mask[:, problem.used].any(axis=1))):
        notes.append(
            f"{unheard} sample(s) have only views that were left out, so their labels are "
            "arbitrary. Drop them, or keep one of their views through view_weights."
        )
    found = labels[problem.rows[problem.landmarks]]
    has_gaps = supported(problem.survey.space, found).any()
    if found.any() and not has_gaps:
        notes.append(
            "The data shows no sign of clusters: no gap or valley parts any two of those found, so "
            "they may be slices of one cloud. See skmvc.inspection.cluster_significance."
        )
    if samples.batch is not None:
        notes += small_batches(model, samples)
        notes += _confounded(problem, samples, found, has_gaps)
    return notes


def small_batches(model: Model, samples: Samples) -> list[str]:
    """Notes on the batches that are not corrected."""
    if samples.batch is None or (len(np.unique(samples.batch)) == 1 and not model.corrects_batches):
        return []
    notes = []
    for fitted, view in zip(model.views, samples.views, strict=True):
        batch, correction = samples.batch[view.present], fitted.plan.correction
        small = correction.unknown(batch) if correction else np.unique(batch).tolist()
        if small and fitted.is_trained:
            notes.append(
                f"In view {view.name!r}, {len(small)} batch(es) were not corrected, such as "
                f"{small[:_SHOWN]}: that takes at least two batches of {MIN_BATCH_ROWS} rows or "
                "more. Merge small batches, or pass a batch's rows together."
            )
    return notes


def _codes(plan: ViewPlan) -> str | None:
    columns, kind = plan.layout.columns, plan.projector.kind
    codes = kind.gap_codes if isinstance(kind, Plain | Table) else {}
    named = {columns[j] if columns else j: f"{codes[j]:.0f}" for j in list(codes)[:_SHOWN]}
    if not named:
        return None
    return (
        f"In view {plan.layout.name!r}, a code far from all other values was read as a gap, in "
        f"{len(codes)} column(s): {named}. Replace it with NaN, or with its real value."
    )


def _confounded(
    problem: Problem, samples: Samples, labels: np.ndarray, has_gaps: bool
) -> list[str]:
    """Whether the clusters are the batches, or the batches were all the structure there was."""
    chosen = samples[problem.rows[problem.landmarks]]
    assert chosen.batch is not None
    if len(np.unique(chosen.batch)) == 1:
        return []
    same = normalized_mutual_info_score(chosen.batch, labels) > _CONFOUNDED
    if not same and (has_gaps or _batches_overlap(problem, chosen[:_ROWS_FOR_MIXING])):
        return []
    return [
        "The batches cannot be told from the clusters: they have no kind of sample in common, so "
        "removing their effect may also remove real groups. Fit without batch=, and compare."
    ]


def _batches_overlap(problem: Problem, samples: Samples) -> bool:
    """Whether, before correction, samples have neighbours from other batches."""
    pairs = zip(problem.plans, samples.views, strict=True)
    x = np.hstack([plan.summarize(view, None).padded() for plan, view in pairs])
    _, batch, sizes = np.unique(np.asarray(samples.batch), return_inverse=True, return_counts=True)
    mixed = np.mean(batch[nearest_neighbors(x, _NEIGHBORS, torch.device("cpu"))] != batch[:, None])
    return bool(mixed > _UNMIXED * (1 - np.sum((sizes / len(batch)) ** 2)))
