import numpy as np
import pytest
from scipy.stats import norm

import decodekit as dk
from decodekit.errors import DecodekitError
from decodekit.plugins._numerics.neurometric import Contests, Weibull, fit_curve, separations

RADIUS = 6.0


def ring(angles, repeats, period=360, radius=RADIUS, **options):
    """Two channels on a circle, in unit Gaussian noise."""
    y = np.tile(angles, repeats)
    phase = 2 * np.pi * y / period
    X = np.random.default_rng(0).normal(size=(len(y), 2))
    X += np.reshape(radius, (-1, 1)) * np.column_stack([np.cos(phase), np.sin(phase)])
    return dk.Trials(X, y, period=period, **options)


def ideal(deltas, period=360):
    return norm.cdf(RADIUS * np.sin(np.pi * np.asarray(deltas) / period))


def run(trials, decoder="lda", rest=None, **keys):
    analysis = {"type": "neurometric", **keys}
    spec = {"decoder": decoder, "cv": {"folds": 4}, "analysis": analysis} | (rest or {})
    return dk.run(spec, data=trials, jobs=1)


def metric(results, name):
    return results.summary[results.summary["metric"] == name]


@pytest.mark.parametrize(
    ("decoder", "keys"),
    [("lda", {}), ("eld", {}), ("lse", {}), ("pv", {}), ("lda", {"refit": True, "max_delta": 15})],
)
def test_the_curve_and_threshold_are_the_ideal_observer_s(decoder, keys):
    results = run(ring(np.arange(36) * 5.0, 60, period=180), decoder, **keys)
    curve = metric(results, "accuracy")
    assert list(curve["delta"]) == list(range(5, keys.get("max_delta", 90) + 1, 5))
    np.testing.assert_allclose(curve["mean"], ideal(curve["delta"], 180), atol=0.025)
    expected = np.arcsin(norm.ppf(0.75) / RADIUS) * 180 / np.pi
    (threshold,) = metric(results, "threshold").itertuples()
    assert threshold.mean == pytest.approx(expected, rel=0.1)
    assert threshold.ci_low < threshold.mean < threshold.ci_high


def test_a_refitted_pair_scores_as_its_own_dataset_does():
    trials = ring([0.0, 15.0], 40)
    pair = metric(run(trials, "svm", refit=True), "accuracy")["mean"].item()
    alone = dk.run({"decoder": "svm", "cv": {"folds": 4}}, data=trials, jobs=1)
    assert pair == pytest.approx(metric(alone, "balanced_accuracy")["mean"].item())


@pytest.mark.parametrize("refit", [False, True])
def test_uneven_angles_wrap_round_and_each_pair_is_listed(refit):
    pairs = run(ring([2, 10, 31, 350], 300), refit=refit).tables["pair_accuracy"]
    assert list(pairs["delta"]) == [8, 29, 12, 21, 20, 41]
    np.testing.assert_allclose(pairs["accuracy"], ideal(pairs["delta"]), atol=0.05)


@pytest.mark.parametrize("refit", [False, True])
def test_noise_stays_at_chance_and_has_no_threshold(refit):
    trials = dk.Trials(
        np.random.default_rng(0).normal(size=(1920, 60)), np.arange(1920) % 6, period=6
    )
    results = run(trials, rest={"selector": {"type": "anova", "k": 10}}, refit=refit)
    np.testing.assert_allclose(metric(results, "accuracy")["mean"], 0.5, atol=0.06)
    assert metric(results, "threshold")["mean"].isna().all()


@pytest.mark.parametrize("refit", [False, True])
def test_offsets_repair_a_shift_between_conditions(refit):
    day = np.arange(1600) // 800
    trials = ring(np.arange(4) * 20.0, 400, table={"day": day})
    trials.data[day == 1] += 10
    across = {"train": {"day": 0}, "test": {"day": 1}, "refit": refit}
    plain, adapted = (
        metric(run(trials, adapt=a, **across), "accuracy") for a in ("none", "offset")
    )
    assert plain["mean"].iloc[0] < 0.7
    np.testing.assert_allclose(adapted["mean"], ideal(adapted["delta"]), atol=0.03)


@pytest.mark.parametrize("refit", [False, True])
def test_within_equals_filtering_the_dataset(refit):
    trials = ring(np.arange(5) * 15.0, 40, table={"day": np.arange(200) // 5 % 2})
    rows = trials.table["day"].to_numpy() == 1
    alone = dk.Trials(trials.data[rows], trials.labels[rows], period=360)
    within, expected = run(trials, within={"day": 1}, refit=refit), run(alone, refit=refit)
    np.testing.assert_allclose(within.summary["mean"], expected.summary["mean"], atol=1e-9)


def test_leave_one_out_with_a_tuned_decoder():
    decoder = {"type": "ridge", "alpha": {"tune": [0.1, 1]}}
    results = run(ring([0, 120, 240], 4), decoder, {"cv": {"folds": "loo"}}, refit=True)
    assert metric(results, "accuracy")["mean"].item() == 1


def test_thresholds_fall_with_population_size_and_are_drawn(tmp_path):
    spec = {
        "dataset": {"type": "lnp", "n_classes": 12, "repeats": 16, "bin": 0.5},
        "selector": {"type": "random", "k": {"each": [6, 48]}, "draws": 3},
        "decoder": "pid",
        "cv": {"folds": 4},
        "analysis": ["score", "neurometric", {"type": "neurometric", "name": "n", "max_delta": 15}],
    }
    small, large = metric(dk.run(spec, out=tmp_path, jobs=1), "threshold")["mean"]
    assert large < 0.8 * small
    drawn = {path.stem for path in (tmp_path / "figures").iterdir()}
    assert drawn >= {
        "neurometric",
        "threshold-neurometric",
        "neighbours-n",
        "circular-errors-score",
    }


@pytest.mark.parametrize(
    ("period", "keys", "message"),
    [
        (None, {}, "period"),
        (360, {"max_delta": 1}, "max_delta"),
        (360, {"train": {"label": 0}}, "both"),
        (360, {"within": {"day": 1}}, "day"),
        (360, {"within": {"label": [0, 20]}, "adapt": "offset"}, "within"),
    ],
)
def test_what_cannot_work_is_refused(period, keys, message):
    trials = ring([0, 20, 40], 8)
    with pytest.raises(DecodekitError, match=message):
        run(dk.Trials(trials.data, trials.labels, period=period), **keys)


@pytest.mark.parametrize(("scale", "slope", "lapse"), [(3, 1, 0), (20, 2.5, 0), (12, 1.4, 0.15)])
def test_a_planted_weibull_is_recovered_although_the_curve_falls_again(scale, slope, lapse):
    deltas = np.arange(1.0, 37) * 5
    accuracies = np.where(deltas <= 90, Weibull(scale, slope, lapse)(deltas), 0.6)
    fit = fit_curve(deltas, accuracies, np.full(36, 1e5))
    np.testing.assert_allclose([fit.scale, fit.slope, fit.lapse], [scale, slope, lapse], atol=0.03)
    assert fit(np.array(fit.threshold(0.75))) == pytest.approx(0.75)
    if not lapse:
        assert fit.threshold(0.75) == pytest.approx(scale * np.log(2) ** (1 / slope), rel=0.01)


@pytest.mark.parametrize("accuracies", [[1, 1, 1], [0.55, 0.6, 0.65], [0.5, 0.49, 0.5]])
def test_no_threshold_is_invented_where_the_curve_does_not_show_one(accuracies):
    fit = fit_curve(np.array([10.0, 20, 30]), np.array(accuracies), np.full(3, 500))
    assert np.isnan(fit.threshold(0.75))


def test_always_guessing_the_larger_class_scores_one_half():
    codes, apart = np.array([0] * 9 + [1]), separations(np.array([0, 30]), 360)
    wins = np.repeat((codes == 0)[:, None], 2, axis=1)
    assert Contests(apart, apart > 0).curves(wins, codes, 0 * codes) == pytest.approx(0.5)


def test_rounded_angles_give_one_difference_per_step():
    radians = (np.arange(72) * np.pi / 36).astype(np.float32)
    assert len(np.unique(separations(radians, 2 * np.pi))) == 37
