"""Simulated studies without the effect that a test of conditions, geometry or groups looks for.

Each is a function of a random generator, and says whether anything came out significant.
"""

from functools import partial

import numpy as np
from null_designs import CHANNELS, DRIFTS, bias, biased_blocks, blocks, randomised, trend

import decodekit as dk

ALPHA, DRAWS = 0.05, 39
BIASED = biased_blocks(300, 20, 100, 0.8)


def noise(rng, n, drift="none", bins=1, shared=0.0):
    X = rng.normal(size=(n, CHANNELS, bins)) + np.atleast_3d(DRIFTS[drift](rng, np.arange(n)))
    return X + shared * rng.normal(size=(n, 1, bins)) * rng.random((CHANNELS, 1))


def code(rng, values, size):
    """A random pattern for each value, the same in every bin."""
    return size * rng.normal(size=(values.max() + 1, CHANNELS, 1))[values]


def run(rng, data, analysis=None, **keys):
    spec = {"seed": int(rng.integers(2**31)), "decoder": "ridge", "cv": {"folds": 5}} | keys
    return dk.run(
        spec | {"analysis": analysis or {"type": "score", "patterns": False}}, data=data, jobs=1
    )


def alarm(table, metric="balanced_accuracy"):
    return bool((table["p_corrected"][table["metric"] == metric] <= ALPHA).any())


def tested(rng, X, y, analysis, metric="balanced_accuracy", table=None, **keys):
    trials = dk.Trials(X, y, bin=0.1, table=table)
    return alarm(run(rng, trials, analysis | {"permutations": DRAWS}, **keys).summary, metric)


def confounded(rng, sides, errors, drift):
    """Only the side is coded, and the label is the side but for errors."""
    side = sides(rng)
    y = side ^ (rng.random(len(side)) < errors(len(side)))
    if np.bincount(2 * y + side, minlength=4).min() < 5:
        return confounded(rng, sides, errors, drift)
    X = noise(rng, len(y), drift) + code(rng, side, 0.5)
    return dk.Trials(X, y, bin=0.1, table={"side": side, "run": np.arange(len(y)) // 50})


def balanced(rng, sides, errors, drift, **cv):
    analysis = {"type": "score", "patterns": False, "permutations": DRAWS}
    cv |= {"folds": 5, "balance": ["side"]}
    return alarm(run(rng, confounded(rng, sides, errors, drift), analysis, cv=cv).summary)


def balanced_sessions(rng):
    sessions = [confounded(rng, randomised(300), late_errors, "slow") for _ in range(8)]
    return alarm(run(rng, sessions, cv={"folds": 5, "balance": ["side"]}).tables["group"])


def some_errors(n):
    return 0.15


def late_errors(n):
    return np.linspace(0, 0.3, n)


ERRORS = {"train": {"error": 0}, "test": {"error": 1}, "two_sided": True}


def with_errors(rng, bins):
    y = bias(300)(rng)
    table = {"error": (rng.random(300) < late_errors(300)).astype(int)}
    return dk.Trials(noise(rng, 300, "slow", bins), y, bin=0.1, table=table)


def error_trials(rng):
    analysis = {"type": "sliding", "permutations": DRAWS} | ERRORS
    return alarm(run(rng, with_errors(rng, 10), analysis).summary)


def error_sessions(rng, metric):
    sessions = [with_errors(rng, 1) for _ in range(8)]
    return alarm(run(rng, sessions, {"type": "score"} | ERRORS).tables["group"], metric)


def matrix(rng):
    place = rng.integers(3, size=300)
    X, analysis = (
        noise(rng, 300, "slow") + code(rng, place, 0.5),
        {"type": "transfer", "across": "place"},
    )
    return tested(rng, X, trend(300)(rng), analysis, table={"place": place})


def ccgp(rng, labels, places=2, cells=0.0, drift="none", decoder="lda", analysis=None, **more):
    """The place is coded. With `cells`, so is the label, but anew in each place."""
    y = labels(rng)
    place = rng.integers(places, size=len(y))
    X = noise(rng, len(y), drift, **more) + code(rng, place, 0.2)
    X += code(rng, y * places + place, cells)
    analysis = {"type": "ccgp", "across": "place"} | (analysis or {})
    return tested(rng, X, y, analysis, table={"place": place}, decoder=decoder)


def ccgp_of_counts(rng):
    y, place = rng.integers(2, size=(2, 200))
    rates = np.exp(rng.normal(size=(CHANNELS, 1)) + code(rng, 2 * y + place, 0.3))
    return tested(
        rng, rng.poisson(rates), y, {"type": "ccgp", "across": "place"}, table={"place": place}
    )


def ccgp_on_few(rng, n, classes, places, channels, size, **keys):
    """Unrelated codes, all on the same few channels."""
    y, place = rng.integers(classes, size=n), rng.integers(places, size=n)
    X = noise(rng, n)
    X[:, :channels] += code(rng, places * y + place, size)[:, :channels]
    return tested(rng, X, y, {"type": "ccgp", "across": "place"} | keys, table={"place": place})


def dichotomies(rng, type_, cells, drift):
    a, b = BIASED(rng), rng.integers(2, size=300)
    X = noise(rng, 300, drift) + code(rng, 2 * a + b, cells)
    return tested(rng, X, a, {"type": type_, "conditions": ["a", "b"]}, table={"a": a, "b": b})


def distances(rng):
    X = noise(rng, 300, "slow", bins=5, shared=2)
    return tested(rng, X, bias(300, 4)(rng), {"type": "rsa", "width": 0.1}, "distance")


def model(rng):
    y = randomised(160, 8)(rng)
    analysis = {"type": "rsa", "width": 0.1, "models": {"order": "y", "half": "half"}}
    X, table = noise(rng, 160, bins=5) + code(rng, y, 0.4), {"y": y, "half": y // 4}
    return tested(rng, X, y, analysis, "model_correlation", table)


def populations(rng, sizes, shared):
    """Channels differ much in their tuning, whatever their area."""
    y = randomised(120)(rng)
    X = noise(rng, 120, shared=shared) + code(rng, y, 0.2) * rng.exponential(size=(CHANNELS, 1))
    trials = dk.Trials(X, y, channels={"area": np.repeat(np.arange(len(sizes)), sizes)})
    analysis = {"type": "populations", "by": "area", "shuffles": DRAWS, "draws": 4}
    return alarm(run(rng, trials, analysis).summary, "accuracy_difference")


def pooled(rng, labels, drift, **keys):
    sessions = []
    for _ in range(6):
        y = labels(rng)
        sessions.append(dk.Trials(noise(rng, len(y), drift)[:, :5], y))
    analysis = {"type": "score", "patterns": False, "permutations": DRAWS}
    try:
        return alarm(run(rng, sessions, analysis, dataset={"pseudo_population": keys}).summary)
    except dk.DecodekitError as refusal:
        assert "slow drift" in str(refusal)
        return False


def session(rng, strength, subject=None):
    y = randomised(60)(rng)
    return dk.Trials(noise(rng, 60) + code(rng, y, strength), y, subject=subject)


def groups(rng, table, n_sessions):
    """Subjects differ, and their groups do not."""
    data = {
        name: [
            session(rng, strength, f"{name}{i}")
            for i, strength in enumerate(rng.uniform(0.05, 0.35, count))
            for _ in range(n_sessions)
        ]
        for name, count in (("control", 3), ("lesion", 5))
    }
    return alarm(run(rng, data).tables[table])


def alternatives(rng, key):
    """Two halves of the channels, or of the trials, have exactly the same code."""
    y = randomised(200)(rng)
    X = noise(rng, 200) + np.tile(code(rng, y, 0.2)[:, :15], (1, 2, 1))
    halves = {
        "table": {"half": rng.integers(2, size=200)},
        "channels": {"half": np.arange(30) // 15},
    }
    dataset = {key: {"half": {"each": [0, 1]}}}
    return alarm(run(rng, dk.Trials(X, y, **halves), dataset=dataset).tables["comparisons"])


TWO, SUSTAINED = randomised(200), {"bins": 6, "cells": 0.2}
TWO_BY_TWO = partial(ccgp_on_few, n=200, classes=2, places=2, size=1.0)
QUESTIONS = {
    "`balance`: only the confound is coded": partial(
        balanced, sides=randomised(300), errors=some_errors, drift="none"
    ),
    "the same, with late errors and strong drift": partial(
        balanced, sides=randomised(300), errors=late_errors, drift="strong"
    ),
    "the same, with the confound in blocks": partial(
        balanced, sides=blocks([30, 30], 5), errors=late_errors, drift="slow"
    ),
    "the same, with `group_by`": partial(
        balanced, sides=BIASED, errors=some_errors, drift="slow", group_by="run"
    ),
    "the same, across 8 sessions": balanced_sessions,
    "two-sided on error trials, 10 windows, drift": error_trials,
    "the same, across 8 sessions, by accuracy": partial(error_sessions, metric="accuracy"),
    "`transfer`: any of 3 x 3, trend and drift": matrix,
    "`ccgp`: no code": partial(ccgp, labels=TWO),
    "no code, shared noise": partial(ccgp, labels=TWO, shared=3, decoder="max_correlation"),
    "no code, 80% blocks, strong drift": partial(ccgp, labels=BIASED, drift="strong"),
    "a random geometry": partial(ccgp, labels=TWO, cells=0.5),
    "the same, 3 classes in 4 conditions": partial(
        ccgp, labels=randomised(300, 3), places=4, cells=0.5
    ),
    "the same, lasting for 6 bins": partial(ccgp, labels=TWO, **SUSTAINED),
    "the same, in 6 windows, `cluster`": partial(
        ccgp, labels=TWO, analysis={"width": 0.1, "correction": "cluster"}, **SUSTAINED
    ),
    "the same, of spike counts": ccgp_of_counts,
    "the same, 7 classes in 3 conditions on 4 channels": partial(
        ccgp_on_few, n=420, classes=7, places=3, channels=4, size=1.5
    ),
    "the same, 2 classes on 3 channels, `keep_selectivity`": partial(
        TWO_BY_TWO, channels=3, keep_selectivity=True
    ),
    "the same, any of 3 dichotomies": partial(dichotomies, type_="ccgp", cells=0.4, drift="none"),
    "`shattering`: any of 3, 80% blocks, drift": partial(
        dichotomies, type_="shattering", cells=0, drift="slow"
    ),
    "`rsa`: distance in 5 windows, drift": distances,
    "`rsa`: 2 models of a random geometry": model,
    "`populations`: 10 against 20 channels": partial(populations, sizes=[10, 20], shared=0),
    "three groups, shared noise": partial(populations, sizes=[6, 10, 14], shared=1),
    "pseudo-population: trend, drift": partial(pooled, labels=trend(200), drift="slow"),
    "wandering bias, `repeats: 40`": partial(pooled, labels=bias(200), drift="slow", repeats=40),
    "wandering bias, strong drift": partial(pooled, labels=bias(200), drift="strong"),
    "named groups: 3 against 5 sessions": partial(groups, table="comparisons", n_sessions=1),
    "3 against 5 subjects, 2 sessions each": partial(
        groups, table="subject_comparisons", n_sessions=2
    ),
    "`each` of channels, paired over folds": partial(alternatives, key="channels"),
    "`each` of trials, unpaired": partial(alternatives, key="trials"),
}
# Geometries that are not random in the sense of `ccgp`'s default null, and so pass it more often.
BEYOND_THE_NULL = {
    f"`ccgp`: unrelated codes on the same {count} of {CHANNELS} channels": partial(
        TWO_BY_TWO, channels=count
    )
    for count in (10, 3)
}
