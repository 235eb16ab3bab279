"""Folds, nulls and chance where the trials have an order. All data is simulated."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from null_designs import BIASED, trend, wandering
from support import accuracy, folds_of, gaussian

import decodekit as dk
from decodekit.core.splitting.nulls import null_orders
from decodekit.report.overview import headline, overview

TESTED = {"decoder": "ridge", "analysis": {"type": "score", "permutations": 39}}


def splitter_of(trials, **spec):
    return dk.validate({"decoder": "ridge"} | spec, data=trials).studies[0].splitter


def noise(y, seed=0, drift=0.0, bins=1, **keys):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(len(y), 30, bins)) + drift * wandering(rng, len(y), 30, 50)[:, :, None]
    return dk.Trials(X, y, bin=0.1, **keys)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    sizes=st.lists(st.integers(6, 70), min_size=2, max_size=6),
    folds=st.integers(2, 6),
    slope=st.sampled_from([0, 0.15]),
    seed=st.integers(0, 99),
)
def test_folds_are_stratified_and_the_null_keeps_them_so(sizes, folds, slope, seed):
    y = np.repeat(range(len(sizes)), sizes)
    y = y[np.argsort(np.random.default_rng(seed).random(len(y)) + slope * y)]
    splitter = splitter_of(noise(y), cv={"folds": folds, "repeats": 2}, seed=seed)
    if splitter.schedule.in_blocks:
        return
    for split in splitter.splits:
        counts = np.array([np.bincount(y[f.test], minlength=len(sizes)) for f in split.folds])
        assert len(counts) == folds and np.ptp(counts, axis=0).max() <= 1
        assert sorted(split.tested) == list(range(len(y)))
    ((split, orders),) = null_orders(splitter, 10)  # one split, and so one stack
    assert (split.fold_of[orders] == split.fold_of).all()
    assert (np.sort(orders) == np.arange(len(y))).all()
    assert abs(orders - np.arange(len(y))).max() < 30


def test_neighbours_are_mostly_tested_together():
    folds = dk.run({"decoder": "ridge"}, data=gaussian(300, classes=2)).predictions["fold"]
    assert (np.diff(folds) == 0).mean() > 0.75


def test_onsets_give_the_order_however_the_rows_lie():
    trials = noise(trend(200)(np.random.default_rng(0)), drift=1)
    rows = np.argsort(trials.labels, kind="stable")
    stored = dk.Trials(trials.data[rows], trials.labels[rows], bin=0.1, onsets=4.0 * rows)
    columns = ["mean", "chance", "p"]
    ours, expected = (dk.run(TESTED, data=one).summary[columns] for one in (stored, trials))
    np.testing.assert_allclose(ours, expected)


@pytest.mark.parametrize("cv", [{}, {"group_by": "image"}])
def test_data_sorted_by_class_is_scored_but_not_tested(cv):
    y, spec = np.repeat([0, 1], 60), TESTED | {"cv": cv}
    trials = noise(y, drift=2, table={"image": np.arange(120) // 3})
    unsure = dk.run(spec, data=trials)
    assert accuracy(unsure) > 0.8 and unsure.summary[["p", "p_corrected"]].isna().all(axis=None)
    assert "drift may explain" in headline(unsure) and "ordered" in " ".join(unsure.notes)
    assert "drift may explain" in repr(unsure) and "drift may explain" in unsure._repr_html_()
    for told in (
        dk.run(spec | {"dataset": {"ordered": False}}, data=trials),
        dk.run(spec, data=replace(trials, ordered=False)),
        dk.run(spec | {"cv": cv | {"shuffle": True}}, data=trials),
    ):
        assert accuracy(told) == accuracy(unsure) and told.summary["p"][0] == 1 / 40
        assert "drift" not in headline(told)
    with pytest.raises(dk.DecodekitError, match="no permutation test is valid"):
        dk.run(spec | {"dataset": {"ordered": True}}, data=trials)
    course = dk.run(spec | {"analysis": "sliding"}, data=noise(y, bins=3, table=trials.table))
    assert "drift" in overview(course)["onset (s)"].item()


def test_a_condition_axis_says_that_there_is_no_order(tmp_path):
    X = np.random.default_rng(0).normal(size=(2, 30, 5))
    X[1] += 2
    np.save(tmp_path / "x.npy", X)
    dataset = {"path": tmp_path / "x.npy", "axes": ["condition", "trial", "channel"]}
    results = dk.run(TESTED | {"dataset": dataset | {"label": "condition"}})
    assert results.summary["p"][0] == 1 / 40 and not results.notes


@pytest.mark.parametrize("cv", [{}, {"repeats": 3}, {"folds": "loo"}, {"balance": True}])
def test_chance_follows_the_drift_without_permutations(cv):
    spec, lines = {"decoder": "ridge", "metrics": ["balanced_accuracy"], "cv": cv}, []
    for seed in range(20):
        results = dk.run(spec, data=noise(BIASED(np.random.default_rng(seed)), seed, drift=1))
        lines.append(results.summary[["mean", "chance"]].to_numpy()[1])
    mean, chance = np.mean(lines, axis=0)
    assert mean > 0.55 and -0.025 < mean - chance < 0.005
    assert "clustered" in results.notes[0]
    assert f"against {results.summary['chance'][1]:.1%}" in headline(results)


@pytest.mark.parametrize(
    ("analysis", "guessing"),
    [("neurometric", 0.5), ({"type": "neurometric", "refit": True}, 0.5), ("embedding", 0.3)],
)
def test_analyses_with_their_own_score_allow_for_drift(analysis, guessing):
    def mean_and_chance(seed, signal):
        rng = np.random.default_rng(seed)
        y = (1.5 * wandering(rng, 160, 4, 15) + rng.gumbel(size=(160, 4))).argmax(axis=1)
        X = 3 * wandering(rng, 160, 30, 15) + signal * rng.normal(size=(4, 30))[y]
        trials = dk.Trials((X + rng.normal(size=X.shape))[:, :, None], 90 * y, period=360, bin=0.1)
        spec = {"decoder": "lda", "cv": {"folds": 5}, "analysis": analysis}
        return dk.run(spec, data=trials).summary[["mean", "chance"]].to_numpy()[0]

    mean, chance = np.mean([mean_and_chance(seed, signal=0) for seed in range(5)], axis=0)
    assert mean > guessing + 0.02 and -0.06 < mean - chance < 0.02
    mean, chance = mean_and_chance(seed=0, signal=6)
    assert mean > chance + 0.2


def test_a_real_signal_does_not_lift_chance_for_randomised_labels():
    summary = dk.run({"decoder": "ridge"}, data=gaussian(classes=2, signal=3)).summary
    assert summary["chance"].tolist() == [0.5, 0.5] and "null_mean" not in summary


def test_figures_draw_a_chance_that_varies():
    trials = noise(BIASED(np.random.default_rng(0)), drift=3, bins=4)
    spec = {"decoder": "ridge", "analysis": ["sliding", "time_generalization"]}
    results = dk.run(spec | {"metrics": ["balanced_accuracy"]}, data=trials)
    chance = results.of("sliding").summary.query("metric == 'balanced_accuracy'")["chance"]
    (dotted,) = [one for one in results.plot("sliding")[0].axes[0].lines if one.get_ls() == ":"]
    assert chance.nunique() > 1 and list(dotted.get_ydata()) == list(chance)
    assert results.plot("time_gen")[0].axes[-1].get_ylabel() == "Balanced accuracy minus chance"


def test_blocks_of_unequal_length_keep_the_class_shares_and_find_a_real_effect():
    lengths = np.tile([4] * 16 + [60] * 4, 2)
    y, block = np.repeat(np.arange(40) % 4, lengths), np.repeat(np.arange(40), lengths)
    trials, cv = noise(y, table={"block": block}), {"folds": 2, "group_by": "block"}
    trials.data[:, :4, 0] += 0.8 * np.eye(4)[y]
    for split, orders in null_orders(splitter_of(trials, cv=cv), 10):
        assert np.ptp(np.bincount(y[orders[0]][split.tested])) <= 1
    assert (dk.run(TESTED | {"cv": cv}, data=trials).summary["p"] == 1 / 40).all()


def test_blocks_within_groups_are_permuted_whole_and_few_are_named():
    y, run = np.tile(np.repeat([0, 1], 10), 4), np.arange(80) // 20
    trials, cv = noise(y, table={"run": run}), {"group_by": "run"}
    for _, orders in null_orders(splitter_of(trials, cv=cv), 20):
        assert (run[orders] == run).all() and not np.ptp(y[orders].reshape(-1, 10), axis=1).any()
    assert "only 16 permutations" in " ".join(dk.run(TESTED | {"cv": cv}, data=trials).notes)


def test_transfer_is_one_fit_unless_neighbours_give_the_label_away():
    rng = np.random.default_rng(0)
    for y, n_fits in ((rng.integers(2, size=300), 1), (BIASED(rng), 10)):
        side = rng.integers(2, size=300)
        study = dk.validate({"decoder": "ridge"}, data=noise(y, table={"side": side})).studies[0]
        (split,) = study.problem(train={"side": 0}, test={"side": 1}).splitter.splits
        assert len(split.folds) == n_fits and sorted(split.tested) == list(np.flatnonzero(side))
        assert not any(side[fold.train].any() for fold in split.folds)


@pytest.mark.parametrize("counts", [False, True])
@pytest.mark.parametrize("ordered", [None, False])
def test_copies_of_trials_count_once(counts, ordered):
    trials = gaussian(60, channels=20, signal=0, ordered=ordered)
    if counts:
        trials = replace(trials, data=np.random.default_rng(0).poisson(0.5, trials.data.shape))
    rows = np.r_[np.arange(60), np.random.default_rng(1).integers(60, size=90)]
    resampled = dk.Trials(trials.data[rows], trials.labels[rows], bin=0.1, ordered=ordered)
    results = dk.run(TESTED, data=resampled)
    assert results.summary.equals(dk.run(TESTED, data=trials).summary)
    assert "90 trials of data are copies" in results.notes[0]


def test_a_copy_under_another_label_is_not_trained_on():
    X, y = np.tile(gaussian(40).data, (2, 1, 1)), np.r_[np.arange(40) % 2, 1 - np.arange(40) % 2]
    folds = folds_of({}, dk.Trials(X, y))
    assert sum(len(fold.test) for fold in folds) == 80
    assert all(set(fold.train % 40).isdisjoint(fold.test % 40) for fold in folds)


@pytest.mark.parametrize("shape", [(1, 1), (4, 1), (3, 10), (50, 20)])
def test_counts_that_are_equal_by_luck_are_no_copies(shape):
    rng = np.random.default_rng(0)
    X = rng.poisson(4 / np.prod(shape), (400, *shape))
    X[:30] = 0
    assert not len(splitter_of(dk.Trials(X, rng.integers(2, size=400))).copies)
