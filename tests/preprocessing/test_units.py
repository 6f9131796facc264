"""Views that hold several units: by batch, by channel or by assay."""

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from raw import LABELS, sequenced
from sklearn.metrics import adjusted_rand_score
from toy import images, quick

from skmvc import Views
from skmvc._data import unwrap
from skmvc.preprocessing._kinds.choice import choose_kinds, reconcile_units

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(sequenced(RNG, 300, 1500)).astype(float)
STUDY = np.array(["old", "new"])[np.arange(300) % 2]
PER_MILLION = 1e6 * COUNTS / COUNTS.sum(axis=1, keepdims=True)


def judged(x, batch=None):
    samples = unwrap(Views({"rna": x}, batch=batch))
    [kind], said = reconcile_units(samples, choose_kinds(samples, ["auto"])[0], ["auto"])
    return kind.name, " ".join(said)


def by_study(old, new):
    return np.where((STUDY == "old")[:, None], old, new)


@pytest.mark.parametrize("other", [PER_MILLION, np.log1p(PER_MILLION)])
def test_a_study_that_is_normalised_is_named(other):
    kind, said = judged(by_study(COUNTS, other), STUDY)
    assert kind == "counts"
    assert "raw counts in batch(es) ['old'], but fractions in ['new']" in said


def test_a_study_in_other_units_is_named():
    x = RNG.normal(5, 1, (300, 6))
    assert "['new'], but" in judged(by_study(x, 1000 * x), STUDY)[1]


def test_depth_and_rounding_are_no_change_of_units():
    x = RNG.normal(50, 9, (300, 6))
    for view in by_study(COUNTS, 50 * COUNTS), by_study(x, x.round()):
        assert not judged(view, STUDY)[1]


@pytest.mark.parametrize("axes", [(0, 1, 2), (0, 2, 1)])
def test_channels_in_different_units(axes):
    wave = np.sin(np.linspace(0, 3, 40) * (1 + LABELS[:, None]))
    x = np.stack([wave, -wave, 0 * wave], axis=2) + RNG.normal(0, 0.5, (300, 40, 3))
    model = quick().fit({"sensor": (x * [1, 0.01, 300]).transpose(axes)})
    assert model.view_kinds_ == ["series"]
    assert adjusted_rand_score(LABELS, model.labels_) > 0.95


def test_pictures_with_margins_are_not_series():
    assert judged(np.pad(images(LABELS, (14, 8)), [(0, 0), (2, 2), (2, 2)]))[0] == "image"


def test_each_assay_of_an_anndata_becomes_a_view():
    types = np.where(np.arange(300) % 20, "Gene Expression", "Antibody Capture")
    var = pd.DataFrame({"feature_types": types}, index=[f"f{j}" for j in range(300)])
    cells = anndata.AnnData(COUNTS, var=var)
    with pytest.warns(UserWarning, match="feature_types.*each becomes a view"):
        model = quick().fit(cells)
    assert model.view_names_ == ["Antibody Capture", "Gene Expression"]
    assert_array_equal(model.predict(cells[:, ::-1]), model.labels_)
    with pytest.warns(UserWarning, match="'cells' mixes the feature_types"):
        Views({"cells": cells})
