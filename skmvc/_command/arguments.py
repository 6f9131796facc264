"""The command's arguments, and its help."""

import codecs
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._version import __version__

_REPEATED: dict[str, Any] = {"action": "append", "default": []}
_SEEDS = 2**32


def parse(argv: Sequence[str] | None) -> Namespace:
    """Files may come after flags as well as before them, which argparse alone refuses."""
    parser = _parser()
    arguments, rest = parser.parse_known_args(argv)
    if unknown := [word for word in rest if word.startswith("-")]:
        parser.error(f"skmvc {arguments.action} has no flag {unknown[0]}; see its --help")
    arguments.files += map(Path, rest)
    return arguments


def _parser() -> ArgumentParser:
    root = ArgumentParser(
        "skmvc",
        description="Find groups of similar rows in your files.",
        epilog="For example: skmvc cluster shop.csv --id customer --out groups.csv",
    )
    root.add_argument("--version", action="version", version=f"skmvc {__version__}")
    actions = root.add_subparsers(dest="action", required=True)

    cluster = actions.add_parser(
        "cluster",
        help="find the clusters in one or more files",
        description="Find clusters. Each file is a view: one description of the same samples.",
        epilog="Repeat --batch, --drop, --category, --kind, --obsm or --missing to give several.",
    )
    _add_files(cluster)
    add = cluster.add_argument
    add("--clusters", type=_clusters, default="auto", metavar="K", help="how many (default: auto)")
    _add_roles(cluster)
    add("--drop", metavar="COLUMN", help="leave out a column, such as an outcome", **_REPEATED)
    add("--category", metavar="COLUMN", help="read a column's numbers as categories", **_REPEATED)
    about = "how to scale all views, or VIEW=KIND one of them, such as counts (default: recognised)"
    add("--kind", metavar="KIND", help=about, **_REPEATED)
    about = "read text and photos with pretrained networks, which are downloaded once"
    add("--pretrained", action="store_true", help=about)
    add("--seed", type=_seed, default=0, metavar="N", help="the random seed (default: 0)")
    _add_out(cluster)
    add("--report", type=Path, metavar="HTML", help="write a page that explains the clusters")
    add("--save", type=Path, metavar="MODEL", help="keep the model, for skmvc predict")
    _add_dialect(cluster)

    predict = actions.add_parser(
        "predict",
        help="put new rows into the clusters of a saved model",
        description="Label new rows. Give the files in the order that they had in skmvc cluster. "
        "The model remembers its id, batch and dropped columns.",
    )
    predict.add_argument("model", type=Path, metavar="MODEL", help="a file written by --save")
    _add_files(predict)
    _add_roles(predict)
    _add_out(predict)
    _add_dialect(predict)
    return root


def _add_files(action: ArgumentParser) -> None:
    about = "CSV, TSV, xlsx, Parquet, h5ad, h5mu, .mat or Cell Ranger's output; or photos' folder"
    action.add_argument("files", nargs="+", type=Path, metavar="FILE", help=about)


def _add_roles(action: ArgumentParser) -> None:
    add = action.add_argument
    add("--id", metavar="COLUMN", help="the column that names the samples, and joins the files")
    add("--batch", metavar="COLUMN", help="remove the effect of a site, donor or run", **_REPEATED)
    add("--transpose", action="store_true", help="the tables have their samples in columns")
    add("--layer", metavar="NAME", help="read this layer of an h5ad or h5mu file, in place of X")
    add("--obsm", metavar="NAME", help="take a further view from the file's obsm", **_REPEATED)
    add("--device", default="auto", help="where to compute: cpu, cuda or mps (default: auto)")


def _add_out(action: ArgumentParser) -> None:
    about = "write each sample's cluster here (default: to standard output)"
    action.add_argument("--out", type=Path, metavar="CSV", help=about)


def _add_dialect(action: ArgumentParser) -> None:
    add = action.add_argument_group(
        "reading tables", "An error says when one is needed."
    ).add_argument
    add(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="the decimal mark: . or , (default: detected)",
    )
    add("--encoding", type=_encoding, metavar="NAME", help="such as cp1251 (default: detected)")
    add("--dates", choices=["dmy", "mdy"], help="the order of day and month in 01/02/2024")
    add("--missing", metavar="TEXT", help="one more way of writing a missing value", **_REPEATED)
    add("--sep", type=_separator, metavar="MARK", help="the character between cells, or tab")
    add("--header", type=_line, metavar="LINE", help="the line of column names; 0 for none")
    add("--sheet", metavar="NAME", help="the sheet of a workbook (default: the fullest)")


def _clusters(text: str) -> int | str:
    if text != "auto" and not (text.isdecimal() and int(text)):
        raise ArgumentTypeError(f"give a whole number from 1, or auto; got {text!r}")
    return text if text == "auto" else int(text)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= _SEEDS:
        raise ArgumentTypeError(f"give a whole number from 0 to {_SEEDS - 1}; got {text!r}")
    return int(text)


def _line(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"give the number of a line, or 0; got {text!r}")
    return int(text)


def _separator(text: str) -> str:
    mark = "\t" if text in ("tab", r"\t") else text
    if len(mark) != 1:
        raise ArgumentTypeError(f"give one character, or tab; got {text!r}")
    return mark


def _encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ArgumentTypeError(f"give a name such as cp1252 or utf-16; got {name!r}") from None
