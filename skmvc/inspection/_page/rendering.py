"""Filling the template, and putting the style sheet and the script into it."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

import numpy as np

from ..._version import __version__
from ...cluster._valleys import LEVEL
from . import wording
from .content import Content
from .download import pack_ids, pack_labels
from .drawings import MAP_SIZE
from .verdict import DISSOLVED, STABLE

_MAX_BYTES = 5_000_000  # what any mail server takes


def render(content: Content, title: str) -> bytes:
    """Ids that would make the page too large to send are left out of its CSV."""
    page = _render(content, title, pack_ids(content.ids))
    return page if len(page) < _MAX_BYTES else _render(content, title, None)


def _render(content: Content, title: str, packed_ids: str | None) -> bytes:
    import jinja2  # an extra

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    for name in "clipped", "count", "listed", "number", "percent", "pvalue", "sides":
        environment.filters[name] = getattr(wording, name)
    script = _read("page.js")
    page = environment.from_string(_read("page.html")).render(
        vars(content),
        title=title,
        version=__version__,
        style=_read("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=_script_data(content, packed_ids),
        compositions=[_composition(content, batches.codes) for batches in content.batches],
        map_size=MAP_SIZE,
        limits={"stable": STABLE, "dissolved": DISSOLVED, "level": LEVEL},
    )
    return page.encode(errors="replace")


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _script_data(content: Content, packed_ids: str | None) -> dict[str, Any]:
    rows = content.map.rows
    return {
        "clusters": [
            {"number": c.number, "name": c.name, "color": c.color} for c in content.clusters
        ],
        "batches": [
            batches._asdict() | {"codes": batches.codes[rows].tolist()}
            for batches in content.batches
        ],
        "map": {
            "ids": list(map(wording.clipped, content.ids.of(rows))),
            "labels": content.labels[rows].tolist(),
            "doubts": content.map.doubts.round(2).tolist(),
            "quotes": content.map.quotes,
        },
        "csv": {
            "size": len(content.labels),
            "heading": "row" if packed_ids is None else content.ids.heading,
            "ids": packed_ids,
            "labels": pack_labels(content.labels),
        },
    }


def _composition(content: Content, codes: np.ndarray) -> np.ndarray:
    """Each batch's share of each cluster."""
    counts = np.zeros((len(content.clusters) + 1, codes.max() + 1))
    np.add.at(counts, (content.labels, codes), 1)  # the label -1 takes the extra row
    return counts[:-1] / np.maximum(counts[:-1].sum(axis=1, keepdims=True), 1)
