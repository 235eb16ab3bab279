"""Folds, gaps and nulls for targets whose neighbours in time are alike."""

import numpy as np
import pytest
from continuous_calibration import DESIGNS
from continuous_calibration import tested as is_significant
from null_designs import wandering
from support import PLAIN_ESTIMATORS, assert_same, built_in, quick

import decodekit as dk
from decodekit.core.splitting.nulls import null_orders
from decodekit.testing import example_recording, example_values


def folds_of(data, **cv):
    return (
        dk.validate({"decoder": "ridge", "cv": cv}, data=data).studies[0].splitter.splits[0].folds
    )


def r2(results, column="mean"):
    return results.summary.loc[results.summary["metric"] == "r2", column].to_numpy()


def test_folds_are_contiguous_with_the_gap_on_each_side():
    for fold, test in zip(
        folds_of(example_recording(), folds=7, gap=0.5), np.array_split(range(600), 7), strict=True
    ):
        assert fold.test.tolist() == test.tolist()
        assert fold.train.tolist() == [
            t for t in range(600) if not test[0] - 10 <= t <= test[-1] + 10
        ]


@pytest.mark.parametrize("memory", [3, 30])
@pytest.mark.parametrize("is_series", [True, False])
def test_the_default_gap_follows_the_targets_time_scale(memory, is_series):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2, 30_000)), wandering(rng, 30_000, 1, memory)[:, 0]
    data = dk.Recording(X, y, bin=0.02) if is_series else dk.Trials(X.T, target=y)
    first = folds_of(data)[0]
    assert first.train[0] - first.test[-1] - 1 == pytest.approx(np.log(10) * memory, rel=0.3)


def test_the_gap_is_in_time_and_not_in_bins():
    data = example_recording()
    apart = dk.Recording(
        data.data, data.target, bin=0.05, times=data.times + 100 * (data.times >= 15)
    )
    assert [len(fold.train) for fold in folds_of(apart, folds=2, gap=5)] == [300, 300]


def test_a_gap_also_parts_trials_of_classes():
    trials = dk.testing.example_trials(40)
    trials.onsets = np.arange(120.0)
    for fold in folds_of(trials, folds=4, gap=2):
        assert abs(fold.train[:, None] - fold.test).min() == 3


def test_nearest_neighbours_find_nothing_in_a_shifted_target(install):
    install("plain", PLAIN_ESTIMATORS)
    data = dk.load("sim_navigation", duration=300, bin=0.1)
    shifted = dk.Recording(data.data, np.roll(data.target, 1000), bin=0.1)
    true, false = (r2(dk.run({"decoder": "neighbours"}, data=one)) for one in (data, shifted))
    assert true > 0.6 and false < 0.05


@pytest.mark.parametrize("name", ["wiener", "kalman", "bayes", "state_space", "auto", "ridge"])
def test_no_estimate_depends_on_a_test_target_or_on_later_activity(name):
    data = example_recording()
    spec = {"decoder": name, "selector": {"type": "anova", "k": 6}, "preprocess": "zscore"}
    spec["cv"] = {"folds": 3, "gap": 1}
    X, Y = data.data.copy(), data.target.copy()
    X[:, 300:400], Y[:, 200:400] = X[::-1, 300:400], -Y[:, 200:400]
    tables = (dk.run(spec, data=one).predictions for one in (data, dk.Recording(X, Y, bin=0.05)))
    first, second = (table.query("10 <= time < 15")["predicted"] for table in tables)
    np.testing.assert_allclose(first, second, atol=1e-5)


def test_the_null_refits_on_the_target_rotated_within_each_fold():
    data, spec = example_recording(signal=0), {"decoder": "wiener", "cv": {"folds": 3, "gap": 1}}
    plan = dk.validate(spec | {"analysis": {"type": "score", "permutations": 19}}, data=data)
    ((_, orders),) = null_orders(plan.studies[0].splitter, 19)
    assert (np.sort(orders) == np.arange(600)).all() and (
        orders // 200 == np.arange(600) // 200
    ).all()
    assert 0.9 < (np.diff(orders) == 1).mean() < 0.99
    scores = [
        r2(dk.run(spec, data=dk.Recording(data.data, data.target[:, order], bin=0.05)))
        for order in (np.arange(600), *orders)
    ]
    assert 0.05 < r2(dk.run(plan), "p") == np.mean(np.array(scores) >= scores[0])


@pytest.mark.parametrize("position", [1, 4, 5, 8, 9, 12])
def test_false_positives_are_rare_and_a_signal_is_found(position):
    assert sum(is_significant(DESIGNS[position], seed)[0] for seed in range(15)) <= 3
    assert is_significant(DESIGNS[position], 0, signal=3)[0]


def test_a_target_that_only_drifts_gets_no_p_value():
    rng = np.random.default_rng(0)
    ramp = np.linspace(0, 1, 600) + 0.05 * rng.normal(size=600)
    X = np.linspace(0, 5, 600) + rng.normal(size=(4, 600))
    spec = {"decoder": "ridge", "analysis": {"type": "score", "permutations": 19}}
    results = dk.run(spec, data=dk.Recording(X, ramp, bin=0.1))
    assert np.isnan(r2(results, "p")) and "Slow drift may explain the score" in repr(results)


def test_trials_that_are_stored_sorted_are_dealt_as_if_they_were_not():
    trials = example_values()
    order = trials.target.argsort()
    results = dk.run(
        {"decoder": "ridge"}, data=dk.Trials(trials.data[order], target=trials.target[order])
    )
    assert r2(results) > 0.8 and "sorted by the target" in repr(results)


def test_a_fold_in_which_the_animal_rests_does_not_wreck_the_interval():
    data = example_recording()
    resting = data.target * np.where(np.arange(600) < 100, 1e-3, 1)
    results = dk.run(
        {"decoder": "kalman", "cv": {"folds": 6}}, data=dk.Recording(data.data, resting, bin=0.05)
    )
    assert results.scores.query("metric == 'r2'")["score"].mean() == pytest.approx(r2(results)[0])
    assert r2(results, "ci_low") > 0


def test_transfer_between_times_of_a_recording():
    transfer = {
        "type": "transfer",
        "train": {"time": {"max": 14.99}},
        "test": {"time": {"min": 15}},
    }
    data, spec = example_recording(), {"decoder": "kalman"}
    results = dk.run(spec | {"analysis": transfer, "cv": {"gap": 1}}, data=data)
    model = dk.fit(spec | {"dataset": {"intervals": [[0, 14]]}}, data=data)
    expected = model.predict(data.data)[:, 300:]
    np.testing.assert_allclose(results.predictions["predicted"], expected.T.ravel(), atol=1e-5)


@pytest.mark.parametrize("data", [example_values, example_recording])
def test_every_selector_and_denoiser_works_or_is_skipped_with_its_reason(data):
    stages = {
        k: [{"type": n} | quick(k, n) for n in built_in(k) if n != "rf_random"]
        for k in ("selector", "denoiser")
    }
    ran = set()
    for kind, entries in stages.items():
        spec = {kind: entries, "decoder": "ridge", "cv": {"folds": 2}}
        for entry in entries:
            try:
                assert r2(dk.run(spec | {kind: entry}, data=data(), jobs=1)) > 0.3, entry
                ran.add(entry["type"])
            except dk.DecodekitError as refusal:
                assert "bin by bin" in str(refusal) or "repeats of a class" in str(refusal)
    assert ran >= {"anova", "se", "random", "zscore", "sqrt", "pca", "whiten"}
    assert "shuffle" not in ran and ("smooth" in ran) == (data is example_values)


@pytest.mark.parametrize("selector", [{"type": "anova"}, {"type": "se", "epochs": 8}])
@pytest.mark.parametrize("is_series", [True, False])
def test_selectors_find_the_tuned_electrodes(selector, is_series):
    rng = np.random.default_rng(0)
    y = wandering(rng, 1200, 1, 5 if is_series else 0.01)[:, 0]
    rates = np.full((24, 1200), 2.0)
    rates[[3, 11, 20]] = 0.5 + 8 * np.exp(-((y - np.array([[-1], [0], [1]])) ** 2))
    X = rng.poisson(rates)
    data = dk.Recording(X, y, bin=0.1) if is_series else dk.Trials(X.T, target=y)
    model = dk.fit({"selector": selector | {"k": 3}, "decoder": "ridge"}, data=data)
    assert model.stages[0].selected.tolist() == [3, 11, 20]


def test_workers_and_data_on_disk_give_the_same_results(tmp_path, monkeypatch):
    data = example_recording()
    np.save(tmp_path / "X.npy", data.data.astype(np.int16))
    mapped = dk.Recording(np.load(tmp_path / "X.npy", mmap_mode="r"), data.target, bin=0.05)
    spec = {
        "decoder": ["wiener", "state_space", {"type": "ridge", "history": {"tune": [0.05, 0.2]}}]
    }
    spec["cv"] = {"folds": 3}
    alone = dk.run(spec, data=data, jobs=1)
    monkeypatch.setattr("decodekit.core.running.runner.WORTH_WORKERS_SECONDS", -1)
    for _ in range(2):  # the second run reads the saved jobs
        assert_same(dk.run(spec, tmp_path / "out", data=mapped, jobs=2, report=False), alone)
    assert dk.read_results(tmp_path / "out").tables.keys() == alone.tables.keys()


def test_sessions_are_averaged_and_tested_against_chance():
    dataset = {"type": "sim_navigation", "duration": 60, "seed": {"each": list(range(6))}}
    results = dk.run({"dataset": dataset, "decoder": "bayes", "cv": {"folds": 3}})
    group = results.tables["group"].set_index("metric")
    assert group.loc["r2", ["mean", "p"]].tolist() == pytest.approx([r2(results).mean(), 1 / 64])
    assert len(results.plot("traces")) == 3
