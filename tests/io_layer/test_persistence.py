import gzip
import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.compose import make_column_selector
from sklearn.exceptions import NotFittedError
from torch import nn
from toy import counts, dropout_autoencoder, frames, images, quick

from skmvc import load, save
from skmvc.autoencoders import ConvAutoencoder, DenseAutoencoder

KEPT = Path(__file__).parents[1] / "data"


def reloaded(model, folder, **options):
    save(model, folder / "model")
    return load(folder / "model", **options)


def assert_same_results(model, other, X):
    for method in ("predict_proba_views", "transform", "view_agreement", "score"):
        assert_array_equal(getattr(other, method)(X), getattr(model, method)(X))
    assert vars(other).keys() == vars(model).keys()
    assert_equal(*({k: v for k, v in vars(m).items() if k.endswith("_")} for m in (model, other)))


def test_a_version_1_file_loads_for_good():
    """Never regenerate these files: they stand for the models that users have saved."""
    model = load(KEPT / "version1.skmvc")
    with np.load(KEPT / "version1_expected.npz") as expected:
        views = {name: expected[name] for name in model.view_names_}
        assert_array_equal(model.predict(views), model.labels_)
        for method in ("predict", "predict_proba_views", "transform", "view_agreement"):
            assert_allclose(getattr(model, method)(views), expected[method], atol=1e-7)


def test_every_kind_of_view_comes_back(data, tmp_path):
    views, labels = data
    X = frames(views) | {
        "words": counts(labels),
        "edges": images(labels, (6, 6)),
        "pixels": images(labels, (2, 6, 6)),
        "constant": np.ones((150, 2)),
    }
    networks = dict.fromkeys(X, DenseAutoencoder((8,))) | {"pixels": ConvAutoencoder((2,), (3,))}
    model = quick(autoencoder=networks, pretrain_epochs=1).fit(X)
    loaded = reloaded(model, tmp_path)
    assert_same_results(model, loaded, X)
    assert repr(loaded) == repr(model)


@pytest.mark.parametrize(
    "params",
    [
        {"views": {"a": slice("rna0", "rna5"), "b": ["protein0", "protein1"]}},
        {"views": [make_column_selector("rna"), np.arange(12, 19)], "scale": ("unit", None)},
        {"init": list("abc") * 50, "random_state": np.random.RandomState(0)},
        {"init": pd.Series(list("abc") * 50, [f"cell{i}" for i in range(150)])[::-1]},
        {
            "views": {"a": range(12), "b": range(12, 19)},
            "view_weights": pd.Series({"b": 3, "a": 1}),
        },
    ],
)
def test_parameters_come_back(data, tmp_path, params):
    table = pd.concat(frames(data[0]).values(), axis=1)
    model = quick(**params).set_output(transform="pandas").fit(table)
    loaded = reloaded(model, tmp_path)
    assert_same_results(model, loaded, table)
    pd.testing.assert_frame_equal(loaded.fit_transform(table), model.fit_transform(table))


def test_the_caller_supplies_a_custom_factory(data, tmp_path):
    factories = [dropout_autoencoder, "auto"]
    model = quick(autoencoder=factories).fit(data[0])
    assert_same_results(model, reloaded(model, tmp_path, autoencoder=factories), data[0])
    with pytest.raises(ValueError, match="'view0'.*dropout_autoencoder.*autoencoder=factory"):
        load(tmp_path / "model")
    with pytest.raises(ValueError, match="do not fit the autoencoder"):
        load(tmp_path / "model", autoencoder=lambda s, d: (nn.Linear(*s, d), nn.Linear(d, *s)))


def test_a_failed_save_leaves_the_old_file(model, tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError("No space left on device")

    (tmp_path / "model").write_bytes(b"old")
    with pytest.raises(NotFittedError):
        save(quick(), tmp_path / "model")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        save(model, tmp_path / "model")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def edit(path, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(entries["model.json"])
    change(header)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in (entries | {"model.json": json.dumps(header)}).items():
            archive.writestr(name, content)


def dense(*sizes):
    return {"dense": {"dict": [["hidden_layer_sizes", list(sizes)]]}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda h: h.update(format_version=99), "format version 99.*Upgrade"),
        (lambda h: h.update(format="other"), "another format"),
        (lambda h: h.pop("views"), "not a whole model"),
        (lambda h: h["views"][0]["centers"].update(shape=[10**9, 10**9]), "has shape"),
        (lambda h: h["views"][0]["centers"].update(dtype="O"), "has shape"),
        (lambda h: h["views"][0].update(factory=dense(10**5, 10**5)), "do not fit its layers"),
        (lambda h: h["views"][0].update(factory=dense(10**30)), "not a whole model"),
        (lambda h: h["views"][0].update(factory=dense(*[1] * 10**5)), "more layers"),
        (lambda h: h["views"][0]["layout"].update(shape=[10**12]), "does not fit its shape"),
    ],
)
def test_altered_files_are_refused(model, tmp_path, change, message):
    save(model, tmp_path / "model")
    edit(tmp_path / "model", change)
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "model")


def test_damaged_and_foreign_files_are_refused(model, tmp_path):
    path = tmp_path / "model"
    save(model, path)
    whole = path.read_bytes()
    edit(path, len, zipfile.ZIP_DEFLATED)
    flipped = bytearray(whole)
    flipped[whole.index(model.view_importances_.tobytes())] ^= 1
    foreign = [pickle.dumps(model), (KEPT / "version1_expected.npz").read_bytes()]
    for content in [
        path.read_bytes(),
        b"",
        whole[:100],
        whole[:-30],
        whole[500:],
        flipped,
        *foreign,
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a whole model written by skmvc"):
            load(path)


def test_a_model_predicts_without_its_device(model, data, tmp_path):
    save(model, tmp_path / "model")
    edit(tmp_path / "model", lambda header: header["params"].update(device="cuda:99"))
    assert_array_equal(load(tmp_path / "model").predict(data[0]), model.labels_)


def with_activation(activation):
    def factory(shape, dim):
        encoder = nn.Sequential(nn.Linear(*shape, 16), activation(), nn.Linear(16, dim))
        return encoder, nn.Linear(dim, *shape)

    return factory


def test_a_wrong_factory_is_refused_even_if_the_weights_fit(data, tmp_path):
    model = quick(autoencoder=with_activation(nn.ReLU)).fit(data[0])
    same = reloaded(model, tmp_path, autoencoder=with_activation(nn.ReLU))
    assert_same_results(model, same, data[0])
    for other in (nn.Tanh, nn.LeakyReLU):
        with pytest.raises(ValueError, match="another autoencoder for view 'view0'"):
            load(tmp_path / "model", autoencoder=with_activation(other))
    with pytest.raises(ValueError, match="Add brackets"):
        load(tmp_path / "model", autoencoder=DenseAutoencoder)


def test_without_a_fingerprint_the_factorys_name_is_compared(data, tmp_path):
    model = quick(autoencoder=dropout_autoencoder).fit(data[0])
    save(model, tmp_path / "model")
    edit(tmp_path / "model", lambda h: [view.update(fingerprint=None) for view in h["views"]])
    assert_same_results(model, load(tmp_path / "model", autoencoder=dropout_autoencoder), data[0])
    with pytest.warns(UserWarning, match="dropout_autoencoder.*cannot be checked"):
        load(tmp_path / "model", autoencoder=lambda *sizes: dropout_autoencoder(*sizes))


def test_a_factory_that_the_model_does_not_use_is_reported(model, data, tmp_path):
    with pytest.warns(UserWarning, match="DenseAutoencoder.*is ignored"):
        loaded = reloaded(model, tmp_path, autoencoder=dropout_autoencoder)
    assert_same_results(model, loaded, data[0])


@pytest.mark.parametrize("opener", [open, gzip.open])
def test_open_binary_files(model, data, tmp_path, opener):
    with opener(tmp_path / "model", "wb") as file:
        file.write(b"before")
        save(model, file)
        assert not file.closed
    with opener(tmp_path / "model", "rb") as file:
        file.read(6)
        assert_same_results(model, load(file), data[0])
        assert not file.closed


def test_text_files_and_empty_streams_are_refused(model):
    with pytest.raises(TypeError, match="mode 'wb'"):
        save(model, io.StringIO())
    with pytest.raises(TypeError, match="mode 'rb'"):
        load(io.StringIO())
    with pytest.raises(ValueError, match="The file is not a whole model"):
        load(io.BytesIO())


def test_a_bad_destination_is_named(model, tmp_path):
    with pytest.raises(FileNotFoundError, match="folder .*absent does not exist"):
        save(model, tmp_path / "absent" / "model")
    with pytest.raises((IsADirectoryError, PermissionError)) as caught:
        save(model, tmp_path)
    assert caught.value.filename == str(tmp_path.resolve())
