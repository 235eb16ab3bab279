"""One number or angle a trial: accuracy on the real panel, and speed beside MNE and scikit-learn.

python benchmarks/continuous_values.py [accuracy|speed]
"""

import sys

import numpy as np
from common import show, timed
from mne.decoding import GeneralizingEstimator, SlidingEstimator, cross_val_multiscore
from panel import FOLDS, panel
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import permutation_test_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import decodekit as dk


def accuracy():
    """The accuracy panel's directions as angles; V1's as orientations."""
    decoders, unexplained = ["ridge", "svm", "bayes", "auto"], []
    for _, trials in panel():
        period = 180 if trials.ordered is False else 360
        data = dk.Trials(trials.data, target=trials.labels, period=period, ordered=False)
        summary = dk.run({"decoder": decoders, "cv": {"folds": FOLDS}}, data=data, jobs=1).summary
        unexplained.append(1 - summary.loc[summary["metric"] == "r2", "mean"].to_numpy())
    means = np.exp(np.log(unexplained).mean(axis=0))
    return [
        {"decoder": d, "1 - R², geometric mean": m} for d, m in zip(decoders, means, strict=True)
    ]


def speed():
    return [row for shape in ((200, 50, 40), (1000, 200, 40)) for row in speeds(*shape)]


def speeds(*shape):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    trials, first = dk.Trials(X, target=y, bin=0.01), dk.Trials(X[:, :, 0], target=y)
    chosen = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 5, 29)))
    fixed = make_pipeline(StandardScaler(), Ridge(100))

    def ours(analysis, data=trials, alpha="auto"):
        spec = {"decoder": {"type": "ridge", "alpha": alpha}, "cv": {"folds": 5}}
        return lambda: dk.run(spec | {"analysis": analysis}, data=data, jobs=1)

    def mne(kind, model):
        return lambda: cross_val_multiscore(kind(model, scoring="r2", verbose="error"), X, y, cv=5)

    jobs = {
        "sliding, penalty chosen": (ours("sliding"), mne(SlidingEstimator, chosen)),
        "sliding, penalty given": (ours("sliding", alpha=100), mne(SlidingEstimator, fixed)),
        "time generalisation": (ours("time_generalization"), mne(GeneralizingEstimator, chosen)),
        "200 permutations": (
            ours({"type": "score", "permutations": 200}, first, 100),
            lambda: permutation_test_score(fixed, X[:, :, 0], y, cv=5, n_permutations=200),
        ),
    }
    for name, works in jobs.items():
        with threadpool_limits(1):
            own, peer = (timed(work)[0] for work in works)
        size = " x ".join(map(str, shape))
        yield {"job": name, "size": size, "s": own, "peer, s": peer, "times faster": peer / own}


if __name__ == "__main__":
    for part in sys.argv[1:] or ["accuracy", "speed"]:
        show({"accuracy": accuracy, "speed": speed}[part]())
