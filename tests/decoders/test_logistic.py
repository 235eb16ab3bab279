import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import decodekit as dk
from decodekit.core.stages.stack import Stack


def counts(n, d, k):
    """Sparse counts with a shared gain, in classes of unequal size."""
    rng = np.random.default_rng(n + d + k)
    y = np.minimum(np.arange(n) % (k + 2), k - 1)
    rates = rng.lognormal(-1, 1.5, d) * rng.lognormal(0, 0.3, (k, d))
    return rng.poisson(rates[y] * rng.lognormal(0, 0.4, (n, 1))).astype(float), y


def optimum(X, y, C):
    solver = LogisticRegression(C=C, solver="newton-cg", tol=1e-11, max_iter=1000)
    return make_pipeline(StandardScaler(), solver).fit(X, y)


@pytest.mark.parametrize("C", [1e-3, 1, 100])
@pytest.mark.parametrize(("n", "d", "k"), [(200, 8, 2), (150, 40, 5), (40, 200, 2), (60, 200, 4)])
def test_reaches_scikit_learn_s_optimum(n, d, k, C):
    X, y = counts(2 * n, d, k)
    ours = dk.decoder("logistic", C=C).fit(X[:n], y[:n]).predict_proba(X[n:])
    np.testing.assert_allclose(ours, optimum(X[:n], y[:n], C).predict_proba(X[n:]), atol=1e-4)


@pytest.mark.parametrize("k", [2, 6])
def test_a_large_stack_predicts_as_the_optimum_does(k):
    X, y = counts(900, 80, k)
    folds = list(KFold(3).split(y))
    stack = Stack(X[None], [train for train, _ in folds])
    readouts = dk.decoder("logistic").fit_stack(stack, y[None], k)
    for readout, (train, test) in zip(readouts, folds, strict=True):
        predicted = readout.decide(X[None, test])[0, :, 0].argmax(axis=1)
        assert (predicted == optimum(X[train], y[train], 1).predict(X[test])).mean() >= 0.99


def test_a_channel_that_fires_only_in_test_trials_is_ignored():
    X, y = counts(60, 6, 3)
    X[:, 0] = 100 * (np.arange(60) == 0)
    stack = Stack(X[None], [train for train, _ in KFold(5).split(y)])
    assert not next(dk.decoder("logistic").fit_stack(stack, y[None], 3)).weights[0, 0].any()


@pytest.mark.parametrize("d", [1, 50])
def test_silent_input_gives_the_class_shares(d):
    decoder = dk.decoder("logistic").fit(np.zeros((8, d)), list("aaaabbcc"))
    np.testing.assert_allclose(decoder.predict_proba(np.ones((1, d))), [[0.5, 0.25, 0.25]])


@pytest.mark.filterwarnings("error")
def test_classes_with_equal_means_converge_to_no_weights():
    X = np.random.default_rng(0).poisson(1, (40, 6, 2)).repeat(3, axis=1).astype(float)
    stack = Stack(X, [np.arange(18)])
    (readout,) = dk.decoder("logistic").fit_stack(stack, np.array([[0, 1, 1] * 6]), 2)
    np.testing.assert_allclose(readout.weights, 0, atol=1e-5)
