"""Process-wide switches, generators and thread limits, which a fit must leave as it found them."""

import subprocess
import sys
import threading
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from joblib import parallel_config
from numpy.testing import assert_array_equal
from pretend_gpu import pretend_gpu
from threadpoolctl import threadpool_info, threadpool_limits
from toy import dropout_autoencoder, quick

from skmvc._runtime import (
    borrowed_global_generator,
    in_threads,
    inference_device,
    isolated,
    one_thread,
    resolve_device,
)
from skmvc._sdmvc.training.stacked import can_stack
from skmvc.autoencoders import DenseAutoencoder


def threads():
    return {library["filepath"]: library["num_threads"] for library in threadpool_info()}


def cuda_switches():
    cudnn = torch.backends.cudnn
    return {"deterministic": cudnn.deterministic, "benchmark": cudnn.benchmark}


def overlap(first, second):
    """As two threads may: the first to enter is also the first to leave."""
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)


def test_overlapping_thread_limits_do_not_leak():
    with threadpool_limits(2):
        before = threads()
        with one_thread():
            assert set(threads().values()) == {1}
        overlap(one_thread(), one_thread())
        assert threads() == before


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    with threadpool_limits(2):
        yield
    torch.set_num_threads(before)


def test_items_run_side_by_side_each_on_one_thread(two_threads):
    before, both = threads(), threading.Barrier(2, timeout=60)

    def work(item):
        both.wait()
        return item, torch.get_num_threads()

    assert list(in_threads(work, range(6))) == [(item, 1) for item in range(6)]
    assert threads() == before


def test_threads_treat_overflow_as_the_caller_does(two_threads):
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        list(in_threads(np.square, np.array([1e200, 1e200])))


def test_the_first_error_in_order_is_raised(two_threads):
    before = threads()
    with pytest.raises(ValueError, match="'b'"):
        list(in_threads(int, ["1", "b", "c"]))
    assert threads() == before


def test_blocks_in_threads_give_each_row_its_own_result(data, two_threads, monkeypatch):
    model = quick().fit(data[0])
    labels, proba = model.predict(data[0]), model.predict_proba(data[0])
    monkeypatch.setattr("skmvc._sdmvc.model.model.block_size", lambda shapes: 7)
    assert_array_equal(model.predict(data[0]), labels)
    np.testing.assert_allclose(model.predict_proba(data[0]), proba, atol=1e-12)


def test_restarts_in_threads_give_the_same_result_and_leave_no_trace(data):
    model = quick(n_init=3, autoencoder=dropout_autoencoder, update_interval=10)
    expected = model.fit(data[0]).cluster_centers_
    with threadpool_limits(2), parallel_config("threading"):
        before, state = threads(), torch.get_rng_state()
        model.set_params(n_jobs=3).fit(data[0])
        assert threads() == before
    assert torch.equal(torch.get_rng_state(), state)
    assert_array_equal(model.cluster_centers_, expected)


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_cuda_is_deterministic_only_for_a_while(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    before = cuda_switches()
    assert before == {"deterministic": False, "benchmark": True}
    with pytest.raises(KeyboardInterrupt), isolated(torch.device("cuda")):  # noqa: PT012
        assert cuda_switches() == {"deterministic": True, "benchmark": False}
        raise KeyboardInterrupt
    assert cuda_switches() == before


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (torch.OutOfMemoryError("CUDA out of memory."), MemoryError),
        (RuntimeError("MPS backend out of memory (MPS allocated: 9.0 GB)"), MemoryError),
        (RuntimeError("shapes cannot be multiplied"), RuntimeError),
    ],
)
def test_only_a_full_device_is_a_memory_error(error, expected):
    with pytest.raises(expected), isolated(torch.device("cpu")):
        raise error


def test_the_mps_generator_is_seeded_and_put_back(monkeypatch):
    states = ["the caller's"]
    monkeypatch.setattr(torch.mps, "get_rng_state", lambda: states[-1])
    monkeypatch.setattr(torch.mps, "set_rng_state", states.append)
    monkeypatch.setattr(torch.mps, "manual_seed", states.append)
    with borrowed_global_generator(True, 7, torch.device("mps")):
        assert states[-1] == 7
    assert states[-1] == "the caller's"


@pytest.mark.parametrize(("device", "stacked"), [("cpu", True), ("cuda", True), ("mps", False)])
def test_mps_never_writes_gradients_into_views(device, stacked):
    data = SimpleNamespace(shapes=[(4,)], resident=[], device=torch.device(device))
    networks = [SimpleNamespace(factory=DenseAutoencoder())]
    assert can_stack(networks, data, SimpleNamespace(precision="auto")) is stacked


SWITCHES = """
import multiprocessing, torch
from operator import attrgetter
from skmvc._runtime import isolated

backends = torch.backends
OWNERS = "cuda.matmul", "mkldnn.matmul", "cudnn.conv", "cudnn.rnn"

def read():
    try:
        older = torch.get_float32_matmul_precision()
    except RuntimeError:
        older = None
    return older, *(attrgetter(owner)(backends).fp32_precision for owner in OWNERS)

def run(setting, enters):
    exec(setting)
    if enters:
        with isolated(torch.device("cuda")):
            assert read()[0] == "highest" and {"tf32", "bf16"}.isdisjoint(read()[1:3]), read()
            assert not backends.cuda.matmul.allow_tf32 and backends.cudnn.allow_tf32
    states = [read()]
    for backends.fp32_precision in "ieee", "tf32":
        states.append(read())
    return states

settings = ["pass", "torch.set_float32_matmul_precision('medium')"]
settings += ["backends.cuda.matmul.allow_tf32 = True"]
settings += [f"backends.{owner}fp32_precision = 'tf32'" for owner in ("", "cuda.matmul.")]
with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
    for setting in settings:
        assert pool.apply(run, (setting, True)) == pool.apply(run, (setting, False)), setting
"""


@pytest.mark.skipif(sys.platform != "linux", reason="each setting gets a forked process")
def test_matrix_products_are_exact_and_the_switches_keep_no_trace():
    """In other processes, since some of torch's defaults cannot be set again."""
    done = subprocess.run([sys.executable, "-c", SWITCHES], capture_output=True, text=True)
    assert not done.returncode, done.stderr


def test_a_gpu_on_which_torch_cannot_compute_counts_as_absent(monkeypatch):
    with pretend_gpu():
        assert resolve_device("auto") == inference_device("cuda") == torch.device("cuda:0")
        monkeypatch.setattr(torch, "ones", Mock(side_effect=RuntimeError("no kernel image")))
        assert resolve_device("auto").type == inference_device("cuda").type == "cpu"
        with pytest.raises(ValueError, match="too old or too new"):
            resolve_device("cuda")
