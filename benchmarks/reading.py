"""Reading a large CSV file with the command, against pandas.read_csv. Run nothing beside it."""

import multiprocessing
import re
import runpy
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from harness import Log, timed, write_table

from skmvc import SDMVCClustering

LOG = Log("reading")


def numbers(rng):
    return pd.DataFrame(rng.normal(size=(270_000, 100)).round(4)).add_prefix("x")


def mixed(rng):
    """Make a table of ids, 20 columns of numbers, five of categories and one of dates."""
    n_rows = 900_000
    table = pd.DataFrame(rng.lognormal(4, 1, (n_rows, 20)).round(2)).add_prefix("amount")
    for j in range(5):
        table[f"choice{j}"] = rng.choice(["never", "sometimes", "often", "always"], n_rows)
    table["joined"] = np.datetime64("2020-01-01") + rng.integers(2000, size=n_rows)
    return table.set_axis(
        pd.Index([f"customer{i}" for i in range(n_rows)], name="id")
    ).reset_index()


TABLES = {"100 columns of numbers": numbers, "Ids, numbers, categories and dates": mixed}


def command(path):
    """Run the command until it has the views, and would begin to fit."""
    flags = ["--id", "id"] if "id" in pd.read_csv(path, nrows=0) else []
    with (
        mock.patch.object(SDMVCClustering, "fit", side_effect=SystemExit) as fit,
        mock.patch.object(sys, "argv", ["skmvc", "cluster", str(path), *flags]),
        suppress(SystemExit),
    ):
        runpy.run_module("skmvc", run_name="__main__")
    fit.assert_called_once()


def gigabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6


def cost(read, path):
    """Give the time, and the peak of memory beyond what the imports took."""
    before = gigabytes("VmRSS")
    seconds = timed(read, path)[1]
    return seconds, gigabytes("VmHWM") - before


def in_fresh_process(read, path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(cost, read, path).result()


def measure(table):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        TABLES[table](np.random.default_rng(0)).to_csv(path, index=False)
        ours, theirs = (in_fresh_process(read, path) for read in (command, pd.read_csv))
        return {"MB": path.stat().st_size // 10**6, "skmvc": ours, "pandas": theirs}


def main():
    for table in TABLES:
        LOG.run(measure, table=table)
    rows = [
        [
            row["table"],
            row["MB"],
            *("{:.1f} s, {:.2f} GB".format(*row[r]) for r in ("skmvc", "pandas")),
        ]
        for row in LOG.rows()
    ]
    write_table("reading", ["File", "MB", "skmvc", "pandas"], rows)


if __name__ == "__main__":
    main()
