"""``pretrained=`` and ``memory=``, with tiny encoders in folders, so no test needs a network."""

import json
import pickle
import shutil
import sys
import zipfile

import huggingface_hub
import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from media import LABELS, MAX_TOKENS, photo_encoder, photo_files, photos, text_encoder, texts
from PIL import Image
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.model_selection import GridSearchCV
from toy import quick

import skmvc
from skmvc import Views, inspection
from skmvc._data import read_for_fit
from skmvc.preprocessing._pretrained import choice
from skmvc.preprocessing._pretrained.networks import PhotoNetwork, TextNetwork

N = len(LABELS)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    make = tmp_path_factory.mktemp
    return {"photo": photo_encoder(make("photo")), "text": text_encoder(make("text"))}


@pytest.fixture(scope="module")
def X(tmp_path_factory):
    return Views({"photo": photo_files(tmp_path_factory.mktemp("files")), "text": texts()})


@pytest.fixture(scope="module")
def fitted(folders, X):
    return quick(pretrained=folders).fit(X)


@pytest.fixture
def encoded(monkeypatch):
    """The size of each block that a network gets."""
    sizes = []
    for network in PhotoNetwork, TextNetwork:

        def counting(self, items, call=network.__call__):
            sizes.append(len(items))
            return call(self, items)

        monkeypatch.setattr(network, "__call__", counting)
    return sizes


@pytest.fixture
def hub(monkeypatch, folders):
    """A Hub whose default models are the tiny ones. It records what it is asked for."""
    requests = []

    def download(name, revision, allow_patterns, tqdm_class=None, local_files_only=False):
        if local_files_only:
            raise OSError("not cached")
        requests.append((name, revision, allow_patterns))
        if "/" not in name:
            raise OSError("not found")
        return folders["photo" if name == choice._PHOTOS else "text"]

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(huggingface_hub, "model_info", lambda *args, **kwargs: None)
    return requests


def test_a_photo_and_its_caption(fitted, X):
    assert fitted.view_kinds_ == ["embedding", "embedding"]
    assert ari(LABELS, fitted.labels_) == 1
    assert ari(LABELS, fitted.predict({"photo": photos(seed=1)})) == 1
    assert ari(LABELS, fitted.predict({"text": texts(seed=1)})) > 0.8


def test_true_encodes_text_and_photos_and_nothing_else(hub, capsys):
    X = {
        "photo": photos(),
        "text": texts(),
        "size": np.array(list("SML"))[LABELS],
        "x": np.eye(3)[LABELS],
    }
    X["signals"] = np.tile(X["x"][:, None], (1, 40, 1))
    state = torch.get_rng_state()
    model = quick(pretrained=True).fit(X)
    names = [p.encoder and p.encoder.checkpoint.name for p in model._model.preprocessors]
    assert names == [choice._PHOTOS, choice._ENGLISH, None, None, None]
    assert not any("*.py" in patterns or "*.bin" in patterns for _, _, patterns in hub)
    assert torch.equal(state, torch.get_rng_state())
    assert capsys.readouterr() == ("", "")


def test_nothing_is_downloaded_unasked(hub, X):
    quick().fit(X)
    assert not hub


@pytest.mark.parametrize(
    "strings",
    [
        [f"{'abcdef'[i % 6]}{'abcdefghij'[i // 6]}x" for i in range(N)],
        ["the very soup", "a goal today", "some senate vote"] * 20,
    ],
)
def test_names_and_recurring_phrases_are_text_to_an_encoder(strings):
    [view] = read_for_fit({"text": strings}, None, pretrained=True).samples.views
    assert view.types == ("text",)


def test_a_tables_text_columns_are_one_text(folders):
    table = pd.DataFrame({"title": texts(), "body": texts(seed=1)})
    table.loc[3, "title"] = None
    joined = (table["title"].fillna("") + " " + table["body"]).tolist()
    model, single = (quick(pretrained={"view0": folders["text"]}).fit(x) for x in (table, joined))
    np.testing.assert_allclose(model.transform(table), single.transform(joined), atol=1e-3)


def test_a_tables_other_columns_count_beside_its_text(folders, tmp_path):
    rng, size = np.random.default_rng(0), np.arange(2 * N) // N
    table = pd.DataFrame({"size": size + rng.normal(0, 0.01, 2 * N), "shop": "north"})
    table["text"] = texts(np.tile(LABELS, 2))
    table.loc[0, "text"] = " "
    model = quick(6, pretrained={"view0": folders["text"]}).fit(table)
    assert model.view_kinds_ == ["table"]
    assert ari(3 * size + np.tile(LABELS, 2), model.labels_) > 0.8
    skmvc.save(model, tmp_path / "model")
    found = skmvc.load(tmp_path / "model").predict(table.assign(shop="North")[::-1])
    np.testing.assert_array_equal(found[::-1], model.labels_)
    assert {"size", "text: soup"} <= set(inspection.describe_clusters(model, table)["feature"])


def test_words_tell_apart_what_the_english_encoder_does_not_know(hub):
    jargon = texts(topics=["qux quy quz", "blip blop blap", "zorp zarp zurp"], common="the")
    model = quick(pretrained=True).fit(jargon)
    assert (model.view_kinds_, ari(LABELS, model.labels_)) == (["documents"], 1)
    alone = quick(pretrained=True, scale="embedding").fit(jargon)
    assert ari(LABELS, alone.labels_) < 0.2


def test_the_end_of_a_long_document_counts(folders):
    opening = "the very " * MAX_TOKENS
    long = [opening + " ".join([text] * 8) for text in texts()]
    assert ari(LABELS, quick(pretrained={"view0": folders["text"]}).fit(long).labels_) > 0.8
    network = TextNetwork(folders["text"], torch.device("cpu"))
    passages = network._passages(long[0])
    assert "".join(passages) == long[0]
    assert max(len(passage.split()) for passage in passages) <= MAX_TOKENS - 2


def test_blank_texts_and_photos_are_missing_views(folders):
    pixels, captions = photos().astype(float), texts()
    pixels[0], captions[1], captions[2] = np.nan, None, "  "
    model = quick(pretrained=folders).fit({"photo": pixels, "text": captions})
    assert np.argwhere(model.view_labels_ < 0).tolist() == [[0, 0], [1, 1], [2, 1]]
    assert ari(LABELS, model.labels_) == 1


def test_photos_of_odd_shapes(fitted):
    odd = [Image.new("RGB", size, (210, 30, 30)) for size in [(1, 1), (5000, 3), (3, 900)]]
    assert set(fitted.predict({"photo": odd})) == {fitted.labels_[LABELS == 0][0]}


def test_clusters_are_described_by_their_words(fitted, X):
    table = inspection.describe_clusters(fitted, X)
    assert set(table["view"]) == {"text"}
    food = table[table["cluster"] == fitted.labels_[LABELS == 0][0]]
    assert food["feature"].iloc[0] in {"bread", "soup", "rice", "cheese", "salad", "butter"}


def test_a_sample_is_encoded_once_in_a_fit_and_all_that_follows(folders, X, encoded, tmp_path):
    model = quick(pretrained=folders, n_init=2, max_samples=40)
    model.fit_transform(X)
    merged = model.with_labels(X, np.minimum(model.labels_, 1))
    assert merged.pretrained == folders
    model.with_labels(X, 2 - model.labels_).predict(X)
    inspection.report(model, X, tmp_path / "report.html", n_resamples=2)
    assert sum(encoded) == 2 * N
    assert max(encoded[:4]) == PhotoNetwork.block_size


def test_a_stability_run_encodes_once_even_in_other_processes(folders, X, encoded, monkeypatch):
    def elsewhere(calls, n_jobs, are_picklable):
        return [f(*pickle.loads(pickle.dumps(args))) for f, args, _ in calls]

    monkeypatch.setattr(sys.modules[inspection.cluster_stability.__module__], "in_jobs", elsewhere)
    result = inspection.cluster_stability(quick(pretrained=folders), X, n_resamples=2)
    assert sum(encoded) == 2 * N
    assert result.clusters.min() > 0.9


def test_memory_carries_encodings_across_a_search(folders, X, encoded, tmp_path):
    memory = joblib.Memory(str(tmp_path))
    model = quick(pretrained=folders, memory=memory)
    search = GridSearchCV(model, {"n_clusters": [2, 3]}, cv=2, error_score="raise").fit(X)
    model.set_params(memory=tmp_path).fit(X)
    assert (search.best_params_, sum(encoded)) == ({"n_clusters": 3}, 2 * N)
    memory.clear(warn=False)
    model.fit(X)
    assert sum(encoded) == 4 * N


def test_memory_notices_another_file_or_encoder(folders, encoded, tmp_path):
    paths = photo_files(tmp_path)
    model = quick(pretrained={"view0": folders["photo"]}, memory=tmp_path).fit(paths)
    Image.new("RGB", (9, 9)).save(paths[0])
    model.fit(paths)
    assert sum(encoded) == N + 1
    model.set_params(pretrained={"view0": photo_encoder(tmp_path / "other", seed=1)}).fit(paths)
    assert sum(encoded) == 2 * N + 1


def test_a_model_keeps_no_more_encodings_than_its_largest_call_had(fitted):
    fitted.predict({"text": texts(seed=5)})
    assert len(fitted._model.preprocessors[1].encoder._recent) == N
    assert not pickle.loads(pickle.dumps(fitted))._model.preprocessors[1].encoder._recent


def test_a_saved_model_names_its_encoders_and_predicts_from_raw_input(hub, folders, X, tmp_path):
    model = quick(pretrained=True, memory=tmp_path).fit(X)
    skmvc.save(model, tmp_path / "model")
    saved = json.loads(zipfile.ZipFile(tmp_path / "model").read("model.json"))
    photo = {"name": choice._PHOTOS, "revision": folders["photo"].name}
    assert saved["views"][0]["encoder"]["checkpoint"] == photo
    hub.clear()
    loaded = skmvc.load(tmp_path / "model")
    assert not hub
    assert loaded.memory is None
    np.testing.assert_allclose(loaded.predict_proba(X[:7]), model.predict_proba(X)[:7], atol=1e-4)
    assert hub[0][:2] == tuple(photo.values())


def test_a_folder_may_move_but_not_change(folders, tmp_path):
    folder = shutil.copytree(folders["text"], tmp_path / "encoder")
    model = quick(pretrained={"view0": folder}).fit(texts())
    skmvc.save(model, tmp_path / "model")
    loaded = skmvc.load(tmp_path / "model")
    text_encoder(folder, seed=1)
    with pytest.raises(ValueError, match="changed since the fit"):
        loaded.predict(texts())
    loaded.set_params(pretrained={"view0": folders["text"]})
    np.testing.assert_array_equal(loaded.predict(texts()), model.labels_)


def test_code_in_a_folder_is_not_run(folders, tmp_path):
    folder = shutil.copytree(folders["text"], tmp_path / "encoder")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Module: ...")
    module = {"idx": 0, "name": "0", "path": "", "type": "own.Module"}
    (folder / "modules.json").write_text(json.dumps([module]))
    with pytest.raises(ValueError, match="cannot be loaded"):
        quick(pretrained={"view0": folder}).fit(texts())
    assert not (tmp_path / "ran").exists()


def test_pickled_weights_are_refused(folders, tmp_path):
    folder = shutil.copytree(folders["text"], tmp_path / "encoder")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(ValueError, match="safetensors"):
        quick(pretrained={"view0": folder}).fit(texts())


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"pretrained": "a/b"}, "'pretrained' parameter must be a boolean or a dict"),
        ({"pretrained": {"caption": True}}, "names \\['caption'\\], but the views are"),
        ({"pretrained": {"x": True}}, "'x', which holds neither"),
        ({"pretrained": {"text": 3}}, "give view 'text' the name"),
        ({"pretrained": {"text": "./nowhere"}}, "'text'.*no folder './nowhere'"),
        ({"pretrained": {"text": "unknown"}}, "'text'.*'unknown' is not a folder, and could not"),
        ({"pretrained": {"photo": "a/text-model"}}, "as the photo encoder of view 'photo'"),
        ({"pretrained": {"text": choice._PHOTOS}}, "as the text encoder of view 'text'"),
        ({"pretrained": True, "scale": ["auto", "text", "auto"]}, "'text'.*has encoded it"),
        ({"memory": 3}, "'memory' parameter"),
    ],
)
def test_mistakes_are_named(hub, params, message):
    with pytest.raises(ValueError, match=message):
        quick(**params).fit({"photo": photos(), "text": texts(), "x": np.eye(3)[LABELS]})


def test_a_missing_library_is_named(hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ImportError, match=r"sentence.transformers.*skmvc\[pretrained\]"):
        quick(pretrained=True).fit(texts())
    assert not hub


def test_progress_is_shown(folders, X, capsys):
    quick(pretrained=folders, verbose=1).fit(X)
    assert "encoding photo" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["ViTMAE", "IJepa"])
def test_networks_that_mask_patches_or_lack_a_class_token(tmp_path, name):
    import transformers

    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = getattr(transformers, f"{name}Config")(image_size=16, patch_size=8, **sizes)
    with torch.random.fork_rng():
        getattr(transformers, f"{name}Model")(config).save_pretrained(tmp_path)
    transformers.ViTImageProcessorPil(size={"height": 16, "width": 16}).save_pretrained(tmp_path)
    network, black = PhotoNetwork(tmp_path, torch.device("cpu")), Image.new("RGB", (16, 16))
    spotted = black.copy()
    spotted.paste("white", (8, 8, 16, 16))
    vectors = network([black, *[spotted] * 6])
    assert np.ptp(vectors[1:], axis=0).max() < 1e-5
    assert np.linalg.norm(vectors[0] - vectors[1]) > 1e-3
