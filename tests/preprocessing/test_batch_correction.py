import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from raw import LABELS, planned, recovery, sequenced
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_score
from toy import dropout_autoencoder, quick

from skmvc import Views, load, save
from skmvc.preprocessing._batches.correction import BatchCorrection

pytestmark = pytest.mark.filterwarnings("error")
BATCH = np.random.default_rng(1).integers(3, size=300)
FOUR = np.random.default_rng(2).integers(4, size=300)


def shifted(labels, batch, shift, width=20, seed=0):
    rng = np.random.default_rng(seed)
    centers, shifts = 1.5 * rng.normal(size=(4, width)), shift * rng.normal(size=(40, width))
    return centers[labels] + shifts[batch] + rng.normal(size=(len(labels), width))


def two_views(labels, batch, shift, **options):
    return Views([shifted(labels, batch, shift, seed=s) for s in (0, 1)], batch=batch, **options)


def corrected(x, batch):
    x = x - x.mean(axis=0)
    return x - BatchCorrection.fit(x, batch, np.random.default_rng(0)).effect(x, batch)


@pytest.fixture(scope="module")
def views():
    mask = np.arange(300)[:, None] % 10 != [0, 1]
    return two_views(LABELS, BATCH, 4, mask=mask)


@pytest.fixture(scope="module")
def fitted(views):
    return quick().fit(views)


@pytest.mark.parametrize("shift", [0, 0.5, 5])
def test_the_shift_is_what_is_removed(shift):
    clean = shifted(LABELS, BATCH, 0)
    error = corrected(shifted(LABELS, BATCH, shift), BATCH) - (clean - clean.mean(axis=0))
    assert error.std() < 0.4  # of the noise


def test_donor_effects_in_counts():
    rng = np.random.default_rng(0)
    rates = sequenced(rng, 40, 3000, unevenness=1) * rng.lognormal(0, 0.7, (3, 40))[BATCH]
    x = rng.poisson(rates)
    assert recovery(planned(x, "counts")[1]) < 0.2
    assert recovery(planned(x, "counts", BATCH)[1]) > 0.95


def test_a_cluster_of_one_batch_survives():
    batch = np.where(FOUR == 3, 0, BATCH)
    assert adjusted_rand_score(FOUR, quick(4).fit_predict(two_views(FOUR, batch, 1.5))) > 0.95


def test_batches_may_hold_the_clusters_in_very_different_shares():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=600)
    batch = np.where(rng.random(600) < 0.7, labels, rng.integers(3, size=600))
    assert recovery(corrected(shifted(labels, batch, 0.4), batch), labels) > 0.95


def test_any_training_rows_get_their_labels(views, fitted):
    assert adjusted_rand_score(LABELS, fitted.labels_) > 0.98
    proba = fitted.predict_proba(views)
    for rows in np.arange(300), [7], np.flatnonzero((BATCH == 1) & (LABELS == 2)):
        assert_array_equal(fitted.predict(views[rows]), fitted.labels_[rows])
        assert_allclose(fitted.predict_proba(views[rows]), proba[rows], atol=1e-9)


@pytest.mark.parametrize(("n_clusters", "shift"), [(3, 4), (2, 4), (1, 0.5)])
def test_a_new_batch_is_mapped_onto_the_old(n_clusters, shift):
    model = quick().fit(two_views(LABELS, BATCH, shift))
    labels = np.arange(30) % n_clusters
    found = model.predict(two_views(labels, np.full(30, 9), shift))
    assert_array_equal(found, [model.labels_[np.argmax(label == LABELS)] for label in labels])


def test_a_batch_that_is_one_cluster_is_kept_and_named():
    batch = np.where(LABELS == 2, "clinic", np.array(["a", "b", "c"])[BATCH])
    views = Views([shifted(LABELS, BATCH, 0, seed=seed) for seed in (0, 1)], batch=batch)
    with pytest.warns(UserWarning, match=r"batch\(es\) \['clinic'\] and cluster") as caught:
        model = quick().fit(views)
    assert adjusted_rand_score(LABELS, model.labels_) == 1
    assert f"cluster(s) [{model.labels_[LABELS == 2][0]}]" in str(caught[0].message)


def donors_and_runs(donor, run):
    rng = np.random.default_rng(7)
    effects = 3 * rng.normal(size=(2, 9, 20))
    views = [shifted(LABELS, donor, 3, seed=seed) + effects[seed, run] for seed in (0, 1)]
    return Views(views, batch=pd.DataFrame({"donor": donor, "run": run}))


@pytest.mark.parametrize("run", [FOUR, 2 * BATCH + FOUR % 2], ids=["crossed", "nested"])
def test_several_batch_columns(run, tmp_path):
    views = donors_and_runs(BATCH, run)
    save(quick().fit(views), tmp_path / "model")
    model = load(tmp_path / "model")
    assert adjusted_rand_score(LABELS, model.labels_) > 0.98
    assert_array_equal(model.predict(views[[7]]), model.labels_[[7]])
    for new in donors_and_runs(BATCH, np.full(300, 8)), donors_and_runs(np.full(300, 9), run):
        # Where runs lie within donors, the fit cannot tell how the two share an effect.
        assert np.mean(model.predict(new) == model.labels_) > (0.98 if run is FOUR else 0.95)

    arrays = [views.view(v) for v in (0, 1)]
    reordered = Views(arrays, batch={"run": run, "donor": BATCH})
    assert_array_equal(model.predict(reordered), model.labels_)
    for wrong in BATCH, {"run": run, "site": BATCH}:
        with pytest.raises(ValueError, match=r"fitted with the batch columns \['donor', 'run'\]"):
            model.predict(Views(arrays, batch=wrong))


def test_a_small_batch_in_one_column_keeps_the_others_correction():
    with pytest.warns(UserWarning, match=r"not corrected, such as \['run=8'\]"):
        model = quick().fit(donors_and_runs(BATCH, np.r_[[8] * 3, FOUR[3:]]))
    assert adjusted_rand_score(LABELS[3:], model.labels_[3:]) > 0.98


def test_a_small_new_batch_and_no_batch_are_reported(fitted):
    with pytest.warns(UserWarning, match=r"not corrected, such as \['9'\]"):
        fitted.predict(two_views(LABELS[:5], np.full(5, 9), 4))
    with pytest.raises(ValueError, match="needs each sample's batch"):
        fitted.predict([shifted(LABELS, BATCH, 4)] * 2)


def test_small_batches_get_one_warning():
    with pytest.warns(UserWarning, match=r"\['view0', 'view1'\], 1 batch.*\['7'\]") as caught:
        quick().fit(two_views(LABELS, np.r_[[7] * 4, BATCH[4:]], 0.5))
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("labels", "batch"),
    [(LABELS, LABELS), (LABELS, 3 * LABELS + BATCH), (FOUR, FOUR // 2)],
    ids=["a batch for each cluster", "donors within clusters", "no cluster in common"],
)
def test_confounded_batches_are_reported(labels, batch):
    # With seed 0, two of the clusters look like shifted copies, which no rule could notice.
    views = Views([shifted(labels, batch, 0.5, seed=seed) for seed in (2, 3)], batch=batch)
    with pytest.warns(UserWarning, match=".") as caught:
        quick(labels.max() + 1).fit(views)
    assert any("cannot be told from the clusters" in str(w.message) for w in caught)


@pytest.mark.parametrize(
    "params", [{}, {"projection_dim": None}, {"autoencoder": dropout_autoencoder}]
)
def test_the_correction_reaches_any_network_and_is_saved(views, params, tmp_path):
    model = quick(**params).fit(views)
    assert adjusted_rand_score(LABELS, model.labels_) > 0.95
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model", autoencoder=params.get("autoencoder"))
    for X in views, two_views(LABELS[:30], np.full(30, 9), 4):
        assert_array_equal(loaded.transform(X), model.transform(X))


def test_cross_validation_carries_the_batches(views):
    assert cross_val_score(quick(), views, LABELS, scoring="adjusted_rand_score", cv=2).min() > 0.9


def test_the_score_does_not_reward_finding_the_batches():
    views = two_views(LABELS, BATCH, 6)
    blind = quick().fit([shifted(LABELS, BATCH, 6, seed=seed) for seed in (0, 1)])
    assert adjusted_rand_score(BATCH, blind.labels_) == 1
    assert blind.score(views) == pytest.approx(0, abs=0.01)
    assert quick().fit(views).score(views) > 0.6
