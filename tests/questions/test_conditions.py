"""`train` and `test` on every decoding analysis, two-sided tests, and the transfer matrix."""

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import line, planted

import decodekit as dk
from decodekit.core.analysis.significance import cluster_masses
from decodekit.report.overview import headline

SIDES = {"train": {"b": 0}, "test": {"b": 1}}
RIDGE = {"type": "ridge", "alpha": 5}


def oracle(trials, train, test, trained_bins, tested_bins):
    X, y, b = trials.data, trials.labels, trials.table["b"].to_numpy()
    model = make_pipeline(StandardScaler(), RidgeClassifier(alpha=5))
    model.fit(X[b == train, :, trained_bins].reshape((b == train).sum(), -1), y[b == train])
    return model.score(X[b == test, :, tested_bins].reshape((b == test).sum(), -1), y[b == test])


@pytest.mark.parametrize(
    ("analysis", "where", "trained", "tested"),
    [
        ("score", {}, slice(3), slice(3)),
        ("sliding", {"t_stop": 0.2}, 1, 1),
        ("cumulative", {"t_stop": 0.2}, slice(2), slice(2)),
        ("time_generalization", {"t_stop": 0.1, "test_t_stop": 0.3}, 0, 2),
    ],
)
def test_train_and_test_agree_with_scikit_learn(analysis, where, trained, tested):
    trials = planted(a=1, xor=0.5, agreement=0.7, bins=3)
    results = dk.run({"decoder": RIDGE, "analysis": {"type": analysis} | SIDES}, data=trials)
    expected = oracle(trials, 0, 1, trained, tested)
    assert line(results.summary, "accuracy", **where)["mean"] == pytest.approx(expected)


def reversed_late(seed=0):
    trials = planted(xor=3, bins=4, seed=seed)
    trials.data[:, :, :2] = np.random.default_rng(seed).normal(size=(240, 24, 2))
    return trials


def test_below_chance_is_a_finding_only_on_request():
    analysis = {"type": "sliding", "permutations": 99, "two_sided": {"each": [False, True]}} | SIDES
    summary = dk.run({"decoder": "lda", "analysis": analysis}, data=reversed_late()).summary
    p = summary.query("metric == 'accuracy'")["p_corrected"].to_numpy().reshape(2, 4)
    assert (p <= 0.05).tolist() == [[False] * 4, [False, False, True, True]]
    results = dk.run(
        {"decoder": "lda", "analysis": analysis | {"two_sided": True}}, data=reversed_late()
    )
    latency = results.tables["latency"].iloc[0]
    assert (latency["onset"], latency["peak"] < 0.2) == (0.3, True)
    assert f"{latency['peak']:.1%} against" in headline(results)


def test_below_chance_across_sessions():
    analysis = {"type": "score", "two_sided": True} | SIDES
    sessions = [reversed_late(seed) for seed in range(7)]
    group = dk.run({"decoder": "lda", "analysis": analysis}, data=sessions).tables["group"]
    assert line(group)["p"] == 2 / 2**7


def test_the_matrix_says_which_is_trained_and_which_tested():
    trials = planted(400, a=2, agreement=0.5)
    trials.data[trials.table["b"] == 1] += np.random.default_rng(1).normal(
        0, 3, (trials.table["b"].sum(), 24, 1)
    )
    analysis = {"type": "transfer", "across": "b", "permutations": 19}
    results = dk.run({"decoder": RIDGE, "analysis": analysis}, data=trials)
    for train, test in ((0, 1), (1, 0)):
        found = line(results.summary, "accuracy", train=str(train), test=str(test))
        assert found["mean"] == pytest.approx(oracle(trials, train, test, 0, 0))
    within = dk.run({"decoder": RIDGE, "dataset": {"trials": {"b": 1}}}, data=trials)
    assert line(results.summary, train="1", test="1")["mean"] == line(within.summary)["mean"]
    assert (results.summary["p_corrected"] >= results.summary["p"]).all()
    (axes, _), cell = (
        results.plot("transfer-matrix")[0].axes,
        line(results.summary, results.primary_metric("transfer"), train="0", test="1"),
    )
    assert (axes.get_ylabel(), axes.get_xlabel()) == ("Trained on b", "Tested on b")
    assert axes.images[0].get_array()[0, 1] == cell["mean"]


def test_clusters_do_not_reach_across_problems():
    masses = cluster_masses(np.ones((2, 3, 1)), np.ones((2, 3, 1), bool))
    assert (masses == 3).all()


@pytest.mark.parametrize("keys", [{}, {"across": "b"} | SIDES])
def test_transfer_needs_one_of_its_two_forms(keys):
    with pytest.raises(dk.DecodekitError, match="or else `across`"):
        dk.validate({"decoder": "lda", "analysis": {"type": "transfer"} | keys}, data=planted())
