"""The warnings about a finished fit: weak clusters, artefacts, batches and unused views."""

from itertools import compress

import numpy as np

from .._data import Samples
from ..cluster._valleys import LEVEL
from ..exceptions import WeakClustersWarning
from ..preprocessing._batches.checks import (
    confounding_warnings,
    erasure_warnings,
    small_batch_warnings,
)
from ..preprocessing._view_transform import Preprocessor
from .artefacts import artefact_warnings
from .evidence import ClusterEvidence
from .model.model import Model


def fit_warnings(model: Model, samples: Samples, labels: np.ndarray) -> list[str | Warning]:
    """Check the ``labels`` that the model gave to the samples of its fit, none of them blank."""
    found: list[str | Warning] = []
    is_used = [view.is_trained for view in model.views]
    n_unused = np.sum(~samples.mask[:, is_used].any(axis=1))
    if n_unused:
        found.append(
            f"{n_unused} sample(s) have only views that were left out. They were labelled by those "
            "views, so their labels are doubtful."
        )

    for view, preprocessor in compress(
        zip(samples.views, model.preprocessors, strict=True), is_used
    ):
        found += artefact_warnings(view, preprocessor.projector.kind, labels)

    evidence = ClusterEvidence(model, samples, labels)
    if evidence.weakness:
        advice = "Check the clusters with skmvc.inspection before you name them."
        found.append(WeakClustersWarning(f"{evidence.weakness} {advice}"))
    if samples.batch is not None:
        found += uncorrected_batches(samples, model.preprocessors, is_used)
        found += confounding_warnings(samples.batch, labels)
        if evidence.valleys.pvalue >= LEVEL:
            found += erasure_warnings(model.preprocessors, samples[evidence.rows])
    return found


def uncorrected_batches(
    samples: Samples, preprocessors: list[Preprocessor], used: list[bool]
) -> list[str]:
    """Give a warning if batches are too small to correct, in the views that are used."""
    if samples.batch is None:
        return []
    return small_batch_warnings(
        compress(preprocessors, used), compress(samples.views, used), samples.batch
    )
