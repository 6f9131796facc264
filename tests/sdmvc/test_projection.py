from numpy.testing import assert_array_equal
from toy import blobs, quick

from skmvc import load, save
from skmvc.autoencoders import DenseAutoencoder


def test_a_subclass_of_the_dense_autoencoder_keeps_the_projection(tmp_path):
    shapes = set()

    class Watched(DenseAutoencoder):
        def __call__(self, input_shape, embedding_dim):
            shapes.add(input_shape)
            return super().__call__(input_shape, embedding_dim)

    views, _ = blobs(widths=(40, 30))
    model = quick(autoencoder=Watched((8,)), projection_dim=5).fit(views)
    assert shapes == {(5,)}
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model", autoencoder=Watched((8,)))
    assert_array_equal(loaded.predict_proba(views), model.predict_proba(views))
