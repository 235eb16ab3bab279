import tracemalloc

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import log_loss

from decodekit.core.data.info import Info
from decodekit.errors import DecodekitError
from decodekit.plugins._numerics.ensemble import modes
from decodekit.plugins.decoders.auto import Auto


def spikes(rates, repeats, rng):
    y = np.repeat(np.arange(len(rates)), repeats)
    return rng.poisson(rates[y]).astype(float), y


def volts(patterns, repeats, rng):
    """Drifting noise from three sources that all channels share, as in EEG."""
    y = np.repeat(np.arange(len(patterns)), repeats)
    _, n_channels, n_bins = patterns.shape
    mixing = np.random.default_rng(0).normal(size=(n_channels, 3))
    shared = mixing @ rng.normal(size=(len(y), 3, n_bins)).cumsum(axis=2)
    return 1e-6 * (patterns[y] + shared + rng.normal(size=shared.shape)), y


def lda_accuracy(X, y, X_test, y_test):
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    return lda.fit(X.reshape(len(X), -1), y).score(X_test.reshape(len(X_test), -1), y_test)


def choices(decoder):
    table = decoder.tables()["choices"]
    return dict(zip(table["parameter"], table["value"], strict=True))


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_approaches_the_ideal_observers_probabilities(rng):
    rates = rng.gamma(25, 0.04, (4, 8, 5))
    X, y = spikes(rates, 300, rng)
    X_test, y_test = spikes(rates, 200, rng)
    ideal = softmax(np.einsum("nct,kct->nk", X_test, np.log(rates)) - rates.sum((1, 2)), axis=1)
    found = Auto().fit(X, y).predict_proba(X_test)
    assert log_loss(y_test, found) < 1.07 * log_loss(y_test, ideal)


def test_pools_fine_bins_when_only_the_rate_matters(rng):
    rates = rng.gamma(20, 0.01, (5, 15, 1)) * np.ones(60)
    (X, y), (X_test, y_test) = spikes(rates, 10, rng), spikes(rates, 100, rng)
    pooled = lda_accuracy(X.sum(axis=2), y, X_test.sum(axis=2), y_test)
    assert Auto().fit(X, y).score(X_test, y_test) > pooled - 0.02


@pytest.mark.parametrize("cycles", [1, 30])
def test_reads_timing_when_totals_say_nothing(rng, cycles):
    phases = rng.uniform(0, 2 * np.pi, (3, 10, 1))
    rates = 0.5 + 0.2 * np.sin(phases + 2 * np.pi * cycles * np.arange(80) / 80)
    decoder = Auto().fit(*spikes(rates, 15, rng))
    assert decoder.score(*spikes(rates, 50, rng)) > 0.95


def test_finds_the_few_channels_that_matter(rng):
    rates = np.full((4, 200, 1), 4.0)
    rates[:, :6] *= np.exp(0.6 * rng.normal(size=(4, 6, 1)))
    train, test = spikes(rates, 20, rng), spikes(rates, 100, rng)
    assert Auto().fit(*train).score(*test) > lda_accuracy(*train, *test) + 0.1


def test_neighbouring_angles_share_evidence(rng):
    angles = np.arange(72) * 5.0
    rates = 3 * np.exp(np.cos(np.radians(angles[:, None, None] - rng.uniform(0, 360, (30, 1)))))
    (X, y), (X_test, y_test) = spikes(rates, 5, rng), spikes(rates, 20, rng)
    with_period = Auto(period=360).fit(X, angles[y]).predict_proba(X_test)
    without = Auto().fit(X, angles[y]).predict_proba(X_test)
    assert log_loss(y_test, with_period) < log_loss(y_test, without) - 0.02
    from_info = Auto().fit(X, angles[y], Info(period=360)).predict_proba(X_test)
    np.testing.assert_array_equal(from_info, with_period)


def test_period_refuses_names(rng):
    with pytest.raises(DecodekitError, match="left, right"):
        Auto(period=360).fit(rng.random((6, 2)), ["left", "right"] * 3)


def test_cancels_shared_noise_in_signed_data(rng):
    patterns = 0.25 * rng.normal(size=(3, 16, 1)) * np.hanning(20)
    train, test = volts(patterns, 40, rng), volts(patterns, 100, rng)
    assert Auto().fit(*train).score(*test) > lda_accuracy(*train, *test) + 0.1


def test_reads_the_amplitude_of_signed_data(rng):
    y = np.arange(240) % 2
    X = rng.normal(size=(240, 4, 40))
    X[y == 1, 0] *= 2
    decoder = Auto().fit(X[:60], y[:60])
    assert decoder.score(X[60:], y[60:]) > 0.95
    weights = {name: value for name, value in choices(decoder).items() if name.endswith("weight")}
    assert max(weights, key=weights.get) == "gaussian of amplitudes: weight"


@pytest.mark.parametrize("simulate", [spikes, volts])
@pytest.mark.parametrize("shape", [(2, 150, 6), (8, 30, 1), (40, 10, 3)])
def test_claims_nothing_on_pure_noise(rng, simulate, shape):
    flat, losses = np.ones(shape), []
    for _ in range(5):
        X_test, y_test = simulate(flat, 200 // shape[0], rng)
        decoder = Auto().fit(*simulate(flat, max(5, 40 // shape[0]), rng))
        losses.append(log_loss(y_test, decoder.predict_proba(X_test)))
    assert np.mean(losses) < np.log(shape[0]) + 0.04


@pytest.mark.parametrize("repeats", [[15] * 4, [100, 20, 10, 5]])
def test_confidence_matches_accuracy(rng, repeats):
    gaps = []
    for _ in range(8):
        rates = rng.gamma(30, 0.05, (4, 12, 1)) * np.ones(4)
        X_test, y_test = spikes(rates, 5 * np.array(repeats), rng)
        probabilities = Auto().fit(*spikes(rates, repeats, rng)).predict_proba(X_test)
        gaps.append(probabilities.max(axis=1).mean() - (probabilities.argmax(1) == y_test).mean())
    assert abs(np.mean(gaps)) < 0.04


def test_groups_are_not_mistaken_for_classes(rng):
    groups = np.tile(np.arange(20), 10)
    X = (rng.normal(size=(20, 40, 1))[groups] + 0.3 * rng.normal(size=(200, 40, 1)))[:, :, 0]
    new_groups = rng.normal(size=(300, 40))

    def confidence(info):
        return Auto().fit(X, groups % 2, info).predict_proba(new_groups).max(axis=1).mean()

    assert confidence(Info(groups=groups)) < 0.7 < confidence(Info())


@pytest.mark.parametrize("simulate", [spikes, volts])
def test_ignores_unit_channel_order_silent_channels_and_class_names(rng, simulate):
    X, y = simulate(rng.gamma(10, 0.1, (4, 7, 6)), [8, 12, 9, 10], rng)
    expected = Auto().fit(X, y).predict_proba(X)
    changed = np.pad(X[:, ::-1] * 1e-7, [(0, 0), (2, 0), (0, 0)])
    found = Auto().fit(changed, 3 - y).predict_proba(changed)[:, ::-1]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_batches_change_nothing_and_bound_memory(rng, monkeypatch):
    X, y = spikes(rng.gamma(100, 0.01, (3, 30, 20)), 150, rng)
    expected = Auto().fit(X, y).predict_proba(X)
    monkeypatch.setattr(modes, "VALUES_AT_ONCE", 3000)
    tracemalloc.start()
    found = Auto().fit(X, y).predict_proba(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert peak < 1.5 * X.nbytes


LABELS = np.repeat([0, 1, 2], 5)
ONE_HOT = np.eye(3)[LABELS]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("X", "y"),
    [
        (ONE_HOT, LABELS),
        (ONE_HOT[:, None], LABELS),
        (ONE_HOT[:, :, None] * np.ones(4) - 0.5, LABELS),
        (np.tile(ONE_HOT, 80), LABELS),
        ((ONE_HOT * 1e-15).astype(np.float32), LABELS),
        (ONE_HOT[4:], LABELS[4:]),
        (np.eye(3), [0, 1, 2]),
    ],
    ids=["noiseless", "latency", "flat", "copies", "tesla", "a class of one", "one trial each"],
)
def test_degenerate_but_separable_data(X, y):
    assert Auto().fit(X, y).score(X, y) == 1


def test_constant_data_gives_the_class_frequencies():
    X, y = np.ones((100, 3, 2)), np.repeat([0, 1], [90, 10])
    np.testing.assert_allclose(Auto().fit(X, y).predict_proba(X[:1]), [[0.9, 0.1]], atol=0.02)
