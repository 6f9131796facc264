import numpy as np
from scipy.spatial.distance import pdist

from skmvc.inspection._drawing import _oklab, palette, shorten, shorten_names, tsne


def test_long_names_stay_distinct():
    names = [f"{'left ' * 20}{middle}{' right' * 20}" for middle in ["heart", "liver", "liver"]]
    short = shorten_names([*names, "a\nb", "a b", "short"], 36)
    assert len(set(short)) == 6
    assert max(map(len, short)) < 40
    assert "heart" in short[0]
    assert short[-1] == "short"
    assert shorten("one\x07two\n three", 10) == "one two t…"


def test_thirty_colors_differ_as_much_as_the_first_ten():
    colors = palette(30)
    assert colors[:12] == palette(12)
    positions = _oklab(np.array([list(bytes.fromhex(color[1:])) for color in colors]))
    assert pdist(positions).min() == pdist(positions[:10]).min() > 0.09


def test_identical_rows_have_one_place():
    x = np.random.default_rng(0).normal(size=(20, 4))
    points = tsne(np.tile(x, (2, 1)))
    assert np.array_equal(points[:20], points[20:])
    assert tsne(x[:2, :1]).shape == (2, 2)
