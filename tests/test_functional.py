import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from skmvc.functional import (
    aligned_rate,
    clustering_loss,
    mean_assignment,
    soft_assign,
    target_distribution,
)
from skmvc.metrics import clustering_accuracy


@st.composite
def problems(draw):
    n, k, d = draw(st.integers(1, 12)), draw(st.integers(2, 6)), draw(st.integers(1, 5))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    scale = draw(st.sampled_from([0.1, 1, 30]))
    z, centers = (torch.tensor(scale * rng.normal(size=(rows, d))) for rows in (n, k))
    return z, centers, rng


def random_target(rng, z, centers):
    return torch.tensor(rng.dirichlet(np.ones(len(centers)), size=len(z)))


def assert_distributions(rows):
    assert (rows >= 0).all()
    assert_close(rows.sum(dim=1), torch.ones(len(rows), dtype=rows.dtype))


@given(problems())
def test_rows_are_distributions(problem):
    s = soft_assign(*problem[:2])
    assert_distributions(s)
    assert_distributions(target_distribution(s))


@given(problems())
def test_permuting_samples_or_clusters_permutes_the_result(problem):
    z, centers, rng = problem
    rows, clusters = rng.permutation(len(z)), rng.permutation(len(centers))
    s, permuted = soft_assign(z, centers), soft_assign(z[rows], centers[clusters])
    assert_close(permuted, s[rows][:, clusters])
    assert_close(target_distribution(permuted), target_distribution(s)[rows][:, clusters])


@given(problems(), st.floats(-1e4, 1e4))
def test_translation_changes_nothing(problem, shift):
    z, centers, _ = problem
    assert_close(soft_assign(z + shift, centers + shift), soft_assign(z, centers))


@given(problems())
def test_divergence_is_positive_except_at_equality(problem):
    z, centers, rng = problem
    p, q = random_target(rng, z, centers), soft_assign(z, centers)
    # Pinsker's inequality bounds it away from zero by the distance between P and Q.
    assert clustering_loss(p, q) >= (p - q).abs().sum(dim=1).square().mean() / 2 > 0
    assert abs(clustering_loss(q, q)) < 1e-12


@given(problems())
def test_single_precision_agrees_with_naive_double(problem):
    z, centers = (x.float() for x in problem[:2])
    s = np.array([[1 / (1 + sum((a - b) ** 2)) for b in centers.double()] for a in z.double()])
    s /= s.sum(axis=1, keepdims=True)
    p = s**2 / s.sum(axis=0)
    p /= p.sum(axis=1, keepdims=True)
    q = soft_assign(z, centers)
    np.testing.assert_allclose(q, s, atol=1e-5)
    np.testing.assert_allclose(target_distribution(q), p, atol=1e-5)
    loss = clustering_loss(target_distribution(q), q)
    assert loss == pytest.approx(np.sum(p * np.log(p / s)) / len(z), abs=1e-5)


@given(problems())
def test_gradients_are_equations_26_and_27(problem):
    z, centers, rng = problem
    p = random_target(rng, z, centers)
    q = soft_assign(z.requires_grad_(), centers.requires_grad_())
    (len(z) * clustering_loss(p, q)).backward()
    gaps = z[:, None] - centers
    terms = 2 * ((p - q) / (1 + gaps.square().sum(dim=2)))[..., None] * gaps
    assert_close(centers.grad, -terms.sum(dim=0))
    assert_close(z.grad, terms.sum(dim=1))


@given(problems(), st.sampled_from([0, 1, 1e30]))
def test_tracking_gradients_changes_no_value(problem, scale):
    z, centers = (torch.stack([x, -x]).mul(scale).float() for x in problem[:2])
    assert_close(soft_assign(z, centers), soft_assign(z.requires_grad_(), centers))


@given(problems())
def test_an_undecided_view_leaves_the_global_assignment_alone(problem):
    z, centers, rng = problem
    directions = torch.nn.functional.normalize(torch.tensor(rng.normal(size=(len(centers), 3))))
    both = soft_assign(
        torch.hstack([z, z.new_zeros(len(z), 3)]), torch.hstack([centers, directions])
    )
    assert torch.equal(both.argmax(dim=1), soft_assign(z, centers).argmax(dim=1))


@given(problems(), st.sampled_from([0, 1e-30, 1e15, 1e30]))
def test_extreme_distances_stay_finite(problem, scale):
    z, centers = ((x * scale).float() for x in problem[:2])
    q = soft_assign(z, centers)
    assert_distributions(q)
    assert clustering_loss(target_distribution(q), q).isfinite()


def test_an_empty_cluster_stays_empty_and_finite():
    s = torch.tensor([[0.9, 0.1, 0.0], [0.2, 0.8, 0.0]])
    p = target_distribution(s)
    assert_distributions(p)
    assert not p[:, 2].any()
    assert clustering_loss(p, s).isfinite()


def test_a_sample_on_a_centroid_has_a_finite_gradient():
    z = torch.full((1, 2), 100.0, requires_grad=True)
    q = soft_assign(z, torch.tensor([[100.0, 100.0], [100.0, 101.0]]))
    assert_close(q, torch.tensor([[2 / 3, 1 / 3]]))
    clustering_loss(torch.tensor([[1.0, 0.0]]), q).backward()
    assert z.grad.isfinite().all()


def test_missing_views_are_left_out():
    labels = torch.tensor([[0, 0, 0], [1, -1, 1], [0, 1, -1], [2, -1, -1]])
    assert aligned_rate(labels) == pytest.approx(2 / 3)
    q = torch.tensor([[[0.2, 0.8], [torch.nan, torch.nan], [0.6, 0.4]]])
    assert_close(mean_assignment(q, ~q[..., 0].isnan()), torch.tensor([[0.4, 0.6]]))


def test_accuracy_matches_clusters_one_to_one():
    assert clustering_accuracy([0, 0, 1, 1], [5, 5, 2, 2]) == 1
    assert clustering_accuracy([0, 0, 1, 1], [0, 1, 2, 3]) == 0.5
    assert clustering_accuracy(list("aabc"), [0, 0, 0, 0]) == 0.5
