"""The default encoders themselves, which are downloaded."""

import numpy as np
import pytest
from sklearn.datasets import load_sample_images
from sklearn.metrics import adjusted_rand_score as ari
from toy import quick

import skmvc
from skmvc._data import read_for_fit
from skmvc.preprocessing._pretrained import choice

pytestmark = pytest.mark.download

# No two of a topic share a word that matters, so counting words could not part them.
FOOD = [
    *["Simmer the onions in butter", "This bakery sells wonderful bread"],
    *["We ate noodles for dinner", "Add garlic to the sauce", "A recipe for lemon cake"],
    "Grilled fish with rice",
]
SPORT = [
    *["The striker scored twice", "Our team won the championship", "A referee stopped play"],
    *["He is the best goalkeeper", "Fans filled the football stadium", "The coach was sacked"],
]
LABELS = np.repeat([0, 1], 6)


def test_text_is_clustered_by_its_meaning(tmp_path):
    model = quick(2, pretrained=True).fit(FOOD + SPORT)
    assert ari(LABELS, model.labels_) == 1
    assert model._model.preprocessors[0].encoder.checkpoint.name == choice._ENGLISH
    skmvc.save(model, tmp_path / "model")
    found = skmvc.load(tmp_path / "model").predict(["Tomato soup", "A late penalty"])
    assert found.tolist() == model.labels_[[0, -1]].tolist()


def test_photos_are_clustered_by_their_subject():
    """Each is cropped, and its colours are swapped about."""
    crops = [
        np.roll(image[20 * i : 300 + 20 * i, 100 + 9 * i : 450], i, axis=2)
        for image in load_sample_images().images
        for i in range(6)
    ]
    assert ari(LABELS, quick(2, pretrained=True).fit({"photo": crops}).labels_) == 1


@pytest.mark.parametrize(
    "text", ["Die Mannschaft gewann das Endspiel deutlich", "วันนี้ฝนตกหนักมากที่กรุงเทพ"]
)
def test_some_texts_in_another_language_get_the_multilingual_encoder(text):
    [view] = read_for_fit([*FOOD, *SPORT, text], None).samples.views
    assert choice._text_default(view) == choice._MULTILINGUAL
