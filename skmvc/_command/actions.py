"""``skmvc cluster`` and ``skmvc predict``, from start to end."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from .. import inspection
from .._data import unwrap
from .._io import load, save, write_files
from .._runtime import KeptWarning, command_text, import_extra
from .._sdmvc.estimator import SDMVCClustering, get_model, set_model
from ..preprocessing._kinds.choice import KINDS
from .inputs import read_for_fit, read_for_model
from .output import check_targets, labels_csv, print_bytes
from .summary import closing, fit_summary, predict_summary
from .terminal import say


def cluster(given: Namespace) -> None:
    flags = {"--report": given.report, "--save": given.save, "--out": given.out}
    targets = {flag: path for flag, path in flags.items() if path is not None}
    check_targets(targets, given.files)
    if given.report:
        import_extra("jinja2", "report", "--report")

    with _warnings() as recorded:
        paired, roles = read_for_fit(given)
        of_reading = [KeptWarning("UserWarning", text) for text in recorded()]
        _progress(f"Clustering {len(paired.ids):,} samples")
        model = SDMVCClustering(
            given.clusters,
            scale=_scale(given.kind, paired.views.names) if given.kind else "auto",
            pretrained=given.pretrained,
            device=given.device,
            random_state=given.seed,
        )
        model.set_params(verbose=int(sys.stderr.isatty()))
        fitted = get_model(model.fit(paired.views))
        kept = [*of_reading, *(fitted.warnings or ())]  # so that the report has them all
        set_model(model, replace(fitted, roles=roles).with_warnings(kept, unwrap(paired.views)))
        model.set_params(verbose=0)  # for whoever loads it
        said = recorded()

        summary = fit_summary(model, paired)
        table = labels_csv(paired.ids, paired.files, model.labels_, model.cluster_names_)
        writers: dict[str, Callable[[], bytes]] = {
            "--report": partial(_report, model, paired.views, given),
            "--save": partial(_saved, model),
            "--out": lambda: table,
        }
        write_files({path: writers[flag]() for flag, path in targets.items()})
    _finish(table, given.out, summary + closing(paired.notes, said, list(targets.values())))


def predict(given: Namespace) -> None:
    targets = {"--out": given.out} if given.out else {}
    check_targets(targets, [given.model, *given.files])
    with _warnings() as recorded:
        model = load(given.model).set_params(verbose=int(sys.stderr.isatty()), device=given.device)
        paired, X = read_for_model(model, given)
        _progress(f"Labelling {len(paired.ids):,} samples")
        labels = model.predict(X)
        said = recorded()
    table = labels_csv(paired.ids, paired.files, labels, model.cluster_names_)
    write_files(dict.fromkeys(targets.values(), table))
    summary = predict_summary(labels, model.cluster_names_)
    _finish(table, given.out, summary + closing(paired.notes, said, list(targets.values())))


def _scale(kinds: list[str], views: list[str]) -> dict[str, str]:
    """Turn each ``--kind``, which is ``KIND`` for all views or ``VIEW=KIND``, into ``scale``."""
    scale = dict.fromkeys(views, "auto")
    for view, _, kind in sorted(text.rpartition("=") for text in kinds):
        if view and view not in views:
            raise ValueError(f"--kind names the view {view!r}, but the views are {views}.")
        if kind not in KINDS:
            raise ValueError(f"--kind is one of {list(filter(None, KINDS))}; got {kind!r}.")
        scale |= dict.fromkeys([view] if view else views, kind)
    return scale


def _report(model: SDMVCClustering, X: object, given: Namespace) -> bytes:
    _progress("Checking the clusters for the report")
    title = f"Clusters in {', '.join(path.name for path in given.files)}"
    with TemporaryDirectory() as folder:  # no output is put in place until all are ready
        draft = Path(folder, "report.html")
        inspection.report(model, X, draft, title=title, random_state=given.seed)
        return draft.read_bytes()


def _saved(model: SDMVCClustering) -> bytes:
    file = BytesIO()
    save(model, file)
    return file.getvalue()


def _finish(table: bytes, out: Path | None, summary: list[str]) -> None:
    if out is None:
        print_bytes(table)
    say("\n".join(summary).rstrip(), sys.stdout if out else sys.stderr)


def _progress(step: str) -> None:
    say(f"{step} ...", sys.stderr)


@contextmanager
def _warnings() -> Iterator[Callable[[], list[str]]]:
    """Hold back all warnings. The function lists those so far that concern the user, each once."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield lambda: list(
            dict.fromkeys(
                command_text(cast(Warning, warning.message))
                for warning in caught or ()
                if issubclass(warning.category, UserWarning)
            )
        )
