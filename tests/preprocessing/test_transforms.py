import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from raw import (
    CONTAINERS,
    LABELS,
    as_view,
    example,
    matrix,
    measured,
    planned,
    recovery,
    sequenced,
    table,
    with_holes,
)
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

from skmvc.preprocessing._kinds.choice import KINDS, _checked
from skmvc.preprocessing._kinds.counts import Counts
from skmvc.preprocessing._kinds.table import Table
from skmvc.preprocessing._projection import impute_values

pytestmark = pytest.mark.filterwarnings("error")
GUESSED = [kind for kind in KINDS if kind not in ("unit", None)]


def small(kind):
    x = example(kind)
    return x[:, :400] if kind in ("counts", "peaks", "text") else x


def features(kind, x):
    view = as_view(x)
    fitted = kind.fit(view.read(), view)
    return fitted, fitted(view.read(), np.float64)


@pytest.mark.parametrize("kind", GUESSED)
def test_gaps_leave_the_clusters_and_each_row_stands_alone(kind):
    x = with_holes(small(kind), 0.03)
    x = x.assign(price=table()["price"]) if kind == "table" else x
    x = x.assign(title=table(seed=1)["review"]) if kind == "documents" else x
    preprocessor, summary = planned(x, kind)
    assert recovery(summary) > 0.85
    view = as_view(x)
    together = preprocessor.components(view, None, np.float64).x
    alone = [preprocessor.components(view.take([i]), None, np.float64).x[0] for i in range(8)]
    assert_allclose(alone, together[:8], atol=1e-9)


@pytest.mark.parametrize("kind", ["counts", "text", "nonnegative", "plain", "unit", None])
def test_the_container_changes_nothing(kind):
    x = with_holes(matrix("gene panel")[:, :60], 0.02)
    first, *others = (planned(container(x), kind)[1] for container in CONTAINERS)
    for other in others:
        assert_allclose(other, first, atol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("projection_dim", [8, None])
def test_any_kind_works_on_any_view_or_is_refused_by_name(kind, projection_dim):
    signed, words = matrix("mixed units")[:40], sparse.csr_array(matrix("words")[:40, :50])
    for x in signed, words, np.zeros((40, 3)), table()[:40], example("image")[:40, :4, :4]:
        try:
            _checked(KINDS[kind], as_view(x))
            preprocessor, _ = planned(x, kind, projection_dim=projection_dim)
        except ValueError as error:
            refusal = str(error)
        else:
            assert np.isfinite(preprocessor.inputs(as_view(x), None, np.float32)).all()
            continue
        assert refusal.startswith(f"View 'v' cannot have scale={kind!r}")


def test_negative_values_are_not_counts():
    with pytest.raises(ValueError, match="'v' cannot have scale='counts'.*negative"):
        planned(matrix("mixed units"), "counts")


def test_sparse_counts_are_logarithms_at_the_median_depth():
    x = matrix("gene panel")
    x = x[:, x.any(axis=0)]
    totals = x.sum(axis=1, keepdims=True)
    logs = np.log1p(x * np.median(totals) / totals)
    assert_allclose(features(Counts, x)[1].toarray(), logs / logs.std(axis=0) ** 0.5)


def test_dense_counts_are_centred_log_ratios():
    x = matrix("antibody tags")
    ratios = np.log1p(x) - np.log1p(x).mean(axis=1, keepdims=True)
    found = features(Counts, x)[1]
    expected = (ratios - ratios.mean(axis=0)) / ratios.std(axis=0) ** 0.5
    assert_allclose(found - found.mean(axis=0), expected, atol=1e-9)


def test_the_variable_features_are_kept():
    rng = np.random.default_rng(0)
    rates = np.tile(rng.lognormal(-1, 0.7, 5000), (300, 1))
    rates[:, :100] *= np.where(LABELS == 0, 6, 0.2)[:, None]
    kept = features(Counts, rng.poisson(rates))[0].weights > 0
    assert kept.sum() == 2000
    assert kept[:100].all()


@pytest.mark.parametrize("kind", ["counts", "peaks", "text", "nonnegative", "plain", None])
def test_memory_follows_the_stored_values(kind):
    rng, width = np.random.default_rng(0), 2**18
    cells = np.repeat(np.arange(300), 10), rng.choice(rng.integers(width, size=200), 3000)
    x = sparse.csr_array((np.ones(3000), cells), (300, width))
    tracemalloc.start()
    try:
        planned(x, kind)[0].components(as_view(x), None)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20 * width * 8  # twenty dense rows, or a third of a dense projection


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_a_gap_gets_its_conditional_mean(container):
    rng = np.random.default_rng(0)
    axes, reliability = np.linalg.qr(rng.normal(size=(30, 3)))[0], np.array([0.9, 0.7, 0.4])
    covariance = np.eye(30) + axes * (reliability / (1 - reliability)) @ axes.T
    means = rng.normal(size=30)
    given = with_holes(rng.multivariate_normal(means, covariance, 300))
    x = container(given)
    impute_values(x, np.isnan(x.data if sparse.issparse(x) else x), means, axes, reliability)
    for row, filled in zip(given, sparse.csr_array(x).toarray(), strict=True):
        seen = ~np.isnan(row)
        weights = np.linalg.solve(covariance[np.ix_(seen, seen)], (row - means)[seen])
        assert_allclose(filled, means + covariance[:, seen] @ weights, atol=0.01)


@pytest.mark.parametrize("kind", ["counts", "text", "plain"])
def test_rows_with_the_same_gaps_are_not_drawn_together(kind):
    rng = np.random.default_rng(0)
    x = measured(rng, 200) if kind == "plain" else sequenced(rng, 300, 1000, effect=2) * 1.0
    lacking = rng.random(300) < 0.5
    x[lacking, : x.shape[1] // 3] = np.nan
    summary = planned(x, kind)[1]
    rows, neighbors = kneighbors_graph(summary, 10, metric="cosine").nonzero()
    assert np.mean(lacking[rows] == lacking[neighbors]) < 0.62
    assert recovery(summary) == 1


def test_a_column_of_gaps_changes_nothing():
    x = matrix("mixed units")
    assert_allclose(planned(np.c_[x, np.full(300, np.nan)])[1], planned(x)[1], atol=1e-5)


@pytest.mark.parametrize("kind", ["counts", "text", "image", "nonnegative", "unit"])
def test_a_signalling_nan_is_a_gap_like_any_other(kind):
    quiet = with_holes(example("image") if kind == "image" else matrix("gene panel")[:, :60])
    quiet = quiet.astype(np.float32)
    signalling = quiet.copy()
    signalling.view(np.uint32)[np.isnan(quiet)] = 0x7FA00000
    assert_array_equal(planned(signalling, kind)[1], planned(quiet, kind)[1])


def test_a_value_beyond_float32_is_clipped_like_any_wild_one():
    wild, huge = matrix("mixed units"), matrix("mixed units")
    wild[0, 0], huge[0, 0] = 1e20, 1e99
    assert_allclose(planned(huge)[1], planned(wild)[1], atol=1e-4)


@pytest.mark.parametrize("code", [99, 999, -9999])
def test_a_code_is_read_as_a_gap(code):
    x = np.c_[measured(np.random.default_rng(0)), LABELS % 2]
    x[:30, 2] = x[20:50, -1] = np.nan
    preprocessor, summary = planned(np.nan_to_num(x, nan=code), "plain")
    assert preprocessor.projector.kind.missing_codes == {2: [code], 12: [code]}
    assert_allclose(summary, planned(x, "plain")[1], atol=1e-5)


def test_nines_within_reach_of_other_values_are_values():
    x = np.random.default_rng(0).integers(60, 100, (300, 3))
    assert planned(x, "plain")[0].projector.kind.missing_codes == {}


@pytest.mark.parametrize("column", ["colour", "listed", "review"])
def test_one_column_of_any_type_is_a_view(column):
    assert recovery(planned(table()[[column]])[1]) > 0.95


def test_a_table_is_standardised_roots_beside_one_hot_levels():
    frame = pd.DataFrame({"c": ["a", "b", "a", "b", None, "once"], "x": [0.0, 1, 4, 9, 16, 25]})
    levels = [[1, 0], [0, 1], [1, 0], [0, 1], [np.nan, np.nan], [0, 0]]
    assert_allclose(features(Table, frame)[1], np.c_[np.arange(6) / np.arange(6).std(), levels])


def test_text_columns_are_read_as_one_document():
    first, second = table()["review"], table(seed=1)["review"]
    apart, joined = pd.DataFrame({"title": first, "body": second}), first + " " + second
    assert_allclose(planned(apart)[1], planned(joined.to_frame())[1], atol=1e-4)


def test_forms_of_a_word_relate_documents():
    rng, stems = np.random.default_rng(0), ["refund", "deliver", "password"]
    endings = ["".join(pair) for pair in rng.choice(list("abcdefghij"), (900, 3))]
    texts = [f"my {stems[c]}{endings[i]} is {endings[300 + i]}" for i, c in enumerate(LABELS)]
    assert recovery(planned(pd.DataFrame({"t": texts}))[1]) > 0.95


def test_common_terms_count_less_and_a_lone_one_not_at_all():
    x = np.zeros((40, 3))
    x[:36, 0] = x[:4, 1] = x[0, 2] = 1
    assert_allclose(features(KINDS["text"], x)[0].weights, [1.4**-0.5, 0.6**-0.5, 0])


@pytest.mark.parametrize(("width", "ratio", "kept"), [(60, 2, 2), (60, 100, 1), (10, 2, 1)])
def test_only_many_columns_of_similar_spread_keep_their_spreads(width, ratio, kept):
    x = np.random.default_rng(0).normal(size=(2000, width)) * np.resize([1, ratio], width)
    spreads = features(KINDS["plain"], x)[1].std(axis=0)
    assert spreads[1::2].mean() / spreads[::2].mean() == pytest.approx(kept, rel=0.05)


def test_a_column_in_another_unit_does_not_take_over_an_embedding():
    x = np.c_[matrix("neural embedding"), np.random.default_rng(1).normal(5e4, 1e4, 300)]
    assert recovery(planned(x)[1]) == 1


@pytest.mark.parametrize("kind", ["nonnegative", "table"])
@pytest.mark.parametrize(("spread", "power"), [(0.1, 1 / 2), (1.2, 1 / 4)])
def test_only_very_skewed_amounts_take_a_fourth_root(kind, spread, power):
    x = np.random.default_rng(0).lognormal(3, spread, (300, 3))
    found = KINDS[kind].fit(x.copy(), as_view(x))(x.copy(), np.float64)
    usual = np.abs(np.log(x[:, 0]) - 3) < 2 * spread
    assert np.corrcoef(found[usual, 0], x[usual, 0] ** power)[0, 1] > 1 - 1e-9
