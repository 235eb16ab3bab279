"""Pseudo-populations, and groups of channels."""

import numpy as np
import pytest
from null_designs import blocks, trend
from support import gaussian, line

import decodekit as dk


def marked(n, channels, seed, **keys):
    """Every value is 1000 x its condition + the number of its trial."""
    rng = np.random.default_rng(seed)
    y, place = rng.permutation(np.arange(n) % 4) // 2, rng.integers(2, size=n)
    data = np.repeat((2000 * y + 1000 * place + np.arange(n))[:, None], channels, axis=1)
    table = {"place": place, "rt": rng.random(n), "kind": np.array(["x", "y"])[y]}
    return dk.Trials(data, y, table=table, **keys)


def pooled(sessions, **keys):
    spec = {"dataset": {"pseudo_population": keys}, "decoder": "lda", "cv": {"folds": 2}}
    return dk.validate(spec, data=sessions).studies[0]


def test_sessions_are_paired_within_conditions_and_their_units_stay_together():
    study = pooled({"a": marked(100, 3, 0), "b": marked(140, 2, 1)}, match=["place"], repeats=15)
    trials = study.trials
    assert trials.channels.index.tolist() == ["a/0", "a/1", "a/2", "b/0", "b/1"]
    assert (trials.data.shape, trials.simultaneous) == ((60, 5, 1), False)
    assert set(trials.table) == {"place", "kind"}
    pairings = set()
    for repeat in range(3):
        marks = study.data(repeat)[:, :, 0]
        assert (
            marks // 1000 == (2 * trials.labels + trials.table["place"].to_numpy())[:, None]
        ).all()
        assert not np.ptp(marks[:, :3], axis=1).any() and not np.ptp(marks[:, 3:], axis=1).any()
        assert all(len(set(own)) == 60 for own in marks.T)
        pairings.add(frozenset(map(tuple, marks)))
    assert len(pairings) == 3


def test_a_column_of_each_trial_does_not_stop_the_pairing_nor_lose_its_meaning():
    trials = marked(120, 4, 0, simultaneous=False)
    trials.data[trials.table["rt"] > 0.5] += 10_000
    analysis = {"type": "score", "train": {"rt": {"max": 0.5}}, "test": {"rt": {"min": 0.5}}}
    plan = dk.validate({"decoder": "lda", "analysis": analysis, "cv": {"repeats": 2}}, data=trials)
    (study,) = plan.studies
    split = plan.rows[0].analysis.example.splitters(study)[0].splits[1]
    anew = study.data(1, split.kinds)
    assert (np.ptp(anew, axis=1) > 0).mean() > 0.9
    assert (anew // 1000 == trials.data // 1000).all()


def test_short_sessions_are_excluded_and_unlike_ones_refused():
    trials = pooled([marked(100, 3, 0), marked(12, 1, 1), marked(100, 2, 2)], repeats=20).trials
    assert trials.excluded["id"].tolist() == ["session 2/0"]
    with pytest.raises(
        dk.DecodekitError, match=r"every session has fewer than 80 .* the best has 50"
    ):
        pooled([marked(100, 3, 0), marked(12, 1, 1)], repeats=80)
    with pytest.raises(dk.DecodekitError, match=r"session 1 has 4 bins .* session 2 has 3 bins"):
        pooled([gaussian(), gaussian(bins=3)])
    with pytest.raises(dk.DecodekitError, match=r"unknown column 'place'.*see `match`"):
        spec = {
            "dataset": {"pseudo_population": True},
            "decoder": "lda",
            "cv": {"balance": "place"},
        }
        dk.validate(spec, data=[marked(100, 3, 0), marked(100, 3, 1)])


def drifting(labels, seed):
    rng = np.random.default_rng(seed)
    y = labels(rng)
    return dk.Trials(
        rng.normal(size=(len(y), 4)) + np.outer(np.linspace(-2, 2, len(y)), rng.normal(size=4)), y
    )


def test_drift_within_sessions_does_not_pass_for_the_label():
    spec = {"decoder": "lda", "dataset": {"pseudo_population": True}}
    sessions = [drifting(trend(300), seed) for seed in range(8)]
    assert line(dk.run(spec, data=sessions).summary)["mean"] < 0.58
    unordered = spec | {"dataset": {"pseudo_population": True, "ordered": False}}
    assert line(dk.run(unordered, data=sessions).summary)["mean"] > 0.75
    in_blocks = [drifting(blocks([50, 50], 2), seed) for seed in range(3)]
    assert "Slow drift may explain" in repr(dk.run(spec, data=in_blocks))
    with pytest.raises(dk.DecodekitError, match="no permutation test is valid"):
        dk.validate(spec | {"analysis": {"type": "score", "permutations": 9}}, data=in_blocks)


def areas(strengths, sizes, seed=0, bins=1):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(160) % 2)
    code = np.repeat(strengths, sizes) * rng.choice([-1, 1], sum(sizes))
    X = rng.normal(size=(160, sum(sizes), bins)) + np.outer(y, code)[..., None]
    return dk.Trials(X, y, bin=0.1, channels={"area": np.repeat(["A", "B"], sizes)})


BY_AREA = {"type": "populations", "by": "area", "shuffles": 59, "draws": 4}


def test_more_channels_do_not_make_an_area_better_but_better_channels_do():
    sessions = [areas([0.4, 0.4], [8, 40], seed) for seed in range(8)]
    equal = dk.run({"decoder": "lda", "analysis": BY_AREA | {"shuffles": 0}}, data=sessions)
    found = line(equal.tables["group"], "accuracy_difference", group="A minus B")
    assert abs(found["mean"]) < 0.03 and found["p"] > 0.05
    better = dk.run(
        {"decoder": "lda", "analysis": BY_AREA}, data=areas([0.8, 0.3], [8, 40])
    ).summary
    found = line(better, "accuracy_difference")
    assert found["p"] < 0.05
    assert found["mean"] == pytest.approx(
        line(better, group="A")["mean"] - line(better, group="B")["mean"]
    )


def test_a_whole_group_scores_as_its_filter_does():
    trials = areas([0.5, 0.3], [8, 20])
    own = dk.run({"decoder": "lda", "dataset": {"channels": {"area": "A"}}}, data=trials)
    both = dk.run({"decoder": "lda", "analysis": BY_AREA | {"shuffles": 0}}, data=trials)
    assert line(both.summary, group="A")["mean"] == line(own.summary)["mean"]


def test_stacked_shuffles_equal_those_that_are_fitted_one_by_one():
    trials, analysis = (
        areas([0.5, 0.3], [5, 9], bins=3),
        BY_AREA | {"shuffles": 9, "width": 0.2, "draws": 2},
    )
    spec = {"decoder": "ridge", "analysis": analysis, "cv": {"folds": 3}}
    stacked, plain = (
        dk.run(spec | {"preprocess": chain}, data=trials).summary for chain in ([], ["zscore"])
    )
    np.testing.assert_allclose(
        stacked[["mean", "p", "p_corrected"]], plain[["mean", "p", "p_corrected"]]
    )


def test_one_group_is_refused_with_the_counts():
    with pytest.raises(dk.DecodekitError, match=r"area has A \(24\)"):
        dk.validate({"decoder": "lda", "analysis": BY_AREA}, data=areas([1, 1], [24, 0]))


def test_groups_are_compared_for_a_continuous_target():
    given = areas([0, 0], [8, 12])
    trials = dk.Trials(
        given.data, target=given.data[:, :8].sum(axis=(1, 2)), channels=given.channels
    )
    found = line(
        dk.run({"decoder": "ridge", "analysis": BY_AREA}, data=trials).summary, "r2_difference"
    )
    assert found["mean"] > 0.9 and found["p"] < 0.05
