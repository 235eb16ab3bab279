"""lda, ridge and pid against independent oracles, and the stack against single fits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import poisson
from sklearn.covariance import ledoit_wolf
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from support import gaussian

import decodekit as dk
from decodekit.core.stages.stack import Stack

SHAPES = pytest.mark.parametrize(("n", "channels"), [(91, 4), (40, 30)], ids=["primal", "dual"])


@SHAPES
@pytest.mark.parametrize("shrinkage", ["auto", 0.3])
def test_lda_is_scikit_learns_on_features_scaled_within_class(n, channels, shrinkage):
    trials = gaussian(n, channels)
    X, y = trials.data.reshape(n, -1), trials.labels
    residuals = X - np.stack([X[y == k].mean(axis=0) for k in range(3)])[y]
    Z, residuals = X / residuals.std(axis=0), residuals / residuals.std(axis=0)
    pooled = ledoit_wolf(residuals, assume_centered=True)[1]
    weight = 3 * pooled / (1 + 2 * pooled) if shrinkage == "auto" else shrinkage
    expected = LinearDiscriminantAnalysis("lsqr", shrinkage=weight).fit(Z, y).predict_proba(Z)
    ours = dk.decoder("lda", shrinkage=shrinkage).fit(trials.data, y)
    np.testing.assert_allclose(ours.predict_proba(trials.data), expected, atol=1e-9)


@pytest.mark.parametrize("kind", ["sparse", "shared gain"])
def test_lda_is_as_accurate_as_scikit_learns(kind):
    rng = np.random.default_rng(0)
    n, y = 80 if kind == "sparse" else 400, np.arange(4000) % 8
    rates = (rng.lognormal(-2, 1.5, 150) * rng.lognormal(0, 0.6, (8, 150)))[y]
    if kind == "shared gain":
        rates = 3 * rng.lognormal(0, 0.1, (8, 150))[y] * rng.lognormal(0, 0.2, (len(y), 1))
    X = rng.poisson(rates)
    theirs = make_pipeline(StandardScaler(), LinearDiscriminantAnalysis("lsqr", shrinkage="auto"))
    scores = [model.fit(X[:n], y[:n]).score(X[n:], y[n:]) for model in (dk.decoder("lda"), theirs)]
    assert scores[0] > scores[1] - 0.01


@SHAPES
def test_ridge_is_scikit_learns(n, channels):
    trials = gaussian(n, channels)
    Z, y = scale(trials.data.reshape(n, -1)), trials.labels
    ours = dk.decoder("ridge", alpha=3).fit(trials.data, y).decision_function(trials.data)
    np.testing.assert_allclose(
        2 * ours - 1, RidgeClassifier(3).fit(Z, y).decision_function(Z), atol=1e-9
    )


def test_pid_is_the_poisson_posterior():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [10, 20, 30])
    X = rng.poisson(rng.uniform(0.5, 3, (3, 5, 1))[y], (60, 5, 4))
    counts = X.sum(axis=2)
    means = np.stack([(counts[y == k].sum(axis=0) + 0.5) / (y == k).sum() for k in range(3)])
    joint = poisson.pmf(counts[:, None], means).prod(axis=2) * [10, 20, 30]
    ours = dk.decoder("pid").fit(X, y).predict_proba(X)
    np.testing.assert_allclose(ours, joint / joint.sum(axis=1, keepdims=True), atol=1e-9)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    name=st.sampled_from(["lda", "ridge", "pid"]),
    d=st.sampled_from([1, 5, 60]),
    n_classes=st.integers(2, 4),
    n_labelings=st.sampled_from([1, 12]),
    rate=st.sampled_from([0.03, 4.0]),
)
def test_a_stack_equals_single_fits(name, d, n_classes, n_labelings, rate):
    rng = np.random.default_rng(d)
    X = rng.poisson(rate, (2, 48, d)).astype(np.float32)
    labelings = np.stack([rng.permutation(np.arange(48) % n_classes) for _ in range(n_labelings)])
    tests = np.arange(48).reshape(4, -1)
    trains = [np.setdiff1d(range(48), test) for test in tests]
    readouts = dk.decoder(name).fit_stack(Stack(X, trains), labelings, n_classes)
    for train, test, readout in zip(trains, tests, readouts, strict=True):
        single = dk.decoder(name).fit(X[1, train], labelings[-1, train]).class_scores(X[1, test])
        stacked = readout.decide(X[:, test])[1, :, -1]
        if n_classes == 2:  # a lone fit keeps only their difference
            stacked, single = np.diff(stacked), np.diff(single)
        np.testing.assert_allclose(stacked, single, atol=2e-3 * max(1, abs(single).max()))


@pytest.mark.parametrize("name", ["lda", "ridge", "logistic", "svm"])
def test_an_artefact_in_one_test_trial_changes_no_other_of_its_fold(name):
    trials, spec = gaussian(), {"decoder": name, "cv": {"folds": 5}}
    before = dk.run(spec, data=trials).predictions
    trials.data[0] *= 1e7
    after = dk.run(spec, data=trials).predictions
    others = (before["fold"] == before["fold"][0]) & (before["trial"] != 0)
    assert (before["predicted"] == after["predicted"])[others].all()


@pytest.mark.parametrize("name", ["lda", "ridge"])
@pytest.mark.parametrize(("gain", "offset"), [(1e-26, 0), (1e-6, 0), (1e20, 0), (1, 1e6)])
def test_the_unit_of_the_data_does_not_matter(name, gain, offset):
    trials, spec = gaussian(), {"decoder": name, "analysis": "sliding"}
    rescaled = dk.Trials(trials.data * gain + offset, trials.labels, bin=0.1)
    assert dk.run(spec, data=rescaled).predictions.equals(dk.run(spec, data=trials).predictions)


@pytest.mark.parametrize("name", ["lda", "ridge", "pid"])
def test_silence_predicts_the_majority(name):
    y = np.repeat(["a", "b"], [12, 20])
    results = dk.run({"decoder": name}, data=dk.Trials(np.zeros((32, 3, 2)), y))
    assert set(results.predictions["predicted"]) == {"b"}
