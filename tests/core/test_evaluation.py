import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, confusion_matrix
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from support import accuracy, folds_of, gaussian

import decodekit as dk


def drifting(seed=0, blocks=20, size=10, **keys):
    """Simulated slow drift and no signal, with one label per block."""
    rng = np.random.default_rng(seed)
    block = np.arange(blocks).repeat(size)
    X = rng.normal(size=(len(block), 30)) + 2 * rng.normal(size=(blocks, 30))[block]
    return dk.Trials(X, block % 2, table={"block": block}, **keys)


def test_score_equals_scikit_learns_cross_validation():
    trials = gaussian(100, ordered=False)
    spec = {"seed": 3, "selector": {"type": "anova", "k": 3}, "denoiser": "pca", "decoder": "lda"}
    results = dk.run(spec, data=trials)
    pipeline = make_pipeline(dk.selector("anova", k=3), dk.denoiser("pca"), dk.decoder("lda"))
    cv = StratifiedKFold(10, shuffle=True, random_state=3)
    expected = cross_val_predict(pipeline, trials.data, trials.labels, cv=cv)
    assert results.predictions["predicted"].tolist() == expected.tolist()
    hits, summary = expected == trials.labels, results.summary.set_index("metric")
    assert summary["mean"].tolist() == pytest.approx(
        [hits.mean(), balanced_accuracy_score(trials.labels, expected)]
    )
    per_fold = [hits[test].mean() for _, test in cv.split(hits, trials.labels)]
    assert summary["sd"]["accuracy"] == pytest.approx(np.std(per_fold, ddof=1))
    assert summary["chance"].tolist() == pytest.approx([0.34, 1 / 3])
    assert (
        results.tables["confusion"]["count"].tolist()
        == confusion_matrix(trials.labels, expected).ravel().tolist()
    )


def test_circular_error_goes_the_short_way():
    trials = gaussian(signal=0.2)
    angles = dk.Trials(trials.data, np.array([10, 170, 350])[trials.labels], period=360)
    results = dk.run({"decoder": "lda"}, data=angles)
    distance = abs(results.predictions["label"] - results.predictions["predicted"])
    assert results.summary["mean"][2] == pytest.approx(np.minimum(distance, 360 - distance).mean())


@pytest.mark.parametrize("upstream", [{}, {"denoiser": "zscore"}], ids=["stacked", "one by one"])
def test_time_generalization_equals_plain_fits(upstream):
    trials = gaussian(60)
    spec = {"decoder": "lda", "cv": {"folds": 3}, "analysis": ["time_generalization", "sliding"]}
    results = dk.run(spec | upstream, data=trials)
    hits = np.zeros((4, 4))
    for fold in folds_of(spec, trials):
        for t, u in np.ndindex(4, 4):
            decoder = dk.decoder("lda").fit(
                trials.data[fold.train, :, t], trials.labels[fold.train]
            )
            hits[t, u] += (
                decoder.predict(trials.data[fold.test, :, u]) == trials.labels[fold.test]
            ).sum()
    np.testing.assert_allclose(accuracy(results, analysis="time_generalization"), hits.ravel() / 60)
    np.testing.assert_allclose(accuracy(results, analysis="sliding"), np.diag(hits) / 60)


def test_no_stage_sees_outside_its_window():
    trials = gaussian(200, bins=6, signal=0, classes=2, start=-0.3)
    trials.data[:, 0, 3:] += 20 * trials.labels[:, None]
    analyses = [
        {"type": "sliding", "width": "200 ms", "permutations": 39},
        {"type": "cumulative", "start": -0.2, "durations": [0.2, 0.3]},
    ]
    results = dk.run(
        {"denoiser": {"type": "smooth", "sd": 0.3}, "decoder": "lda", "analysis": analyses},
        data=trials,
    )
    summary = results.summary
    assert summary["t_stop"].unique().tolist() == [-0.1, 0.0, 0.1, 0.2, 0.3]
    assert summary["mean"][summary["t_stop"] <= 0].max() < 0.62
    assert summary["mean"][summary["t_stop"] > 0].min() > 0.95
    assert results.tables["latency"]["onset"].item() == 0.1


def test_tuning_is_nested_cross_validation():
    trials, alphas = gaussian(signal=0.25, ordered=False), [0.01, 30, 1e5]
    spec = {"decoder": {"type": "ridge", "alpha": {"tune": alphas}}, "cv": {"folds": 6}}
    chosen = dk.run(spec, data=trials).tables["tuning"]["value"].astype(float).tolist()
    search = GridSearchCV(
        dk.decoder("ridge"), {"alpha": alphas}, cv=StratifiedKFold(5, shuffle=True, random_state=0)
    )
    trains = [fold.train for fold in folds_of(spec, trials)]
    assert chosen == [
        search.fit(trials.data[t], trials.labels[t]).best_params_["alpha"] for t in trains
    ]


def test_groups_stay_whole_in_both_loops():
    trials = drifting(ordered=False)
    spec = {"decoder": "lda", "cv": {"folds": 5, "group_by": "block"}}
    assert accuracy(dk.run({"decoder": "lda"}, data=trials)) > 0.9
    assert accuracy(dk.run(spec, data=trials)) < 0.7
    study, block = dk.validate(spec, data=trials).studies[0], trials.table["block"]
    outer = study.splitter.splits[0].folds[0]
    for inner in study.splitter.inner(outer.train, study.target.strata):
        assert set(block[inner.train]).isdisjoint(block[inner.test])
        assert {*inner.train, *inner.test} <= set(outer.train)


def test_labels_in_runs_are_held_out_whole_and_the_run_says_so():
    trials = drifting()
    results = dk.run({"decoder": "lda"}, data=trials)
    assert accuracy(results) < 0.7
    assert set(results.predictions.groupby(trials.table["block"])["fold"].nunique()) == {1}
    assert "runs" in results.notes[0]
    assert accuracy(dk.run({"decoder": "lda", "cv": {"shuffle": True}}, data=trials)) > 0.9


def test_one_run_per_class_is_cut_within_each_class():
    trials = dk.Trials(gaussian(80).data, np.arange(8).repeat(10), ordered=True)
    assert folds_of({"cv": {"folds": 5}}, trials)[0].test.tolist()[:4] == [0, 1, 10, 11]


def test_overlapping_training_trials_are_left_out():
    trials = gaussian(60, onsets=np.arange(60) * 0.3)  # windows of 0.4 s
    for fold in folds_of({}, trials):
        neighbours = {*fold.test, *(fold.test - 1), *(fold.test + 1)}
        assert set(fold.train) == set(range(60)) - neighbours
    back_to_back = gaussian(60, onsets=1000.1 + np.arange(60) * 0.4)
    assert all(len(fold.train) == 54 for fold in folds_of({}, back_to_back))


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        ({"folds": 31}, r"more than the smallest class.*0 \(30\)"),
        ({"group_by": "own"}, "has no training trial of class"),
        ({"group_by": "own", "folds": 5}, "3 groups, too few for 5 folds"),
        ({"group_by": "onw"}, "Did you mean 'own'"),
    ],
)
def test_impossible_folds_are_refused(cv, message):
    trials = gaussian()
    trials.table["own"] = trials.labels
    with pytest.raises(dk.DecodekitError, match=message):
        dk.run({"decoder": "lda", "cv": cv}, data=trials)


def test_leave_one_out_and_balance():
    trials = dk.Trials(gaussian(30).data, np.repeat([0, 1], [10, 20]))
    assert [len(fold.test) for fold in folds_of({"cv": {"folds": "loo"}}, trials)] == [1] * 30
    for fold in folds_of({"cv": {"folds": 5, "balance": True}}, trials):
        assert np.bincount(trials.labels[fold.train]).tolist() == [8, 8]


SPY = """
    fits = []

    class Spy(dk.Denoiser):
        def fit(self, X, y, info):
            fits.append((X, info))

        def transform(self, X):
            return X

    class Ranker(dk.Selector):
        def __init__(self, k: int = 1):
            self.k = k

        def fit(self, X, y):
            fits.append("ranking")
            self.ranking_ = np.arange(X.shape[1])[::-1]

    @dk.hookimpl
    def decodekit_denoisers():
        return {"spy": Spy}

    @dk.hookimpl
    def decodekit_selectors():
        return {"ranker": Ranker}
"""


def test_common_stages_are_fitted_once_and_told_the_truth(install):
    install("spying", SPY)
    spec = {
        "selector": {"type": "ranker", "k": {"each": [2, 3]}},
        "preprocess": ["pool"],
        "denoiser": "spy",
        "decoder": ["lda", "ridge"],
        "cv": {"folds": 3},
    }
    results = dk.run(spec, data=gaussian(), jobs=1)
    from spying import fits

    assert (len(fits), fits.count("ranking")) == (3 + 3 * 2, 3)
    X, info = fits[1]
    assert (X.shape, info.channels.index.tolist(), info.bin) == ((60, 2, 1), [4, 5], 0.4)
    assert set(results.tables["channels"].query("rank == 1")["channel"]) == {5}


def test_calibration_fits_denoisers_once_on_trials_that_no_row_tests(install):
    install("spying", SPY)
    trials = gaussian()
    spec = {"denoiser": ["none", "spy"], "decoder": ["lda", "ridge"], "cv": {"calibration": 0.2}}
    predictions = dk.run(spec, data=trials, jobs=1).predictions
    from spying import fits

    ((X, _),) = fits
    aside = np.flatnonzero(np.isin(trials.data[:, 0, 0], X[:, 0, 0]))
    assert np.bincount(trials.labels[aside]).tolist() == [6, 6, 6]
    for _, row in predictions.groupby(["denoiser", "decoder"]):
        assert set(row["trial"]) == set(range(90)) - set(aside)


def test_shuffle_controls_match_the_closed_forms():
    """Two channels with unit variance and correlation 0.9; only the first differs, by 1."""
    rng = np.random.default_rng(0)
    y = np.arange(6000) % 2
    X = rng.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], len(y)) + np.outer(y, [1, 0])
    denoisers = ["none", "shuffle", {"type": "shuffle", "apply_to": "both", "name": "both"}]
    spec = {"denoiser": denoisers, "decoder": "lda"}
    results = dk.run(spec, data=dk.Trials(X, y))
    assert accuracy(results) == pytest.approx([0.874, 0.691, 0.691], abs=0.02)
    assert results.summary["uses_test_labels"].tolist() == [False] * 4 + [True] * 2
    with pytest.raises(dk.DecodekitError, match="test labels"):
        dk.fit(spec | {"denoiser": denoisers[2]}, data=dk.Trials(X, y))


def test_transfer_and_refitted_offsets():
    trials = gaussian(240, signal=1, table={"day": np.arange(240) % 2})
    trials.data[1::2] += 4 * trials.data[trials.labels == 0].mean(axis=0)
    transfer = {"type": "transfer", "train": {"day": 0}, "test": {"day": 1}}
    spec = {"decoder": "lda", "analysis": transfer | {"adapt": {"each": ["none", "offset"]}}}
    results = dk.run(spec, data=trials)
    decoder = dk.decoder("lda").fit(trials.data[::2], trials.labels[::2])
    plain, adapted = accuracy(results)
    assert plain == pytest.approx(decoder.score(trials.data[1::2], trials.labels[1::2]))
    assert plain < 0.6 < 0.95 < adapted
    with pytest.raises(dk.DecodekitError, match="share 120 trials"):
        dk.run(spec | {"analysis": transfer | {"test": {"day": [0, 1]}}}, data=trials)


def test_patterns_find_the_signal_where_weights_point_at_the_noise():
    rng = np.random.default_rng(0)
    y, noise = np.arange(2000) % 2, rng.normal(size=2000)
    X = np.column_stack([y + noise, noise]) + 0.1 * rng.normal(size=(2000, 2))
    tables = dk.run({"decoder": "lda"}, data=dk.Trials(X, y)).tables
    weight, pattern = (
        tables[n + "s"].query("label == 1")[n].to_numpy() for n in ("weight", "pattern")
    )
    assert weight[1] / weight[0] == pytest.approx(-1, abs=0.1)
    assert abs(pattern[1] / pattern[0]) < 0.1


def test_each_repeat_pairs_a_pseudo_population_anew_within_conditions():
    trials = gaussian(table={"place": np.arange(90) % 2}, simultaneous=False)
    redrawn = dk.validate({"decoder": "lda"}, data=trials).studies[0].data(repeat=1)
    alike = (trials.labels == 0) & (trials.table["place"] == 1)
    assert not np.array_equal(redrawn, trials.data)
    np.testing.assert_array_equal(
        np.sort(redrawn[alike], axis=0), np.sort(trials.data[alike], axis=0)
    )
    with pytest.raises(dk.DecodekitError, match="pseudo-population"):
        dk.run({"denoiser": "shuffle", "decoder": "lda"}, data=trials)


def test_neurodecoders_curve_for_the_it_recordings(real_data):
    spec = {
        "dataset": {
            "path": real_data / "zhang2011_it",
            "label": "stimulus_ID",
            "match": ["stimulus_ID"],
            "window": [-0.05, 0.5],
            "bin": 0.05,
        },
        "preprocess": ["pool"],
        "decoder": "max_correlation",
        "cv": {"folds": 20, "per_class": 20, "repeats": 50},
        "analysis": {"type": "sliding", "width": 0.15},
    }
    published = [0.11, 0.34, 0.69, 0.83, 0.89, 0.86, 0.81, 0.72, 0.70]
    assert accuracy(dk.run(spec)) == pytest.approx(published, abs=0.07)


@pytest.mark.parametrize("cv", [{}, {"group_by": "run"}, {"group_by": "run", "folds": "loo"}])
def test_holding_out_whole_runs_does_not_turn_the_prior_against_them(cv):
    run, scores = np.arange(4).repeat(30), []
    for seed in range(10):
        X = np.random.default_rng(seed).normal(size=(120, 5))
        trials = dk.Trials(X, run % 2, ordered=True, table={"run": run})
        scores.append(accuracy(dk.run({"decoder": "lda", "cv": cv}, data=trials)))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.05)


def test_a_class_with_one_run_is_named_and_the_others_stay_whole():
    run = np.arange(9).repeat(12)
    y = np.array([0, 1, 0, 1, 2, 0, 1, 0, 1])[run]
    trials = dk.Trials(gaussian(108).data, y, ordered=True)
    for fold in folds_of({}, trials):
        assert set(run[fold.train]) & set(run[fold.test]) == {4}
    assert "Class 2 is one single run" in dk.run({"decoder": "lda"}, data=trials).notes[1]
    with pytest.raises(dk.DecodekitError, match="no permutation test is valid"):
        dk.run({"decoder": "lda", "analysis": {"type": "score", "permutations": 9}}, data=trials)


@pytest.mark.parametrize("cv", [{"group_by": "block"}, {}])
def test_transfer_holds_out_groups_that_lie_on_both_sides(cv):
    trials = drifting(ordered=True)
    trials.table["contrast"] = np.arange(200) % 2
    transfer = {
        "type": "transfer",
        "train": {"contrast": 0},
        "test": {"contrast": 1},
        "permutations": 19,
    }
    results = dk.run({"decoder": "lda", "cv": cv, "analysis": transfer}, data=trials)
    assert accuracy(results) < 0.7
    assert results.summary["p"].min() > 0.05
    assert results.predictions["trial"].tolist() == list(range(1, 200, 2))


def test_offsets_are_refitted_within_a_single_test_group():
    trials = gaussian(120, signal=2, table={"day": np.arange(120) // 60})
    transfer = {"type": "transfer", "train": {"day": 0}, "test": {"day": 1}, "adapt": "offset"}
    spec = {"decoder": "lda", "cv": {"group_by": "day"}, "analysis": transfer}
    assert accuracy(dk.run(spec, data=trials)) > 0.95


def test_repeats_of_the_same_folds_do_not_narrow_the_interval():
    once, often = (
        dk.run({"decoder": "lda", "cv": {"shuffle": False, "repeats": n}}, data=gaussian())
        for n in (1, 9)
    )
    assert often.summary.equals(once.summary)
    assert "Only 1 of the repeats" in often.notes[0]


@pytest.mark.parametrize(
    "analysis",
    ["sliding", {"type": "sliding", "width": 0.1}, {"type": "cumulative", "durations": [0.1]}],
    ids=str,
)
def test_windows_of_data_without_a_time_axis_are_refused(analysis):
    with pytest.raises(dk.DecodekitError, match="no time axis"):
        dk.validate({"decoder": "lda", "analysis": analysis}, data=gaussian(bin=None))
