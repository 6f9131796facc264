"""``skmvc cluster`` and ``skmvc predict``, from start to end."""

import sys
import warnings
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from .. import inspection
from .._io import load, save, write_files
from .._runtime import KeptWarning, command_text, import_extra
from .._sdmvc.estimator import SDMVCClustering, get_model, set_model
from .dialect import Dialect
from .formats import Source, read_file
from .inputs import as_fitted, as_flagged
from .output import check_targets, labels_csv, print_bytes
from .summary import closing, fit_summary, predict_summary
from .terminal import say


def cluster(given: Namespace) -> None:
    flags = {"--report": given.report, "--save": given.save, "--out": given.out}
    targets = {flag: path for flag, path in flags.items() if path is not None}
    check_targets(targets, given.files)
    if given.report:
        import_extra("jinja2", "report", "--report")

    with _warnings() as heard:
        paired, roles = as_flagged(_read(given), given, _dialect(given))
        of_reading = [KeptWarning("UserWarning", text) for text in heard()]
        _progress(f"Clustering {len(paired.ids):,} samples")
        model = SDMVCClustering(
            given.clusters, pretrained=given.pretrained, random_state=given.seed
        )
        model.set_params(verbose=int(sys.stderr.isatty()))
        fitted = get_model(model.fit(paired.views))
        kept = [*of_reading, *(fitted.warnings or ())]  # so that the report has them all
        set_model(model, replace(fitted, roles=roles, warnings=kept))
        model.set_params(verbose=0)  # for whoever loads it
        said = heard()

        summary = fit_summary(model, paired)
        table = labels_csv(paired.ids, model.labels_, model.cluster_names_)
        writers: dict[str, Callable[[], bytes]] = {
            "--report": partial(_report, model, paired.views, given),
            "--save": partial(_saved, model),
            "--out": lambda: table,
        }
        write_files({path: writers[flag]() for flag, path in targets.items()})
    _finish(table, given.out, summary + closing(said, list(targets.values())))


def predict(given: Namespace) -> None:
    targets = {"--out": given.out} if given.out else {}
    check_targets(targets, [given.model, *given.files])
    with _warnings() as heard:
        model = load(given.model).set_params(verbose=int(sys.stderr.isatty()))
        paired, X = as_fitted(model, _read(given), given, _dialect(given))
        _progress(f"Labelling {len(paired.ids):,} samples")
        labels = model.predict(X)
        said = heard()
    table = labels_csv(paired.ids, labels, model.cluster_names_)
    write_files(dict.fromkeys(targets.values(), table))
    summary = predict_summary(labels, model.cluster_names_)
    _finish(table, given.out, summary + closing(said, list(targets.values())))


def _dialect(given: Namespace) -> Dialect:
    return Dialect(**{field.name: getattr(given, field.name) for field in fields(Dialect)})


def _read(given: Namespace) -> list[Source]:
    """Every view in the files, each with a name of its own."""
    sources, seen = [], Counter[str]()
    for path in given.files:
        _progress(f"Reading {path}")
        for source in read_file(path, _dialect(given)):
            seen[source.name] += 1
            count = seen[source.name]
            sources.append(
                replace(source, name=f"{source.name} ({count})") if count > 1 else source
            )
    return sources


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
