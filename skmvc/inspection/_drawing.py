"""What the plots and the report draw alike: maps, trees, colours and shortened text.

Nothing here needs matplotlib.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import dendrogram
from sklearn.manifold import TSNE

MISSING_COLOR = "#c8ccd0"  # for missing values and pooled rare levels; ``palette`` has no grey

_PERPLEXITY = 30
_MIN_ROWS_FOR_TSNE = 5
_LEAF_SPACING = 10  # in SciPy's dendrogram
_TEXT_LENGTH = 60  # characters
_CONTEXT = 4  # characters that are kept before the place where two long names first differ

# From the schemes of Paul Tol, who chose them with the colour-blind in mind.
_FIRST_COLORS = [
    *["#0077bb", "#ee7733", "#009988", "#ee3377", "#999933"],
    *["#33bbee", "#882255", "#ddaa33", "#332288", "#117733"],
]
# The two linear maps from linear sRGB to Oklab (Ottosson 2020), with a cube root between them.
_RGB_TO_CONES = np.array([[0.412, 0.536, 0.051], [0.212, 0.681, 0.107], [0.088, 0.282, 0.630]])
_CONES_TO_OKLAB = np.array([[0.210, 0.794, -0.004], [1.978, -2.429, 0.451], [0.026, 0.783, -0.809]])
_LIGHTNESS, _MIN_CHROMA = (0.35, 0.85), 0.06  # in Oklab: neither black, nor white, nor grey


def tsne(x: np.ndarray) -> np.ndarray:
    """Place rows in two dimensions by t-SNE. Identical rows are placed once, or would fan out."""
    distinct, inverse = np.unique(x.astype(np.float32), axis=0, return_inverse=True)
    points = np.pad(distinct, [(0, 0), (0, max(2 - x.shape[1], 0))])
    if len(points) >= _MIN_ROWS_FOR_TSNE:
        perplexity = min(_PERPLEXITY, len(points) / 4)
        points = TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(points)
    return points[inverse.ravel(), :2]


def central_points(points: np.ndarray, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Return each cluster's point that is nearest its median; NaN for a cluster without points.

    The mean would not do, since it may lie between two parts of the cluster.
    """
    centers = np.full((n_clusters, points.shape[1]), np.nan)
    for cluster in np.unique(labels):
        members = points[labels == cluster]
        distances = np.abs(members - np.median(members, axis=0)).sum(axis=1)
        centers[cluster] = members[distances.argmin()]
    return centers


def linkage_of_clusters(linkage: np.ndarray, leaf_labels: np.ndarray) -> np.ndarray:
    """Return the top of a SciPy linkage, as a linkage over the clusters of one of its levels."""
    node_in_top = leaf_labels.tolist()  # for each node of ``linkage``
    sizes, top = [1] * (leaf_labels.max() + 1), []
    for left, right, height, _ in linkage:
        a, b = node_in_top[int(left)], node_in_top[int(right)]
        if a == b:  # a merge within a cluster
            node_in_top.append(a)
        else:
            node_in_top.append(len(sizes))
            sizes.append(sizes[a] + sizes[b])
            top.append((min(a, b), max(a, b), height, sizes[-1]))
    return np.array(top, dtype=float).reshape(-1, 4)


class Dendrogram(NamedTuple):
    """The lines of a tree. Each merge is a fork, drawn through four corners."""

    order: list[int]  # the cluster in each row
    rows: np.ndarray  # of the corners, with shape (n_merges, 4); the first cluster is in row 0
    heights: np.ndarray  # likewise


def lay_out_tree(linkage: np.ndarray) -> Dendrogram:
    """Lay out a SciPy linkage, which is empty for a single cluster."""
    if not len(linkage):
        return Dendrogram([0], np.empty((0, 4)), np.empty((0, 4)))
    drawing = dendrogram(linkage, no_plot=True)
    rows = np.array(drawing["icoord"]) / _LEAF_SPACING - 0.5
    return Dendrogram(drawing["leaves"], rows, np.array(drawing["dcoord"]))


def palette(n_colors: int) -> list[str]:
    """Return colours as "#rrggbb". A longer palette begins with the colours of a shorter one.

    After the first ten, each is the colour that looks least like all before it (Glasbey et al.
    2007).
    """
    colors = _FIRST_COLORS[:n_colors]
    steps = np.arange(0, 256, 17)
    candidates = np.stack(np.meshgrid(steps, steps, steps), axis=-1).reshape(-1, 3)
    lightness, a, b = _oklab(candidates).T
    is_usable = (_LIGHTNESS[0] < lightness) & (lightness < _LIGHTNESS[1])
    candidates = candidates[is_usable & (np.hypot(a, b) > _MIN_CHROMA)]

    positions, nearest = _oklab(candidates), np.full(len(candidates), np.inf)
    for i in range(n_colors):
        if i == len(colors):
            colors.append("#{:02x}{:02x}{:02x}".format(*candidates[nearest.argmax()]))
        rgb = np.array(list(bytes.fromhex(colors[i].removeprefix("#"))))
        nearest = np.minimum(nearest, np.linalg.norm(positions - _oklab(rgb), axis=1))
    return colors


def _oklab(rgb: np.ndarray) -> np.ndarray:
    """Convert sRGB, from 0 to 255, to a space whose distances are those that the eye sees."""
    linear = (rgb / 255) ** 2.2
    return np.cbrt(linear @ _RGB_TO_CONES.T) @ _CONES_TO_OKLAB.T


def shorten(text: object, length: int = _TEXT_LENGTH) -> str:
    """Put text on one line, and cut it to ``length`` characters."""
    line = _one_line(text)
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def shorten_names(names: Iterable[object], length: int = _TEXT_LENGTH) -> list[str]:
    """Shorten each name to about ``length`` characters, so that no two are the same."""
    lines = [_one_line(name) for name in names]
    short = [shorten(line, length) for line in lines]
    positions_of = defaultdict(list)
    for i, text in enumerate(short):
        positions_of[text].append(i)
    for positions in positions_of.values():
        clashing = [lines[i] for i in positions]
        if len(set(clashing)) > 1:  # show the start, and the place where the names first differ
            n_head = length // 3
            resume = max(_length_of_common_start(clashing) - _CONTEXT, n_head)
            for i in positions:
                short[i] = shorten(f"{lines[i][:n_head]}…{lines[i][resume:]}", length)
    while len(set(short)) < len(short):
        uses = Counter(short)
        short = [f"{text} #{i + 1}" if uses[text] > 1 else text for i, text in enumerate(short)]
    return short


def _length_of_common_start(lines: list[str]) -> int:
    for i, characters in enumerate(zip(*lines, strict=False)):
        if len(set(characters)) > 1:
            return i
    return min(map(len, lines))


def _one_line(text: object) -> str:
    """Replace each run of white space and control characters with one space."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(text)).split())
