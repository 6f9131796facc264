"""The public ``report``, which fills the template and embeds the style sheet and the script."""

import base64
import hashlib
import os
from importlib.resources import files
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from ..._io import check_writable, write_files
from ..._numerics.matching import contingency
from ..._runtime import import_extra
from ..._version import __version__
from ...cluster._reproducibility import DISSOLVED, STABLE
from ...cluster._valleys import LEVEL
from .._drawing import shorten
from .._fitted import fitted_step
from .._stability import Stability, TooFewSamples, cluster_stability
from . import wording
from .content import Content, gather
from .download import pack_ids, pack_labels
from .drawings import MAP_SIZE, BatchColumn

_MAX_BYTES = 5_000_000  # what any mail server takes
_FILTERS = {
    "count": wording.count,
    "number": wording.number,
    "percent": wording.percent,
    "plain_warning": wording.plain_warning,
    "pvalue": wording.pvalue,
    "shorten": shorten,
    "trait_values": wording.trait_values,
}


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
        The seed for stability. The other checks have the fixed seed of those in ``fit``, so for the
        samples of the fit the verdict is "poor" exactly if ``fit`` warned of weak clusters.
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

    def measure_stability() -> Stability | str:
        if not n_resamples:
            return "The repeats were switched off for this report."
        try:
            return cluster_stability(
                model, X, n_resamples=n_resamples, n_jobs=n_jobs, random_state=random_state
            )
        except TooFewSamples:
            return "The rows are too few to repeat the analysis on half of them."

    write_files({path: render(gather(model, X, measure_stability), title)})


def render(content: Content, title: str) -> bytes:
    """Render the page. Ids that would make it too large to send are left out of its CSV file."""
    page = _fill_template(content, title, pack_ids(content.ids))
    return page if len(page) < _MAX_BYTES else _fill_template(content, title, None)


def _fill_template(content: Content, title: str, packed_ids: str | None) -> bytes:
    import jinja2  # an extra

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(_FILTERS)
    script = _read_resource("page.js")
    page = environment.from_string(_read_resource("page.html")).render(
        vars(content),
        title=title,
        version=__version__,
        style=_read_resource("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=_script_data(content, packed_ids),
        compositions=[_batch_shares(content, column) for column in content.batches],
        map_size=MAP_SIZE,
        limits={"stable": STABLE, "dissolved": DISSOLVED, "level": LEVEL},
    )
    return page.encode(errors="replace")


def _read_resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _script_data(content: Content, packed_ids: str | None) -> dict[str, Any]:
    """Collect what the script needs for the map's tooltips and colours, and for the CSV file."""
    rows = content.map.rows
    return {
        "clusters": [
            {"number": cluster.number, "name": cluster.name, "color": cluster.color}
            for cluster in content.clusters
        ],
        "batches": [
            column._asdict() | {"codes": column.codes[rows].tolist()} for column in content.batches
        ],
        "map": {
            "ids": list(map(shorten, content.ids.of(rows))),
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


def _batch_shares(content: Content, column: BatchColumn) -> np.ndarray:
    """Compute each batch's share of each cluster, with shape (n_clusters, n_levels)."""
    has_label = content.labels >= 0
    labels, codes = content.labels[has_label], column.codes[has_label]
    counts = contingency(labels, codes, len(content.clusters), len(column.levels))
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
