import numpy as np
import pandas as pd
import pytest
import torch
from scipy.linalg import helmert, toeplitz
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestCentroid

import decodekit as dk
from decodekit.core.data.info import Info
from decodekit.errors import DecodekitError, Unsuitable
from decodekit.plugins._numerics.arrays import class_means
from decodekit.plugins._numerics.decorrelation import squared_correlation, squared_covariance
from decodekit.plugins._numerics.recall import recall_weights
from decodekit.plugins._numerics.shared_noise import bands, contrasts, shared_directions

BOTH = pytest.mark.parametrize("name", ["decorrnet", "whiten"])


def simulated(noise, n_bins, n_channels=40, n_classes=8, repeats=80):
    """Training trials, test trials, the labels of both, and the true class means."""
    rng = np.random.default_rng(1)
    y = np.arange(repeats * n_classes) % n_classes
    size = (40 / n_channels) ** 0.5 / n_bins**0.3
    means = np.repeat(0.35 * size * rng.normal(size=(n_classes, n_channels, 1)), n_bins, axis=2)
    if noise == "gain":
        means = 6 * np.exp(means / 2)
        X = rng.poisson(means[y] * rng.gamma(4, 1 / 4, (2, len(y), 1, 1))).astype(float)
    else:
        factors = rng.normal(size=(2, len(y), 2, 1 if noise == "lasting" else n_bins))
        X = means[y] + rng.normal(size=(n_channels, 2)) @ factors
        X += rng.normal(size=X.shape)
    return *X, y, means


def pairs(X):
    matrix = np.corrcoef((X - X.mean(axis=0)).swapaxes(0, 1).reshape(X.shape[1], -1))
    return matrix[np.triu_indices(len(matrix), 1)]


def noise_correlation(X, y):
    return np.abs(pairs(X - class_means(X, y)[y])).mean()


def pattern(X, y):
    return pairs(class_means(X.sum(axis=2, keepdims=True), y))


def blind_accuracy(train, test, y):
    return NearestCentroid().fit(train.reshape(len(y), -1), y).score(test.reshape(len(y), -1), y)


@pytest.mark.parametrize("noise", ["fresh", "lasting", "gain"])
@pytest.mark.parametrize("n_bins", [1, 10])
def test_decorrnet_halves_correlation_keeps_the_pattern_and_lifts_a_blind_decoder(noise, n_bins):
    train, test, y, means = simulated(noise, n_bins)
    denoiser = dk.denoiser("decorrnet").fit(train, y)
    cleaned = denoiser.transform(test)
    assert noise_correlation(cleaned, y) < noise_correlation(test, y) / 2
    assert noise_correlation(cleaned.sum(axis=2, keepdims=True), y) < 0.08
    # Raw class means hold some shared noise too, so both are compared with the true means.
    _, before, after = np.corrcoef([pairs(means), pattern(test, y), pattern(cleaned, y)])[0]
    assert after > before - 0.05
    lifted = blind_accuracy(denoiser.transform(train), cleaned, y)
    assert lifted > blind_accuracy(train, test, y) + 0.1


@BOTH
def test_more_neurons_than_trials_and_two_classes(name):
    train, test, y, _ = simulated("fresh", 1, n_channels=1000, n_classes=2)
    denoiser = dk.denoiser(name).fit(train, y)
    assert noise_correlation(denoiser.transform(test), y) < noise_correlation(test, y) / 4


@BOTH
def test_independent_noise_is_nearly_left_alone(name):
    train, test = np.random.default_rng(0).normal(size=(2, 200, 30, 5))
    change = dk.denoiser(name).fit(train, np.arange(200) % 4).transform(test) - test
    assert change.std() < 0.1


@BOTH
def test_each_channel_comes_back_in_its_own_unit(name):
    train, test, y, _ = simulated("lasting", 3, n_channels=6, repeats=10)
    unit = np.logspace(-9, 3, 6)[:, None]
    expected = dk.denoiser(name).fit(train, y).transform(test)
    converted = dk.denoiser(name).fit((train + 7) * unit, y).transform((test + 7) * unit)
    np.testing.assert_allclose(converted / unit - 7, expected, atol=0.01)


@pytest.mark.filterwarnings("error")
@BOTH
@pytest.mark.parametrize("shape", [(3, 4, 1), (4, 1, 2), (7, 30, 3), (40, 3, 1)])
def test_tiny_silent_and_copied_input_stays_in_range(name, shape):
    train, test = np.random.default_rng(0).poisson(3, (2, *shape))
    train[:, 1:2], train[:, 2:3] = 0, train[:, :1]
    test[:, 2:3] = test[:, :1]
    y = np.arange(len(train)) % 2
    denoised = dk.denoiser(name).fit(train, y).transform(test)
    assert np.abs(denoised).max() < 3 * test.max()


@BOTH
def test_what_cannot_show_noise_correlations_is_refused(name):
    X = np.random.default_rng(0).normal(size=(6, 3, 2))
    with pytest.raises(Unsuitable, match="simultaneously"):
        dk.denoiser(name).fit(X, np.arange(6) % 2, Info(simultaneous=False))
    with pytest.raises(DecodekitError, match="two training trials"):
        dk.denoiser(name).fit(X, np.arange(6))
    with pytest.raises(DecodekitError, match=r"fit\(X, y\)"):
        dk.denoiser(name).fit(X)


@pytest.mark.parametrize("across", ["both", "channels", "time"])
def test_whiten_decorrelates_the_chosen_axes_and_keeps_the_sd(across):
    channels, time = (np.linalg.cholesky(toeplitz(0.7 ** np.arange(n))) for n in (6, 5))
    train, test = channels @ np.random.default_rng(0).normal(size=(2, 2000, 6, 5)) @ time.T
    white = dk.denoiser("whiten", across=across).fit(train, np.arange(2000) % 2).transform(test)
    assert (np.abs(pairs(white)).max() < 0.08) == (across != "time")
    assert (np.abs(pairs(white.swapaxes(1, 2))).max() < 0.08) == (across != "channels")
    np.testing.assert_allclose(white.std(axis=(0, 2)), 1, atol=0.06)


def test_whiten_decorrelates_sums_when_shared_noise_lasts_the_trial():
    train, test, y, _ = simulated("lasting", 10)
    white = dk.denoiser("whiten").fit(train, y).transform(test)
    assert noise_correlation(white.sum(axis=2, keepdims=True), y) < 0.06


def test_whiten_keeps_a_channel_that_has_signal_and_no_noise():
    train, _, y, _ = simulated("fresh", 1)
    train[:, 0, 0] = y
    np.testing.assert_allclose(dk.denoiser("whiten").fit_transform(train, y)[:, 0, 0], y, atol=1e-9)


@pytest.mark.parametrize("variant", ["default", "paper"])
@pytest.mark.parametrize("switch", ["task_encoder", "attention", "learn_weights"])
def test_each_switch_changes_the_result(variant, switch):
    train, test, y, _ = simulated("fresh", 2, n_channels=8, repeats=10)
    on, off = (
        dk.denoiser("decorrnet", variant=variant, epochs=2, **{switch: value}).fit(train, y)
        for value in (True, False)
    )
    assert not np.allclose(on.transform(test), off.transform(test), atol=1e-5)


def history(denoiser):
    table = pd.DataFrame(denoiser.tables()["history"])
    return table.pivot(index="epoch", columns="series", values="value")


def test_free_weights_drift_to_the_signal_term_and_bounded_ones_do_not():
    train, _, y, _ = simulated("fresh", 2, n_channels=10, repeats=20)
    paper, default, fixed = (
        history(dk.denoiser("decorrnet", lr=0.1, **keys).fit(train, y))
        for keys in ({"variant": "paper"}, {}, {"learn_weights": False})
    )
    assert paper.signal_weight.iloc[-1] > 0.8
    assert default.signal_weight.max() < 0.3
    np.testing.assert_allclose(default.signal_weight + default.noise_weight, 1, rtol=1e-5)
    assert set(fixed.signal_weight) == {0.5}


def test_training_improves_on_the_closed_form_under_gain_noise():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 8
    rates = 6 * np.exp(0.8 * np.cos(2 * np.pi * (rng.random((30, 1)) - y[:, None, None] / 8)))
    train, test = rng.poisson(rates * rng.gamma(4, 1 / 4, (2, 400, 1, 1)) * np.ones(10))
    untrained, trained = (
        dk.denoiser("decorrnet", lr=lr).fit(train, y).transform(test).sum(axis=2, keepdims=True)
        for lr in (1e-12, 0.01)
    )
    assert noise_correlation(trained, y) < 0.8 * noise_correlation(untrained, y)


@pytest.mark.parametrize("name", ["decorrnet", "fecam"])
def test_early_stopping_records_a_validation_loss(name):
    train, _, y, _ = simulated("fresh", 2, n_channels=8, repeats=10)
    denoiser = dk.denoiser(name, validation=0.3, epochs=2).fit(train, y)
    assert np.isfinite(history(denoiser).validation_loss).all()


@pytest.mark.parametrize("shape", [(5, 12), (12, 5)])
def test_the_gram_form_equals_the_full_matrix(shape):
    A = 100 * np.random.default_rng(0).normal(size=shape)
    off = ~np.eye(shape[1], dtype=bool)
    assert squared_covariance(torch.tensor(A)) == pytest.approx((np.cov(A.T)[off] ** 2).sum())
    correlation = squared_correlation(torch.tensor(A - A.mean(axis=0)))
    assert correlation == pytest.approx((np.corrcoef(A.T)[off] ** 2).mean(), rel=1e-5)


def test_contrasts_are_helmerts():
    X = np.random.default_rng(0).normal(size=(6, 3, 1))
    found = contrasts(X, np.array([0, 0, 0, 0, 0, 1]))
    np.testing.assert_allclose(found[:, :, 0], -helmert(5) @ X[:5, :, 0])


def test_recall_approaches_the_posterior_of_linear_discriminant_analysis():
    train, test, y, _ = simulated("lasting", 2, n_channels=10, n_classes=3, repeats=1500)
    directions = [shared_directions(band, 10) for band in bands(contrasts(train, y))]
    weights, offsets = recall_weights(train, y, directions)
    scores = np.exp(np.tensordot(test, weights, ((1, 2), (1, 2))) + offsets)
    lda = LinearDiscriminantAnalysis().fit(train.reshape(len(y), -1), y)
    expected = lda.predict_proba(test.reshape(len(y), -1))
    assert np.abs(scores / scores.sum(axis=1, keepdims=True) - expected).mean() < 0.02


@pytest.mark.parametrize("name", ["decorrnet", "whiten", "fecam"])
def test_a_bin_that_is_silent_in_training_is_left_unchanged(name):
    train, test, y, _ = simulated("gain", 3, n_channels=8, repeats=10)
    train[:, 0, 1] = 0
    denoiser = dk.denoiser(name).fit(train, y)
    assert not denoiser.transform(train)[:, 0, 1].any()
    np.testing.assert_array_equal(denoiser.transform(test)[:, 0, 1], test[:, 0, 1])
