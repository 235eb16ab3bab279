from datetime import UTC, datetime

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from nwb_files import ELECTRODES, Ragged, trial_columns, write_nwb

import decodekit as dk
from decodekit.errors import DecodekitError
from decodekit.plugins._formats import nwb

SECOND = {"window": (0, 1), "bin": 1}
TICKS = [np.arange(0.25, 12, 0.5)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "session.nwb"


def counts(trials):
    return trials.data.sum(axis=2).tolist()


def reasons(trials):
    return {(row.what, row.id): row.reason for row in trials.excluded.itertuples()}


def refused(path, match, **keys):
    with pytest.raises(DecodekitError, match=match):
        dk.load(path, **SECOND | keys)


def test_agrees_with_pynwb_on_a_file_that_it_wrote(path):
    from pynwb import NWBHDF5IO, NWBFile
    from pynwb.ecephys import LFP, ElectricalSeries

    rng = np.random.default_rng(0)
    file = NWBFile("test", "test", datetime.now(UTC))
    device = file.create_device("probe")
    group = file.create_electrode_group("shank", "shank", "cortex", device)
    for id_, area in [(1, "V1"), (2, "V4"), (3, "IT")]:
        file.add_electrode(id=id_, group=group, location=area)
    file.add_trial_column("side", "side")
    for start, side in zip([1.0, 3.0, 5.0], "LRL", strict=True):
        file.add_trial(start, start + 1, side=side, tags=["a", side])
    trains = [np.sort(rng.uniform(0, 7, 60)) for _ in range(2)]
    for id_, train, rows in zip([7, 3], trains, [[1], [0, 2]], strict=True):
        file.add_unit(id=id_, spike_times=train, electrodes=rows, electrode_group=group)
    series = ElectricalSeries(
        name="lfp",
        data=rng.integers(-100, 100, (70, 2)).astype("int16"),
        electrodes=file.create_electrode_table_region([2, 0], "two"),
        rate=10.0,
        starting_time=0.5,
        conversion=1e-6,
        channel_conversion=np.array([1.0, 2.0]),
        offset=-1e-5,
    )
    container = LFP()
    file.create_processing_module("ecephys", "lfp").add(container)
    container.add_electrical_series(series)
    volts = series.get_data_in_units()
    with NWBHDF5IO(path, "w") as io:
        io.write(file)

    spikes = dk.load(path, label="side", window=(0, 1), bin=0.25, trials={"tags": "L"})
    edges = [start + np.arange(5) / 4 for start in (1, 5)]
    assert_array_equal(spikes.data, [[np.histogram(t, e)[0] for t in trains] for e in edges])
    assert spikes.channels.index.tolist() == [7, 3]
    assert spikes.channels["area"].fillna("several").tolist() == ["V4", "several"]
    assert spikes.channels["electrode_group"].tolist() == ["shank", "shank"]

    signal = dk.load(path, series="lfp", window=(0, 1))
    assert_allclose(signal.data, [volts[first : first + 10].T for first in (5, 25, 45)], atol=1e-10)
    assert signal.channels["area"].to_dict() == {3: "IT", 1: "V1"}
    assert signal.kind == "continuous"


def test_unobserved_time_is_not_silence(path):
    write_nwb(path, [0, 1, 2], [[0.2, 0.7]], units={"obs_intervals": Ragged([[[0, 1.0]]])})
    trials = dk.load(path, **SECOND)
    assert counts(trials) == [[2]]
    assert "observed" in reasons(trials)["trial", 1]
    refused(path, "no trial is left.*observed", window=(0, 3))


def test_each_unit_has_its_own_observed_intervals(path):
    observed = Ragged([[[0, 1.0]], [[0, 2.5], [2.5, 5]], [[0, 9.0]]])
    write_nwb(path, range(4), TICKS * 3, units={"obs_intervals": observed})
    trials = dk.load(path, **SECOND)
    assert counts(trials) == [[2, 2]] * 4
    assert list(reasons(trials)) == [("channel", 0)]


def test_invalid_times_are_tested_against_the_window(path):
    invalid = {"start_time": [2.0], "stop_time": [2.5]}
    write_nwb(path, [1, 2.1, 2.5], TICKS, tables={"intervals/invalid_times": invalid})
    assert dk.load(path, **SECOND).table.index.tolist() == [0, 2]
    later = dk.load(path, window=(0.5, 1.5), bin=1)
    assert reasons(later) == {("trial", 0): "the window touches an invalid time"}


def test_allen_links_by_id_and_invalid_times_by_probe(path):
    invalid = trial_columns([0, 4], tags=Ragged([["EcephysProbe", "81"], ["stimulus"]]))
    electrodes = {"id": [1, 0], "location": ["VISp", "CA1"], "probe_id": [80, 81]}
    tables = {
        "intervals/gratings_presentations": trial_columns([0, 2, 4, 6], ori=["0", "90"] * 2),
        "intervals/invalid_times": invalid,
        ELECTRODES: electrodes,
    }
    write_nwb(path, None, TICKS * 2, units={"peak_channel_id": [0, 1]}, tables=tables)
    keys = {"table": "gratings_presentations", "label": "ori", "period": 180, **SECOND}
    visual = dk.load(path, channels={"area": "VISp"}, **keys)
    assert (visual.channels.index.tolist(), visual.labels.tolist()) == ([1], [0, 90, 90])
    assert dk.load(path, **keys).table.index.tolist() == [1, 3]
    refused(path, "unknown table 'trials'.*gratings_presentations")


@pytest.mark.parametrize("link", [{"electrodes": Ragged([[1]])}, {"max_electrode": [1]}])
def test_electrode_links_are_row_numbers(path, link):
    electrodes = {"id": [1, 2, 3], "location": ["V1", "V4", "IT"]}
    write_nwb(path, [0], TICKS, units=link, tables={ELECTRODES: electrodes})
    assert dk.load(path, **SECOND).channels["area"].tolist() == ["V4"]


def test_unsorted_and_nan_spike_times_are_counted_and_reported(path):
    write_nwb(path, [0, 5], [[2.5, 0.5, 1.5], [0.1, np.nan, 0.3], [np.nan]])
    trials = dk.load(path, **SECOND)
    assert counts(trials) == [[1, 2, 0], [0, 0, 0]]
    assert "2 spike times were NaN" in trials.notes[0]
    assert "touch 1 of 2 trials" in trials.notes[1]


def test_clocks_that_restart_each_trial_are_refused(path):
    write_nwb(path, [0, 0], [[-1, 0.5, -0.8, 0.6]], trials={"stop_time": [0.0, 0.0]})
    refused(path, "clock restarts")
    write_nwb(path, np.arange(20) * 2, [np.tile(np.linspace(0, 1, 20), 20)])
    refused(path, "clocks disagree")


def test_wrong_time_units_are_refused_with_both_ranges(path):
    write_nwb(path, [0, 1], [[15000, 45000]])
    refused(path, "every window is empty: spikes span 15000 to 45000 s.*0 to 2 s")
    dense = np.arange(0.0, 60_000, 50)
    write_nwb(path, np.arange(60), [dense])
    refused(path, "clocks disagree")
    write_nwb(path, np.arange(60) * 1000, [dense / 1000])
    refused(path, "clocks disagree")
    write_nwb(path, np.arange(60), [dense / 1000], trials={"go": np.arange(60) * 1000.0 + 200})
    refused(path, "is it in seconds", align="go")


def test_trials_after_the_recording_ended_are_excluded(path):
    write_nwb(path, [0, 2, 4, 30], [np.arange(0.005, 6, 0.01)])
    trials = dk.load(path, **SECOND)
    assert counts(trials) == [[100]] * 3
    assert "outside the spikes" in reasons(trials)["trial", 3]


def test_a_pause_in_the_recording_is_not_silence(path):
    train = np.r_[np.arange(0.01, 3, 0.02), np.arange(6.01, 9, 0.02)]
    trials = dk.load(write_nwb(path, [0, 2, 4, 6], [train] * 10), **SECOND)
    assert list(reasons(trials)) == [("trial", 2)]


def test_zero_for_an_event_that_never_came_is_not_a_time(path):
    write_nwb(path, [0, 2, 4, 6, 8], TICKS, trials={"go": [0, 2.1, 0, 6.1, 8.2]})
    assert dk.load(path, align="go", **SECOND).table.index.tolist() == [0, 1, 3, 4]


def test_a_nan_event_drops_the_trial_with_its_label(path):
    write_nwb(path, [0, 1, 2], TICKS, trials={"go": [0.1, np.nan, 2.2], "y": list("abc")})
    trials = dk.load(path, align="go", label="y", **SECOND)
    assert trials.labels.tolist() == ["a", "c"]
    assert trials.onsets.tolist() == [0.1, 2.2]


def test_overlapping_and_unordered_trials_stay_apart(path):
    columns = {"stop_time": [2, 1.2, 3], "y": list("RLL"), "id": [7, 3, 5]}
    write_nwb(path, [1, 0, 2.1], [[0.1, 1.1, 1.15]], trials=columns)
    trials = dk.load(path, label="y", window=(0, 1.2), bin=1.2)
    assert (counts(trials), trials.labels.tolist()) == ([[2], [3], [0]], list("RLL"))
    assert (trials.table.index.tolist(), trials.onsets.tolist()) == ([7, 3, 5], [1, 0, 2.1])
    assert not trials.ordered


def test_aligning_on_a_ragged_column_needs_a_rule(path):
    write_nwb(path, [0, 1, 3], TICKS, trials={"reward": Ragged([[], [1.1, 1.4], [3.2]])})
    refused(path, "occurrence: first", align="reward")
    refused(path, "several values per trial", label="reward")
    for rule, onsets in {"first": [1.1, 3.2], "last": [1.4, 3.2]}.items():
        assert dk.load(path, align="reward", occurrence=rule, **SECOND).onsets.tolist() == onsets


def test_a_uint8_index_does_not_overflow(path):
    write_nwb(path, [0], [np.linspace(0, 0.9, 200), np.linspace(0, 0.9, 55)])
    assert counts(dk.load(path, **SECOND)) == [[200, 55]]


def test_repeated_ids_stay_distinct(path):
    write_nwb(path, [0], TICKS * 3, units={"id": [7, 3, 7]})
    assert dk.load(path, channels={"id": 7}, **SECOND).channels.index.tolist() == ["7", "7#2"]


def test_bytes_labels_match_text(path):
    write_nwb(path, [0, 1], TICKS, trials={"side": np.array([b"L", b"R"])})
    assert dk.load(path, label="side", trials={"side": "L"}, **SECOND).labels.tolist() == ["L"]


def test_an_empty_unit_gives_zeros(path):
    write_nwb(path, [0, 1], [[], *TICKS])
    assert counts(dk.load(path, **SECOND)) == [[0, 2], [0, 2]]
    refused(path, "no spikes at all", channels={"id": 0})


def test_units_without_spike_times(path):
    write_nwb(path, [0, 1], tables={"units": {"depth": [1.0]}})
    refused(path, "no spike_times")


def test_only_selected_units_are_read(path, monkeypatch):
    write_nwb(path, [0], TICKS * 3, units={"quality": ["noise", "good", "noise"]})
    rows, read = [], nwb.Ragged.__getitem__
    monkeypatch.setattr(nwb.Ragged, "__getitem__", lambda s, row: rows.append(row) or read(s, row))
    dk.load(path, channels={"quality": "good"}, **SECOND)
    assert rows == [1]


def test_offsets_and_absolute_times_are_told_apart(path):
    starts, delays = np.arange(6) * 2.0, np.array([0.5, 0.6, 0.4, 0.5, 0.7, 0.5])
    write_nwb(path, starts, TICKS, trials={"offset": delays, "absolute": starts + delays})
    refused(path, "add `relative_to: start_time`", align="offset")
    refused(path, "remove `relative_to`", align="absolute", relative_to="start_time")
    trials = dk.load(path, align="offset", relative_to="start_time", **SECOND)
    assert_allclose(trials.onsets, dk.load(path, align="absolute", **SECOND).onsets)


def test_an_unknown_stop_time_is_harmless(path):
    write_nwb(path, [0, 1], TICKS, trials={"stop_time": [np.nan, np.nan]})
    assert counts(dk.load(path, **SECOND)) == [[2], [2]]


def test_scaling(path):
    series = {
        "data": np.full((1, 2), 100, "int16"),
        "channel_conversion": [1.0, 2.0],
        "starting_time": 0.0,
        "rate": 1.0,
    }
    with h5py.File(write_nwb(path, [0], series=series), "a") as file:
        file["acquisition/lfp/data"].attrs.update(conversion=1e-6, offset=-1e-5)
    assert_allclose(dk.load(path, series="lfp", **SECOND).data.ravel(), [9e-5, 1.9e-4], rtol=1e-6)
    refused(path, "set `series` to one of: acquisition/lfp")


def test_rate_and_timestamps_find_the_same_sample(path):
    keys = {"series": "lfp", "window": (0, 0.2)}
    write_nwb(path, [5.2], series={"data": np.arange(4), "starting_time": 5.0, "rate": 10.0})
    assert dk.load(path, **keys).data.ravel().tolist() == [2, 3]
    series = {"data": np.arange(4), "timestamps": [0, 0.1, 5, 5.1]}
    trials = dk.load(write_nwb(path, [0.1, 2, 5, 5.1], series=series), **keys)
    assert trials.data.ravel().tolist() == [2, 3]
    assert "gap" in reasons(trials)["trial", 0]


def test_binned_counts_are_summed(path):
    series = {"data": np.full((100, 2), 200, "uint8"), "timestamps": 1000 + np.arange(100) * 0.02}
    trials = dk.load(write_nwb(path, [1000, 1001], series=series), series="lfp", **SECOND)
    assert (trials.kind, counts(trials)) == ("counts", [[10_000] * 2] * 2)


def test_transposed_data_and_restarting_timestamps_are_refused(path):
    series = {"data": np.ones((3, 100)), "timestamps": np.arange(100.0), "electrodes": [0, 1, 2]}
    write_nwb(path, [0], series=series, tables={ELECTRODES: {"location": ["V1"] * 3}})
    refused(path, r"shape \(3, 100\) but 100 timestamps and 3 electrodes", series="lfp")
    write_nwb(path, [0], series={"data": np.ones(4), "timestamps": [0, 1.0, 0, 1]})
    refused(path, "does the clock restart", series="lfp")


def test_an_unknown_extension_or_a_broken_link_blocks_nothing(path):
    with h5py.File(write_nwb(path, [0], TICKS), "a") as file:
        file.create_group("processing/lab").attrs.update(namespace="ndx-lost", neurodata_type="X")
        file["acquisition/raw"] = h5py.ExternalLink("missing.nwb", "/raw")
        file["intervals/elsewhere"] = h5py.SoftLink("/nowhere")
    assert counts(dk.load(path, **SECOND)) == [[2]]


def test_the_file_is_released_and_the_data_owned(path):
    trials = dk.load(write_nwb(path, [0], TICKS), **SECOND)
    h5py.File(path, "w").close()
    assert counts(trials) == [[2]]


def test_unreadable_files_name_the_cause(path, tmp_path):
    with h5py.File(write_nwb(path, [0], TICKS), "a") as file:
        file["units/spike_times_index"][0] = 99
    refused(path, "runs to 99, past its 24 values")
    path.write_bytes(path.read_bytes()[:2000])
    refused(path, "truncated")
    with h5py.File(path, "w") as file:
        file["nwb_version"] = "NWB-1.0.6"
    refused(path, "NWB 1.0.6")
    (zarr := tmp_path / "zarr.nwb").mkdir()
    (zarr / ".zgroup").write_text("{}")
    refused(zarr, "Zarr.*hdmf-zarr")
