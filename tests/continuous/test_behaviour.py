"""Behaviour as it really comes, against the function that it was sampled from."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nwb_files import Ragged, trial_columns, write_behaviour, write_nwb

import decodekit as dk

DURATION = 60


def wave(times):
    return 50 + 40 * np.sin(times / 2)


def session(tmp_path, times=None, values=None, **more):
    times = np.arange(0, DURATION, 1 / 37) if times is None else times
    trains = [np.sort(np.random.default_rng(n).uniform(0, DURATION, 900)) for n in range(3)]
    path = write_nwb(tmp_path / "session.nwb", trains=trains, **more)
    write_behaviour(path, "position", wave(times) if values is None else values, times)
    return path, trains


def loaded(tmp_path, times=None, values=None, **keys):
    return dk.load(session(tmp_path, times, values)[0], target="position", bin=0.1, **keys)


def scored(recording):
    """The centres of the bins that have a target, and its first output there."""
    known = ~np.isnan(recording.target[0])
    return recording.times[known] + recording.bin / 2, recording.target[0, known]


def reasons(data):
    return " ".join(data.excluded["reason"])


@settings(max_examples=15, deadline=None, derandomize=True)
@given(rate=st.floats(4, 500), jitter=st.floats(0, 0.3), start=st.floats(0, 3))
def test_any_clock_gives_the_value_at_the_bins_centre(tmp_path_factory, rate, jitter, start):
    times = np.arange(start, 50, 1 / rate)
    times += np.random.default_rng(0).uniform(-jitter, jitter, len(times)) / rate
    recording = loaded(tmp_path_factory.mktemp("clock"), times, 3 * times)
    centres, values = scored(recording)
    assert len(centres) == len(recording) >= 10 * (49 - start)
    np.testing.assert_allclose(values, 3 * centres, atol=1e-3)


def test_spikes_are_counted_in_the_intervals_and_they_are_segments(tmp_path):
    path, trains = session(tmp_path)
    recording = dk.load(path, target="position", bin=0.25, intervals=[[30, 40.1], [2, 7]])
    edges = [np.arange(2, 7.1, 0.25), np.arange(30, 40.1, 0.25)]
    expected = [np.concatenate([np.histogram(train, e)[0] for e in edges]) for train in trains]
    assert recording.data.tolist() == np.array(expected).tolist()
    assert recording.segments.tolist() == [1] * 20 + [0] * 40


def test_a_table_of_intervals_takes_trial_filters(tmp_path):
    epochs = {
        "start_time": [0.0, 20, 40],
        "stop_time": [10.0, 30, 45],
        "kind": ["run", "rest", "run"],
    }
    path, _ = session(tmp_path, tables={"intervals/epochs": epochs})
    keys = {"bin": 0.5, "intervals": "epochs"}
    run = dk.load(path, target="position", trials={"kind": "run"}, **keys)
    rest = dk.load(path, trials={"kind": "rest"}, **keys)
    assert (len(run), run.times[20], rest.start, rest.target) == (30, 40, 20, None)


FAULTS = {
    "gap": lambda times, values, bad: (times[~bad], values[~bad]),
    "NaN": lambda times, values, bad: (times, np.where(bad, np.nan, values)),
    "frozen": lambda times, values, bad: (times, np.where(bad, values[bad][0], values)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_lost_tracker_is_excluded_and_breaks_the_recording(tmp_path, fault):
    times = np.arange(0, DURATION, 1 / 37)
    recording = loaded(tmp_path, *FAULTS[fault](times, wave(times), (times > 24) & (times < 27)))
    centres, values = scored(recording)
    np.testing.assert_allclose(values, wave(centres), atol=0.1)
    assert not ((recording.times > 24.1) & (recording.times < 26.8)).any()
    assert len(centres) >= 565 and recording.runs.max() == 1
    assert fault in reasons(recording)


def test_dropped_frames_are_not_scored_but_stay_as_history(tmp_path):
    times = np.arange(0, DURATION, 1 / 37)
    is_lost = np.arange(len(times)) % 50 == 25
    recording = loaded(tmp_path, times, np.where(is_lost, np.nan, wave(times)))
    assert recording.runs.max() == 0
    assert np.isnan(recording.target[0, (times[is_lost] / 0.1).astype(int)]).all()
    np.testing.assert_allclose(scored(recording)[1], wave(scored(recording)[0]), atol=0.15)


def test_repeated_timestamps(tmp_path):
    times = np.arange(0, DURATION, 1 / 37)
    twice = np.insert(times, [370, 740], times[[370, 740]])
    values = wave(twice)
    values[741] = 0  # the second repeat disagrees
    recording = loaded(tmp_path, twice, values)
    assert recording.times[np.isnan(recording.target[0])].round(1).tolist() == [19.9, 20.0]
    assert "repeated timestamps" in reasons(recording)
    with pytest.raises(dk.DecodekitError, match="does the clock restart"):
        loaded(tmp_path, times % 20, wave(times))


def test_rests_are_not_taken_for_a_frozen_tracker():
    times = np.arange(0, 200, 0.05)
    speed = np.sin(times / 3).clip(min=0)
    X = np.random.default_rng(0).poisson(1, (2, len(times)))
    for target in (speed, np.cumsum(speed), np.floor(np.cumsum(speed) / 30), times // 7 % 3):
        plan = dk.validate({"decoder": "kalman"}, data=dk.Recording(X, target, bin=0.05))
        assert len(plan.studies[0].trials.excluded) == 0


def test_frozen_after_overrides_the_judgement(tmp_path):
    times = np.arange(0, DURATION, 1 / 37)
    values = FAULTS["frozen"](times, wave(times), (times > 24) & (times < 27))[1]
    lengths = [len(loaded(tmp_path, times, values, frozen_after=a)) for a in (False, 4, 2)]
    assert lengths[0] == lengths[1] > lengths[2] + 25


def test_a_tracker_that_writes_zeros_when_it_is_lost(tmp_path):
    times = np.arange(0, DURATION, 1 / 37)
    values = np.column_stack([wave(times), wave(times + 2)])
    values[[500, 900, 901]] = 0
    centres, found = scored(loaded(tmp_path, times, values))
    np.testing.assert_allclose(found, wave(centres), atol=0.15)


@pytest.mark.parametrize(("turn", "lowest", "given"), [(360, 0, 360), (2 * np.pi, -np.pi, None)])
def test_angles_are_averaged_the_short_way_round(tmp_path, turn, lowest, given):
    times = np.arange(0, DURATION, 1 / 37)
    recording = loaded(tmp_path, times, (turn * times / 3 - lowest) % turn + lowest, period=given)
    centres, values = scored(recording)
    assert recording.period == turn and len(centres) == len(recording)
    assert abs(dk.tools.differences(values, turn * centres / 3, turn)).max() < 1e-4 * turn


def test_radians_with_a_period_in_degrees_are_refused(tmp_path):
    times = np.arange(0, DURATION, 1 / 37)
    with pytest.raises(dk.DecodekitError, match="look like radians"):
        loaded(tmp_path, times, times % (2 * np.pi), period=360)


def test_no_bin_lies_midway_along_a_teleport(tmp_path):
    times = np.arange(0, DURATION, 1 / 37)
    recording = loaded(tmp_path, times, 31 * times % 150)
    centres, values = scored(recording)
    assert abs(dk.tools.differences(values, 31 * centres, 150)).max() < 0.5
    assert "jumps" in reasons(recording) and recording.period is None


def test_a_least_speed_and_a_filter_by_another_series(tmp_path):
    path, _ = session(tmp_path)
    write_behaviour(path, "light", np.arange(DURATION * 10) >= 300, rate=10.0)
    during = {"speed": {"min": 10}, "light": {"min": 1}}
    recording = dk.load(path, target="position", bin=0.1, during=during)
    centres, speeds = recording.times + 0.05, abs(20 * np.cos((recording.times + 0.05) / 2))
    is_clear = (abs(speeds - 10) > 0.6) & (abs(centres - 30) > 0.2)
    wanted = (speeds >= 10) & (centres > 30)
    assert (~np.isnan(recording.target[0]) == wanted)[is_clear].all()
    assert len(recording) == 599 and "speed is not at least 10" in reasons(recording)


def test_a_series_within_trials(tmp_path):
    starts = np.arange(1.03, 55, 2.7)
    path, _ = session(tmp_path, tables={"intervals/trials": trial_columns(starts)})
    trials = dk.load(path, target="position", bin=0.1, window=[-0.5, 1])
    expected = wave(starts[:, None] + trials.times + 0.05)
    np.testing.assert_allclose(trials.target[:, 0], expected, atol=0.02)
    results = dk.run({"decoder": "kalman", "cv": {"folds": 4}}, data=trials)
    folds = results.predictions.groupby("trial")["fold"]
    assert (folds.nunique() == 1).all() and folds.first().is_monotonic_increasing


def test_a_target_on_another_clock_than_the_spikes_is_refused(tmp_path):
    times = 5000 + np.arange(0, DURATION, 1 / 37)
    with pytest.raises(dk.DecodekitError, match=r"spikes span 0\.\d+ to 59"):
        loaded(tmp_path, times)


def test_unobserved_times_cost_their_bins_or_the_unit(tmp_path):
    observed = Ragged([[[0, 20], [25, 60]], [[0, 60]], [[0, 10]]])
    path, _ = session(tmp_path, units={"obs_intervals": observed})
    recording = dk.load(path, target="position", bin=0.1)
    assert recording.data.shape == (2, 549) and recording.excluded["id"].tolist() == [
        2,
        "20 to 25 s",
    ]


def test_invalid_times_are_breaks(tmp_path):
    invalid = {"start_time": [10.0], "stop_time": [12.0]}
    path, _ = session(tmp_path, tables={"intervals/invalid_times": invalid})
    recording = dk.load(path, target="position", bin=0.1)
    assert (len(recording), recording.runs.max()) == (579, 1)
    assert recording.excluded.to_numpy().tolist() == [
        ["span", "10 to 12 s", "the time is marked invalid"]
    ]


def test_the_real_frozen_tracker_is_found_and_nothing_else(real_data, tmp_path):
    folder = real_data / "continuous/nelpy_linear"
    body = (folder / "trajectory.videoPositionTracking").read_bytes()
    track = np.frombuffer(body.partition(b"<End settings>\n")[2], [("t", "<u4"), ("xy", "<u2", 4)])
    X = np.random.default_rng(0).poisson(1, (2, 19000))
    np.savez(tmp_path / "a.npz", X=X, t=track["t"] / 30000, xy=track["xy"][:, :2])
    keys = {"data": "X", "axes": ["channel", "time"], "dt": 0.1, "start": 4400}
    recording = dk.load(tmp_path / "a.npz", target="xy", target_times="t", **keys)
    assert [recording.start, recording.times[-1]] == pytest.approx([4422.9, 5382.1], abs=0.2)
    assert np.isnan(recording.target[0]).sum() < 10


def conformed(target, dt=1 / 30, **keys):
    """Of a target on the data's own clock."""
    X = np.random.default_rng(0).poisson(1, (2, np.shape(target)[-1]))
    spec = {"dataset": keys, "decoder": "kalman"}
    return dk.validate(spec, data=dk.Recording(X, target, bin=dt)).studies[0]


STAND_INS = {
    "before the tracker starts": (2, 0, lambda t: t < 900),
    "at the camera's edge": (2, 1023, lambda t: (t >= 2000) & (t < 2015)),
    "for one frame": (2, 1023, lambda t: t == 2000),
    "often": (2, -1, lambda t: t % 30 > 27),
    "in one output": (1, -1, lambda t: t % 400 > 384),
}


@pytest.mark.parametrize("when", STAND_INS)
def test_a_trackers_stand_ins_are_excluded(when):
    (n_outputs, value, is_lost), frames = STAND_INS[when], np.arange(6000)
    path = np.array([wave(frames / 30), wave(frames / 41)])[:n_outputs]
    study = conformed(np.where(is_lost(frames), value, path))
    known = np.rint(study.trials.onsets[study.target.rows] * 30)
    assert known.tolist() == frames[~is_lost(frames)].tolist()


@pytest.mark.parametrize("period", [None, 2 * np.pi])
def test_a_stand_in_does_not_hide_an_angle(period):
    frames = np.arange(6000)
    heading = np.where((frames == 77) | (frames % 900 > 884), -1, frames / 23 % (2 * np.pi))
    study = conformed(heading, period=period)
    assert study.target.period == 2 * np.pi and len(study.target.rows) == np.sum(heading >= 0)


def test_good_behaviour_is_kept_whole():
    rng, lap = np.random.default_rng(0), np.r_[np.linspace(0, 200, 200), np.full(50, 200.0)]
    bouts = np.arange(6000) // 150 % 2 * (20 + rng.normal(size=6000))
    for target in (
        np.tile(lap, 24),
        30 + np.tile(lap[::-1], 24),
        bouts,
        rng.normal(size=6000),
        rng.poisson(0.2, 6000),
    ):
        assert len(conformed(target, 0.05).target.rows) == 6000


def test_angles_are_filtered_as_the_file_has_them_and_may_be_unwrapped():
    turning = np.arange(3600) * 0.7
    study = conformed((turning + 180) % 360 - 180, during={"target": {"min": -45, "max": 45}})
    assert len(study.target.rows) == pytest.approx(900, abs=10)
    assert conformed(np.radians(turning), period=2 * np.pi).target.encoded.max() < 2 * np.pi
    with pytest.raises(dk.DecodekitError, match="span many periods"):
        conformed(turning, period=2 * np.pi)


def test_a_speed_that_cannot_be_read_is_not_replaced(tmp_path):
    path, _ = session(tmp_path)
    for module in ("wheel", "camera"):
        write_behaviour(path, f"{module}/speed", np.ones(600), rate=10.0)
    with pytest.raises(dk.DecodekitError, match="several are called 'speed'"):
        dk.load(path, target="position", bin=0.1, during={"speed": {"max": 5}})


def test_intervals_that_touch_are_segments_with_their_columns(tmp_path):
    epochs = {
        "id": [7, 3, 5],
        "start_time": [0.0, 20.05, 40],
        "stop_time": [20.05, 40, 59],
        "maze": ["a", "b", "a"],
    }
    path, _ = session(tmp_path, tables={"intervals/epochs": epochs})
    recording = dk.load(path, target="position", bin=0.1, intervals="epochs")
    assert recording.times[200] == 20.05 and recording.runs.max() == 2
    assert recording.segments[[0, 200, -1]].tolist() == [7, 3, 5]
    transfer = {"type": "transfer", "train": {"maze": "a"}, "test": {"maze": "b"}}
    tested = dk.run({"decoder": "kalman", "analysis": transfer}, data=recording).predictions["time"]
    assert tested.tolist() == recording.times[200:399].tolist()


def test_a_break_leaves_the_users_segment_ids_alone():
    data, ids = dk.testing.example_recording(), np.repeat([1, 2, 1], 200)
    target = np.ma.masked_array(data.target, np.tile((np.arange(600) // 30 == 2), (2, 1)))
    transfer = {"type": "transfer", "train": {"segment": 1}, "test": {"segment": 2}}
    recording = dk.Recording(data.data, target, bin=0.05, segments=ids)
    results = dk.run({"decoder": "kalman", "analysis": transfer}, data=recording)
    assert results.predictions["time"].unique().tolist() == data.times[200:400].tolist()
    assert "3 to 4.5 s" in results.notes[0]
