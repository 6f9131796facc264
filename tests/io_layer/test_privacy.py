"""A saved model holds no word, category, id or exact value that only a few rows have."""

import io
import pickle
import struct

import numpy as np
import pandas as pd
import pytest
from toy import quick

from skmvc import Views, save

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def table():
    rng, kind = np.random.default_rng(0), np.arange(120) % 3
    topics = [["cheap", "fast"], ["slow", "phone"], ["broken", "refund"]]
    table = pd.DataFrame(
        {
            "salary": rng.normal(40_000 + 20_000 * kind, 3000),
            "town": np.array(["Lyon", "Turin", "Ghent"])[kind],
            "contact": [f"person{i // 2}@example.org" for i in range(120)],
            "note": [" ".join(rng.choice([*topics[k], "the", "order"], 8)) for k in kind],
        },
        index=[f"patient-{i}-of-ours" for i in range(120)],
    )
    table.iloc[:4, 1] = "Tinyhamlet"
    table.iloc[5, 1] = "LYON"
    table.iloc[:4, 3] += " card 4111111111111111 xylophonist"
    table.iloc[7] = None
    return table


def saved(model):
    save(model, file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("write", [saved, pickle.dumps])
@pytest.mark.parametrize("columns", [["salary", "town", "contact", "note"], ["note"], ["salary"]])
def test_nothing_rare_is_held(table, write, columns):
    file = write(quick().fit(Views([table[columns]]))).lower()
    for text in b"tinyhamlet", b"4111111111111111", b"xylophon", b"@example", b"patient-":
        assert text not in file
    exact = [struct.pack("<d", value).lower() for value in table["salary"].dropna()]
    assert not any(value in file for value in exact)
