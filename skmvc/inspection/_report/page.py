"""One HTML page on a fitted model."""

import base64
import hashlib
import os
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from ..._io import check_writable, write_files
from ..._runtime import import_extra
from ..._version import __version__
from ...cluster._valleys import LEVEL
from .._fitted import fitted_step
from .._significance import cluster_significance
from .._stability import cluster_stability
from . import wording
from .content import Content, gather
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


def report(
    model: Any,
    X: Any,
    path: str | os.PathLike[str],
    *,
    title: str = "Clustering report",
    n_resamples: int = 5,
    n_jobs: int | None = None,
    random_state: int | np.random.RandomState | None = 0,
) -> None:
    """Write one HTML page that says what the clusters are, and how far to trust them.

    It is for a reader who has never heard of clustering; :ref:`the manual <report>` describes it.
    It loads nothing from elsewhere, but it **holds some of the data**: typical rows, texts and
    photos, and the ids. This needs the ``report`` extra.

    Parameters
    ----------
    model : SDMVCClustering or Pipeline
        The fitted model.
    X : views
        The samples, usually those of the fit.
    path : str or path
        The file to write. One that is there is replaced.
    title : str, default="Clustering report"
        The page's heading.
    n_resamples : int, default=5
        For :func:`cluster_stability`, which takes most of the time: each is a fit to half of the
        samples. With 0, the page says that stability was not tested.
    n_jobs : int, optional
        How many of those fits joblib does at once.
    random_state : int, RandomState or None, default=0
        The seed for significance and stability.
    """
    import_extra("jinja2", "report", "report")
    fitted_step(model)
    path = Path(path)
    if isinstance(n_resamples, bool) or not isinstance(n_resamples, Integral) or n_resamples < 0:
        raise ValueError(f"n_resamples must be an integer from 0; got {n_resamples!r}.")
    if path.is_dir() or not path.parent.is_dir():  # now, rather than after the refits
        raise FileNotFoundError(
            f"path must name a file in a folder that exists; got {str(path)!r}."
        )
    check_writable(path)

    significance = partial(_attempt, cluster_significance, model, X, random_state=random_state)
    options = {"n_resamples": n_resamples, "n_jobs": n_jobs, "random_state": random_state}
    stability = partial(_attempt, cluster_stability, model, X, **options)
    skipped = partial(str, "The report was made with n_resamples=0.")
    content = gather(model, X, significance, stability if n_resamples else skipped)
    write_files({path: render(content, title)})


def _attempt(check: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """The result, or the reason for none: data too small to resample, say, still gets a page."""
    try:
        return check(*args, **options)
    except ValueError as error:
        return str(error)
