"""The optimiser, against torch's own class."""

import subprocess
import sys

import torch
from toy import training_settings

from skmvc import SDMVCClustering
from skmvc._sdmvc.training.adam import Adam


def default_settings():
    return training_settings(SDMVCClustering(device="cpu"), 9)


def test_it_equals_torchs_as_the_rate_decays_and_gradients_come_and_go():
    settings, generator = default_settings(), torch.Generator().manual_seed(0)
    weights, expected = ([torch.ones(3, 2), torch.ones(4), torch.ones(1)] for _ in range(2))
    ours = Adam(weights, settings)
    theirs = torch.optim.Adam(expected, settings.learning_rate, fused=True)
    for active in [0], [0, 1], [1], [], [0, 1]:
        ours.zero_grad()
        theirs.zero_grad()
        for i in active:
            weights[i].grad = torch.randn(weights[i].shape, generator=generator) * 1e-7
            expected[i].grad = weights[i].grad.clone()
        ours.step()
        theirs.step()
        ours.rate *= 0.5
        theirs.param_groups[0]["lr"] *= 0.5
    torch.testing.assert_close(weights, expected, rtol=0, atol=0)
    assert [bool((weight != 1).all()) for weight in weights] == [True, True, False]


def test_flushing_drops_only_vanishing_momentum():
    optimizer = Adam([torch.zeros(3)], default_settings())
    [momentum] = optimizer.momenta
    momentum.copy_(torch.tensor([1e-30, -1e-30, -1e-20]))
    optimizer.flush()
    assert torch.equal(momentum, torch.tensor([0, 0, -1e-20]))


def test_a_first_fit_does_not_import_torchs_compiler():
    program = """
import sys
from sklearn.datasets import make_blobs
from skmvc import SDMVCClustering
SDMVCClustering(3, device="cpu", random_state=0).fit(make_blobs(60, random_state=0)[0])
print(sorted({"torch._dynamo", "sympy"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert done.stdout.strip() == b"[]"
