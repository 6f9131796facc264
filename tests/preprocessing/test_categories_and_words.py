"""The features of a table's categories and words, and what a fitted kind keeps of them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score
from toy import quick

from skmvc._data import read_for_fit
from skmvc.preprocessing._kinds.documents import Documents
from skmvc.preprocessing._kinds.table import Table

LABELS = np.arange(90) % 3


def fit_kind(table, kind=Table):
    """The fitted kind, and its features of the table."""
    [view] = read_for_fit({"t": table}, None).samples.views
    fitted = kind.fit(view.read(), view)
    features = fitted(view.read(), np.float64)
    assert features.shape[1] == fitted.width(view.sample_shape)
    return fitted, features


def cells(*values):
    return np.array(values, dtype=object)[:, None]


def test_an_ordered_category_is_its_standardised_rank():
    scale, ranks = ["never", "rarely", "often", "always"], np.array([0] * 9 + [2] * 8 + [3])
    table = pd.DataFrame({"q": pd.Categorical.from_codes(ranks, scale, ordered=True)})
    fitted, features = fit_kind(table)
    assert_allclose(features[:, 0], (ranks - ranks.mean()) / ranks.std())
    unused, unknown = fitted(cells("rarely", "twice"), np.float64)[:, 0]
    assert unused == pytest.approx((1 - ranks.mean()) / ranks.std())
    assert np.isnan(unknown)


@pytest.mark.parametrize("separator", ["|", ";", ", "])
@pytest.mark.parametrize("options", [list("ABCD"), [f"type {i}" for i in range(12)]])
def test_a_cell_with_several_options_is_several_flags(separator, options):
    ticked = np.random.default_rng(0).random((200, len(options))) < 0.4
    ticked = ticked[ticked.any(axis=1)]
    answers = [separator.join(np.array(options)[row]) for row in ticked]
    fitted, features = fit_kind(pd.DataFrame({"q": answers}))
    order = [fitted.terms[0].index(option) for option in options]
    assert_array_equal(features[:, order], ticked)


def test_a_new_level_in_another_case_is_the_known_one():
    fitted, features = fit_kind(pd.DataFrame({"city": ["Paris", "Lyon"] * 5}))
    new = fitted(cells("PARIS", "lyon", "Bonn"), np.float64)
    assert_array_equal(new, [features[0], features[1], [0, 0]])


@pytest.mark.parametrize("joiner", ["", " "])
def test_messages_of_emoji_are_text(joiner):
    rng, signs = np.random.default_rng(0), ["🐶🐱🐭🐹🐰", "🚗🚕🚌🚓🚜", "🍎🍐🍊🍋🍌"]
    messages = [joiner.join(rng.choice(list(signs[label]), 5)) for label in LABELS]
    assert adjusted_rand_score(LABELS, quick().fit_predict(messages)) == 1


def test_a_table_in_which_nothing_recurs_is_constant():
    table = pd.DataFrame({"a": ["x", "y", "z"], "b": ["red hat", "blue cap", "tan boot"]})
    assert_array_equal(fit_kind(table)[1], np.zeros((3, 1)))
    with pytest.warns(UserWarning, match="clusters|constant"):
        assert len(quick(2).fit_predict(table)) == 3


@pytest.mark.parametrize("kind", [Table, Documents])
def test_no_word_is_kept_that_fewer_than_five_rows_share(kind):
    rng, words = np.random.default_rng(0), ["cheap", "fast", "slow", "phone", "good", "wait"]
    notes = [" ".join(rng.choice(words, 6)) for _ in range(60)]
    for n_rows, word in (1, "zebulon"), (4, "4929173650"), (5, "refund"):
        notes[:n_rows] = [f"{note} {word}" for note in notes[:n_rows]]
    held = pickle.dumps(fit_kind(pd.DataFrame({"note": notes}), kind)[0])
    assert b"refund" in held
    assert not [part for part in (b"zebu", b"4929", b"3650") if part in held]


def test_rare_levels_and_words_are_hashed_and_still_relate_their_rows():
    fitted, features = fit_kind(pd.DataFrame({"town": ["Ulm", "Ely", "Pau"] * 3}))
    assert not {"Ulm", "Ely", "Pau"} & set(fitted.terms[0])
    assert_array_equal(features @ features.T, np.tile(np.eye(3), (3, 3)))
    notes = ["red fox runs", "blue whale dives", "runs red fox", "dives blue whale"]
    fitted, features = fit_kind(pd.DataFrame({"note": notes}), Documents)
    assert not {"fox", "whale"} & set(fitted.terms)
    assert_allclose(features @ features.T, np.tile(np.eye(2), (2, 2)), atol=1e-5)
