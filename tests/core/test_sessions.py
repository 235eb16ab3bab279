"""What is averaged over sessions, and how it is tested. All data is simulated."""

import numpy as np
import pandas as pd
import pytest
from mne.stats import permutation_cluster_1samp_test
from scipy import stats
from support import gaussian

import decodekit as dk
from decodekit.core.analysis.recordings import Recordings
from decodekit.core.analysis.sign_flips import sign_flip_test
from decodekit.core.results.metric_facts import MetricFacts
from decodekit.report.overview import headline, overview

LAYOUT = {"data": "X", "axes": ["trial", "channel", "time"], "dt": 0.1, "label": "y"}


def saved(folder, stem, sessions):
    for number, trials in enumerate(sessions):
        np.savez(folder / f"{stem}{number}.npz", X=trials.data, y=trials.labels)
    return LAYOUT | {"path": folder / f"{stem}*.npz"}


@pytest.mark.parametrize("analysis", ["score", "sliding", "time_generalization"])
def test_five_sessions_can_be_significant(tmp_path, analysis):
    sessions = [gaussian(40, classes=2, signal=0, seed=seed) for seed in range(5)]
    for trials in sessions:
        trials.data[:, 0] += 9 * trials.labels[:, None]
    results = dk.run(
        {"dataset": saved(tmp_path, "s", sessions), "decoder": "lda", "analysis": analysis}
    )
    assert set(results.tables["group"]["p_corrected"]) == {1 / 32}
    assert results.tables["group"]["ci_low"].max() < 1


@pytest.mark.parametrize("shape", [(9, 30), (9, 6, 6)])
def test_sign_flips_agree_with_scipy_and_mne(shape):
    values = np.random.default_rng(0).normal(0.5, size=shape)
    p, corrected = sign_flip_test(values, seed=0)
    options = {"permutation_type": "samples", "alternative": "greater"}
    np.testing.assert_allclose(p, stats.permutation_test([values], np.mean, **options).pvalue)
    _, clusters, theirs, _ = permutation_cluster_1samp_test(
        values, stats.t.isf(0.05, 8), 512, tail=1, verbose="error"
    )
    assert len(clusters) > 1
    for cluster, expected in zip(clusters, theirs, strict=True):
        np.testing.assert_allclose(corrected[cluster], expected, atol=2 / 512)


@pytest.mark.parametrize("metric", ["accuracy", "auc"])
def test_two_sessions_that_agree_by_luck_prove_nothing(metric):
    def found(*means):
        summaries = [pd.DataFrame({"metric": [metric], "mean": mean}) for mean in means]
        return Recordings(summaries, [100, 100], {metric: MetricFacts.named(metric)})

    assert found(0.53, 0.48).minus(found(0.51, 0.46))["p"].item() > 0.2
    interval = found(0.4, 0.55).mean(0, is_testable=True)[["ci_low", "ci_high"]]
    assert interval.to_numpy().tolist() == [[0, 1]]


def test_identical_files_count_once(tmp_path):
    sessions = [gaussian(seed=seed) for seed in (0, 1, 0, 0, 2, 1)]
    results = dk.run({"dataset": saved(tmp_path, "s", sessions), "decoder": ["lda", "ridge"]})
    assert set(results.tables["group"]["n"]) == {3}
    assert "The data of s5 are those of s1, and count once across sessions." in results.notes
    copies = dk.run({"dataset": saved(tmp_path, "c", sessions[:1] * 6), "decoder": "lda"})
    assert "group" not in copies.tables


def test_different_datasets_are_not_sessions_of_one(tmp_path):
    two = saved(tmp_path, "two", [gaussian(classes=2, seed=seed) for seed in range(3)])
    three = saved(tmp_path, "three", [gaussian(classes=3, seed=seed) for seed in range(2)])
    lone = {"type": "sim_center_out", "repeats": 10, "n_channels": 4}
    results = dk.run({"dataset": [two, three, lone], "decoder": ["lda", "ridge"]})
    sizes = results.tables["group"].groupby("dataset")["n"].max().to_dict()
    assert sizes == {"all like two0": 3, "all like three0": 2}
    shown = ["mean of 3 like two0", "mean of 2 like three0", "sim_center_out"]
    assert overview(results)["dataset"].unique().tolist() == shown
    assert results.plot("score")


def test_listed_files_of_one_experiment_are_sessions(tmp_path):
    saved(tmp_path, "s", [gaussian(seed=seed) for seed in range(3)])
    entries = [LAYOUT | {"path": tmp_path / f"s{i}.npz", "name": f"day {i}"} for i in range(3)]
    group = dk.run({"dataset": entries, "decoder": "lda"}).tables["group"]
    assert (set(group["dataset"]), set(group["n"])) == ({"all"}, {3})


def test_settings_of_one_recording_are_not_sessions():
    dataset = {"type": "sim_center_out", "repeats": 10, "correlation": {"each": [0, 0.4]}}
    assert "group" not in dk.run({"dataset": dataset, "decoder": "lda"}).tables
    results = dk.run({"dataset": dataset | {"seed": {"each": [0, 1, 2]}}, "decoder": "lda"})
    group = results.tables["group"]
    assert (set(group["dataset.correlation"]), set(group["n"])) == ({0, 0.4}, {3})


def test_a_session_that_is_sorted_by_class_stops_the_test_across_them(tmp_path):
    sessions = [gaussian(seed=seed) for seed in range(6)]
    sessions[3].labels.sort()
    dataset = saved(tmp_path, "s", sessions)
    results = dk.run({"dataset": dataset, "decoder": "lda"})
    assert results.tables["group"]["p_corrected"].isna().all()
    assert "sorted by class in s3" in headline(results)
    told = dk.run({"dataset": dataset | {"ordered": False}, "decoder": "lda"})
    assert (told.tables["group"]["p_corrected"] < 0.05).all()
