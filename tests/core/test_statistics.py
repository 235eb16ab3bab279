import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import accuracy, gaussian

import decodekit as dk
from decodekit.core.analysis import significance
from decodekit.core.analysis.paired import over_folds
from decodekit.core.splitting.nulls import null_orders
from decodekit.report.overview import headline, overview


def p_of(spec, trials, column="p"):
    summary = dk.run(spec, data=trials, jobs=1).summary
    return summary[column][summary["metric"] == "accuracy"].to_numpy()


@pytest.mark.parametrize(
    "stages",
    [
        {"decoder": "ridge"},
        {"decoder": "lda"},
        {"decoder": "lda", "denoiser": {"type": "pca", "n_components": 3}},
        {"decoder": "lda", "selector": {"type": "anova", "k": 3}},
    ],
    ids=["ridge", "lda", "label-free stage", "label-using stage"],
)
def test_p_equals_refitting_everything(stages):
    trials, count = gaussian(60, bins=2, signal=0.15), 30
    spec = stages | {"cv": {"folds": 3}, "analysis": {"type": "sliding", "permutations": count}}
    plan = dk.validate(spec, data=trials)
    ((split, orders),) = null_orders(plan.studies[0].splitter, count)
    labelings = trials.labels[orders]

    def hits(y, t):
        total = 0
        for fold in split.folds:
            model = dk.fit(stages, data=dk.Trials(trials.data[fold.train, :, t], y[fold.train]))
            total += (model.predict(trials.data[fold.test, :, t]) == y[fold.test]).sum()
        return total

    observed, *null = np.array(
        [[hits(y, t) for t in range(2)] for y in [trials.labels, *labelings]]
    )
    assert p_of(spec, trials) == pytest.approx(((null >= observed).sum(axis=0) + 1) / (count + 1))
    by_maximum = (np.max(null, axis=1)[:, None] >= observed).sum(axis=0)
    assert p_of(spec, trials, "p_corrected") == pytest.approx((by_maximum + 1) / (count + 1))


def test_blocks_with_one_label_each_are_permuted_whole():
    block = np.arange(12).repeat(5)
    X = np.random.default_rng(0).normal(size=(60, 4)) + 5 * (block % 2)[:, None]
    trials = dk.Trials(X, block % 2, table={"block": block})
    spec = {
        "decoder": "ridge",
        "cv": {"folds": 3, "group_by": "block"},
        "analysis": {"type": "score", "permutations": 99},
    }
    for _, orders in null_orders(dk.validate(spec, data=trials).studies[0].splitter, 20):
        assert not np.ptp(trials.labels[orders].reshape(-1, 12, 5), axis=2).any()
    assert p_of(spec, trials) <= 0.03


def test_clusters_find_a_weak_broad_effect_that_the_maximum_misses():
    null = np.random.default_rng(0).normal(size=(30, 1, 999))
    observed = np.zeros((30, 1))
    observed[10:18] = 2.2
    assert significance.corrected_by_maximum(observed, null).min() > 0.2
    significant = significance.corrected_by_clusters(observed, null) < 0.01
    assert np.flatnonzero(significant).tolist() == list(range(10, 18))


def test_paired_comparison_is_the_corrected_resampled_t_test():
    results = dk.run({"denoiser": ["none", "shuffle"], "decoder": "lda"}, data=gaussian(signal=0.3))
    scores = results.scores.query("metric == 'accuracy'").pivot(
        index="fold", columns="denoiser", values="score"
    )
    change = scores["shuffle"] - scores["none"]
    t = change.mean() / np.sqrt(change.var() * (1 / 10 + 1 / 9))
    row = results.tables["comparisons"].iloc[0]
    assert (row["denoiser"], row["against"]) == ("shuffle", "none")
    assert [row["difference"], row["p"]] == pytest.approx(
        [change.mean(), 2 * stats.t.sf(abs(t), 9)]
    )


def test_the_interval_of_a_perfect_score_is_wilsons():
    row = dk.run({"decoder": "lda"}, data=gaussian(signal=9)).summary.iloc[0]
    expected = stats.binomtest(90, 90).proportion_ci(method="wilson")
    assert [row["ci_low"], row["ci_high"]] == pytest.approx(list(expected))


def test_several_sessions_get_a_group_mean_and_paired_tests(tmp_path):
    for seed in range(8):
        trials = gaussian(40, classes=2, signal=0, seed=seed)
        trials.data[:, 0, 2:] += 2.5 * trials.labels[:, None]
        np.savez(tmp_path / f"day{seed}.npz", X=trials.data, y=trials.labels)
    dataset = {
        "path": tmp_path / "day*.npz",
        "data": "X",
        "axes": ["trial", "channel", "time"],
        "dt": 0.1,
    }
    dataset |= {"columns": {"trial": {"y": "y"}}, "label": "y"}
    results = dk.run(
        {"dataset": dataset, "decoder": ["lda", "max_correlation"], "analysis": "sliding"}
    )
    means = (
        results.summary.query("metric == 'accuracy'")
        .set_index(["decoder", "t_start", "dataset"])["mean"]
        .sort_index()
    )
    group = results.tables["group"].query("metric == 'accuracy' and decoder == 'lda'")
    assert group["mean"].tolist() == pytest.approx(means["lda"].groupby("t_start").mean().tolist())
    assert (group["p_corrected"] < 0.05).tolist() == [False, False, True, True]
    paired = results.tables["comparisons"].query("dataset == 'all' and metric == 'accuracy'")
    assert paired["p"].iloc[0] == pytest.approx(
        stats.ttest_rel(means["lda", 0.0], means["max_correlation", 0.0]).pvalue
    )


def test_means_over_recordings_use_those_that_every_row_ran_on(tmp_path):
    for seed, channels in enumerate([6, 6, 6, 2]):
        trials = gaussian(channels=channels, bins=1, seed=seed)
        np.savez(tmp_path / f"day{seed}.npz", X=trials.data[:, :, 0], y=trials.labels)
    dataset = {"path": tmp_path / "*.npz", "data": "X", "axes": ["trial", "channel"]}
    dataset |= {"columns": {"trial": {"y": "y"}}, "label": "y"}
    results = dk.run(
        {"dataset": dataset, "selector": ["none", {"type": "anova", "k": 4}], "decoder": "lda"}
    )
    assert set(results.tables["group"]["n"]) == {3}
    assert set(results.tables["group"]["p_corrected"]) == {1 / 8}
    assert results.tables["group"]["mean"][0] == pytest.approx(
        accuracy(results, selector="none")[:3].mean()
    )
    assert "all" in set(results.tables["comparisons"]["dataset"])


def test_folds_that_agree_by_luck_do_not_make_a_tiny_difference_certain():
    scores = pd.DataFrame({"fold": range(3), "metric": "accuracy", "score": 0.8})
    assert (
        over_folds(scores.assign(score=0.8 + 1 / 60), scores, 180, ["accuracy"])["p"].item() > 0.1
    )


def test_an_onset_needs_a_test_that_is_corrected_over_windows():
    trials = gaussian(120, bins=8, classes=2, signal=0)
    trials.data[:, 0, 4:] += 4 * trials.labels[:, None]

    def run(**keys):
        return dk.run({"decoder": "ridge", "analysis": {"type": "sliding"} | keys}, data=trials)

    untested = run()
    assert untested.tables["latency"]["onset"].isna().all()
    assert overview(untested)["onset (s)"].item() == "needs `permutations`"
    for correction in ("max", "cluster"):
        tested = run(permutations=99, correction=correction)
        assert tested.tables["latency"]["onset"].item() == 0.5
        assert "corrected p" in overview(tested) and "corrected p" in headline(tested)
        assert not {"95% CI", "p"} & set(overview(tested))  # neither allows for picking the peak


def test_windows_that_are_rows_are_not_called_corrected():
    spec = {"decoder": "ridge", "analysis": {"type": "score", "permutations": 19}}
    spec["dataset"] = {"window": {"each": [[0, 0.2], [0.2, 0.4]]}}
    results = dk.run(spec, data=gaussian())
    assert results.summary["p"].notna().all() and results.summary["p_corrected"].isna().all()
    assert "corrected" not in headline(results) + str(results) and "p = " in headline(results)


def test_an_interval_allows_for_the_luck_of_few_draws():
    trials = gaussian(600, channels=2, bins=1, classes=2, signal=0)
    trials.data[:, 0, 0] += 6 * trials.labels
    spec = {"selector": ["none", {"type": "random", "k": 1, "draws": 3}], "decoder": "lda"}
    widths = []
    for seed in range(6):
        results = dk.run(spec | {"seed": seed}, data=trials)
        scores = results.scores.query("metric == 'accuracy' and selector == 'random'")
        by_draw = scores.groupby("draw")["score"].mean()
        low, _ = stats.t.interval(0.95, 2, by_draw.mean(), by_draw.sem())
        line = results.summary.query("metric == 'accuracy' and selector == 'random'").iloc[0]
        assert line["ci_low"] <= max(low, 0)
        change = results.tables["comparisons"].iloc[0]
        assert change["ci_high"] - change["difference"] > 2 * by_draw.sem()
        widths.append(by_draw.std())
    assert max(widths) > 0.03


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_patterns_are_haufes(classes):
    trials = gaussian(900, bins=1, classes=classes, signal=1)
    X = trials.data[:, :, 0]
    table = dk.run({"decoder": "lda"}, data=trials).tables["patterns"]
    scores = dk.decoder("lda").fit(X, trials.labels).class_scores(X)
    scores -= scores.mean(axis=1, keepdims=True)
    if classes == 2:  # one score
        scores = scores[:, 1:]
    covariance = np.cov(scores.T, X.T)
    among, with_data = np.split(covariance[: scores.shape[1]], [scores.shape[1]], axis=1)
    expected = np.linalg.pinv(among, rcond=1e-8) @ with_data
    found = table.pivot(index="label", columns="channel", values="pattern")[-len(expected) :]
    np.testing.assert_allclose(found, expected, atol=0.03 * abs(expected).max())
