"""Judging labels from anywhere on views that are prepared afresh, with no fitted model."""

from typing import Any

import numpy as np
import torch

from .._data import Views, as_samples, read_for_fit, sample_rows
from .._preprocessing import (
    N_COMPONENTS,
    EncodingOptions,
    choose_encoders,
    choose_kinds,
    encode_views,
    fit_preprocessor,
    without_empty_counts,
)
from .._runtime import isolated
from .scores import SCORED_ROWS, modularity_score


def modularity_as_given(X: Any, labels: np.ndarray) -> float:
    """The graphs are the same for any ``labels``, so that the candidates of a search compare."""
    samples = read_for_fit(Views([X]) if as_samples(X) is None else X, None).samples
    rng, cpu = np.random.default_rng(0), torch.device("cpu")
    samples, labels = samples.without_blanks(), labels[~samples.blank]
    rows = sample_rows(samples.mask, SCORED_ROWS, rng)
    samples = samples[rows]
    samples = samples.with_views(view for view in samples.views if view.present.any())
    scales: list[str | None] = ["auto"] * len(samples.views)
    samples = encode_views(samples, choose_encoders(samples, False, scales), EncodingOptions(cpu))
    kinds, _ = choose_kinds(samples, scales)
    samples, _ = without_empty_counts(samples, kinds)
    with isolated(cpu):
        components = [
            fit_preprocessor(view, None, kind, N_COMPONENTS, True, rng)[1]
            for view, kind in zip(samples.views, kinds, strict=True)
            if view.present.any()
        ]
        return modularity_score(components, labels[rows], samples.batch)
