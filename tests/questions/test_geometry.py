"""`ccgp`, `shattering` and `rsa` on planted geometries, and against closed forms."""

from itertools import permutations

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import assert_same, folds_of, gaussian, line, planted

import decodekit as dk
from decodekit.core.evaluation.turning import Turning

CCGP = {"type": "ccgp", "across": "b", "permutations": 99}


def run(analysis, trials, decoder="lda", **keys):
    return dk.run({"decoder": decoder, "analysis": analysis} | keys, data=trials)


@pytest.mark.parametrize(
    ("codes", "low", "high", "is_abstract"),
    [
        ({"a": 4, "b": 4}, 0.9, 1, True),
        ({"xor": 4}, 0, 0.1, False),
        ({"b": 4, "agreement": 0.8}, 0.4, 0.6, False),
        ({"a": 3, "xor": 3}, 0.35, 0.65, False),  # the two codes are at right angles
    ],
)
def test_ccgp_of_planted_geometries(codes, low, high, is_abstract):
    results = run(CCGP, planted(**codes))
    found = line(results.summary)
    assert low <= found["mean"] <= high
    assert (found["p"] <= 0.05) == is_abstract
    assert results.tables["ccgp"]["accuracy"].mean() == pytest.approx(found["mean"])


def test_ccgp_is_leaving_one_condition_out():
    rng = np.random.default_rng(0)
    y, place = rng.permutation(list(np.ndindex(3, 4)) * 15).T
    X = (
        rng.normal(size=(180, 10))
        + 0.5 * rng.normal(size=(3, 10))[y]
        + 0.5 * rng.normal(size=(4, 10))[place]
    )
    model = make_pipeline(StandardScaler(), RidgeClassifier(alpha=5))
    expected = cross_val_score(model, X, y, groups=place, cv=LeaveOneGroupOut())
    trials = dk.Trials(X, y, table={"place": place}, ordered=False)
    results = run({"type": "ccgp", "across": "place"}, trials, {"type": "ridge", "alpha": 5})
    np.testing.assert_allclose(results.tables["ccgp"]["accuracy"], expected)
    assert line(results.summary)["mean"] == pytest.approx(expected.mean())


def test_a_held_out_condition_and_its_groups_are_never_trained_on():
    trials = planted()
    b, runs = trials.table["b"].to_numpy(), np.arange(240) // 40
    trials.table["run"] = runs
    plan = dk.validate({"decoder": "lda", "analysis": CCGP, "cv": {"group_by": "run"}}, data=trials)
    (splitter,) = plan.rows[0].analysis.example.splitters(plan.studies[0])
    for fold in splitter.splits[0].folds:
        assert not set(b[fold.train]) & set(b[fold.test])
        assert not set(runs[fold.train]) & set(runs[fold.test])
    assert sorted(splitter.splits[0].tested) == list(range(240))


def test_turning_keeps_the_centre_the_noise_and_the_size_of_the_code():
    rng = np.random.default_rng(0)
    y = np.arange(90) % 3
    X = (rng.normal(size=(90, 8, 2)) + rng.normal(size=(3, 8, 2))[y]) * rng.uniform(1, 9, (8, 1))
    rows = np.arange(90)
    turning = Turning(np.zeros(90, int), y, rows, range(200), 0)
    turned = np.hstack(list(turning.tested(lambda some: X[None, some], rows, 8)))
    turned = turned.reshape(200, *X.shape)

    def parts(data):
        means = np.stack([data[y == k].mean(axis=0) for k in range(3)])
        noise = data - means[y]
        code = (means - means.mean(axis=0)) / np.sqrt((noise**2).mean(axis=(0, 2)))[:, None]
        return means.mean(axis=0), noise, np.linalg.norm(code), code

    for ours, theirs in zip(parts(turned[0])[:3], parts(X)[:3], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
    cosines = [np.vdot(parts(one)[3], parts(X)[3]) / parts(X)[2] ** 2 for one in turned]
    assert abs(np.mean(cosines)) < 0.05 < np.std(cosines)


@pytest.mark.parametrize(
    "stages",
    [
        {"decoder": "auto"},
        {"decoder": "pid"},
        {
            "selector": {"type": "anova", "k": 12},
            "preprocess": ["sqrt"],
            "decoder": {"type": "svm", "C": {"tune": [0.1, 1]}},
        },
    ],
)
def test_the_geometric_null_works_with_any_stages_on_counts(stages):
    given = planted(a=3, b=1, bins=2)
    trials = dk.Trials(
        np.random.default_rng(0).poisson(np.exp(given.data / 2)),
        given.labels,
        table=given.table,
        bin=0.1,
    )
    results = dk.run(stages | {"analysis": CCGP | {"width": 0.1}}, data=trials)
    assert (results.summary["p_corrected"] <= 0.05).all()
    assert results.tables["ccgp_nulls"]["median"].between(0.42, 0.6).all()


def test_ccgp_of_each_dichotomy_and_its_figure():
    trials, analysis = (
        planted(a=4, b=4),
        {"type": "ccgp", "conditions": ["a", "b"], "permutations": 39},
    )
    results = run(analysis, trials)
    lines = results.summary.query("metric == 'accuracy'").set_index("dichotomy")
    assert (lines["p_corrected"] <= 0.05).to_dict() == {"a": True, "b": True, "a xor b": False}
    assert lines["mean"]["a"] == pytest.approx(line(run(CCGP, trials).summary)["mean"], abs=0.02)
    (axes,) = results.plot("ccgp-nulls")[0].axes
    assert axes.get_yticklabels()[-1].get_text() == "a xor b"
    assert_same(results, dk.run({"decoder": "lda", "analysis": analysis}, data=trials, jobs=1))


@pytest.mark.parametrize(
    ("codes", "decodable"),
    [
        ({"a": 4, "b": 4}, {"a", "b"}),
        ({"xor": 4}, {"a xor b"}),
        ({"a": 4, "b": 4, "xor": 4}, {"a", "b", "a xor b"}),
        ({"b": 4, "agreement": 0.8}, {"b"}),
    ],
)
def test_shattering_of_planted_geometries(codes, decodable):
    results = run(
        {"type": "shattering", "conditions": ["a", "b"], "permutations": 19}, planted(**codes)
    )
    lines = results.summary.query("metric == 'accuracy'")
    assert set(lines["dichotomy"][lines["mean"] > 0.8]) == decodable
    assert (lines["p_corrected"][lines["mean"] > 0.8] == 0.05).all()
    assert line(results.summary, "shattering_dimensionality")["mean"] == pytest.approx(
        lines["mean"].mean()
    )


@pytest.mark.parametrize(("most", "count"), [(100, 35), (10, 10)])
def test_dichotomies_are_distinct_halves_with_the_columns_first(most, count):
    trials = planted()
    trials.table["c"] = np.arange(240) % 2
    analysis = {"type": "shattering", "conditions": ["a", "b", "c"], "most_dichotomies": most}
    table = run(analysis, trials, "ridge", cv={"folds": 2}).tables["dichotomies"]
    sides = table["side"].to_numpy().reshape(count, 8)
    assert (sides.sum(axis=1) == 4).all() and len({tuple(one ^ one[0]) for one in sides}) == count
    assert table["dichotomy"].unique()[:4].tolist() == ["a", "b", "c", "a xor b"]


def test_an_odd_number_of_conditions_cannot_be_halved():
    with pytest.raises(dk.DecodekitError, match="even number of conditions"):
        dk.validate(
            {"decoder": "lda", "analysis": {"type": "shattering", "conditions": ["label"]}},
            data=gaussian(),
        )


def matrices(results, count):
    return results.tables["rdm"]["distance"].to_numpy().reshape(-1, count, count)


def test_euclidean_distances_are_the_mean_product_over_pairs_of_folds():
    trials = gaussian(bins=2, ordered=False)
    trials.data += 1000
    cv = {"cv": {"folds": 5}}
    folds = [fold.test for fold in folds_of(cv, trials)]
    means = np.array(
        [[trials.data[f][trials.labels[f] == k].mean(axis=0) for k in range(3)] for f in folds]
    )
    apart = means[:, :, None] - means[:, None]
    expected = np.mean(
        [(one * other).mean(axis=2) for one, other in permutations(apart, 2)], axis=0
    )
    results = dk.run(
        cv | {"analysis": {"type": "rsa", "distance": "euclidean", "width": 0.1}}, data=trials
    )
    np.testing.assert_allclose(matrices(results, 3), expected.transpose(2, 0, 1), atol=1e-3)


def test_mahalanobis_distances_approach_the_closed_form():
    rng = np.random.default_rng(0)
    mixing, means = rng.normal(size=(5, 5)) + 2 * np.eye(5), rng.normal(size=(4, 5))
    y = rng.choice(4, 20_000, p=[0.1, 0.2, 0.3, 0.4])
    trials = dk.Trials((means[y] + rng.normal(size=(len(y), 5))) @ mixing, y, ordered=False)
    expected = ((means[:, None] - means) ** 2).mean(axis=2)
    np.testing.assert_allclose(
        matrices(dk.run({"analysis": "rsa"}, data=trials), 4)[0], expected, rtol=0.1
    )


def test_noise_has_no_distance_even_with_more_channels_than_trials():
    trials = gaussian(n=60, channels=100, bins=150, signal=0)
    means = dk.run({"analysis": {"type": "rsa", "width": 0.1}}, data=trials).summary["mean"]
    assert abs(means.mean()) < 3 * means.sem()


def test_models_are_correlated_as_by_scipy_and_the_planted_one_wins():
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(320) % 8)
    ring = np.c_[np.cos(np.pi * y / 4), np.sin(np.pi * y / 4)] @ rng.normal(size=(2, 20))
    trials = dk.Trials(ring + rng.normal(size=(320, 20)), 45 * y, period=360, table={"odd": y % 2})
    steps = abs(np.arange(8)[:, None] - np.arange(8))
    models = {
        "ring": "label",
        "odd": "odd",
        "line": steps.tolist(),
        "same": {45 * k: k for k in range(8)},
    }
    results = dk.run(
        {"analysis": {"type": "rsa", "models": models, "permutations": 99}}, data=trials
    )
    fits, pairs = results.summary.set_index("model"), np.triu_indices(8, 1)
    for name, matrix in {
        "ring": np.minimum(steps, 8 - steps),
        "line": steps,
        "same": steps,
    }.items():
        assert fits["mean"][name] == pytest.approx(
            spearmanr(matrix[pairs], matrices(results, 8)[0][pairs])[0]
        )
    assert fits["p_corrected"]["ring"] <= 0.02 and fits["p_corrected"]["odd"] > 0.3
    assert line(results.summary, "distance")["p"] == 0.01
    assert results.plot("distances") and results.predictions.empty


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("x", "several values within one class"),
        ([[0, 1], [1, 0]], "a row for each of 0, 1, 2"),
        ({0: 1}, "lacks the classes 1, 2"),
        ({0: "a", 1: "b", 2: "c"}, "equally far apart"),
    ],
)
def test_a_bad_model_is_named(model, cause):
    with pytest.raises(dk.DecodekitError, match=f"the model m: .*{cause}"):
        dk.validate(
            {"analysis": {"type": "rsa", "models": {"m": model}}},
            data=gaussian(table={"x": np.arange(90) % 2}),
        )


def test_codes_that_share_channels_but_not_their_layout_are_not_abstract():
    rng = np.random.default_rng(3)
    y, place = rng.integers(7, size=420), rng.integers(3, size=420)
    X = rng.normal(size=(420, 60))
    X[:, :2] += 3 * rng.normal(size=(21, 2))[3 * y + place]
    results = run(
        {"type": "ccgp", "across": "place", "permutations": 99},
        dk.Trials(X, y, table={"place": place}),
    )
    widths = results.tables["ccgp_nulls"].set_index("null").eval("high - low")
    assert widths["classes"] > 1.5 * widths["labels"]
    assert line(results.summary)["p"] > 0.05 and results.plot("ccgp-nulls")


def test_dichotomies_take_other_metrics_and_a_balance_of_their_own_columns_or_others():
    trials = planted(600, b=4, agreement=0.8)
    trials.table["c"] = np.random.default_rng(1).integers(2, size=600)
    analyses = [{"type": kind, "conditions": ["a", "c"]} for kind in ("shattering", "ccgp")]
    plain, balanced = (
        run(analyses, trials, metrics=["auc"], cv={"balance": columns}).summary.query(
            "metric == 'auc' and dichotomy == 'a'"
        )["mean"]
        for columns in (["c"], ["b", "c"])
    )
    assert (plain > 0.7).all() and (balanced < 0.6).all()


def test_rsa_refuses_folds_of_one_trial():
    with pytest.raises(dk.DecodekitError, match="use fewer `folds`"):
        dk.validate({"analysis": "rsa", "cv": {"folds": "loo"}}, data=gaussian())


def test_one_channel_that_agrees_with_itself_is_luck_if_selectivity_is_kept():
    trials, analysis = planted(), CCGP | {"keep_selectivity": {"each": [False, True]}}
    trials.data[:, 0, 0] += 3 * trials.labels
    usual, strict = run(analysis, trials).summary.query("metric == 'accuracy'")["p"]
    assert usual <= 0.05 < strict
    assert line(run(CCGP | {"keep_selectivity": True}, planted(a=3)).summary)["p"] <= 0.05
