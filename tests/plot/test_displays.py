from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import cut_tree
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from toy import frames, quick

from skmvc import PerView, Views, plot
from skmvc.inspection import describe_clusters

NAME = r"cost $\nonsense$"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def fitted(data):
    views = {NAME: data[0][0].copy(), "b": data[0][1], "constant": np.ones((150, 2))}
    views[NAME][:10] = np.nan
    return make_pipeline(PerView(StandardScaler()), quick(pretrain_epochs=3)).fit(views), views


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_embeddings(fitted, method):
    display = plot.EmbeddingDisplay.from_estimator(*fitted, method=method)
    display.figure_.canvas.draw()
    assert [ax.get_title() for ax in display.axes_] == [NAME, "b", "constant", "all views"]
    drawn = [len(ax.collections[0].get_offsets()) for ax in display.axes_ if ax.collections]
    assert drawn == [140, 150, 150]
    assert [text.get_text() for text in display.axes_[2].texts] == ["Left out of training"]
    _, points, labels, centers = display.panels[-1]
    assert_array_equal(np.linalg.norm(points[:, None] - centers, axis=2).argmin(axis=1), labels)


def test_noise_is_drawn_as_one_cloud():
    X = np.random.default_rng(0).normal(size=(150, 30))
    with pytest.warns(UserWarning, match="clusters"):
        model = quick().fit(X)
    _, points, labels, _ = plot.EmbeddingDisplay.from_estimator(model, X, method="pca").panels[-1]
    assert silhouette_score(points, labels) < 0.4


def test_training_on_given_axes(fitted):
    figure, axes = plt.subplots(3)
    plot.TrainingDisplay.from_estimator(fitted[0], ax=axes)
    assert [len(ax.lines[0].get_ydata()) for ax in axes] == [5, 2, 2]
    assert plot.TrainingDisplay.from_estimator(fitted[0], ax=axes[0]).figure_ is figure
    with pytest.raises(ValueError, match="one Axes or 3"):
        plot.TrainingDisplay.from_estimator(fitted[0], ax=axes[1:])
    with pytest.raises(NotFittedError):
        plot.TrainingDisplay.from_estimator(quick())


def test_agreement(fitted):
    display = plot.AgreementDisplay.from_estimator(*fitted)
    display.figure_.canvas.draw()
    own = fitted[0][-1].view_labels_
    assert display.agreement[0, 1] == np.mean(own[10:, 0] == own[10:, 1])
    assert np.isnan(display.agreement[0, 2])  # that view was left out, and has no labels
    assert_array_equal(plot.AgreementDisplay.from_estimator(fitted[0]).agreement, display.agreement)


def test_importance(fitted):
    display = plot.ImportanceDisplay.from_estimator(fitted[0])
    display.figure_.canvas.draw()
    assert_allclose(
        [bar.get_width() for bar in display.ax_.patches], fitted[0][-1].view_importances_
    )
    assert display.ax_.get_yticklabels()[0].get_text() == NAME


def test_score(data):
    display = plot.ScoreDisplay.from_estimator(quick(), data[0], n_clusters=[4, 2, 3])
    assert display.ax_.get_legend().get_texts()[0].get_text() == "Best: 3"


@pytest.fixture(scope="module")
def named(data):
    views = frames(data[0])
    known = np.where(np.arange(150) < 30, np.array([NAME, "b", "c"])[data[1]], None)
    return quick().fit(views, known_labels=known), views


class Numbering:
    """A reducer that is no estimator, and puts each point at its row's number."""

    def __init__(self, width=2):
        self.width = width

    def fit_transform(self, x):
        self.is_fitted = True
        return np.tile(np.arange(len(x))[:, None], self.width)


def colors_by_row(ax):
    points = ax.collections[0]
    return points.get_facecolors()[np.argsort(points.get_offsets()[:, 0]), :3]


def test_embedding_by_a_series_is_aligned_by_id(named):
    model, views = named
    sites = np.array(["_north", NAME])[np.arange(150) % 2]
    site = pd.Series(sites, views["rna"].index, name=NAME).iloc[:1:-1]
    reducer = Numbering()
    display = plot.EmbeddingDisplay.from_estimator(model, views, color=site, method=reducer)
    display.figure_.canvas.draw()
    legend = display.axes_[-1].get_legend()
    pairs = zip(legend.get_texts(), legend.legend_handles, strict=True)
    key = {text.get_text(): handle.get_color()[:3] for text, handle in pairs}
    expected = [key[name] for name in ["(missing)", "(missing)", *sites[2:]]]
    assert_allclose(colors_by_row(display.axes_[0]), expected)
    assert not hasattr(reducer, "is_fitted")


def test_embedding_by_a_numeric_column(named):
    display = plot.EmbeddingDisplay.from_estimator(*named, color="rna3", method=Numbering())
    green = colors_by_row(display.axes_[1])[:, 1]  # which rises all along viridis
    assert (np.diff(green[np.argsort(named[1]["rna"]["rna3"].to_numpy())]) >= 0).all()
    assert display.figure_.axes[-1].get_ylabel() == "rna3"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "umap"}, "an object with fit_transform"),
        ({"method": Numbering(1)}, "two coordinates"),
        ({"color": "age"}, "color='age', but X lacks such a column"),
        ({"features": "z"}, "features must be"),
        ({"color": [1, 2]}, "one label for each of the 150"),
    ],
)
def test_embedding_errors(named, options, message):
    with pytest.raises(ValueError, match=message):
        plot.EmbeddingDisplay.from_estimator(*named, **options)


@pytest.mark.parametrize("k", [1, 2, None, 7])
def test_tree(named, k):
    model = named[0]
    display = plot.TreeDisplay.from_estimator(model, k=k)
    display.figure_.canvas.draw()
    labels, bars = model.labels_at(k or 3), display.axes_[1]
    numbers = [int(tick.get_text()[0]) for tick in bars.get_yticklabels()]
    assert [bar.get_width() for bar in bars.patches] == np.bincount(labels)[numbers].tolist()
    assert k == 1 or any(NAME in name for name in display.names)
    for level in range(2, k or 3):
        cut = cut_tree(display.linkage, level).ravel()
        assert adjusted_rand_score(cut[labels], model.labels_at(level)) == 1


def test_markers_show_the_described_effects(named):
    display = plot.MarkerDisplay.from_estimator(*named, n_features=2)
    display.figure_.canvas.draw()
    table = describe_clusters(*named)
    effects = table.pivot_table("effect", table["view"] + ": " + table["feature"], "cluster")
    assert display.features[:2] == effects[0].nlargest(2).index.tolist()
    assert_allclose(display.effects, effects.loc[display.features])


def test_composition(named):
    model, views = named
    batch = np.array([NAME, "b"])[np.arange(150) % 2]
    display = plot.CompositionDisplay.from_estimator(model, Views(views, batch=batch))
    display.figure_.canvas.draw()
    assert_array_equal(display.counts, pd.crosstab(batch, model.labels_).loc[display.levels])

    def levels(by):
        display = plot.CompositionDisplay.from_estimator(model, views, by=by)
        return dict(zip(display.levels, display.counts.sum(axis=1), strict=True))

    fifths = ["≤ 29", "≤ 59", "≤ 89", "≤ 119", "> 119"]
    assert levels(np.arange(150)) == dict.fromkeys(fifths, 30)
    assert levels(pd.date_range("2020-01-01", periods=150))["≤ 2020-01-30"] == 30
    assert list(levels(pd.Categorical(["lo", "hi", None] * 50, ["lo", "hi"]))) == [
        "lo",
        "hi",
        "(missing)",
    ]
    assert levels([f"s{i}" for i in range(150)])["(90 more)"] == 90


def test_ids_outlive_a_step_that_drops_them(data):
    table = frames(data[0])["rna"]
    pipeline = make_pipeline(StandardScaler(), quick()).fit(table)
    by = pd.Series(pipeline[-1].labels_, table.index).iloc[::-1]
    counts = plot.CompositionDisplay.from_estimator(pipeline, table, by=by).counts
    assert_array_equal(counts, np.diag(np.bincount(by)))


def test_labels_do_not_overlap_with_fifty_clusters():
    names = [f"{'a long name ' * 6}{i}" for i in range(50)]
    ax = plot.MarkerDisplay(np.eye(50), names, names).plot().ax_
    ax.figure.canvas.draw()
    for ticks in ax.get_xticklabels(), ax.get_yticklabels():
        assert not any(a.overlaps(b) for a, b in pairwise(t.get_window_extent() for t in ticks))


def test_embedding_by_a_date_in_a_table(data):
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(100 * data[1], "D")
    views = {"a": data[0][0], "b": pd.DataFrame({"seen": dates, "size": data[0][1][:, 0]})}
    model = quick().fit(views)
    display = plot.EmbeddingDisplay.from_estimator(model, views, color="seen", method=Numbering())
    green = colors_by_row(display.axes_[0])[:, 1]
    assert_array_equal(np.unique(green, return_inverse=True)[1], data[1])


@pytest.mark.parametrize(
    ("display", "options"),
    [
        (plot.EmbeddingDisplay, {"method": "pca"}),
        (plot.EmbeddingDisplay, {"method": "pca", "color": "rna3"}),
        (plot.MarkerDisplay, {}),
        (plot.CompositionDisplay, {"by": "rna3"}),
    ],
)
def test_clusters_are_shown_by_name(named, display, options):
    figure = display.from_estimator(*named, **options).figure_
    figure.canvas.draw()
    texts = {text.get_text() for text in figure.findobj(Text)}
    assert {"0: b", "1: c", f"2: {NAME}"} <= texts


def test_the_learned_features_can_be_drawn(named):
    model, views = named
    display = plot.EmbeddingDisplay.from_estimator(
        model, views, features="learned", method=FunctionTransformer()
    )
    assert_allclose(display.panels[1][1], model.transform_views(views)["protein"][:, :2])
    assert_allclose(display.panels[2][1], model.transform(views)[:, :2])
