import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import decodekit as dk
from decodekit.core.data.request import Request
from decodekit.errors import DecodekitError
from decodekit.plugins._numerics.fisher import Discrimination, fit_scaling
from decodekit.plugins.datasets.sim_gaussian import SimGaussian


def run(data=None, analysis=None, **spec):
    return dk.run(
        {"analysis": {"type": "information", **(analysis or {})}, **spec}, data=data, jobs=1
    )


def means(results):
    return results.summary.set_index("metric")["mean"]


def published_formula(first, second, distance):
    (T, N), slopes = first.shape, (first - second).mean(axis=0) / distance
    naive = slopes @ np.linalg.solve((np.cov(first.T) + np.cov(second.T)) / 2, slopes)
    return naive * (2 * T - N - 3) / (2 * T - 2) - 2 * N / (T * distance**2)


@pytest.fixture
def classes():
    """Two classes of 40 trials x 6 channels."""
    return np.random.default_rng(0).normal(size=(2, 40, 6)) + np.array([0, 0.5])[:, None, None]


def trials_of(classes, labels=(0, 10), period=360):
    return dk.Trials(
        np.concatenate(classes), np.repeat(labels, list(map(len, classes))), period=period
    )


@pytest.mark.parametrize(
    ("labels", "period", "unit"),
    [((0, 10), 360, 1), ((355, 5), 360, 1), ((0, 170), 180, 1), ((1, 2), 36, 10)],
)
def test_the_published_formulas(classes, labels, period, unit):
    found, distance = means(run(trials_of(classes, labels, period))), np.radians(10)
    information = published_formula(*classes, distance)
    assert found["information"] == pytest.approx(information)
    assert found["proportion_correct"] == pytest.approx(norm.cdf(distance * information**0.5 / 2))
    threshold = np.degrees(2**0.5 * norm.ppf(0.8) / information**0.5)
    assert found["threshold"] == pytest.approx(threshold / unit)


def test_other_labels_give_squared_discriminability(classes):
    found = means(run(trials_of(classes, ("a", "b"), None)))
    assert found["information"] == pytest.approx(published_formula(*classes, 1))
    assert "threshold" not in found


def test_silent_repeated_and_rescaled_channels_change_nothing(classes):
    extra = [np.full((2, 40, 1), 0.1), classes[:, :, :1], classes.sum(axis=2, keepdims=True)]
    found = means(run(trials_of(np.concatenate([1e-6 * classes, *extra], axis=2))))
    assert found["information"] == pytest.approx(published_formula(*classes, np.radians(10)), 1e-5)


def test_every_prefix_is_the_estimate_of_that_population(classes):
    order = np.array([4, 1, 5, 0])
    expected = [published_formula(*classes[:, :, order[:n]], 0.3) for n in (2, 3, 4)]
    np.testing.assert_allclose(Discrimination(*classes, 0.3).growth(order)[1:], expected)


@pytest.mark.parametrize("limit", [20, None])
def test_unbiased_with_the_stated_error(limit):
    keys, estimates = {"n_channels": 20, "repeats": 30, "limit": limit}, []
    for seed in range(600):
        trials = SimGaussian(seed=seed, **keys).load(Request())
        first, second = (trials.data[trials.labels == label, :, 0] for label in (0, 15))
        task = Discrimination(first, second, np.radians(15))
        estimates.append(task.growth(np.arange(20))[-1])
    exact = SimGaussian(**keys).information()
    error = task.standard_error(exact, 20)
    assert np.mean(estimates) == pytest.approx(exact, abs=3 * error / 600**0.5)
    assert np.std(estimates) == pytest.approx(error, rel=0.12)


def test_scaling_tells_limited_from_unlimited():
    dataset = {"type": "sim_gaussian", "n_channels": 100, "repeats": 2000}
    limited, free = (means(run(dataset=dataset | {"limit": limit})) for limit in (100, None))
    assert limited["information_limit"] == pytest.approx(100, rel=0.15) and limited["delta_aic"] > 2
    assert limited["n95"] == pytest.approx(19 * 100 / limited["information_per_channel"], rel=0.15)
    assert free["delta_aic"] < 0 and np.isnan(free["information_limit"])


def test_the_summary_does_not_move_with_orders():
    dataset = {"type": "lnp", "n_channels": 60, "n_classes": 2, "spacing": 10, "repeats": 25}
    few, many = (run(None, {"orders": orders}, dataset=dataset) for orders in (10, 500))
    assert few.summary.equals(many.summary)
    assert not few.tables["information_scaling"].equals(many.tables["information_scaling"])


def test_the_limit_carries_its_error():
    keys, lines = {"type": "sim_gaussian", "n_channels": 30, "repeats": 400, "limit": 20}, []
    for seed in range(30):
        summary = run(dataset=keys | {"seed": seed, "population": seed}).summary
        lines.append(summary.set_index("metric").loc["information_limit"])
    lines = pd.DataFrame(lines)
    assert ((lines["ci_low"] < 20) & (lines["ci_high"] > 20)).sum() >= 26
    assert lines["sd"].mean() == pytest.approx(lines["mean"].std(), rel=0.35)


def test_an_exact_curve_is_recovered():
    sizes = np.arange(1, 60)
    _, fit = fit_scaling(1 / (1 / (0.5 * sizes[None]) + 1 / 40))
    assert (fit.slope, fit.limit) == pytest.approx((0.5, 40), rel=1e-4)
    assert fit.at(fit.size_reaching(0.95)) == pytest.approx(38, rel=1e-4)


def test_the_population_is_capped_by_the_trials():
    results = run(dataset={"type": "sim_gaussian", "repeats": 10})
    assert means(results)["n_channels"] == 14 and np.isfinite(means(results)["information"])
    assert any("14 of the 50 channels" in note for note in results.notes)
    with pytest.raises(DecodekitError, match="4 trials per class"):
        run(dataset={"type": "sim_gaussian", "repeats": 6}, selector={"type": "anova", "k": 2})


@pytest.mark.parametrize(
    ("spacing", "expected"), [(None, {45: 4, 90: 2}), (5, {5: 3, 10: 2})], ids=["closed", "open"]
)
def test_pairs_close_the_circle_only_if_the_angles_fill_it(spacing, expected):
    dataset = {"type": "lnp", "n_classes": 4, "spacing": spacing, "n_channels": 4}
    table = run(None, {"steps": [1, 2]}, dataset=dataset).tables["information"]
    assert table.groupby("delta").size().to_dict() == expected


def test_selection_on_noise_finds_no_information():
    X = np.random.default_rng(0).normal(size=(80, 1000))
    found = means(run(dk.Trials(X, np.arange(80) % 2), selector={"type": "anova", "k": 10}))
    assert found["information"] < 1.5  # about 4 if the selector saw these trials


def test_random_draws_are_averaged():
    selector = {"type": "random", "k": 10, "draws": 20}
    row = (
        run(dataset="sim_gaussian", selector=selector)
        .summary.set_index("metric")
        .loc["information"]
    )
    curve = run(dataset="sim_gaussian").tables["information_scaling"].set_index("n_channels")
    assert row["mean"] == pytest.approx(curve["information"][10], abs=3 * row["sd"] / 20**0.5)
