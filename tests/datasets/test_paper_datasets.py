"""Each adapter on a file built to the published layout, with values planted at known times."""

import pickle

import h5py
import numpy as np
import pytest
from ruamel.yaml import YAML
from scipy.io import savemat
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold, cross_val_score

import decodekit as dk
from decodekit.core.registry.inspection import inspect_file
from decodekit.errors import DecodekitError


def load(name, path, **keys):
    return dk.load(name, path=str(path), **keys)


def cell(values, shape=(-1, 1)):
    return np.fromiter(values, object).reshape(shape)


def column(values):
    return np.array(values, float)[:, None]


def saved(path, variables, changes):
    """Save as a MAT file, without the variables whose change is None."""
    savemat(path, {k: v for k, v in (variables | changes).items() if v is not None})
    return path


def saved_as_v73(path, variables):
    """MATLAB's HDF5 layout: reversed axes, character codes, and cells of references."""

    def put(name, value):
        if isinstance(value, dict):
            node, kind = file.create_group(name), "struct"
            for field, member in value.items():
                put(f"{name}/{field}", member)
        else:
            values, kind = np.atleast_2d(value), "double"
            if values.dtype.kind == "U":
                values, kind = np.uint16([[*map(ord, row)] for row in values.flat]), "char"
            elif values.dtype == object:
                members = [put(f"#refs#/{name}{i}", v) for i, v in enumerate(values.flat)]
                values, kind = np.array(members, h5py.ref_dtype).reshape(values.shape), "cell"
            node = file.create_dataset(name, data=values.T if values.size else values.shape)
            node.attrs.update({} if values.size else {"MATLAB_empty": 1})
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node.ref

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(name, value)
    return path


def marked(trials):
    """The (trial id, channel id, time) of every value that is not zero."""
    rows, channels, bins = np.nonzero(trials.data)
    return list(
        zip(
            trials.table.index[rows],
            trials.channels.index[channels],
            trials.times[bins],
            strict=True,
        )
    )


def v1v4_file(folder, n_trials=4, n_samples=320, first_class=1):
    data = np.zeros((n_trials, 1024, n_samples), np.float32)
    data[1, 32, min(300, n_samples - 1)] = 5
    np.save(folder / "rec_neural_data.npy", data)
    classes = np.resize([0, 7, 9, 0], n_trials) + first_class
    np.save(folder / "rec_labels.npy", np.column_stack([classes, classes * 0, classes * 0]) * 1.0)
    return folder / "rec_neural_data.npy"


def handwriting_file(folder, **changes):
    cues = ["b", "doNothing", "comma", "comma", "b"]
    cubes = {cue: np.zeros((cues.count(cue), 201, 192), np.uint8) for cue in cues}
    cubes["b"][1, 50, 96] = 3
    variables = {f"neuralActivityCube_{cue}": cube for cue, cube in cubes.items()} | {
        "characterCues": cell(cues),
        # The third trial's go cue is the last bin of block 7, the fourth's the first of block 4.
        "goPeriodOnsetTimeBin": column([100, 400, 1000, 1001, 1600]),
        "blockNumsTimeSeries": column([7] * 1000 + [4] * 1000),
        "blockList": column([7, 4]),
        "meansPerBlock": np.repeat([[0.5], [1.0]], 192, axis=1),
        "stdAcrossAllData": np.r_[0, np.full(191, 2.0)][None],
    }
    return saved(folder / "singleLetters.mat", variables, changes)


def speech_file(folder, **changes):
    crossings = np.zeros((600, 256), np.uint8)
    crossings[100, 32] = 2
    go = np.array([101, 201, 281, 401, 501])
    variables = {
        "tx2": crossings,
        "spikePow": np.repeat(np.float32([10, 30]), 300)[:, None] * np.ones(256, np.float32),
        "blockNum": column([3] * 300 + [9] * 300),
        "goTrialEpochs": np.column_stack([go, go + 49]).astype(np.uint16),
        "delayTrialEpochs": np.column_stack([go - 25, go - 1]).astype(np.uint16),
        "trialCues": column([1, 2, 3, 3, 1]),
        "cueList": cell(["Bah", "DO_NOTHING", "flEEce"], (1, -1)),
    }
    return saved(folder / "phonemes.mat", variables, changes)


def xds_file(folder, v73=False, **changes):
    starts = 10.0 + 3 * np.arange(6)
    xds = {
        "bin_width": 0.001,
        "time_frame": column(np.arange(9000, 27000) / 1000),
        "spikes": cell([column([11.0, 17.0]), np.empty((0, 1)), column([13.99])], (1, -1)),
        "unit_names": cell(["elec93", "elec2", "elec7"], (1, -1)),
        "trial_start_time": column(starts),
        "trial_end_time": column(starts + np.array([2, 2, 2, 2, np.nan, 2])),
        "trial_gocue_time": column(starts + np.array([1, 1, 1, np.nan, 1, 1.5])),
        "trial_result": np.array(list("RRFRRR")),
        "trial_target_dir": column([-45, 180, 90, 0, 0, 0]),
    }
    path, variables = folder / "Mihili.mat", {"xds": xds | changes}
    return saved_as_v73(path, variables) if v73 else saved(path, variables, {})


def sundiang_file(folder, buffer=0.5, shift=0.0):
    spikes = np.array([10.0, 12.2, 13.51, 21.0])

    def trial(number, start):
        own = spikes[(spikes >= start - buffer) & (spikes < start + 2 + buffer)] + shift
        times = {"trialStart": start, "trialGo": start + 1, "trialEnd": np.float64(start + 2)}
        return {"trialNum": number, "trialSpiketimes": {"spiketimes": [[], own]}, **times}

    data = {
        0: {"DirectionDegrees": 0, "trialData": [trial(0, 12.5), trial(1, 20.0)]},
        1: {"DirectionDegrees": 45, "trialData": [trial(2, 10.0)]},
    }
    (folder / "rockstar.pkl").write_bytes(pickle.dumps(data))
    return folder / "rockstar.pkl"


def dream_file(folder, **changes):
    spikes = np.zeros((2, 100), np.uint8)
    spikes[1, 30] = 4
    variables = {
        "spikes": spikes,
        "timeBase": 0.05,
        "startBins": np.uint16([[1, 31, 61]]),
        "targets": np.array([[-0.0708, -0.1001, 0.0999], [-0.071, -0.0003, -0.0003], [0, 0, 0]]),
    }
    return saved(folder / "Stevenson.mat", variables, changes)


def graf_file(folder, **changes):
    times = [[0, 1279.9, 1280], [], [], [], [], [100, 2559]]
    variables = {
        "spk_times": cell(map(column, times), (2, 3)),
        "ori": np.array([[355.0, 0, 5]]),
        "neur_param": np.array([[1.0, 2], [3, 4]]),
    }
    return saved(folder / "array_1.mat", variables, changes)


def kafashan_file(folder, nested=False):
    responses = np.arange(12.0).reshape(4, 3)
    responses[2, 0] = np.nan
    variables = {
        "deResp": responses,
        "visOri": column([45, 360, 90, 45]),
        "visCon": column([0.1, 0.1, 0.1, 0.25]),
        "mvSpdActual" if nested else "mvSpd": np.arange(4.0),
    }
    path = folder / "session.mat"
    return saved_as_v73(path, {"anything": variables}) if nested else saved(path, variables, {})


def test_v1v4(tmp_path):
    trials = load("v1v4", v1v4_file(tmp_path))
    assert isinstance(trials.data, np.memmap) and trials.kind == "continuous"
    assert list(trials.labels) == ["I", "Y", "square", "I"]
    assert marked(trials) == [(1, 32, 0.0)]
    v4 = load("v1v4", tmp_path, channels={"area": "V4"}, window=[0, 0.02], bin=0.02)
    assert list(v4.channels.index) == [*range(32, 96), *range(128, 160), *range(224, 256)]
    assert v4.data[1, 0, 0] == 5 / 20


def test_v1v4_days(tmp_path):
    days = load("v1v4", v1v4_file(tmp_path, n_trials=2780, n_samples=1)).table["day"]
    assert list(days[[0, 1544, 1545, 2765, 2766, 2779]]) == [1, 1, 2, 2, 3, 3]


def test_v1v4_refuses_labels_that_count_from_zero(tmp_path):
    with pytest.raises(DecodekitError, match="from 1 to 10"):
        load("v1v4", v1v4_file(tmp_path, n_samples=1, first_class=0))


def test_handwriting(tmp_path):
    trials = load("handwriting", handwriting_file(tmp_path))
    assert list(trials.labels) == ["b", "comma", "comma", "b"]
    assert list(trials.table["block"]) == [7, 7, 4, 4]
    assert marked(trials) == [(4, 96, 0.0)] and trials.kind == "counts"
    assert list(trials.channels["array"][[95, 96]]) == ["lateral", "medial"]
    assert list(trials.excluded["id"]) == [1]
    assert load("handwriting", tmp_path / "singleLetters.mat", rest=True).labels[1] == "doNothing"


def test_handwriting_normalisation(tmp_path):
    trials = load("handwriting", handwriting_file(tmp_path), normalize=True)
    np.testing.assert_array_equal(trials.data[:, 96, 50], [-0.25, -0.25, -0.5, 1])
    assert not trials.data[:, 0].any() and trials.kind == "continuous"


def test_speech(tmp_path):
    trials = load("speech", speech_file(tmp_path))
    assert list(trials.labels) == ["Bah", "flEEce", "Bah"]
    assert list(trials.table["block"]) == [3, 9, 9]
    assert marked(trials) == [(0, 32, 0.0)] and trials.kind == "counts"
    reasons = trials.excluded.set_index("id")["reason"]
    assert "rest" in reasons[1] and "gap" in reasons[2]
    assert marked(load("speech", tmp_path / "phonemes.mat", align="delay")) == [(0, 32, 0.5)]


def test_speech_features_and_areas(tmp_path):
    keys = {"features": ["tx2", "spikePow"], "channels": {"area": 44, "array": "superior"}}
    trials = load("speech", speech_file(tmp_path), **keys)
    assert list(trials.channels["electrode"]) == 2 * list(range(160, 224))
    assert list(trials.data[:, -1, 0]) == [10, 30, 30] and trials.kind == "continuous"
    assert not load("speech", tmp_path / "phonemes.mat", normalize=True, **keys).data.any()


@pytest.mark.parametrize("v73", [False, True])
def test_xds(tmp_path, v73):
    trials = load("center_out", xds_file(tmp_path, v73))
    assert list(trials.labels) == [315, 180] and trials.period == 360
    assert marked(trials) == [(0, "elec93", 0.0), (1, "elec7", -0.05)]
    reasons = trials.excluded.set_index("id")["reason"]
    expected = {2: "not rewarded", 3: "aligning event", 4: "no start or end", 5: "observed"}
    assert all(words in reasons[trial] for trial, words in expected.items())
    keys = {"trials": {"result": "F"}, "align": "start", "window": [0, 2]}
    assert marked(load("center_out", tmp_path / "Mihili.mat", **keys)) == [(2, "elec93", 1.0)]


def test_xds_takes_the_first_of_several_go_cues(tmp_path):
    go = 11.0 + 3 * np.arange(6)[:, None] + [0, 0.5]
    assert marked(load("center_out", xds_file(tmp_path, trial_gocue_time=go)))[0][2] == 0


def test_sundiang(tmp_path):
    trials = load("center_out", sundiang_file(tmp_path), window=[-0.5, 2.5], bin=0.1)
    assert list(trials.labels) == [45, 0, 0] and trials.ordered
    assert marked(trials) == [(0, 1, 0), (0, 1, 2.2), (1, 1, -0.3), (1, 1, 1), (2, 1, 1)]
    assert trials.data.max() == 1  # the spike that two trials hold counts once in each
    assert marked(load("center_out", tmp_path / "rockstar.pkl", align="go"))[-1] == (2, 1, 0)


def test_sundiang_never_counts_unsaved_time_as_silence(tmp_path):
    with pytest.raises(DecodekitError, match="observed"):
        load("center_out", sundiang_file(tmp_path, buffer=0), window=[-0.5, 1])
    with pytest.raises(DecodekitError, match="clock of trialStart"):
        load("center_out", sundiang_file(tmp_path, shift=-9))


def test_dream(tmp_path):
    trials = load("center_out", dream_file(tmp_path))
    assert list(trials.labels) == [225, 180, 0]
    assert marked(trials) == [(1, 1, 0.0)]
    with pytest.raises(DecodekitError, match="Choices: start"):
        load("center_out", tmp_path / "Stevenson.mat", align="go")


@pytest.mark.parametrize(("stop", "accuracy"), [(0.5, 0.989), (0.2, 0.29)])
def test_dream_on_the_real_file(real_data, stop, accuracy):
    path = real_data / "stevenson2011" / "StevensonV2.mat"
    trials = load("center_out", path, window=[0, stop], bin=stop)
    assert trials.data.shape == (180, 196, 1) and set(trials.labels) == set(range(0, 360, 45))
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_val_score(lda, trials.data[:, :, 0], trials.labels, cv=folds)
    assert scores.mean() == pytest.approx(accuracy, abs=0.07)


def test_graf(tmp_path):
    trials = load("graf", graf_file(tmp_path))
    assert list(trials.labels) == [355, 0, 5] and trials.period == 360 and trials.onsets is None
    np.testing.assert_array_equal(trials.data[:, :, 0], [[2, 0], [0, 0], [0, 1]])
    assert list(trials.channels["neur_param_2"]) == [2, 4]
    binned = load("graf", tmp_path / "array_1.mat", window=[0, 2.56], bin=0.01)
    assert [time for _, _, time in marked(binned)] == [0, 1.27, 1.28, 0.1, 2.55]
    with pytest.raises(DecodekitError, match="spans only"):
        load("graf", tmp_path / "array_1.mat", window=[-0.1, 1])


@pytest.mark.parametrize("nested", [False, True])
def test_kafashan(tmp_path, nested):
    trials = load("kafashan", kafashan_file(tmp_path, nested))
    assert list(trials.labels) == [45, 0, 45] and trials.kind == "continuous"
    assert trials.bin is None and list(trials.data[:, 0, 0]) == [0, 3, 9]
    assert list(trials.table["speed"]) == [0, 1, 3]
    assert "contrasts are pooled" in trials.notes[0]
    assert not load("kafashan", tmp_path / "session.mat", trials={"contrast": 0.1}).notes


@pytest.mark.parametrize(
    ("name", "build", "changes", "message"),
    [
        ("handwriting", handwriting_file, {"neuralActivityCube_b": None}, "neuralActivityCube_b"),
        ("handwriting", handwriting_file, {"characterCues": cell("bbbbb")}, "not 5 x 201 x 192"),
        ("speech", speech_file, {"trialCues": column([0, 1, 2, 2, 0])}, "trialCues.*from 1 to 3"),
        ("speech", speech_file, {"tx2": np.zeros((256, 600))}, "tx2 is 256 x 600"),
        ("center_out", xds_file, {"trial_gocue_time": 0}, "no trial_gocue_time"),
        ("center_out", dream_file, {"targets": None}, "targets"),
        ("center_out", graf_file, {}, "neither the variable xds"),
        ("graf", graf_file, {"ori": np.zeros((1, 2))}, "not units x 2 trials"),
        ("kafashan", graf_file, {}, "visOri"),
    ],
)
def test_a_departure_from_the_layout_is_named(tmp_path, name, build, changes, message):
    with pytest.raises(DecodekitError, match=message):
        load(name, build(tmp_path, **changes))


@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("v1v4", v1v4_file),
        ("handwriting", handwriting_file),
        ("speech", speech_file),
        ("center_out", xds_file),
        ("center_out", sundiang_file),
        ("center_out", dream_file),
        ("graf", graf_file),
        ("kafashan", kafashan_file),
    ],
)
def test_inspect_writes_a_spec_that_loads(tmp_path, name, build):
    spec = YAML(typ="safe").load(repr(inspect_file(build(tmp_path))))
    assert spec["dataset"]["type"] == name
    assert (
        len(set(load(name, **{k: v for k, v in spec["dataset"].items() if k != "type"}).labels)) > 1
    )
