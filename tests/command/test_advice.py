"""The command's rewordings, which would lapse in silence if a message were changed."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import skmvc
from skmvc._command.advice import _REWORDINGS
from skmvc._runtime import import_extra
from skmvc.datasets import load_mat


@pytest.fixture(scope="module")
def messages():
    """The package's strings, with a quoted word or a number for each field of an f-string."""
    found = []
    for path in Path(skmvc.__file__).parent.rglob("*.py"):
        if path.name == "advice.py":
            continue
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.JoinedStr):
                found.append("".join(map(as_text, node.values)))
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                found.append(node.value)
    return found


def as_text(part):
    if isinstance(part, ast.Constant):
        return part.value
    return "'x'" if part.conversion == ord("r") else "1"


def composed_messages(folder):
    """Those that are put together from several strings."""
    with pytest.raises(ImportError) as missing:
        import_extra("no_such_package", "pretrained", "pretrained=")
    savemat(folder / "two.mat", {"X": np.eye(6, 3), "Y": np.arange(6) % 2, "gt": np.arange(6) % 3})
    with pytest.raises(ValueError, match="may be the labels") as ambiguous:
        load_mat(folder / "two.mat")
    return [str(missing.value), str(ambiguous.value)]


def test_every_rewording_has_a_message(messages, tmp_path):
    messages = messages + composed_messages(tmp_path)
    assert not [p for p in _REWORDINGS if not any(map(re.compile(p).search, messages))]
