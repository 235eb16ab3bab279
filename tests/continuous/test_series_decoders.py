"""Series decoders against independent implementations, and against the ideal observer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm, poisson
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsRegressor
from support import PLAIN_ESTIMATORS, quick

import decodekit as dk
from decodekit.plugins.datasets.sim_navigation import SimNavigation
from decodekit.testing import check_plugin, example_recording

DECODERS = ["wiener", "ridge", "kalman", "bayes", "state_space", "auto", "svm", "mlp"]


def r2_of(spec, data, **where):
    summary = dk.run({"cv": {"folds": 3}} | spec, data=data, jobs=1).summary
    return summary.loc[summary["metric"] == "r2", "mean"].to_numpy()


def windows(X, n_lags, segments, rest):
    """Time x (lags x channels), written the slow way."""
    return np.array(
        [
            np.concatenate(
                [
                    X[:, t - lag] if t >= lag and segments[t - lag] == segments[t] else rest
                    for lag in range(n_lags)
                ]
            )
            for t in range(X.shape[1])
        ]
    )


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 99),
    n_lags=st.integers(1, 6),
    n_breaks=st.sampled_from([0, 3, 200]),
    alpha=st.sampled_from([0, 300]),
)
def test_wiener_is_least_squares_on_windows(seed, n_lags, n_breaks, alpha):
    rng = np.random.default_rng(seed)
    X, Y = rng.poisson(2, (5, 2500)) + 1000.0, rng.normal(size=(2, 2500))
    Y += np.roll(X[:2], 1, axis=1)
    Y[:, rng.random(2500) < 0.2] = np.nan
    segments = np.sort(rng.integers(0, n_breaks + 1, 2500))
    recording, known = dk.Recording(X, Y, bin=0.01, segments=segments), ~np.isnan(Y[0])
    decoder = {"type": "wiener", "history": n_lags * 0.01, "alpha": alpha, "clip": False}
    predicted = dk.fit({"decoder": decoder}, data=recording).predict(recording)
    Z = (X - X[:, known].mean(axis=1)[:, None]) / X[:, known].std(axis=1)[:, None]
    design = windows(Z, n_lags, segments, np.zeros(5))
    oracle = (Ridge(alpha) if alpha else LinearRegression()).fit(design[known], Y.T[known])
    np.testing.assert_allclose(predicted.T, oracle.predict(design), atol=2e-3)


def test_the_cascade_is_a_polynomial_of_the_filter():
    data = example_recording()
    X, y, spec = data.data.T, data.target[0], {"bin": 0.05, "history": 0.1, "clip": False}
    linear = dk.decoder("wiener", **spec).fit(X, y).predict(X)
    cascade = dk.decoder("wiener", cascade=True, **spec).fit(X, y).predict(X)
    np.testing.assert_allclose(cascade, np.polyval(np.polyfit(linear, y, 3), linear), atol=1e-3)


def test_kalman_is_the_textbook_filter():
    data = example_recording()
    Z, S = (one - one.mean(axis=1, keepdims=True) for one in (data.data, data.target))
    A, H = S[:, 1:] @ np.linalg.pinv(S[:, :-1]), Z @ np.linalg.pinv(S)
    W, Q = (e @ e.T / e.shape[1] for e in (S[:, 1:] - A @ S[:, :-1], Z - H @ S))
    state, P, expected = np.zeros(2), np.cov(S, bias=True), []
    for seen in Z.T:
        K = P @ H.T @ np.linalg.inv(H @ P @ H.T + Q)
        expected.append(state := state + K @ (seen - H @ state))
        state, P = A @ state, A @ (P - K @ H @ P) @ A.T + W
    model = dk.fit({"decoder": {"type": "kalman", "derivatives": 0, "clip": False}}, data=data)
    found = model.predict(data.data).T - data.target.mean(axis=1)
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("noise", ["poisson", "gaussian"])
def test_bayes_is_bayes_rule(noise):
    data = example_recording()
    X, y = data.data.T, data.target[0]
    edges = np.linspace(y.min(), y.max(), 6)
    cells = np.digitize(y, edges[1:-1])
    curves = np.array([X[cells == cell].mean(axis=0) for cell in range(5)])
    logs = norm.logpdf(X[:, None], curves, (X - curves[cells]).std(axis=0))
    logs = (poisson.logpmf(X[:, None], curves) if noise == "poisson" else logs).sum(axis=2)
    logs[1:] += logs[:-1].copy()
    expected = np.exp(logs) * np.bincount(cells)
    decoder = {"type": "bayes", "places": 5, "smoothing": 0, "shrinkage": 0, "history": 0.1}
    model = dk.fit({"decoder": decoder | {"noise": noise}}, data=dk.Recording(X.T, y, bin=0.05))
    posterior = model.predict_posterior(X.T)
    np.testing.assert_allclose(posterior, (expected / expected.sum(axis=1)[:, None]).T, atol=1e-4)
    np.testing.assert_allclose(model.places_[0], (edges[:-1] + edges[1:]) / 2)
    np.testing.assert_allclose(model.predict(X.T), model.places_ @ posterior, atol=1e-4)


@pytest.mark.parametrize("space", ["track", "arena", "heading"])
def test_filters_come_near_the_ideal_observer_and_none_beats_it(space):
    data = dk.load("sim_navigation", space=space, duration=400, bin=0.1)
    ideal = SimNavigation(space=space).ideal(data.data, 0.1)
    true, best = (dk.tools.as_points(one.T, data.period) for one in (data.target, ideal))
    limit = r2_score(true, best, multioutput="variance_weighted")
    assert f"{limit:.4f}" in data.notes[0]
    found = r2_of({"decoder": ["state_space", "auto", "bayes", "kalman"]}, data)
    assert (found < limit).all() and (1 - found[:2] < 1.8 * (1 - limit)).all(), (found, limit)


def test_the_simulated_walk_has_the_stated_spread():
    data = dk.load("sim_navigation", space="heading", duration=2000, wander=0.05, n_channels=1)
    moves = dk.tools.differences(data.target[0, 20::20], data.target[0, :-20:20], 360)
    assert moves.std() == pytest.approx(0.05 * 360, rel=0.06)


def test_a_plain_regressor_gets_the_latest_bins(install):
    install("plain", PLAIN_ESTIMATORS)
    check_plugin("decoder", "neighbours")
    data, new = example_recording(), example_recording(seed=1).data
    X = data.data + np.random.default_rng(0).random(data.data.shape)  # so that nothing ties
    model = dk.fit({"decoder": "neighbours"}, data=dk.Recording(X, data.target, bin=0.05))
    train, test = (windows(one, 10, np.zeros(600), X.mean(axis=1)) for one in (X, new + 0.5))
    expected = KNeighborsRegressor().fit(train, data.target.T).predict(test)
    np.testing.assert_allclose(model.predict(new + 0.5).T, expected, atol=1e-6)


@pytest.mark.parametrize("name", ["ridge", "svm", "mlp", "cnn", "gru"])
def test_window_decoders_learn_a_series(name):
    small = {"gru": {"width": 16, "layers": 1, "lr": 0.01}}.get(name, {})
    few = {"epochs": 8} if quick("decoder", name) else {}
    assert (
        r2_of({"decoder": {"type": name, "history": 0.2} | small | few}, example_recording()) > 0.5
    )


@pytest.mark.parametrize("name", DECODERS)
def test_predictions_stay_in_the_training_range(name):
    data = example_recording()
    model = dk.fit({"decoder": {"type": name} | quick("decoder", name)}, data=data)
    burst = data.data.copy()
    burst[0, 100:110] = 400
    predicted = model.predict(burst)
    assert (predicted.min(axis=1) >= data.target.min(axis=1)).all()
    assert (predicted.max(axis=1) <= data.target.max(axis=1)).all()


@pytest.mark.parametrize("name", DECODERS)
def test_units_dead_channels_and_a_constant_output_change_nothing(name):
    data, spec = example_recording(), {"decoder": {"type": name} | quick("decoder", name)}
    X = np.vstack([data.data - 2.5, np.zeros(600), np.full(600, 0.3)])
    plain = dk.Recording(X, data.target, bin=0.05)
    odd = dk.Recording(X * 1e-12, np.vstack([1e4 + 1e3 * data.target, np.ones(600)]), bin=0.05)
    assert r2_of(spec, odd) == pytest.approx(r2_of(spec, plain), abs=0.02)


@pytest.mark.parametrize("name", ["wiener", "kalman", "bayes", "state_space", "auto", "svm"])
def test_lookahead_sees_so_far_and_no_further(name):
    check_plugin("decoder", name, lookahead=0.15)
    rng = np.random.default_rng(0)
    y = rng.normal(size=900)
    data = dk.Recording(np.roll(y, 3) + 0.3 * rng.normal(size=(4, 900)), y, bin=0.05)
    short, enough = r2_of({"decoder": {"type": name, "lookahead": {"each": [0.14, 0.15]}}}, data)
    assert short < 0.05
    assert (
        enough > 0.7 or name == "bayes"
    )  # which sums its window, and so cannot tell the bins apart


def test_the_kit_catches_a_decoder_that_peeks(install):
    source = """
        class Peeker(dk.SeriesDecoder):
            def fit_series(self, series):
                pass

            def tracker(self, lanes):
                return self

            def push(self, X):
                return np.roll(X[:, :, :2], -1, axis=1) / 100

        @dk.hookimpl
        def decodekit_decoders():
            return {"peeker": Peeker}
    """
    install("peeking", source)
    with pytest.raises(AssertionError, match="not causal"):
        check_plugin("decoder", "peeker")
