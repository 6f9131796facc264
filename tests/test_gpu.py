import os
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from pretend_gpu import pretend_gpu
from toy import blobs, images, quick

import skmvc
from skmvc import _runtime
from skmvc._sdmvc.training.data import TrainingData
from skmvc.metrics import clustering_accuracy


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(1, 1, "cuda"), (0, 1, "cpu"), (0, 0, "cpu")]
)
def test_auto_takes_cuda_but_never_mps(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: bool(mps))
    if not cuda:
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pretend_gpu() if cuda else nullcontext():
        assert _runtime.resolve_device("auto").type == expected


@pytest.mark.gpu
@pytest.mark.parametrize("optimized", [False, True])
@pytest.mark.parametrize("params", [{}, {"projection_dim": None}, {"init": "k-means"}])
def test_the_gpu_matches_the_cpu(params, optimized):
    views, labels = blobs((200,) * 3)
    views.append(images(labels, (9, 9)))
    views[0][::5] = np.nan
    cpu = quick(**params).fit(views)
    gpu = quick(device="cuda", cuda_optimizations=optimized, **params).fit(views)
    assert clustering_accuracy(cpu.labels_, gpu.labels_) > 0.99
    on_gpu = gpu.predict_proba(views)
    np.testing.assert_allclose(gpu.set_params(device="cpu").predict_proba(views), on_gpu, atol=1e-9)


@pytest.mark.gpu
@pytest.mark.parametrize("pinned", [False, True])
def test_streaming_to_the_gpu(data, monkeypatch, pinned):
    monkeypatch.setattr(TrainingData, "_fits", lambda self: False)
    labels = quick(device="cuda", cuda_optimizations=pinned).fit_predict(data[0])
    assert clustering_accuracy(data[1], labels) == 1


@pytest.mark.gpu
def test_a_model_from_the_gpu_loads_without_one(data, tmp_path):
    skmvc.save(quick(device="cuda", views=[12, 7]).fit(np.hstack(data[0])), tmp_path / "model")
    np.save(tmp_path / "x", np.hstack(data[0]))
    script = (
        "import numpy, skmvc; model = skmvc.load('model');"
        "assert (model.predict(numpy.load('x.npy')) == model.labels_).all()"
    )
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=hidden).returncode == 0
