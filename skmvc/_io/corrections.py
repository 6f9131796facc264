"""A view's batch correction as plain values and arrays, and back."""

from dataclasses import asdict
from typing import Any

from ..preprocessing._batches.correction import BatchCorrection, Correction
from ..preprocessing._batches.harmony import Harmony
from ..preprocessing._batches.legacy import LegacyCorrection
from ..preprocessing._batches.offsets import Offsets


def describe_correction(correction: Correction) -> dict[str, Any]:
    method = "legacy" if isinstance(correction, LegacyCorrection) else "harmony"
    return {"method": method} | asdict(correction)


def restore_correction(saved: dict[str, Any]) -> Correction:
    state = dict(saved)
    method = state.pop("method")
    if method == "legacy":
        return LegacyCorrection(**state)
    if method != "harmony":
        raise ValueError(f"its batch correction is of an unknown method, {method!r}")
    state["levels"] = list(map(tuple, state["levels"]))
    state["offsets"], state["harmony"] = Offsets(**state["offsets"]), Harmony(**state["harmony"])
    return BatchCorrection(**state)
