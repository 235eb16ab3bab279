"""`cv.balance` with columns, and the note on tied columns."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score
from support import assert_same, folds_of, line, planted

import decodekit as dk
from decodekit.core.splitting.nulls import null_orders

CV = {"folds": 5, "balance": ["b"]}


def test_a_pure_confound_is_decoded_only_without_balance():
    trials = planted(600, b=4, agreement=0.85)
    spec = {"decoder": "lda", "analysis": {"type": "score", "permutations": 39}}
    plain, balanced = (dk.run(spec | {"cv": cv}, data=trials) for cv in ({}, CV))
    assert line(plain.summary)["mean"] > 0.75
    assert any("strongly tied" in note and " b (0." in note for note in plain.notes)
    found = line(balanced.summary)
    assert found["ci_low"] < 0.5 == found["chance"] < found["ci_high"]
    assert found["p"] > 0.05
    assert not any("strongly tied" in note for note in balanced.notes)


def test_a_real_code_survives_balance():
    spec = {"decoder": "lda", "cv": CV, "analysis": {"type": "score", "permutations": 39}}
    found = line(dk.run(spec, data=planted(600, a=3, b=4, agreement=0.85)).summary)
    assert (found["mean"] > 0.85, found["p"]) == (True, 1 / 40)


def test_unrelated_columns_and_clocks_are_not_named():
    trials = planted()
    trials.table = trials.table.assign(
        time=np.arange(240.0), rt=trials.labels + np.linspace(0, 1, 240)
    )
    (note,) = dk.run({"decoder": "lda"}, data=trials).notes
    assert "V: rt (1.00)." in note


def test_every_metric_weighs_the_cells_as_scikit_learn_does(install):
    install(
        "errors",
        """
        class Errors(dk.Metric):
            greater_is_better = False
            def score(self, truth, prediction):
                return (truth != prediction.values).mean()

        @dk.hookimpl
        def decodekit_metrics():
            return {"errors": Errors}
        """,
    )
    trials = planted(300, a=1, b=2, agreement=0.8)
    spec = {"decoder": "lda", "cv": CV, "metrics": ["auc", "log_loss", "errors"]}
    results = dk.run(spec | {"analysis": {"type": "score", "evidence": True}}, data=trials)
    table = results.tables["evidence"].query("`class` == 1").set_index("trial").join(trials.table)

    def weighted(score, lines):
        weights = 1 / lines.groupby(["a", "b"])["a"].transform("size")
        return score(lines["a"], lines["probability"], sample_weight=weights)

    accuracy = (
        ((table["probability"] > 0.5) == table["a"]).groupby([table["a"], table["b"]]).mean().mean()
    )
    auc = np.mean([weighted(roc_auc_score, fold) for _, fold in table.groupby("fold")])
    summary = results.summary.set_index("metric")
    expected = [accuracy, accuracy, auc, weighted(log_loss, table)]
    names = ["accuracy", "balanced_accuracy", "auc", "log_loss"]
    np.testing.assert_allclose(summary["mean"][names], expected, rtol=1e-5)
    np.testing.assert_allclose(summary["chance"][names], [0.5, 0.5, 0.5, np.log(2)])
    assert summary["mean"]["errors"] == pytest.approx(1 - accuracy, abs=0.005)


def test_cells_are_equal_in_training_and_in_the_null():
    trials = planted(300, agreement=0.8)
    b = trials.table["b"].to_numpy()
    for fold in folds_of({"cv": CV}, trials):
        assert np.ptp(np.bincount((2 * trials.labels + b)[fold.train], minlength=4)) == 0
    splitter = dk.validate({"decoder": "lda", "cv": CV}, data=trials).studies[0].splitter
    for split, (order,) in null_orders(splitter, 5):
        assert (b[order] == b).all() and (trials.labels[order] != trials.labels).any()
        cells = (2 * trials.labels[order] + b)[split.folds[0].train]
        assert np.ptp(np.bincount(cells, minlength=4)) == 0


def test_folds_adapt_to_the_smallest_cell_and_an_empty_one_is_named():
    trials = planted(100, agreement=0.92, seed=1)
    smallest = trials.table.value_counts().min()
    assert len(folds_of({"cv": {"balance": "b"}}, trials)) == smallest < 10
    with pytest.raises(dk.DecodekitError, match=r"cv: .*class 0 with b=1 \(0\)"):
        folds_of({"cv": CV}, trials[(trials.table["a"] == 1) | (trials.table["b"] == 0)])


@pytest.mark.parametrize(
    "more",
    [
        {"group_by": "run"},
        {"folds": "loo"},
        {"shuffle": False},
        {"per_class": 40},
        {"calibration": 0.3},
    ],
)
def test_other_keys_of_cv_do_not_bring_the_confound_back(more):
    trials = planted(400, b=4, agreement=0.8)
    trials.table["run"] = np.arange(400) // 40
    spec = {"decoder": {"type": "ridge", "alpha": {"tune": [1, 100]}}, "cv": CV | more}
    spec["analysis"] = {"type": "score", "permutations": 0 if more.get("folds") else 3}
    assert abs(line(dk.run(spec, data=trials).summary)["mean"] - 0.5) < 0.13


def test_an_analysis_that_cannot_weigh_is_refused():
    trials = planted(period=2)
    with pytest.raises(dk.DecodekitError, match="cannot count the cells"):
        dk.run({"decoder": "lda", "cv": CV, "analysis": "neurometric"}, data=trials)


def test_error_trials_need_no_balance_as_they_reverse_the_confound():
    trials = planted(400, b=4, agreement=0.8)
    trials.table["error"] = trials.table["a"] ^ trials.table["b"]
    analysis = {"type": "score", "train": {"error": 0}, "test": {"error": 1}}
    assert (
        line(dk.run({"decoder": "lda", "cv": CV, "analysis": analysis}, data=trials).summary)[
            "mean"
        ]
        < 0.1
    )


def test_a_transfer_is_balanced_on_both_sides():
    trials = planted(800, b=4, agreement=0.85)
    trials.table["day"] = pd.Series(np.arange(800) // 400)
    spec = {
        "decoder": "lda",
        "cv": CV,
        "analysis": {"type": "transfer", "across": "day", "permutations": 5},
    }
    results = dk.run(spec, data=trials, jobs=1)
    assert (abs(results.summary["mean"] - 0.5) < 0.1).all()
    assert_same(results, dk.run(spec, data=trials, jobs=2))


def test_the_label_may_be_listed_so_that_one_spec_serves_both_columns():
    spec = {
        "decoder": "lda",
        "dataset": {"label": {"each": ["a", "b"]}},
        "cv": {"balance": ["a", "b"]},
    }
    summary = dk.run(spec, data=planted(600, b=4, agreement=0.85)).summary
    assert line(summary, **{"dataset.label": "a"})["mean"] < 0.6
    assert line(summary, **{"dataset.label": "b"})["mean"] > 0.9
