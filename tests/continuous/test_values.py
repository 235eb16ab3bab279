"""One number, vector or angle for each trial."""

import numpy as np
import pytest
from scipy.stats import pearsonr
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import check_estimator
from support import folds_of, quick

import decodekit as dk


def linear(n=120, channels=6, bins=3, outputs=1, seed=0, noise=1.0, **keys):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=(n, outputs))
    X = noise * rng.normal(size=(n, channels, bins))
    X[:, :, 1:] += (y @ rng.normal(size=(outputs, channels)))[:, :, None] / channels**0.5
    return dk.Trials(X, target=300 + 40 * y.squeeze(), bin=0.1, **keys)


def metric(results, name="r2", column="mean"):
    return results.summary.loc[results.summary["metric"] == name, column].to_numpy()


@pytest.mark.parametrize(("channels", "outputs"), [(6, 1), (60, 1), (6, 2)])
def test_ridge_and_the_metrics_are_scikit_learns(channels, outputs):
    trials = linear(channels=channels, outputs=outputs)
    spec = {"decoder": {"type": "ridge", "alpha": 20}}
    X, y = trials.data.reshape(120, -1), trials.target.reshape(120, -1)
    expected = np.zeros_like(y)
    for fold in folds_of(spec, trials):
        oracle = make_pipeline(StandardScaler(), Ridge(20)).fit(X[fold.train], y[fold.train])
        found = oracle.predict(X[fold.test]).reshape(-1, outputs)
        expected[fold.test] = found.clip(y[fold.train].min(axis=0), y[fold.train].max(axis=0))
    results = dk.run(spec, data=trials)
    np.testing.assert_allclose(results.predictions["predicted"], expected.ravel(), rtol=1e-5)
    assert results.predictions["target"].tolist() == y.ravel().tolist()
    assert results.summary["mean"].tolist() == pytest.approx(
        [
            r2_score(y, expected, multioutput="variance_weighted"),
            pearsonr(y, expected).statistic.mean(),
            np.median(np.linalg.norm(y - expected, axis=1)),
        ],
        rel=1e-4,
    )
    assert results.summary["chance"][:2].tolist() == [0, 0]


@pytest.mark.parametrize(("channels", "noise"), [(6, 0.05), (6, 2), (33, 0.3), (150, 0.3)])
def test_the_chosen_penalty_is_as_good_as_leave_one_outs(channels, noise):
    trials = linear(1100, channels, noise=noise)
    X, y = trials.data.reshape(1100, -1), trials.target
    oracle = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 5, 30)))
    ours, theirs = (one.fit(X[:100], y[:100]) for one in (dk.regressor("ridge"), oracle))
    clipped = theirs.predict(X[100:]).clip(y[:100].min(), y[:100].max())
    assert ours.score(X[100:], y[100:]) > r2_score(y[100:], clipped) - 0.02


def test_svm_is_scikit_learns_on_the_standardised_target():
    trials = linear()
    X, y = trials.data.reshape(120, -1), trials.target
    for kernel, C in (("rbf", 2), ("linear", 2 / 18)):
        oracle = make_pipeline(StandardScaler(), SVR(kernel=kernel, C=C))
        oracle.fit(X[:80], (y[:80] - y[:80].mean()) / y[:80].std())
        expected = y[:80].mean() + y[:80].std() * oracle.predict(X[80:])
        found = dk.regressor("svm", kernel=kernel, C=2).fit(X[:80], y[:80]).predict(X[80:])
        np.testing.assert_allclose(found, expected.clip(y[:80].min(), y[:80].max()), atol=0.3)


def angles(n=200, seed=0):
    rng = np.random.default_rng(seed)
    y, preferred = rng.uniform(-180, 180, n), rng.uniform(0, 2 * np.pi, 20)
    rates = np.exp(1.5 * np.cos(np.radians(y)[:, None] - preferred))
    return dk.Trials(rng.poisson(rates), target=y, period=360)


def test_angles_are_decoded_and_scored_round_the_circle():
    decoders = ["ridge", "svm", "bayes", "auto", {"type": "mlp", "lr": 0.01}]
    results = dk.run({"decoder": decoders, "cv": {"folds": 4}}, data=angles())
    assert (metric(results, "median_error") < 11).all()
    table = results.predictions.query("decoder == 'auto'")
    true, found = (np.exp(1j * np.radians(table[n].to_numpy())) for n in ("target", "predicted"))
    assert metric(results)[3] == pytest.approx(1 - np.mean(abs(true - found) ** 2) / true.var())
    errors = np.degrees(abs(np.angle(found / true)))
    assert metric(results, "median_error")[3] == pytest.approx(np.median(errors))
    resultant = abs(true.mean())
    assert metric(results, column="chance")[0] == pytest.approx((resultant - 1) / (resultant + 1))


@pytest.mark.parametrize("n", [150, 900])
def test_auto_beats_ridge_on_a_few_curved_tunings_among_noise(n):
    rng = np.random.default_rng(0)
    y, rates = rng.uniform(0, 1, n), np.full((n, 60, 4), 2.0)
    rates[:, :6, 1:3] += (
        8 * np.exp(-(((y[:, None] - np.linspace(0.1, 0.9, 6)) / 0.12) ** 2))[..., None]
    )
    trials = dk.Trials(rng.poisson(rates), target=y)
    ridge, auto = metric(dk.run({"decoder": ["ridge", "auto"], "cv": {"folds": 3}}, data=trials))
    assert 1 - auto < 0.6 * (1 - ridge)


def test_sliding_generalisation_and_transfer_find_the_planted_window():
    trials = linear(200, table={"day": np.arange(200) % 2})
    analyses = [
        {"type": "sliding", "permutations": 39},
        "time_generalization",
        {"type": "transfer", "train": {"day": 0}, "test": {"day": 1}, "permutations": 39},
    ]
    results = dk.run({"decoder": "ridge", "analysis": analyses}, data=trials)
    sliding, general, transfer = map(results.of, ["sliding", "time_generalization", "transfer"])
    assert (metric(sliding, column="p_corrected") <= 0.05).tolist() == [False, True, True]
    assert results.tables["latency"]["onset"].tolist() == [0.2]
    matrix = metric(general).reshape(3, 3)
    np.testing.assert_allclose(matrix.diagonal(), metric(sliding), atol=1e-5)
    assert (matrix[1:, 1:] > 0.2).all() and (matrix[:, 0] < 0.05).all()
    assert metric(transfer) > 0.3 and metric(transfer, column="p") == 1 / 40
    assert len(results.plot()) >= 5


def test_stacked_permutations_equal_those_that_are_refitted():
    trials, spec = linear(noise=5), {"analysis": {"type": "score", "permutations": 60}}
    spec |= {"decoder": "ridge", "cv": {"folds": 4}}
    stacked = dk.run(spec, data=trials)
    refitted = dk.run(spec | {"selector": {"type": "anova", "k": 6}}, data=trials)
    assert metric(stacked, column="p") == metric(refitted, column="p") > 1 / 61


def test_tuning_picks_the_better_penalty():
    results = dk.run({"decoder": {"type": "ridge", "alpha": {"tune": [1e7, 10]}}}, data=linear())
    assert set(results.tables["tuning"]["value"]) == {"10.0"}


def test_an_estimator_scores_angles_round_the_circle_and_a_missing_period_is_noted():
    data = angles()
    estimator = dk.regressor("ridge").fit(data.data, data.target, dk.Info(period=360))
    assert estimator.score(data.data, data.target) > 0.9
    results = dk.run({"decoder": "ridge"}, data=dk.Trials(data.data, target=data.target))
    assert "if it is an angle, give `period`" in results.notes[0]


def test_a_period_stays_with_what_it_describes_and_filters_may_name_the_target():
    data = angles()
    table = {"side": (data.target > 0).astype(int), "rt": 400 + 3 * data.target}
    trials = dk.Trials(data.data, target=data.target, period=360, table=table)
    periods = [
        dk.validate({"dataset": keys, "decoder": "ridge"}, data=trials).studies[0].target.period
        for keys in ({}, {"label": "side"}, {"target": "rt"})
    ]
    assert periods == [360, None, None]
    spec = {"dataset": {"trials": {"target": {"min": 0}}}, "decoder": "ridge"}
    assert len(dk.run(spec, data=trials).predictions) == table["side"].sum()


def test_a_column_as_target_with_groups_and_leave_one_out():
    trials = linear(30)
    table = {"rt": trials.target, "run": np.arange(30) // 5}
    labelled = dk.Trials(trials.data, np.arange(30) % 2, table=table, period=2)
    for cv, n_folds in (({"folds": "loo"}, 30), ({"group_by": "run"}, 6)):
        results = dk.run({"dataset": {"target": "rt"}, "decoder": "ridge", "cv": cv}, data=labelled)
        assert results.predictions["target"].tolist() == trials.target.tolist()
        assert results.predictions["fold"].nunique() == n_folds and np.isfinite(metric(results))


@pytest.mark.parametrize("name", ["ridge", "svm", "auto"])
def test_regressors_keep_scikit_learns_contract(name):
    outcomes = check_estimator(
        dk.regressor(name, **quick("decoder", name)), on_fail=None, on_skip=None
    )
    failed = {one["check_name"] for one in outcomes if one["status"] == "failed"}
    assert failed == {"check_estimators_empty_data_messages"}  # refused, in our own words


def test_a_third_partys_metric_gets_plain_values(install):
    source = """
        class Worst(dk.Metric):
            greater_is_better = False

            def score(self, truth, prediction):
                assert truth.shape == prediction.values.shape == prediction.rows.shape
                return abs(truth - prediction.values).max()

        @dk.hookimpl
        def decodekit_metrics():
            return {"worst": Worst}
    """
    install("worst", source)
    results = dk.run({"decoder": "ridge", "metrics": ["worst"]}, data=linear())
    assert metric(results, "worst") == results.predictions.eval("target - predicted").abs().max()
