import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toy import quick

from skmvc import PerView, plot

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
    assert display.agreement[0, 2] == np.mean(own[10:, 0] == own[10:, 2])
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
