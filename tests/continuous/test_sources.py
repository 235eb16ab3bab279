"""Continuous targets from each kind of source, and what is refused."""

from datetime import UTC, datetime

import numpy as np
import pytest
from ruamel.yaml import YAML
from scipy.io import loadmat, savemat

import decodekit as dk
from decodekit.testing import example_recording, example_trials, example_values

UNCUT = {"type": "arrays", "data": "X", "axes": ["time", "channel"], "dt": 0.05}


@pytest.fixture(scope="module")
def arena():
    return dk.load("sim_navigation", space="arena", duration=120)


@pytest.fixture(scope="module")
def nwb_file(arena, tmp_path_factory):
    """Written by pynwb, with no trials: position in scaled integers, and dF/F with timestamps."""
    from pynwb import NWBHDF5IO, NWBFile, TimeSeries
    from pynwb.behavior import Position, SpatialSeries

    file = NWBFile("simulated", "arena", datetime(2020, 1, 1, tzinfo=UTC))
    centres = 10 + arena.times + 0.025
    for counts in arena.data:
        file.add_unit(spike_times=centres.repeat(counts))
    head = SpatialSeries(
        name="head",
        data=(arena.target.T * 10).astype("int16"),
        reference_frame="corner",
        conversion=0.001,
        offset=-0.5,
        timestamps=centres,
    )
    behaviour = file.create_processing_module("behavior", "")
    behaviour.add(Position(spatial_series=head))
    file.add_acquisition(
        TimeSeries(name="dff", data=arena.data.T / 4, unit="1", timestamps=10 + arena.times)
    )
    with NWBHDF5IO(path := tmp_path_factory.mktemp("nwb") / "arena.nwb", "w") as io:
        io.write(file)
    return path


@pytest.mark.parametrize(
    "name", ["head", "position", "Position", "processing/behavior/Position/head"]
)
def test_a_spatial_series_in_its_own_unit(nwb_file, arena, name):
    recording = dk.load(nwb_file, target=name, bin=0.05, intervals=[[10, 130]])
    np.testing.assert_allclose(recording.target, arena.target / 100 - 0.5, atol=1e-6)
    assert (recording.data == arena.data).all()


def test_a_signal_is_averaged_in_whole_samples(nwb_file, arena):
    recording = dk.load(nwb_file, series="dff", target="head_2", bin=0.15)
    np.testing.assert_allclose(recording.data, arena.data.reshape(30, -1, 3).mean(axis=2) / 4)
    expected = arena.target[1].reshape(-1, 3).mean(axis=1) / 100 - 0.5
    np.testing.assert_allclose(recording.target[0], expected, atol=1e-6)


def test_inspect_offers_the_series_and_its_spec_runs_fits_and_predicts(nwb_file, main, tmp_path):
    status, starter, _ = main("inspect", nwb_file)
    assert "candidate targets, series over time: processing/behavior/Position/head" in starter
    (tmp_path / "spec.yaml").write_text(starter.replace("auto", "bayes"))
    assert "target: head_1 (" in main("validate", "spec.yaml")[1]
    status, printed, _ = main("run", "spec.yaml")
    assert status == 0 and "R² 0." in printed
    drawn = {path.stem for path in tmp_path.glob("results/spec/figures/*.png")}
    assert drawn == {"score", "traces-score", "posterior-score", "errors-score", "tuning-curves"}
    page = (tmp_path / "results/spec/report.html").read_text()
    assert "contiguous folds, with" in page and "classes" not in page and "aligned" not in page
    assert main("fit", "spec.yaml", "--out", "model")[0] == 0
    header, *lines = main("predict", "model", nwb_file)[1].splitlines()
    assert header == "time,head_1,head_2" and len(lines) > 2390
    (tmp_path / "sleep.yaml").write_text(f"dataset: {{path: {nwb_file}, intervals: [[20, 30]]}}")
    header, *lines = main("predict", "model", "sleep.yaml")[1].splitlines()
    assert len(lines) == 200 and lines[0].startswith("20.0,")


@pytest.mark.parametrize("transposed", [False, True])
def test_arrays_on_the_datas_clock(arena, tmp_path, transposed):
    savemat(
        tmp_path / "a.mat",
        {"X": arena.data.T, "xy": arena.target.T if transposed else arena.target},
    )
    recording = dk.load(tmp_path / "a.mat", **UNCUT, target="xy", bin=0.1)
    assert (recording.data == arena.data.reshape(30, -1, 2).sum(axis=2)).all()
    np.testing.assert_allclose(recording.target, arena.target.reshape(2, -1, 2).mean(axis=2))
    starter = YAML(typ="safe").load(dk.inspect(tmp_path / "a.mat").spec)["dataset"]
    assert starter.items() >= (UNCUT | {"target": "xy"}).items()


def test_arrays_with_a_clock_of_their_own(arena, tmp_path):
    times = np.arange(0, 120, 0.03)
    np.savez(path := tmp_path / "a.npz", X=arena.data.T, t=times, wave=np.sin(times))
    for keys, lag in (({"target_times": "t"}, 0), ({"target_dt": 0.03}, 0.015)):
        recording = dk.load(path, **UNCUT, target="wave", **keys)
        expected = np.sin(recording.times + 0.025 - lag)
        np.testing.assert_allclose(recording.target[0, 1:-1], expected[1:-1], atol=1e-3)
    assert "target_times: t" in dk.inspect(path).spec
    with pytest.raises(
        dk.DecodekitError, match=r"4000 samples, but the data has 2400.*target_times"
    ):
        dk.load(path, **UNCUT, target="wave")


def test_arrays_within_trials_and_one_number_a_trial(tmp_path):
    rng = np.random.default_rng(0)
    X, hand, rt = rng.poisson(2, (6, 8, 30)), rng.normal(size=(2, 8, 30)), rng.random(30)
    rt[4] = np.nan
    np.savez(path := tmp_path / "a.npz", X=X, hand=hand, rt=rt)
    keys = {"type": "arrays", "data": "X", "axes": ["channel", "time", "trial"], "dt": 0.1}
    trials = dk.load(path, **keys, target="hand", bin=0.2, window=[0.2, 0.8])
    expected = hand[:, 2:].reshape(2, 3, 2, 30).mean(axis=2).transpose(2, 0, 1)
    np.testing.assert_allclose(trials.target, expected)
    assert dk.load(path, **keys, target="hand_2").target.shape == (30, 1, 8)
    trials = dk.load(path, **keys, target="rt")
    assert trials.target.tolist() == np.delete(rt, 4).tolist()
    assert trials.excluded.to_numpy().tolist() == [["trial", 4, "the target is blank"]]


def test_real_files_give_the_series_that_they_hold(real_data):
    reaching = real_data / "stevenson2011/StevensonV2.mat"
    recording = dk.load(reaching, type="center_out", target=["handVel_1", "handVel_2"])
    np.testing.assert_allclose(recording.target, loadmat(reaching)["handVel"][:2])
    assert recording.period is None  # that of its labels is not that of its series
    keys = UNCUT | {"data": "Qrun", "dt": 0.01, "times": "angRun_1", "target": "angRun_2"}
    heading = dk.load(real_data / "continuous/peyrache2015/dataHD.mat", **keys, bin=0.1)
    assert heading.period == 2 * np.pi and len(heading) > 21_000
    skips = np.diff(loadmat(real_data / "continuous/peyrache2015/dataHD.mat")["angRun"][:, 0]) > 0.1
    assert 0.9 * skips.sum() < heading.runs.max() <= skips.sum()


def test_segments_as_ids_as_spans_and_as_times():
    X, ids = np.ones((2, 10)), ["a"] * 4 + ["b"] * 3 + ["a"] * 3
    expected = [0, 0, 0, 0, 1, 1, 1, 2, 2, 2]
    spans, times = [[5, 5.4], [5.4, 5.7], [5.7, 6]], 0.1 * np.arange(10) + expected
    for keys in ({"segments": ids}, {"segments": spans, "start": 5}, {"times": times}):
        assert dk.Recording(X, bin=0.1, **keys).runs.tolist() == expected
    with pytest.raises(dk.DecodekitError, match="segments are in seconds"):
        dk.Recording(X, bin=0.1, segments=[[0, 4], [4, 10]])


def test_bad_activity_is_a_break_or_costs_the_channel():
    data = example_recording()
    X = data.data.astype(float)
    X[:, 100:103], X[5, 200:] = np.nan, np.inf
    bins = (
        dk.validate({"decoder": "kalman"}, data=dk.Recording(X, data.target, bin=0.05))
        .studies[0]
        .trials
    )
    assert bins.data.shape == (597, 7, 1) and bins.segments.max() == 1
    assert bins.excluded["id"].tolist() == [5, "5 to 5.15 s"]


REFUSALS = [
    (example_recording, {"cv": {"shuffle": True}}, "never shuffled"),
    (example_recording, {"cv": {"balance": True}}, "is for classes"),
    (example_recording, {"cv": {"folds": "loo"}}, "no trials to leave out"),
    (example_recording, {"cv": {"gap": 100}}, "shorter `gap`"),
    (example_recording, {"decoder": "lda"}, "decodes classes"),
    (example_recording, {"analysis": "sliding"}, "one `target` a trial"),
    (example_recording, {"analysis": "correlations"}, "needs a `label`"),
    (example_recording, {"metrics": ["accuracy"]}, "needs classes"),
    (example_recording, {"dataset": {"window": [0, 1]}}, "no trials"),
    (example_recording, {"dataset": {"trials": {"a": 1}}}, "use `during`"),
    (example_recording, {"dataset": {"target": "speed"}}, "target_1"),
    (example_recording, {"dataset": {"intervals": [[100, 200]]}}, "spans 0 to 29.95 s"),
    (example_recording, {"dataset": {"during": {"speed": {"min": 1e6}}}}, "no row has speed"),
    (example_values, {"decoder": "kalman"}, "that is a series"),
    (example_values, {"decoder": {"type": "ridge", "lookahead": 0.1}}, "`lookahead` needs"),
    (example_values, {"cv": {"gap": 1}}, "needs the trials' times"),
    (example_values, {"dataset": {"during": {"speed": 1}}}, "needs a target that is a series"),
    (example_trials, {"decoder": "wiener"}, "that is a series"),
    (example_trials, {"decoder": {"type": "ridge", "history": 0.1}}, "`history` needs"),
    (example_trials, {"metrics": ["r2"]}, "needs a continuous `target`"),
    (example_trials, {"dataset": {"label": "day", "target": "day"}}, "`label` for classes or"),
]


@pytest.mark.parametrize(("data", "spec", "cause"), REFUSALS)
def test_what_cannot_work_is_refused_with_its_cause(data, spec, cause):
    with pytest.raises(dk.DecodekitError, match=cause):
        dk.validate({"decoder": "ridge"} | spec, data=data())


def test_arrays_of_the_wrong_shape_are_refused():
    with pytest.raises(dk.DecodekitError, match="Time is the last axis"):
        dk.Recording(np.ones((100, 5)), np.ones((100, 2)), bin=0.1)
    with pytest.raises(dk.DecodekitError, match="one for each of the 10 trials"):
        dk.Trials(np.ones((10, 5)), target=np.ones(9))
    with pytest.raises(dk.DecodekitError, match="never changes"):
        dk.validate({"decoder": "ridge"}, data=dk.Trials(np.eye(20), target=np.ones(20)))


def test_each_series_is_read_on_the_clock_that_fits_it(tmp_path):
    edges, fast = 10 + 0.05 * np.arange(400), 10 + 0.01 * (np.arange(2000) + 0.5)
    X = np.random.default_rng(0).poisson(1, (400, 3))
    np.savez(
        path := tmp_path / "a.npz",
        X=X,
        t=edges,
        wave=np.sin(fast),
        late=edges >= 20,
        ms=1000 * fast - 9990,
    )
    keys = {"times": "t", "target": "wave", "during": {"late": 1}}
    recording = dk.load(path, **UNCUT, **keys, target_dt=0.01)
    expected = np.where(edges >= 20, np.sin(edges + 0.025), np.nan)
    np.testing.assert_allclose(recording.target[0], expected, atol=1e-3)
    assert "on one clock" in dk.load(path, **UNCUT, **keys, target_dt=0.02).notes[0]
    with pytest.raises(dk.DecodekitError, match="both are in seconds"):
        dk.load(path, **UNCUT, **keys, target_times="ms")


def test_trials_are_filtered_by_the_files_speed_and_another_rate_is_refused(tmp_path):
    rng = np.random.default_rng(0)
    X, hand, speed = rng.poisson(2, (30, 6, 8)), rng.normal(size=(30, 2, 8)), rng.random((30, 8))
    np.savez(path := tmp_path / "a.npz", X=X, hand=hand, speed=speed, fast=rng.random((30, 80)))
    keys = {"type": "arrays", "data": "X", "axes": ["trial", "channel", "time"], "dt": 0.1}
    trials = dk.load(path, **keys, target="hand", during={"speed": {"min": 0.5}})
    assert trials.outputs == ("hand_1", "hand_2")
    assert (np.isnan(trials.target[:, 0]) == (speed < 0.5)).all()
    with pytest.raises(dk.DecodekitError, match="another rate"):
        dk.load(path, **keys, target="fast")


def test_outputs_are_named_once_each():
    X, Y = np.ones((2, 50)), np.arange(100).reshape(2, 50) ** 2
    assert dk.Recording(X, Y[0], bin=1, outputs="speed").outputs == ("speed",)
    with pytest.raises(dk.DecodekitError, match="need a name each"):
        dk.Recording(X, Y, bin=1, outputs=["x", "x"])
    recording = dk.Recording(X, Y, bin=1, outputs=["target", "target_error"])
    assert dk.validate({"decoder": "kalman"}, data=recording).studies[0].target.n_outputs == 2
