import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import decodekit as dk
from decodekit.core.data.info import Info
from decodekit.errors import DecodekitError
from decodekit.numerics.circular import circular_difference
from decodekit.plugins._numerics.empirical import inner_folds

DECODERS = ["eld", "cb_eld", "pv", "lse"]


def population(angles, repeats, *, period=360, shared=0.0, seed=0):
    """Poisson counts of 40 von Mises units, whose gains fluctuate together by `shared`."""
    units, rng = np.random.default_rng(0), np.random.default_rng(seed)
    y = np.tile(angles, repeats)
    tuning = np.exp(2 * (np.cos(2 * np.pi * (y[:, None] / period - units.random(40))) - 1))
    gains = np.exp(shared * rng.normal(size=(len(y), 3)) @ units.normal(size=(3, 40)))
    return rng.poisson((2 + units.uniform(10, 50, 40) * tuning) * gains), y


def test_the_paper_s_order_holds_on_correlated_counts():
    angles = np.arange(72) * 5.0
    train, (X, y) = (population(angles, 30, shared=0.15, seed=seed) for seed in (1, 2))
    accuracy, error = {}, {}
    for name in [*DECODERS, "pid"]:
        predicted = dk.decoder(name, period=360).fit(*train).predict(X)
        accuracy[name] = (predicted == y).mean()
        error[name] = np.abs(circular_difference(predicted, y, 360)).mean()
    for better, worse in ("eld", "cb_eld"), ("eld", "pid"), ("lse", "pv"):
        assert accuracy[better] > accuracy[worse] + 0.03
        assert error[better] < 0.9 * error[worse]


def test_eld_probabilities_are_calibrated():
    angles = np.arange(36) * 10.0
    train, (X, y) = (population(angles, 30, shared=0.15, seed=seed) for seed in (1, 2))
    eld = dk.decoder("eld", period=360).fit(*train)
    assert eld.predict_proba(X).max(axis=1).mean() == pytest.approx(eld.score(X, y), abs=0.06)
    assert eld.coef_.shape == (36, 40)
    np.testing.assert_allclose(eld.decision_function(X), X @ eld.coef_.T + eld.intercept_)


def test_only_the_eld_subtracts_noise_that_an_untuned_channel_reveals():
    rng = np.random.default_rng(0)
    y = np.arange(1200) % 2
    X = rng.normal(size=(1200, 1)) + 0.2 * rng.normal(size=(1200, 2)) + np.outer(y, [1, 0])
    eld, blind = (dk.decoder(name).fit(X[:600], y[:600]) for name in ("eld", "cb_eld"))
    assert eld.score(X[600:], y[600:]) > 0.94
    assert blind.score(X[600:], y[600:]) == pytest.approx(0.69, abs=0.07)  # Phi(1 / 2.04)


def test_the_closed_circle_has_no_seam():
    X, y = population(np.arange(12) * 30.0, 9)
    turned = (y + 90) % 360
    plain, moved = (dk.decoder("eld", period=360, C=0.01).fit(X, labels) for labels in (y, turned))
    np.testing.assert_allclose(np.roll(plain.coef_, 3, axis=0), moved.coef_, atol=0.02)


@pytest.mark.parametrize("name", DECODERS)
def test_orientations_uneven_angles_silent_units_and_any_unit(name):
    angles = np.array([-80, -45, -15, 5, 31, 62])
    (X, y), (new, truth) = (population(angles, 20, period=180, seed=seed) for seed in (1, 2))
    X[:, 3] = 0
    decoder = dk.decoder(name).fit(X, y, Info(period=180))
    assert decoder.score(new, truth) > (0.6 if name == "pv" else 0.97)
    assert not decoder.coef_[:, 3].any()
    split = np.stack([X - 7, 0 * X + 7], axis=2) * 1e-7
    volts = dk.decoder(name, period=180).fit(split, y)
    np.testing.assert_allclose(
        volts.coef_ * 1e-7, decoder.coef_ * 1e-7 ** (name == "pv"), atol=1e-3
    )


@pytest.mark.parametrize("name", DECODERS)
@pytest.mark.parametrize(("angles", "repeats"), [([0, 180], 1), ([10, 70], 2), ([0, 120, 240], 1)])
def test_tiny_training_sets(name, angles, repeats):
    X, y = population(np.array(angles), repeats)
    assert dk.decoder(name, period=360).fit(X, y).score(X, y) == 1


def test_eld_reads_labels_that_are_not_angles():
    names = np.array(["kiwi", "car", "face", "hand", "couch"])
    (X, y), (new, truth) = (population(np.arange(5), 12, period=5, seed=seed) for seed in (1, 2))
    assert dk.decoder("eld").fit(X, names[y]).score(new, names[truth]) == 1
    with pytest.raises(DecodekitError, match="must be numbers"):
        dk.decoder("eld", period=5).fit(X, names[y])


@pytest.mark.parametrize("name", ["pv", "lse"])
def test_point_estimators_recover_angles_from_cosine_tuning(name):
    def responses(angles):
        return 20 + np.arange(8) + 5 * np.cos(np.radians(angles[:, None] - 45 * np.arange(8)))

    trained, between = np.repeat([0.0, 20, 95, 170, 300], [3, 9, 2, 4, 5]), np.arange(3.0, 360, 17)
    decoder = dk.decoder(name, period=360).fit(responses(trained), trained)
    np.testing.assert_allclose(decoder.predict_angle(responses(between)), between, atol=0.01)
    assert list(decoder.predict(responses(np.array([350.0, 50])))) == [0, 20]
    with pytest.raises(DecodekitError, match="period"):
        dk.decoder(name).fit(responses(trained), trained)


def test_lse_with_a_tiny_penalty_is_ordinary_least_squares():
    X, y = population(np.arange(8) * 45.0, 20)
    targets = np.column_stack([np.cos(np.radians(y)), np.sin(np.radians(y))])
    ours = dk.decoder("lse", period=360, alpha=1e-9).fit(X, y)
    np.testing.assert_allclose(ours.coef_, LinearRegression().fit(X, targets).coef_, atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_inner_folds_keep_groups_whole_and_leave_every_class_in_training(seed):
    rng = np.random.default_rng(seed)
    codes = np.unique(rng.integers(8, size=30), return_inverse=True)[1]
    groups = rng.integers(6, size=30)
    folds = inner_folds(codes, groups, rng)
    assert all(len(set(folds[groups == group]) - {-1}) <= 1 for group in groups)
    assert all(set(codes[folds != fold]) == set(codes) for fold in range(3))
