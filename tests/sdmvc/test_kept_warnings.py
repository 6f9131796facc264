import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pandas as pd
import pytest
from toy import quick

from skmvc import load, save
from skmvc._runtime import keeping_warnings, warn
from skmvc._sdmvc.estimator import get_model


def test_a_fit_keeps_every_warning_with_its_class(tmp_path):
    table = pd.DataFrame({"id": range(1000, 1060), "x": [0.5, 1.5] * 30})
    with pytest.warns(Warning, match=".") as warned:
        model = quick().fit(table)
    expected = [(w.category.__name__, str(w.message)) for w in warned]
    assert {"UserWarning", "ConvergenceWarning"} <= {category for category, _ in expected}
    save(model, tmp_path / "model.skmvc")
    assert get_model(load(tmp_path / "model.skmvc")).warnings == expected
    with warnings.catch_warnings(action="ignore"):
        assert get_model(model.fit(table)).warnings == expected


@pytest.mark.filterwarnings("ignore")
def test_threads_keep_their_own():
    barrier = Barrier(2)

    def keep(text):
        with keeping_warnings() as kept:
            barrier.wait()
            warn(text)
            barrier.wait()
        return kept

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(keep, "ab")) == [[("UserWarning", "a")], [("UserWarning", "b")]]
