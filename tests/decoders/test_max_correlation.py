import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

from decodekit.core.stages.stack import Stack
from decodekit.errors import Unsuitable
from decodekit.plugins.decoders.max_correlation import MaxCorrelation


def most_correlated(X, y, X_test):
    scale = StandardScaler().fit(X).transform
    classes = np.unique(y)
    templates = [scale(X)[y == label].mean(axis=0) for label in classes]
    correlations = np.corrcoef(templates, scale(X_test))[: len(classes), len(classes) :]
    return classes[correlations.argmax(axis=0)]


def test_picks_the_most_correlated_template():
    rng = np.random.default_rng(0)
    X, y = rng.poisson(rng.gamma(2, 3, (6, 3)), (150, 6, 3)), rng.integers(4, size=50)
    X[:, 0] = 0
    flat = X.reshape(150, -1)
    found = MaxCorrelation().fit(X[:50], y).predict(X[50:])
    np.testing.assert_array_equal(found, most_correlated(flat[:50], y, flat[50:]))


def test_a_stack_equals_separate_fits_and_an_absent_class_never_wins():
    rng = np.random.default_rng(1)
    X, labelings = rng.normal(size=(2, 60, 8)), rng.integers(1, 4, size=(3, 60))
    trains = [np.flatnonzero(np.arange(60) % 3 != fold) for fold in range(3)]
    readouts = MaxCorrelation().fit_stack(Stack(X, trains, np.float64), labelings, 4)
    for train, readout in zip(trains, readouts, strict=True):
        found = readout.decide(X).argmax(axis=-1)
        for window, labeling in np.ndindex(2, 3):
            expected = most_correlated(X[window, train], labelings[labeling, train], X[window])
            np.testing.assert_array_equal(found[window, :, labeling], expected)


def test_one_feature_has_no_correlation():
    with pytest.raises(Unsuitable, match="more than one"):
        MaxCorrelation().fit(np.arange(4.0)[:, None], [0, 0, 1, 1])
