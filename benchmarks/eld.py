"""`eld` against per-pair LinearSVC searches, on one thread, at the size of Graf et al.'s data."""

import warnings

import numpy as np
from common import show, timed
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import decodekit as dk
from decodekit.numerics.circular import circular_difference

PENALTIES = dk.decoder("eld").C


def searched(X, y):
    """A LinearSVC with the best penalty in three folds. A plain loop beats GridSearchCV."""
    folds = list(StratifiedKFold(3).split(X, y))
    scores = [
        sum((LinearSVC(C=C).fit(X[a], y[a]).predict(X[b]) == y[b]).sum() for a, b in folds)
        for C in PENALTIES
    ]
    return LinearSVC(C=PENALTIES[np.argmax(scores)]).fit(X, y)


def peer(X, y, tested):
    """Sum the neighbours' decision values round the circle, and remove the drift."""
    scaler, angles = StandardScaler().fit(X), np.unique(y)
    X, tested = scaler.transform(X), scaler.transform(tested)
    steps = []
    for before, angle in zip(np.roll(angles, 1), angles, strict=True):
        rows = (y == before) | (y == angle)
        steps.append(searched(X[rows], y[rows] == angle).decision_function(tested))
    return angles[np.cumsum(steps - np.mean(steps, axis=0), axis=0).argmax(axis=0)]


def ours(name, **parameters):
    return lambda X, y, tested: dk.decoder(name, **parameters).fit(X, y).predict(tested)


def main():
    trials = dk.load("lnp", n_classes=72, period=360, repeats=50, duration=1.28, bin=1.28, gain=40)
    X, y = trials.data[:, :, 0].astype(float), trials.labels
    folds = list(StratifiedKFold(10, shuffle=True, random_state=0).split(X, y))
    truth = np.concatenate([y[test] for _, test in folds])
    methods = {
        "LinearSVC searches": peer,
        "eld": ours("eld", period=360),
        "eld, open chain": ours("eld", period=360, pairs="chain"),
        "pid": ours("pid"),
    }
    rows = []
    for name, method in methods.items():
        seconds, parts = timed(lambda f=method: [f(X[a], y[a], X[b]) for a, b in folds], budget=3)
        errors = np.abs(circular_difference(np.concatenate(parts), truth, 360))
        speed = rows[0]["seconds"] / seconds if rows else 1.0
        scores = {"accuracy": (errors == 0).mean(), "mean error": errors.mean()}
        rows.append({"decoder": name, "seconds": seconds, "times faster": speed} | scores)
    show(rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        main()
