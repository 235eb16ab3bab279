"""Each real recording gives its known accuracy from a spec, or a message that says why not."""

import pytest
from ruamel.yaml import YAML

import decodekit as dk
from decodekit.errors import DecodekitError

ALM = "dandi000006/sub-anm372904_ses-20170619.nwb"
ALM_KEYS = """label: type, align: cue_start_time, relative_to: start_time, bin: 0.5,
    trials: {response: correct, is_good: 1}"""
REACHES = "stevenson2011/StevensonV2.mat"
REACH_KEYS = """data: spikes, axes: [channel, time], dt: 50 ms, events: startBins, first_index: 1,
    columns: {trial: {target: targets}}, label: [target_1, target_2]"""
GRATING_KEYS = """root: data.3, first_index: 1, data: spikes, dt: 10 ms, start: -200 ms,
    axes: [channel, condition, time, trial], label: direction, period: 360, window: [0, 0.5],
    columns: {condition: {direction: conditions.*.direction}}"""
RATE_KEYS = "data: R, axes: [channel, trial], label: direction"
UNEQUAL = "datahigh/ex2_rawspiketrains.mat"
UNEQUAL_KEYS = """data: D.*.data, axes: [trial, channel, time], dt: 1 ms, label: condition,
    columns: {trial: {condition: D.*.condition}}"""


def parsed(keys):
    return YAML(typ="safe").load("{" + keys + "}")


# From scikit-learn's shrinkage LDA on window counts, in one 5-fold run: good to a few points.
@pytest.mark.parametrize(
    ("file", "keys", "accuracy"),
    [
        (ALM, f"{ALM_KEYS}, window: [0, 1]", 0.980),
        (ALM, f"{ALM_KEYS}, window: [-1, 0]", 0.937),
        (REACHES, f"{REACH_KEYS}, window: [0, 0.5]", 0.989),
        (REACHES, f"{REACH_KEYS}, window: [0, 0.2]", 0.29),
        (REACHES, f"{REACH_KEYS}, window: [-0.5, 0]", 0.128),
        ("ecker2010_v1/data_v1_binned_moving.mat", GRATING_KEYS, 0.911),
        ("zhang2011_it", "label: stimulus_ID, window: [0.1, 0.5], bin: 0.4", 0.976),
        ("hatsopoulos2004/Dataset1.mat", f"{RATE_KEYS}, period: 8", 0.829),
        (UNEQUAL, f"{UNEQUAL_KEYS}, window: [0, 1]", 1.0),
    ],
    ids=lambda value: value if isinstance(value, float) else "",
)
def test_known_accuracies(real_data, file, keys, accuracy):
    dataset = {"path": str(real_data / file), **parsed(keys)}
    spec = {"dataset": dataset, "preprocess": ["pool"], "decoder": "lda", "cv": {"folds": 5}}
    summary = dk.run(spec, jobs=1).summary.set_index("metric")
    assert summary["mean"]["accuracy"] == pytest.approx(accuracy, abs=0.06)


@pytest.mark.parametrize(
    ("file", "keys", "message"),
    [
        (ALM, "align: cue_start_time", "relative_to: start_time"),
        ("hatsopoulos2004/Dataset1.mat", f"{RATE_KEYS}, period: 360", "period: 8"),
        (UNEQUAL, UNEQUAL_KEYS, r"window: \[0, 1.018\]"),
        ("nwb_readers/20080606_R1.nwb", "", "NWB 1.0.6"),
        ("nwb_readers/A8604-211122.nwb", "", "unknown table 'trials'.*epochs"),
        ("nwb_readers/aibs.nwb", "table: gabors_presentations", "past its 10 values"),
        (
            "nwb_readers/sub-Jenkins_ses-small_desc-test_ecephys.nwb",
            "window: [0, 1], bin: 0.1",
            "no trial is left.*observed",
        ),
    ],
    ids=lambda value: value[:12],
)
def test_known_faults(real_data, file, keys, message):
    with pytest.raises(DecodekitError, match=message):
        dk.load(real_data / file, **parsed(keys))


def test_what_is_kept(real_data):
    alm = dk.load(real_data / ALM, window=(0, 1), **parsed(ALM_KEYS))
    assert (alm.data.shape, alm.channels.index[0]) == ((205, 66, 2), 1)
    reaches = dk.load(real_data / REACHES, window=(0, 0.5), **parsed(REACH_KEYS))
    assert len(reaches.class_counts()) == 8
    eeg = dk.load(real_data / "eeglab/eeglab_data_epochs_ica.set")
    assert eeg.data.shape == (80, 30, 384)
    maze = next(real_data.glob("nwb_readers/sub-Jenkins*"))
    kept = dk.load(maze, align="move_onset_time", window=(-0.25, 0.45), bin=0.05)
    assert (kept.data.shape, kept.data.sum()) == ((100, 107, 14), 32897)
