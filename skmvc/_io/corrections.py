"""A view's batch correction as plain values and arrays, and back."""

from dataclasses import asdict
from typing import Any

from ..preprocessing._batches.correction import BatchCorrection, Correction
from ..preprocessing._batches.harmony import Harmony
from ..preprocessing._batches.offsets import Offsets
from .legacy import Version2Correction, Version3Offsets

# By the name of the method in a file. They differ in how they map a new batch.
_OFFSETS = {"harmony": Version3Offsets, "mixture": Offsets}


def serialize_correction(correction: Correction) -> dict[str, Any]:
    if isinstance(correction, Version2Correction):
        return {"method": "legacy"} | asdict(correction)
    assert isinstance(correction, BatchCorrection)
    method = {cls: name for name, cls in _OFFSETS.items()}[type(correction.offsets)]
    return {"method": method} | asdict(correction)


def restore_correction(saved: dict[str, Any]) -> Correction:
    state = dict(saved)
    method = state.pop("method")
    if method == "legacy":
        return Version2Correction(**state)
    if method not in _OFFSETS:
        raise ValueError(f"its batch correction is of an unknown method, {method!r}")
    state["levels"] = list(map(tuple, state["levels"]))
    state["offsets"], state["harmony"] = (
        _OFFSETS[method](**state["offsets"]),
        Harmony(**state["harmony"]),
    )
    return BatchCorrection(**state)
