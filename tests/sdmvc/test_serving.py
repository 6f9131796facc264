"""A fitted model in forked workers, on files that are open, and without a network."""

import socket
import subprocess
import sys

import anndata
import numpy as np
import pytest
from scipy import sparse
from toy import counts, quick

from skmvc.inspection import cluster_stability
from skmvc.preprocessing._pretrained import checkpoints

FORKED = """
import os, signal
import numpy as np, torch
from skmvc import SDMVCClustering
torch.set_num_threads(2)
x = np.random.default_rng(0).normal(3 * np.eye(80)[np.arange(1500) % 3])
model = SDMVCClustering(3, random_state=0).fit(x)
torch.ones(2000, 2000).exp()
if not os.fork():
    signal.alarm(30)
    os._exit(int(not np.array_equal(model.predict(x), model.labels_)))
raise SystemExit(os.wait()[1] != 0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")
def test_a_worker_that_was_forked_after_the_fit_can_predict():
    subprocess.run([sys.executable, "-c", FORKED], check=True)


def test_a_backed_anndata_can_be_resampled_in_parallel(tmp_path):
    x = sparse.csr_matrix(counts(np.arange(90) % 3).astype(np.float32))
    anndata.AnnData(x).write_h5ad(tmp_path / "a.h5ad")
    cells = anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")
    serial, parallel = (
        cluster_stability(quick(), cells, n_resamples=2, n_jobs=n, random_state=0) for n in (1, 2)
    )
    np.testing.assert_array_equal(parallel.clusters, serial.clusters)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A socket on loopback stands for the Hub. It never answers."""
    from huggingface_hub import constants, hf_api

    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(checkpoints, "_TIMEOUT_SECONDS", 0.3)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server


@pytest.mark.parametrize("fault", ["stalls", "refuses"])
def test_a_hub_that_does_not_answer_gives_a_clear_error(hub, fault):
    if fault == "refuses":
        hub.close()
    with pytest.raises(ValueError, match="could not be downloaded from the Hugging Face Hub"):
        checkpoints.Checkpoint.find("some/encoder")


def test_a_cached_encoder_needs_no_network(hub, tmp_path):
    commit, repository = "a" * 40, tmp_path / "models--some--encoder"
    (repository / "snapshots" / commit).mkdir(parents=True)
    (repository / "snapshots" / commit / "model.safetensors").touch()
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    assert checkpoints.Checkpoint.find("some/encoder").folder().name == commit
    hub.setblocking(False)
    with pytest.raises(BlockingIOError):  # nothing has tried to connect
        hub.accept()
