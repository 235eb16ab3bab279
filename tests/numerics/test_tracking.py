import tracemalloc
from itertools import islice

import numpy as np
import pytest
from scipy.signal import lfilter

from decodekit.plugins._numerics.tracking import gated
from decodekit.plugins._numerics.tracking.filtering import FilterTracker, filter_memory, fit_filter
from decodekit.plugins._numerics.tracking.history import DAMPING, History, laguerre_response
from decodekit.plugins._numerics.tracking.network import activations, gradients
from decodekit.plugins._numerics.tracking.recurrent import RecurrentTracker, fit_recurrent, windows
from decodekit.plugins._numerics.tracking.scaling import fit_scores, scaled
from decodekit.plugins._numerics.tracking.stacking import (
    ENOUGH_FOR_ALL_PARTS,
    StackedTracker,
    fit_stacked,
    stacked_memory,
)
from decodekit.plugins._numerics.tracking.training import N_FOLDS, Training

DECODERS = {"filter": (fit_filter, FilterTracker), "stacked": (fit_stacked, StackedTracker)}


@pytest.fixture(params=DECODERS, scope="module")
def decoder(request):
    return request.param


def fit(decoder, X, y, labelled, starts=(0,), **options):
    """The state, and what turns its estimates back into the units of y."""
    mean, sd = y[labelled].mean(axis=0), np.sqrt(y[labelled].var(axis=0).mean())
    points = np.full(y.shape, np.nan)
    points[labelled] = (y[labelled] - mean) / sd
    is_counts = bool((X >= 0).all() and (X % 1 == 0).all())
    options = {"bin": 0.1, "is_counts": is_counts, "seed": 0} | options
    return DECODERS[decoder][0](X, points, np.array(starts), **options), lambda z: z * sd + mean


def track(decoder, state, lanes):
    return DECODERS[decoder][1](state, len(lanes)).push(lanes.astype(np.float32))


def unexplained(decoder, X, y, n_train, **options):
    """1 - R2 on the bins after the first n_train, against the training mean."""
    state, restore = fit(decoder, X, y, slice(n_train), **options)
    errors = restore(track(decoder, state, X[None])[0]) - y
    return np.sum(errors[n_train:] ** 2) / np.sum((y[n_train:] - y[:n_train].mean(axis=0)) ** 2)


def wander(rng, n_bins, n_dims, pole=0.9):
    return lfilter([np.sqrt(1 - pole**2)], [1, -pole], rng.normal(size=(n_bins, n_dims)), axis=0)


def tuned_counts(n_bins=600, n_units=12, n_dims=2):
    rng = np.random.default_rng(0)
    y = wander(rng, n_bins, n_dims)
    return rng.poisson(3 * np.logaddexp(0, y @ rng.normal(size=(n_dims, n_units)))), y


def plain_forward(log_likelihoods, initial, transitions):
    posteriors, expected = [], initial
    for logs in log_likelihoods:
        joint = expected * np.exp(logs - logs.max())
        posteriors.append(joint / joint.sum())
        expected = posteriors[-1] @ transitions
    return np.array(posteriors)


def leaves(state):
    if isinstance(state, dict | list):
        children = state.values() if isinstance(state, dict) else state
        return [leaf for child in children for leaf in leaves(child)]
    return [state]


def same(state, other):
    return all(np.array_equal(a, b) for a, b in zip(leaves(state), leaves(other), strict=True))


@pytest.fixture(scope="module")
def fitted(decoder):
    X, y = tuned_counts()
    return X, y, fit(decoder, X, y, slice(400))[0]


def test_history_is_a_cascade_of_recursive_filters():
    X, pole = np.random.default_rng(0).normal(size=(2, 75, 3)).astype(np.float32), np.exp(-1 / 4)
    expected = [lfilter([np.sqrt(1 - pole**2)], [1, -pole], X, axis=1)]
    for _ in range(2):
        expected.append(DAMPING * lfilter([-pole, 1], [1, -pole], expected[-1], axis=1))
    filtered = History(laguerre_response(4, 3)).push(X)
    np.testing.assert_allclose(filtered, np.concatenate(expected, axis=2), atol=1e-5)


def test_network_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    weights = [rng.normal(size=(2, 3, 4)), rng.normal(size=(2, 4, 2))]
    biases = [rng.normal(size=(2, 1, 4)), rng.normal(size=(2, 1, 2))]
    networks = {"mean": 0.5, "gain": 2.0, "weights": weights, "biases": biases}
    inputs, targets = rng.normal(size=(2, 5, 3)), rng.normal(size=(2, 5, 2))

    def loss():
        return ((activations(networks, inputs)[-1] - targets) ** 2).sum() / 2 / 5

    slopes = gradients(networks, inputs, targets)
    for parameter, slope in zip(weights + biases, slopes, strict=True):
        before, nudge = loss(), 1e-7 * rng.normal(size=parameter.shape)
        parameter += nudge
        assert loss() - before == pytest.approx((slope * nudge).sum(), rel=1e-3)


def test_recurrent_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    shapes = gated.initial_weights(3, 5, 2, 1, rng)
    weights = {name: 0.2 * rng.normal(size=array.shape) for name, array in shapes.items()}
    scores, before = rng.normal(size=(6, 4, 5)), rng.normal(size=(3, 4, gated.UNITS))
    seen = gated.run(weights, scores, before)
    of_outputs = rng.normal(size=seen.outputs.shape)
    slopes = gated.gradients(weights, seen, of_outputs)
    for name, array in weights.items():
        nudge = 1e-7 * rng.normal(size=array.shape)
        change = gated.run(weights | {name: array + nudge}, scores, before).outputs - seen.outputs
        assert (change * of_outputs).sum() == pytest.approx((slopes[name] * nudge).sum(), rel=1e-3)


def test_windows_follow_on_within_a_segment_and_want_only_labelled_bins():
    rng = np.random.default_rng(0)
    bins, starts = np.arange(400), np.array([0, 1, 17, 50, 200, 399])
    points = np.where(rng.random(len(bins)) < 0.3, np.nan, bins)[:, None]
    training, last, covered = Training(bins[:, None], points, starts, 0.1), None, set()
    for window in islice(windows(training, rng), 100):
        segments = np.searchsorted(starts, window.bins, side="right")
        assert (segments == segments[0]).all()
        wanted = window.bins[window.wanted]
        np.testing.assert_array_equal(training.targets[window.labelled[window.wanted], 0], wanted)
        for lane in np.flatnonzero(~window.restarted):
            assert window.bins[0, lane] == last[lane] + 1
            assert window.bins[0, lane] not in starts
        last = window.bins[-1]
        covered.update(wanted)
    assert covered == set(training.bins)


def test_recurrent_networks_remember_and_never_learn_from_their_own_fold():
    X = np.random.default_rng(0).normal(size=(6000, 2)).astype(np.float32)
    y = np.roll(X[:, :1], 2, axis=0)
    training = Training(X, y, np.array([0]), 0.1)
    scaling, fold = fit_scores(training, False), training.folds[1]
    model, estimates = fit_recurrent(training, y, scaling, np.random.default_rng(0))
    assert np.mean((estimates - y) ** 2) < 0.1
    assert np.mean((RecurrentTracker(model, 1).push(X[None])[0] - y) ** 2) < 0.1
    y[fold] = 0
    _, blind = fit_recurrent(training, y, scaling, np.random.default_rng(0))
    np.testing.assert_array_equal(blind[fold], estimates[fold])


def test_lanes_answer_for_each_labelled_bin_once_and_stay_in_their_segment():
    rng = np.random.default_rng(0)
    bins, starts = np.arange(30_000), np.array([0, 1, 17, 50, 12_000, 29_999])
    points = np.where(rng.random(len(bins)) < 0.3, np.nan, bins)[:, None]
    points[5000:6000] = np.nan
    training = Training(bins[:, None], points, starts, 0.1)
    np.testing.assert_array_equal(training.collect([lambda X: X] * N_FOLDS), training.targets)
    begins = training.collect([lambda X: np.minimum.accumulate(X, axis=1)] * N_FOLDS)[:, 0]
    segment_start = starts[np.searchsorted(starts, training.bins, side="right") - 1]
    assert (begins >= segment_start).all()
    assert (begins <= np.maximum(training.bins - 100, segment_start)).all()
    for lag in (-30, 30):
        shifted = training.shifted(lag)[:, 0]
        assert (np.abs(shifted - training.bins) <= 30).all()
        assert (starts[np.searchsorted(starts, shifted, side="right") - 1] == segment_start).all()


def test_the_posterior_is_that_of_a_plain_forward_algorithm():
    X, y = tuned_counts()
    state, _ = fit("filter", X, y, slice(400), n_states=25)
    tracker = FilterTracker(state, 1)
    estimates = tracker.push(X[None].astype(np.float32))[0]
    logs = scaled(X.astype(float), state["scaling"]) @ state["weights"] + state["offsets"]
    expected = plain_forward(state["tempering"] * logs, state["initial"], state["transitions"])
    assert state["places"].shape == (25, 2)
    np.testing.assert_allclose(tracker.posterior[0], expected, atol=1e-4)
    np.testing.assert_allclose(estimates, expected @ state["places"], atol=1e-4)


def test_dynamics_do_not_run_across_segments():
    y = np.repeat(np.arange(60) % 2, 10)[:, None].astype(float)
    X = np.random.default_rng(0).poisson(1 + 5 * y)
    state, _ = fit("filter", X, y, slice(None), np.arange(0, 600, 10), n_states=2)
    assert np.diag(state["transitions"]).min() > 0.99  # it would be 0.9


def test_it_comes_near_the_kalman_filter(decoder):
    rng, pole, noise = np.random.default_rng(1), 0.95, 3
    y, loadings = wander(rng, 3000, 1, pole), rng.normal(size=20)
    X = y * loadings + noise * rng.normal(size=(3000, 20))
    mean, variance, ideal = 0, 1, []
    for evidence in X @ loadings / noise**2:
        expected = pole**2 * variance + 1 - pole**2
        variance = 1 / (1 / expected + loadings @ loadings / noise**2)
        mean = variance * (pole * mean / expected + evidence)
        ideal.append(mean)
    least = np.sum((ideal - y[:, 0])[2000:] ** 2) / np.sum((y[2000:] - y[:2000].mean()) ** 2)
    margin = 1.1 if decoder == "stacked" else 1.35
    assert unexplained(decoder, 1e-6 * X, y, 2000) < margin * least


def test_it_comes_near_the_ideal_filter_of_cells_tuned_to_an_angle(decoder):
    rng, angles = np.random.default_rng(2), np.arange(60) * 2 * np.pi / 60
    path = rng.integers(-2, 3, size=3500).cumsum() % 60
    transitions = sum(np.roll(np.eye(60), step, axis=1) for step in range(-2, 3)) / 5
    rates = 0.05 + np.exp(6 * (np.cos(angles[:, None] - angles[::5]) - 1))
    X, places = rng.poisson(rates[path]), np.c_[np.cos(angles), np.sin(angles)]
    ideal = plain_forward(X @ np.log(rates).T - rates.sum(axis=1), 1 / 60, transitions) @ places
    least = ((ideal - places[path])[2500:] ** 2).sum(axis=1).mean()
    assert unexplained(decoder, X, places[path], 2500) < 1.4 * least


def test_pushes_are_causal_and_may_be_cut_anywhere(decoder, fitted):
    X, _, state = fitted
    lanes = X.reshape(3, 200, -1).astype(np.float32)
    whole, tracker = track(decoder, state, lanes), DECODERS[decoder][1](state, 3)
    pieces = [tracker.push(piece) for piece in np.split(lanes, [1, 2, 35, 99], axis=1)]
    np.testing.assert_allclose(np.concatenate(pieces, axis=1), whole, atol=1e-4)
    np.testing.assert_allclose(track(decoder, state, lanes[1:2, :50]), whole[1:2, :50], atol=1e-4)
    np.testing.assert_array_equal(lanes, X.reshape(3, 200, -1))


def test_a_long_recording_gets_more_parts_which_stream_too():
    X, y = tuned_counts(ENOUGH_FOR_ALL_PARTS + 200)
    state, _ = fit("stacked", X, y, slice(ENOUGH_FOR_ALL_PARTS))
    assert state["choices"]["recurrent weight"] > 0
    assert "plain filter weight" in state["choices"]
    assert {type(leaf) for leaf in leaves(state)} <= {np.ndarray, bool, int, float, str}
    lanes, tracker = X[-200:].reshape(2, 100, -1).astype(np.float32), StackedTracker(state, 2)
    pieces = [tracker.push(piece) for piece in np.split(lanes, [1, 2, 35], axis=1)]
    alone = track("stacked", state, lanes[1:])
    np.testing.assert_allclose(np.concatenate(pieces, axis=1)[1:], alone, atol=1e-4)


def test_a_state_is_plain_data_whatever_the_dtype_and_layout(decoder, fitted):
    X, y, state = fitted
    other = np.asfortranarray(X, dtype=np.uint8)
    other.flags.writeable = False
    assert same(state, fit(decoder, other, y, slice(400))[0])
    assert {type(leaf) for leaf in leaves(state)} <= {np.ndarray, bool, int, float, str}


def test_nothing_is_learnt_from_unlabelled_bins(decoder):
    X, y = tuned_counts()
    labelled, starts, changed = np.r_[0:150, 300:500], (0, 300), X.copy()
    changed[150:300] = changed[500:] = 1000
    assert same(*(fit(decoder, activity, y, labelled, starts)[0] for activity in (X, changed)))


def test_units_that_were_silent_or_constant_in_training_are_ignored(decoder):
    X, y = tuned_counts()
    X[:400, :2] = 0, 7
    state, _ = fit(decoder, X, y, slice(400))
    quiet = X * (np.arange(12) >= 2)
    np.testing.assert_allclose(*track(decoder, state, np.stack([X, quiet])), atol=1e-5)


def test_short_trials_with_scattered_labels(decoder):
    rng = np.random.default_rng(3)
    y = (rng.choice([-1, 1], size=(150, 1)) * np.hanning(12)).reshape(-1, 1)
    X = rng.poisson(np.exp(y * rng.normal(size=10)))
    labelled = np.flatnonzero(rng.random(1200) < 0.6)
    state, restore = fit(decoder, X, y, labelled, np.arange(0, 1800, 12), bin=None)
    estimates = restore(track(decoder, state, X[1200:].reshape(50, 12, -1))).reshape(-1, 1)
    assert np.mean((estimates - y[1200:]) ** 2) < 0.1 * y.var()


@pytest.mark.parametrize(
    ("change", "n_train", "most"),
    [
        pytest.param(lambda X, y: (X, y), 50, 0.8, id="50 bins"),
        pytest.param(lambda X, y: tuned_counts(600, 1, 1), 400, 0.8, id="one unit"),
        pytest.param(lambda X, y: (X, np.sign(y[:, :1])), 400, 0.4, id="two values"),
        pytest.param(lambda X, y: (X, y * [1, 0]), 400, 0.25, id="a constant dimension"),
        pytest.param(lambda X, y: (X * np.logspace(-12, 9, 12), y), 400, 0.25, id="any units"),
        pytest.param(lambda X, y: (X - 1e4, y), 400, 0.25, id="an offset"),
        pytest.param(lambda X, y: (np.tile(y, 3), y), 400, 0.2, id="noiseless copies"),
        pytest.param(lambda X, y: (0 * X, y), 400, 1.01, id="silence"),
        pytest.param(lambda X, y: tuned_counts(600, 200, 10), 400, 0.99, id="ten dimensions"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_awkward_inputs(decoder, change, n_train, most):
    assert unexplained(decoder, *change(*tuned_counts()), n_train) < most


@pytest.mark.parametrize(("n_train", "pole"), [(50, 0.9), (800, 0), (800, 0.98), (4000, 0.98)])
def test_noise_explains_nothing(decoder, n_train, pole):
    rng = np.random.default_rng(4)
    n_bins = max(1500, 2 * n_train - 100)
    X, y = rng.poisson(0.5, size=(n_bins, 20)), wander(rng, n_bins, 2, pole)
    assert unexplained(decoder, X, y, n_train) == pytest.approx(1, abs=0.03)


def test_the_memory_estimate_is_near_the_peak(decoder):
    X, y = tuned_counts(2000, 150)
    tracemalloc.start()
    fit(decoder, X, y, slice(None))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    estimate = (filter_memory if decoder == "filter" else stacked_memory)(2000, 150, 2)
    assert peak < estimate < 8 * peak
