import struct
import zlib
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from media import LABELS, photo_files, photos
from PIL import Image
from sklearn.metrics import adjusted_rand_score as ari
from toy import quick

import skmvc
from skmvc import Views
from skmvc._data import open_photo, read_for_fit
from skmvc.preprocessing._pretrained.choice import would_gain


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return photo_files(tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="module")
def fitted(paths):
    return quick().fit(paths)


def test_files_are_clustered_without_an_encoder(fitted, paths, tmp_path):
    assert ari(LABELS, fitted.labels_) == 1
    assert fitted.view_kinds_ == ["image"]
    preprocessor = fitted._model.views[0].preprocessor
    assert would_gain(preprocessor.layout, preprocessor.encoder) == "photo"
    skmvc.save(fitted, tmp_path / "model")
    loaded = skmvc.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(paths), fitted.predict_proba(paths))


FORMS = {
    "Path": lambda paths: list(map(Path, paths)),
    "strings": np.array,
    "Series": pd.Series,
    "polars": lambda paths: pl.DataFrame({"file": paths}),
    "opened": lambda paths: list(map(Image.open, paths)),
    "PIL": lambda paths: pd.Series(list(map(Image.fromarray, photos()))),
    "channels last": lambda paths: photos(),
    "channels first": lambda paths: np.moveaxis(photos(), -1, 1),
    "0 to 1": lambda paths: photos() / 255,
    "on disk": lambda paths: da.from_array(photos()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_result(fitted, paths, form):
    found = fitted.predict_proba(Views([FORMS[form](paths)]))
    np.testing.assert_allclose(found, fitted.predict_proba(paths))


def test_opened_images_are_not_left_loaded(fitted, paths):
    images = list(map(Image.open, paths[:5]))
    fitted.predict(images)
    assert all(image.tile for image in images)


def test_arrays_may_differ_in_size_and_be_missing(data):
    ragged = [pixels[: 10 + i % 7] for i, pixels in enumerate(photos())]
    ragged[1], ragged[2] = None, np.full((5, 5, 3), np.nan)
    model = quick().fit({"photo": ragged, "number": np.eye(3)[LABELS]})
    assert ari(LABELS, model.labels_) == 1
    assert np.flatnonzero(model.view_labels_[:, 0] < 0).tolist() == [1, 2]


def test_series_of_several_lengths_are_no_photos():
    with pytest.raises(ValueError, match="'signal' has rows of unequal length"):
        Views({"signal": [np.ones((n, 6)) for n in range(20, 30)]})


def test_blank_paths_are_missing_views(paths):
    model = quick().fit([[None, "", " ", np.nan, *paths[4:]], np.eye(3)[LABELS]])
    assert np.flatnonzero(model.view_labels_[:, 0] < 0).tolist() == [0, 1, 2, 3]


def test_an_array_is_the_same_with_its_channels_last_or_as_pil_images():
    last, first = Views([photos()]), Views([np.moveaxis(photos(), -1, 1)])
    model = quick().fit(last)
    expected = quick().fit(first).transform(first)
    np.testing.assert_allclose(model.transform(last), expected, atol=1e-4)
    images = Views([list(map(Image.fromarray, photos()))])
    np.testing.assert_allclose(model.transform(images), expected, atol=1e-4)


def test_a_photo_is_turned_upright(tmp_path):
    upright, exif = Image.fromarray(photos()[0]), Image.Exif()
    exif[0x0112] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(open_photo(tmp_path / "a.png", 32), upright)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK", "I;16", "F", "1"])
def test_every_mode_becomes_rgb(tmp_path, mode):
    grey = np.array([[0, 255], [255, 0]], np.uint8)
    wide = mode == "I;16"
    image = Image.fromarray(grey * np.uint16(257)) if wide else Image.fromarray(grey).convert(mode)
    image.save(tmp_path / "a.tiff")
    np.testing.assert_array_equal(open_photo(tmp_path / "a.tiff", 32), np.dstack([grey] * 3))


def test_what_is_transparent_is_white():
    assert open_photo(Image.new("RGBA", (4, 4), (9, 9, 9, 0)), 32).getpixel((0, 0)) == (255,) * 3


def test_a_large_photo_is_reduced(tmp_path):
    Image.new("RGB", (1200, 900)).save(tmp_path / "a.jpg")
    assert 32 <= min(open_photo(tmp_path / "a.jpg", 32).size) < 64


def _claiming(png, side):
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (None, "no file"),
        (lambda png: b"<html>", "cannot be read"),
        (lambda png: png[:200], "truncated"),
        (lambda png: _claiming(png, 9000), "80,000,000"),
        (lambda png: _claiming(png, 60000), "80,000,000"),
    ],
)
def test_a_bad_file_is_named(paths, tmp_path, damage, cause):
    bad = tmp_path / "bad.png"
    if damage:
        bad.write_bytes(damage(Path(paths[0]).read_bytes()))
    with pytest.raises(ValueError, match=r"view 'pic', row 7: .*bad\.png") as error:
        quick().fit({"pic": [None, *paths[:6], bad, *paths[8:]]})
    assert cause in str(error.value)


def test_file_names_beside_other_columns_stay_ids(data):
    table = pd.DataFrame(data[0][0]).assign(file=[f"{i}.jpg" for i in range(150)])
    with pytest.warns(UserWarning, match="id column.*'file'"):
        assert ari(data[1], quick().fit({"table": table}).labels_) == 1


def test_an_encoder_says_that_it_leaves_those_out(paths):
    table = pd.DataFrame({"file": paths, "size": LABELS + 0.5})
    with pytest.warns(UserWarning, match="id column|names photos") as caught:
        read_for_fit(table, None, pretrained=True)
    assert "'file' of view 'view0' names photos" in str(caught[0].message)


def test_images_beside_other_columns_are_refused():
    table = pd.DataFrame({"size": LABELS, "pic": pd.Series(list(map(Image.fromarray, photos())))})
    with pytest.raises(TypeError, match="'pic'.*view of its own"):
        quick().fit(table)
