"""Views of scikit-learn's handwritten digits."""

import numpy as np
from sklearn.datasets import load_digits

from .._data import Views


def load_digit_views() -> tuple[Views, np.ndarray]:
    """Describe each of scikit-learn's 1,797 handwritten digits in three ways.

    The images are from the UCI set "Optical Recognition of Handwritten Digits", by E. Alpaydin
    and C. Kaynak. All three views of a sample are computed from the same image.

    Returns
    -------
    views : Views
        ``"image"``, the 8 by 8 pixels; ``"profile"``, the ink in each row and column and its
        distance from each edge; and ``"spectrum"``, the magnitudes of the Fourier transform.
    labels : ndarray of shape (1797,)
        The digits.

    Examples
    --------
    >>> from skmvc.datasets import load_digit_views
    >>> load_digit_views()[0]
    Views(1797 samples; image: 8x8, profile: 48, spectrum: 40)
    """
    digits = load_digits()
    images = digits.images
    turns = [np.rot90(images, turn, axes=(1, 2)) for turn in range(4)]
    margins = [np.sum(turned.cumsum(axis=2) < 8, axis=2) for turned in turns]
    views = {
        "image": images,
        "profile": np.hstack([images.sum(axis=1), images.sum(axis=2), *margins]),
        "spectrum": np.abs(np.fft.rfft2(images)).reshape(len(images), -1),
    }
    return Views(views), digits.target
