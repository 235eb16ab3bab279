import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import decodekit as dk
from decodekit.core.stages.stack import Stack
from decodekit.errors import DecodekitError
from decodekit.plugins._numerics.hinge import inverse_cholesky


def problem(n, d, k, seed=0):
    """Correlated, unevenly scaled features and unequal classes, in twice n trials."""
    rng = np.random.default_rng(seed)
    y = rng.choice(k, 2 * n, p=np.arange(2, k + 2) / np.arange(2, k + 2).sum())
    X = rng.normal(size=(2 * n, d)) + rng.normal(size=(2 * n, 1))
    X += 1.5 * rng.normal(size=(k, d))[y] / d**0.5
    return X * rng.uniform(0.1, 10, d) + 5, y


def libsvm(X, y, **options):
    return make_pipeline(StandardScaler(), SVC(tol=1e-6, break_ties=True, **options)).fit(X, y)


@pytest.mark.parametrize("C", [1e-4, 0.05, 1, 30])
@pytest.mark.parametrize(("n", "d"), [(120, 4), (100, 40), (40, 300)])
def test_two_classes_give_libsvm_s_decision_values(n, d, C):
    X, y = problem(n, d, 2)
    ours = dk.decoder("svm", C=C).fit(X[:n], y[:n])
    expected = libsvm(X[:n], y[:n], kernel="linear", C=C).decision_function(X[n:])
    np.testing.assert_allclose(ours.decision_function(X[n:]), expected, atol=0.02)
    linear = X[n:] @ ours.coef_.T + ours.intercept_
    np.testing.assert_allclose(linear[:, 0], ours.decision_function(X[n:]), atol=1e-9)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {"kernel": "linear"}),
        ({"kernel": "gaussian"}, {"kernel": "rbf"}),
        ({"kernel": "rbf", "gamma": 0.3}, {"kernel": "rbf", "gamma": 0.3}),
        ({"kernel": "polynomial"}, {"kernel": "poly", "coef0": 1}),
        (
            {"kernel": "poly", "degree": 2, "gamma": 1},
            {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1},
        ),
    ],
)
def test_many_classes_vote_as_libsvm_does(ours, theirs):
    X, y = problem(200, 12, 5)
    predicted = dk.decoder("svm", **ours).fit(X[:200], y[:200]).predict(X[200:])
    assert (predicted == libsvm(X[:200], y[:200], **theirs).predict(X[200:])).mean() >= 0.99


def test_the_width_rule_is_the_mean_distance_between_trials():
    X, y = problem(80, 6, 2)
    gamma = pdist(StandardScaler().fit_transform(X)).mean() ** -2
    ours = dk.decoder("svm", kernel="gaussian", gamma="mean_distance").fit(X, y)
    expected = libsvm(X, y, gamma=gamma).decision_function(X)
    np.testing.assert_allclose(ours.decision_function(X), expected, atol=0.01)


def test_gamma_is_refused_where_it_would_do_nothing():
    with pytest.raises(DecodekitError, match="kernel"):
        dk.decoder("svm", gamma=0.1).fit(*problem(10, 3, 2))


@pytest.mark.parametrize("name", ["svm", "logistic"])
@pytest.mark.parametrize(
    ("d", "k", "n_labelings"), [(5, 2, 1), (5, 4, 2), (30, 3, 50), (200, 2, 1), (200, 4, 3)]
)
def test_a_stack_equals_single_fits(name, d, k, n_labelings):
    rng = np.random.default_rng(d)
    X, y = problem(40, 2 * d, k)
    X = X.reshape(80, 2, d).swapaxes(0, 1)
    labelings = np.stack([y, *(rng.permutation(y) for _ in range(n_labelings - 1))])
    folds = list(KFold(4).split(y))
    readouts = dk.decoder(name).fit_stack(Stack(X, [train for train, _ in folds]), labelings, k)
    for readout, (train, test) in zip(readouts, folds, strict=True):
        scores = readout.decide(X[:, test])
        np.testing.assert_allclose(readout.decide(X[1:, test])[1], scores[1], atol=1e-3)
        for window, labeling in (0, 0), (1, -1):
            alone = dk.decoder(name).fit(X[window, train], labelings[labeling, train])
            expected = alone.class_scores(X[window, test])
            assert np.isclose(scores[window, :, labeling], expected, atol=0.03).mean() > 0.96


@pytest.mark.parametrize("name", ["svm", "logistic"])
@pytest.mark.parametrize(("k", "kept"), [(2, [1]), (4, [2]), (4, [1, 3]), (4, [0, 2, 3])])
def test_a_class_without_training_trials_never_wins(name, k, kept):
    X, y = problem(60, 5, k)
    train = np.flatnonzero(np.isin(y, kept))
    (readout,) = dk.decoder(name).fit_stack(Stack(X[None], [train]), y[None], k)
    predicted = readout.decide(X[None])[0, :, 0].argmax(axis=1)
    alone = dk.decoder(name).fit(X[train], y[train]).predict(X) if len(kept) > 1 else kept
    assert set(predicted) <= set(kept)
    assert (predicted == alone).mean() > 0.98


@pytest.mark.parametrize("kernel", ["linear", "polynomial", "gaussian"])
def test_constant_and_repeated_trials_are_solved(kernel):
    y = np.array([0, 1, 1] * 8)
    assert set(dk.decoder("svm", kernel=kernel).fit(0 * y[:, None], y).predict([[0]])) == {1}
    X = np.column_stack([y, y, 0 * y]) * 1e-9
    assert dk.decoder("svm", kernel=kernel, C=1000).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("size", [1, 13, 14, 61])
def test_inverse_cholesky(size):
    A = np.random.default_rng(size).normal(size=(3, size, 2 * size))
    A = A @ A.swapaxes(1, 2)
    np.testing.assert_allclose(
        inverse_cholesky(A), np.linalg.inv(np.linalg.cholesky(A)), atol=1e-12
    )


def test_a_linear_stack_exposes_the_weights_of_a_single_fit():
    X, y = problem(40, 6, 3)
    (readout,) = dk.decoder("svm").fit_stack(Stack(X[None], [np.arange(80)]), y[None], 3)
    expected = dk.decoder("svm").fit(X, y).coef_
    np.testing.assert_allclose(readout.weights[0, :, 0].T, expected, atol=5e-3)
