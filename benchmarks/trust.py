"""How well the label-free aids work: choosing K, and finding mistakes and mispaired rows."""

import numpy as np
from harness import HEADLINE, Log, load, write_table
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import confusion_matrix, roc_auc_score, silhouette_score

from skmvc import SDMVCClustering, Views
from skmvc._sdmvc import get_model, read_samples

SWEEPS, AIDS = Log("choosing_k"), Log("doubts")
TRUE_K = dict(zip([*HEADLINE, "bbcsport", "cub"], [5, 10, 10, 10, 5, 10], strict=True))
CRITERIA = ["score", "silhouette", "aligned rate", "confidence"]


def criteria(data, k):
    views = Views(load(data, 0)[0])
    model = SDMVCClustering(k, random_state=0).fit(views)
    pairs = zip(get_model(model).views, read_samples(model, views[:2000]).views, strict=True)
    inputs = [fitted.plan.summarize(view).x for fitted, view in pairs]
    return {
        "score": model.score(views),
        "silhouette": float(np.mean([silhouette_score(x, model.labels_[:2000]) for x in inputs])),
        "aligned rate": model.aligned_rate_,
        "confidence": model.predict_proba(views).max(axis=1).mean(),
    }


def doubts(data):
    views, classes = load(data, 0)
    model = SDMVCClustering(TRUE_K[data], random_state=0).fit(views)
    _, matched = linear_sum_assignment(confusion_matrix(model.labels_, classes), maximize=True)
    right, confidence = matched[model.labels_] == classes, model.predict_proba(views).max(axis=1)
    result = {
        "Mistakes": int(np.sum(~right)),
        "Mean top probability of mistakes": confidence[~right].mean(),
        "AUC for mistakes: predict_proba": roc_auc_score(right, confidence),
        "AUC for mistakes: view_agreement": roc_auc_score(
            right, model.view_agreement(views).mean(1)
        ),
    }
    # The rows are shuffled, so this swaps the second view among a random twentieth of them.
    source = np.arange(len(classes))
    source[: len(source) // 20] = source[: len(source) // 20][::-1].copy()
    views[1] = views[1][source]
    agreement = model.fit(views).view_agreement(views)
    doubt = agreement.min(axis=1) if len(views) == 2 else agreement[:, 1]
    return result | {"AUC for swaps": roc_auc_score(classes[source] == classes, doubt)}


def main():
    for data in TRUE_K:
        AIDS.run(doubts, data=data)
    rows = [[f"{v:.2f}" if isinstance(v, float) else v for v in r.values()] for r in AIDS.rows()]
    write_table("doubts", ["Data", *list(AIDS.rows()[0])[1:]], rows)

    best, curves = [], []
    for data, truth in TRUE_K.items():
        tried = range(max(2, truth - 4), truth + 5)
        for k in tried:
            SWEEPS.run(criteria, data=data, k=k)
        values = {c: [SWEEPS.values(c, data=data, k=k)[0] for k in tried] for c in CRITERIA}
        best.append([data, truth, *(tried[np.argmax(values[c])] for c in CRITERIA)])
        curves.append([data, *[""] * (9 - len(tried)), *(f"{v:.3f}" for v in values["score"])])
    write_table("choosing_k", ["Data", "True K", *CRITERIA], best)
    write_table(
        "choosing_k_scores", ["Data", *(f"K{d:+}" if d else "K" for d in range(-4, 5))], curves
    )


if __name__ == "__main__":
    main()
