"""Raw texts and photos, with and without pretrained encoders.

Encoding takes several minutes of one core. Set SKMVC_MEMORY to a folder to keep the encodings.
"""

import os
import tempfile

import numpy as np
import pandas as pd
from harness import Log, data_folder, scores, spread, write_table

from skmvc import SDMVCClustering

LOG = Log("pretrained")
SETS = ["banking77", "search_snippets", "tweets89", "flowers5"]
SEEDS = range(2)


def read(name):
    """Give the raw view and the classes."""
    path = data_folder() / "corpus" / name
    if path.with_suffix(".npz").exists():
        with np.load(path.with_suffix(".npz")) as file:
            return file["view_0"], file["labels"]
    view = pd.read_csv(path.with_suffix(".csv"))
    return view.drop(columns="label"), view["label"].to_numpy()


def main(memory):
    def measure(data, pretrained, seed):
        view, classes = read(data)
        rows, k = np.random.default_rng(seed).permutation(len(classes)), len(np.unique(classes))
        model = SDMVCClustering(k, pretrained=pretrained, memory=memory, random_state=seed)
        return scores(classes[rows], model.fit_predict({data: getattr(view, "iloc", view)[rows]}))

    for data in SETS:
        for seed in SEEDS:
            for pretrained in False, True:
                LOG.run(measure, data=data, pretrained=pretrained, seed=seed)
    rows = [
        [data, *(spread(LOG.values("ari", data=data, pretrained=p), 2) for p in (False, True))]
        for data in SETS
    ]
    write_table("pretrained", ["Set", "Without an encoder", "With one"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(os.environ.get("SKMVC_MEMORY", folder))
