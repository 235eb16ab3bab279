import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from support import PLAIN_ESTIMATORS, assert_same, folds_of, gaussian

import decodekit as dk
from decodekit.core.splitting.nulls import null_orders
from decodekit.report.overview import differences, headline
from decodekit.testing import check_plugin

LAB = """
    import pandas as pd

    class Errors(dk.Metric):
        greater_is_better = False

        def score(self, truth, prediction):
            return (truth != prediction.values).mean()

    class Brier(dk.Metric):
        greater_is_better = False

        def score(self, truth, prediction):
            return ((prediction.probabilities - (truth[:, None] == prediction.classes)) ** 2).mean()

    class Backwards(Errors):
        greater_is_better = True

    class Undefined(dk.Metric):
        def score(self, truth, prediction):
            return np.nan

    class Residual(dk.Analysis):
        greater_is_better = {"declared": False, "wrong_way": True}

        def run(self, study, pipeline):
            error = 0.1 + abs(study.trials.data.mean()) / 100
            metrics = ["declared", "wrong_way", "errors", "unknown"]
            return dk.Findings(pd.DataFrame({"metric": metrics, "mean": error, "chance": 1.0}))

    @dk.hookimpl
    def decodekit_metrics():
        return {"errors": Errors, "brier": Brier, "backwards": Backwards, "undefined": Undefined}

    @dk.hookimpl
    def decodekit_analyses():
        return {"residual": Residual}
"""


def unequal(shares, n=150, bins=2, signal=0.3, seed=0):
    """Simulated, with text labels in these shares."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(
        np.repeat(range(len(shares)), np.round(np.multiply(shares, n)).astype(int))
    )
    X = rng.normal(size=(n, 5, bins)) + signal * rng.normal(size=(len(shares), 5, bins))[codes]
    return dk.Trials(X, np.array(list("cab"))[codes], bin=0.1, table={"day": np.arange(n) % 2})


def auc_of(decoder, X, y):
    if len(decoder.classes_) == 2:
        has_scores = hasattr(decoder, "decision_function")
        return roc_auc_score(
            y, decoder.decision_function(X) if has_scores else decoder.predict_proba(X)[:, 1]
        )
    if hasattr(decoder, "predict_proba"):
        return roc_auc_score(y, decoder.predict_proba(X), multi_class="ovr")
    return roc_auc_score(y[:, None] == decoder.classes_, decoder.decision_function(X))


@pytest.mark.parametrize("shares", [(0.8, 0.2), (0.5, 0.3, 0.2)])
@pytest.mark.parametrize("name", ["lda", "ridge", "svm", "auto", "plain:bayes", "svc"])
def test_auc_and_log_loss_are_scikit_learns(name, shares, install):
    install("plain", PLAIN_ESTIMATORS)
    trials = unequal(shares)
    spec = {"decoder": name, "metrics": ["auc", "log_loss"], "cv": {"folds": 4}}
    results, X, y = dk.run(spec, data=trials), trials.data, trials.labels
    aucs, probabilities = [], np.zeros((len(y), len(shares)))
    for fold in folds_of(spec, trials):
        decoder = dk.decoder(name).fit(X[fold.train], y[fold.train])
        aucs.append(auc_of(decoder, X[fold.test], y[fold.test]))
        if hasattr(decoder, "predict_proba"):
            probabilities[fold.test] = decoder.predict_proba(X[fold.test])
    summary = results.summary.set_index("metric")
    assert summary.loc["auc", ["mean", "sd", "chance"]].tolist() == pytest.approx(
        [np.mean(aucs), np.std(aucs, ddof=1), 0.5], abs=2e-3
    )
    if probabilities.any():
        expected = [log_loss(y, probabilities), stats.entropy(shares)]
        assert summary.loc["log_loss", ["mean", "chance"]].tolist() == pytest.approx(expected, 1e-4)
    else:
        assert "log_loss" not in summary.index
        assert "needs a decoder that gives probabilities" in results.notes[0]


def test_auc_ranks_trials_whose_probabilities_round_to_one():
    summary = dk.run({"decoder": "lda", "metrics": "auc"}, data=gaussian(signal=300)).summary
    assert summary["mean"].iloc[-1] == 1


def test_a_fold_with_one_class_has_no_auc_and_does_not_count():
    trials = unequal((0.5, 0.5), n=120)
    trials.table["block"] = np.arange(120) // 20
    trials.labels[:20] = "a"
    spec = {"decoder": "lda", "metrics": ["auc"], "cv": {"group_by": "block"}}
    results = dk.run(spec | {"analysis": {"type": "score", "permutations": 19}}, data=trials)
    scores, line = results.scores.query("metric == 'auc'")["score"], results.summary.iloc[-1]
    assert scores.isna().sum() == 1
    assert [line["mean"], line["sd"]] == pytest.approx([scores.mean(), scores.std()])
    assert line["ci_low"] < line["mean"] < line["ci_high"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"metrics": ["auc"], "cv": {"folds": "loo"}}, "auc, is averaged over folds"),
        ({"metrics": ["log_loss"], "decoder": "ridge"}, "gives probabilities"),
        ({"metrics": ["circular_error"]}, "period"),
        ({"metrics": ["acu"]}, "Did you mean 'auc'"),
        ({"metrics": ["auc", "auc"]}, "two metrics are called 'auc'"),
        ({"metrics": [{"type": "auc", "name": "accuracy"}]}, "taken by a default"),
    ],
)
def test_a_primary_metric_that_cannot_work_is_refused_beforehand(spec, message):
    with pytest.raises(dk.DecodekitError, match=message):
        dk.validate({"decoder": "lda"} | spec, data=gaussian())


@pytest.mark.parametrize("stages", [{}, {"selector": {"type": "anova", "k": 3}}], ids=str)
def test_permutations_of_any_metric_equal_refitting(stages):
    trials, count = unequal((0.5, 0.3, 0.2), n=90, signal=0.2), 25
    stages = stages | {"decoder": "lda"}
    spec = stages | {"metrics": ["auc", "log_loss"], "cv": {"folds": 3}}
    spec["analysis"] = {"type": "score", "permutations": count}
    ((split, orders),) = null_orders(dk.validate(spec, data=trials).studies[0].splitter, count)

    def merits(y):
        aucs, losses = [], []
        for fold in split.folds:
            model = dk.fit(stages, data=dk.Trials(trials.data[fold.train], y[fold.train]))
            aucs.append(auc_of(model, trials.data[fold.test], y[fold.test]))
            losses.append(log_loss(y[fold.test], model.predict_proba(trials.data[fold.test])))
        return np.mean(aucs), -np.mean(losses)

    observed, *null = np.array([merits(y) for y in [trials.labels, *trials.labels[orders]]])
    expected = ((null >= observed - 1e-9).sum(axis=0) + 1) / (count + 1)
    assert dk.run(spec, data=trials).summary["p"][2:].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("correction", ["max", "cluster"])
def test_a_third_partys_error_rate_mirrors_accuracy(install, correction, tmp_path):
    install("lab", LAB)
    trials = gaussian(bins=6, signal=0, classes=2)
    trials.data[:, 0, 3:] += 3 * trials.labels[:, None]
    trials.labels = np.array(["left", "right"])[trials.labels]
    sliding = {"type": "sliding", "permutations": 39, "correction": correction}
    spec = {"decoder": ["lda", "max_correlation"], "analysis": [sliding, "score"]}
    results = dk.run(spec | {"metrics": ["errors"]}, tmp_path, data=trials)
    ours, theirs = (results.summary.query(f"metric == '{m}'") for m in ("errors", "accuracy"))
    np.testing.assert_allclose(ours[["mean", "chance"]], 1 - theirs[["mean", "chance"]], atol=1e-12)
    np.testing.assert_allclose(ours[["p", "p_corrected"]], theirs[["p", "p_corrected"]])
    assert results.tables["latency"][["metric", "onset"]].iloc[0].tolist() == ["errors", 0.4]
    least = ours.query("analysis == 'sliding'")["mean"].min()
    assert headline(dk.read_results(tmp_path)).startswith(f"Errors {least:#.3g} against 0.500")
    assert differences(results)["metric"].tolist() == ["errors, lower is better"]
    assert results.plot("sliding")[0].axes[0].get_ylabel() == "Errors (lower is better)"


def test_the_kit_checks_a_metrics_direction_and_a_metric_need_not_say_what_it_reads(install):
    install("lab", LAB)
    check_plugin("metric", "errors")
    check_plugin("metric", "brier")
    with pytest.raises(AssertionError, match="greater_is_better"):
        check_plugin("metric", "backwards")


def test_an_undefined_score_gets_no_p_value(install):
    install("lab", LAB)
    spec = {"decoder": "lda", "metrics": ["accuracy", "undefined"]}
    results = dk.run(spec | {"analysis": {"type": "score", "permutations": 19}}, data=gaussian())
    assert results.summary["p"].isna().tolist() == [False, False, True]


def test_each_metric_is_tested_across_sessions_in_its_own_direction(install):
    install("lab", LAB)
    dataset = {"type": "sim_gaussian", "seed": {"each": list(range(8))}}
    group = dk.run({"dataset": dataset, "analysis": "residual"}).tables["group"]
    assert group.set_index("metric")["p_corrected"].to_dict() == {
        "declared": 1 / 256,
        "wrong_way": 1,
        "errors": 1 / 256,  # by the metric plugin of that name
        "unknown": 2 / 256,  # in both directions
    }


def test_an_interval_across_sessions_ends_at_the_metrics_bounds():
    dataset = {"type": "sim_center_out", "seed": {"each": [0, 1]}, "window": [0, 0.1]}
    spec = {"dataset": dataset, "decoder": "lda", "cv": {"folds": 2}, "metrics": "auc"}
    group = dk.run(spec).tables["group"].set_index("metric").drop("circular_error")
    half = stats.t.ppf(0.975, 1) * group["sem"]
    np.testing.assert_allclose(group["ci_low"], (group["mean"] - half).clip(lower=0))
    assert (group["mean"] - half).min() < 0


@pytest.mark.parametrize(
    ("metrics", "scoring"),
    [([], "balanced_accuracy"), (["auc"], "roc_auc"), (["log_loss"], "neg_log_loss")],
)
def test_tuning_follows_the_primary_metric(metrics, scoring):
    trials, costs = unequal((0.9, 0.1), n=500, signal=0.5), [1e-4, 0.03, 100]
    spec = {"decoder": {"type": "logistic", "C": {"tune": costs}}, "metrics": metrics}
    spec |= {"cv": {"folds": 2}, "dataset": {"ordered": False}}
    chosen = dk.run(spec, data=trials).tables["tuning"]["value"].astype(float).tolist()
    inner = StratifiedKFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(dk.decoder("logistic"), {"C": costs}, scoring=scoring, cv=inner)

    def best(rows):
        return search.fit(trials.data[rows], trials.labels[rows]).best_params_["C"]

    assert chosen == [best(fold.train) for fold in folds_of(spec, trials)]
    assert dk.fit(spec, data=trials).decoder.get_params()["C"] == best(slice(None))
    assert metrics or min(chosen) > 1e-4  # the majority guesser


def test_unequal_classes_get_their_onset_and_headline_from_balanced_accuracy():
    onsets = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        y, X = rng.permutation(np.arange(400) < 40), rng.normal(size=(400, 20, 10))
        X[:, :, 4:] += 0.4 * y[:, None, None]
        spec = {"decoder": "lda", "cv": {"balance": True, "folds": 5}}
        spec["analysis"] = {"type": "sliding", "permutations": 19}
        results = dk.run(spec, data=dk.Trials(X, y, bin=0.1))
        onsets.append(results.tables["latency"]["onset"].item())
    assert onsets.count(0.5) >= 8
    assert headline(results).startswith("Balanced accuracy")
    assert headline(dk.run({"decoder": "lda"}, data=gaussian(100))).startswith("Accuracy")


def test_the_primary_metric_of_a_transfer_suits_its_own_trials():
    trials = gaussian(200, classes=2)
    trials.table["side"] = np.where(
        np.random.default_rng(0).random(200) < 0.8, trials.labels, 1 - trials.labels
    )
    transfer = {"type": "transfer", "train": {"side": 0}, "test": {"side": 1}}
    results = dk.run({"decoder": "lda", "analysis": ["score", transfer]}, data=trials)
    assert [results.primary_metric(one) for one in ("score", "transfer")] == [
        "accuracy",
        "balanced_accuracy",
    ]


@pytest.mark.parametrize("name", ["lda", "ridge", "plain:bayes"])
def test_evidence_is_each_trials_out_of_fold_output_in_each_window(name, install, tmp_path):
    install("plain", PLAIN_ESTIMATORS)
    trials = unequal((0.5, 0.3, 0.2), bins=3)
    trials.table.index = 1000 - trials.table.index
    spec = {"decoder": name, "cv": {"folds": 3}, "analysis": {"type": "sliding", "evidence": True}}
    dk.run(spec, tmp_path, data=trials, report=False)
    table = dk.read_results(tmp_path).tables["evidence"].query("t_start == 0.1")
    wide, X = table.pivot(index="trial", columns="class"), trials.data[:, :, 1]
    for fold in folds_of(spec, trials):
        model = dk.fit({"decoder": name}, data=dk.Trials(X[fold.train], trials.labels[fold.train]))
        ours, scores = (
            wide.loc[trials.table.index[fold.test]],
            model.decision_function(X[fold.test]),
        )
        np.testing.assert_allclose(np.diff(ours["score"]), np.diff(scores), atol=1e-4)
        if name != "ridge":
            probabilities = model.predict_proba(X[fold.test])
            np.testing.assert_allclose(ours["probability"], probabilities, atol=1e-5)
            np.testing.assert_allclose(np.exp(ours["score"]), probabilities, atol=1e-5)
    assert ("probability" in table) == (name != "ridge")
    assert "evidence" not in dk.run(spec | {"analysis": "sliding"}, data=trials).tables


def test_evidence_follows_refitted_offsets_and_test_windows():
    transfer = {"type": "transfer", "train": {"day": 0}, "test": {"day": 1}, "adapt": "offset"}
    analyses = [transfer | {"evidence": True}, {"type": "time_generalization", "evidence": True}]
    results = dk.run({"decoder": "lda", "analysis": analyses}, data=unequal((0.5, 0.3, 0.2)))
    adapted = results.of("transfer").tables["evidence"]
    likeliest = adapted.loc[adapted.groupby("trial")["probability"].idxmax(), "class"]
    assert likeliest.tolist() == results.predictions["predicted"].tolist()
    assert len(results.of("time_generalization").tables["evidence"]) == 2 * 2 * 150 * 3


def test_a_decoder_without_scores_says_so():
    trials = gaussian(period=3)
    spec = {"decoder": ["lda", "pv"], "analysis": {"type": "score", "evidence": True}}
    results = dk.run(spec | {"metrics": ["accuracy", "auc"]}, data=trials)
    assert set(results.tables["evidence"]["decoder"]) == {"lda"}
    assert any("no evidence of pv" in note for note in results.notes)
    assert "auc" not in set(results.tables["comparisons"]["metric"])
    with pytest.raises(dk.DecodekitError, match="pv gives no scores"):
        dk.fit({"decoder": "pv"}, data=trials).decision_function(trials)


def test_metrics_change_no_other_number_and_resume_exactly(install, tmp_path, monkeypatch):
    install("lab", LAB)
    monkeypatch.setattr("decodekit.core.running.runner.WORTH_WORKERS_SECONDS", -1)
    spec = {"denoiser": "zscore", "decoder": "lda", "cv": {"folds": 3, "repeats": 2}}
    spec["analysis"] = {"type": "sliding", "permutations": 5}
    trials, more = unequal((0.5, 0.3, 0.2)), spec | {"metrics": ["brier", "auc"]}
    in_workers = dk.run(more, tmp_path, data=trials, jobs=2, report=False)
    resumed = dk.run(more, tmp_path, data=trials, report=False)
    assert resumed.record["timings"]["jobs_run"] == 0
    assert_same(in_workers, resumed)
    assert_same(in_workers, dk.run(more, data=trials, jobs=1))
    defaults = resumed.summary[resumed.summary["metric"].str.endswith("accuracy")]
    pd.testing.assert_frame_equal(
        defaults.reset_index(drop=True), dk.run(spec, data=trials).summary
    )
    with pytest.raises(dk.DecodekitError, match="a different run"):
        dk.run(spec, tmp_path, data=trials)
