import numpy as np
import pytest
from raw import CONTAINERS, LABELS, MATRICES, as_view, example, matrix, sequenced, with_holes, words

from skmvc import Views
from skmvc._data import read_for_fit
from skmvc.preprocessing._kinds.choice import choose_kinds
from skmvc.preprocessing._kinds.recognition import recognize_kind


def chosen(x, scale="auto"):
    [kind], notes = choose_kinds(read_for_fit(Views({"v": x}), None).samples, [scale])
    return kind.name, " ".join(notes)


@pytest.mark.parametrize("name", MATRICES)
def test_the_values_decide_the_kind_without_a_warning(name):
    x, kind = matrix(name), MATRICES[name][0]
    for container in CONTAINERS:
        assert chosen(container(x)) == (kind, "")
    assert chosen(with_holes(x, 0.05)) == (kind, "")


@pytest.mark.parametrize("kind", ["image", "table", "documents"])
def test_images_and_tables_are_known_by_their_form(kind):
    assert chosen(example(kind)) == (kind, "")


@pytest.mark.parametrize("seed", range(3))
def test_a_few_rare_species_do_not_make_counts_a_table(seed):
    x = sequenced(np.random.default_rng(seed), 300, 2e4, unevenness=4)
    assert chosen(x) == ("counts", "")


def test_absent_columns_do_not_make_cells_look_shallow():
    x = matrix("shallow UMIs").astype(float)
    x[20:, ::2] = np.nan
    assert chosen(x)[0] == "counts"


def test_a_wild_row_and_a_constant_column_have_no_say():
    x = np.c_[matrix("antibody tags"), np.full(300, -1.5)]
    x[0] = -1e9
    assert recognize_kind(as_view(x)).kind.name == "counts"


def test_sizes_measured_more_exactly_than_counts_are_not_counts():
    rng = np.random.default_rng(0)
    lengths = rng.lognormal(0, 0.4, (300, 1)) * rng.uniform(20, 200, 8)
    assert chosen(np.round(lengths * rng.lognormal(0, 0.02, (300, 8)))) == ("nonnegative", "")


def test_histograms_of_one_total_are_no_close_call():
    rng = np.random.default_rng(0)
    shares = [rng.dirichlet(np.full(60, evenness)) for evenness in rng.uniform(1, 10, 300)]
    assert chosen(rng.multinomial(5000, shares)) == ("nonnegative", "")


def test_two_depths_are_counts_if_the_rows_differ_in_more():
    rng = np.random.default_rng(0)
    x = sequenced(rng, 40, 3000, depth_spread=0.05) * rng.choice([1, 8], (300, 1))
    assert chosen(x) == ("counts", "")


def test_shallow_cells_are_told_from_documents_by_their_commonest_gene():
    assert chosen(sequenced(np.random.default_rng(0), 500, 300, unevenness=2.2)) == ("counts", "")


def test_links_between_the_samples_are_not_peaks():
    links = np.random.default_rng(0).random((1500, 1500)) < 0.4
    assert chosen(links) == ("text", "")
    assert chosen(links[:300]) == ("peaks", "")


def close_call(name):
    rng = np.random.default_rng(0)
    if name == "sizes in groups":
        return rng.poisson(3.0 ** LABELS[:, None] * rng.uniform(5, 15, 20))
    if name == "only depth":
        return sequenced(rng, 200, 1e5, effect=0)
    if name == "whole dollars":
        return np.round(rng.lognormal(5, 1, (300, 1)) * rng.lognormal(0, 0.5, (300, 6)))
    if name == "long documents":
        return words(rng, length=330, width=3000)
    if name == "nearly one depth":
        return sequenced(rng, 200, 1e6, depth_spread=0.14)
    return sequenced(rng, 200, 1e6) * rng.uniform(0.9, 1.1, (300, 200))


@pytest.mark.parametrize(
    ("name", "kind", "rival"),
    [
        ("sizes in groups", "nonnegative", "counts"),
        ("only depth", "counts", "nonnegative"),
        ("whole dollars", "nonnegative", "counts"),
        ("long documents", "counts", "text"),
        ("nearly one depth", "nonnegative", "counts"),
        ("estimated counts", "counts", "nonnegative"),
    ],
)
def test_a_close_call_names_the_other_kind_until_either_is_chosen(name, kind, rival):
    x = close_call(name)
    found, note = chosen(x)
    assert found == kind
    assert f"View 'v' was taken for {kind!r}" in note
    assert f"If it is {rival!r}" in note
    assert chosen(x, rival) == (rival, "")


def test_rows_of_zeros_among_full_ones_are_pointed_out():
    x = matrix("amounts")
    x[:7] = 0
    assert "View 'v' has rows of all zeros (7 or more)" in chosen(x)[1]
