from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

import decodekit as dk
from decodekit.core.data.request import Request
from decodekit.errors import DecodekitError
from decodekit.plugins._formats import mat
from decodekit.plugins.datasets.arrays import Arrays

AXES = ["trial", "channel", "time"]
CUBE = np.arange(24.0).reshape(4, 2, 3)


@pytest.fixture
def saved(tmp_path):
    def save(**variables):
        savemat(tmp_path / "lab.mat", variables)
        return tmp_path / "lab.mat"

    return save


def structs(**fields):
    array = np.empty(len(next(iter(fields.values()))), [(name, object) for name in fields])
    for name, values in fields.items():
        for position, value in enumerate(values):
            array[name][position] = value
    return array


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_any_order_of_axes(tmp_path, order):
    np.savez(tmp_path / "x.npz", X=CUBE.transpose(order), y=list("abab"))
    axes = [AXES[axis] for axis in order]
    trials = dk.load(tmp_path / "x.npz", data="X", axes=axes, dt="10 ms", start=-0.01, label="y")
    assert_array_equal(trials.data, CUBE)
    assert (trials.labels.tolist(), trials.times.tolist()) == (list("abab"), [-0.01, 0, 0.01])
    assert (trials.kind, trials.ordered) == ("counts", None)


def test_npy_is_mapped_and_takes_columns_from_its_neighbours(tmp_path):
    np.save(tmp_path / "x.npy", CUBE)
    np.save(tmp_path / "y.npy", [[1, 10], [2, 20], [1, 30], [2, 40]])
    np.save(tmp_path / "names.npy", ["Cz", "Pz"])
    columns = {"trial": {"y": "y.npy"}, "channel": {"id": "names.npy"}}
    trials = dk.load(tmp_path / "x.npy", axes=AXES, dt=1, columns=columns, label="y_1")
    assert isinstance(trials.data, np.memmap)
    assert trials.table["y_2"].tolist() == [10, 20, 30, 40]
    assert trials.channels.index.tolist() == ["Cz", "Pz"]


def test_big_endian_arrays(tmp_path):
    np.savez(tmp_path / "x.npz", X=CUBE.astype(">f8"), y=np.arange(4, dtype=">i4"))
    trials = dk.load(tmp_path / "x.npz", data="X", axes=AXES, dt=1, label="y", trials={"y": 2})
    assert_array_equal(trials.data, CUBE[2:3], strict=True)


@pytest.mark.parametrize("name", ["x.npy", "x.npz"])
def test_pickled_arrays_are_never_loaded(tmp_path, name):
    objects = np.array([{}, {}], object)
    np.save(tmp_path / "x.npy", objects)
    np.savez(tmp_path / "x.npz", data=objects)
    with pytest.raises(DecodekitError, match=r"(?i)pickled"):
        dk.load(tmp_path / name, data="data", axes=["trial"])


def test_axes_of_length_one_are_kept_and_labels_stripped(saved):
    path = saved(one=CUBE[:, :1], flat=CUBE[:, :, 0], y=np.array(["up  ", "down"] * 2), c="LRRL")
    trials = dk.load(path, data="one", axes=AXES, dt=1, label="y")
    assert (trials.data.shape, trials.labels.tolist()) == ((4, 1, 3), ["up", "down"] * 2)
    trials = dk.load(path, data="flat", axes=AXES, dt=1, label="c")
    assert (trials.data.shape, trials.labels.tolist()) == ((4, 2, 1), list("LRRL"))


def test_trials_of_unequal_length_are_never_padded(saved):
    lengths = [3, 2, 3, 3]
    data = [trial[:, :length] for trial, length in zip(CUBE, lengths, strict=True)]
    path = saved(D=structs(data=data, y=["a", "b", "a", []], at=[[1, 2]] * 4))
    columns = {"trial": {"y": "D.*.y", "at": "D.*.at"}}
    keys = {"data": "D.*.data", "axes": AXES, "dt": 0.1, "columns": columns, "label": "y"}
    for window in ({}, {"window": (0, 0.3)}):
        with pytest.raises(DecodekitError, match=r"from 2 to 3 samples.*window: \[0, 0.2\]"):
            dk.load(path, **keys, **window)
    trials = dk.load(path, window=(0, 0.2), **keys)
    assert_array_equal(trials.data, CUBE[:3, :, :2])
    assert trials.table.columns.tolist() == ["y", "at_1", "at_2"]


def test_conditions_with_unequal_repeats_concatenate(saved):
    path = saved(C=structs(x=[CUBE[:3], CUBE[3:]], angle=[0, 90], rt=[[5, 6, 7], [8]]))
    columns = {"condition": {"angle": "C.*.angle"}, "trial": {"rt": "C.*.rt"}}
    trials = dk.load(path, data="C.*.x", axes=["condition", *AXES], dt=1, columns=columns)
    assert_array_equal(trials.data, CUBE)
    assert trials.table[["angle", "rt"]].T.to_numpy().tolist() == [[0, 0, 0, 90], [5, 6, 7, 8]]


def test_a_condition_axis_inside_one_array(saved):
    rates = np.arange(12.0).reshape(3, 2, 2)  # trial x channel x condition
    rates[2, :, 1] = np.nan  # the second condition has two repeats
    path = saved(R=rates, rt=[[1, 4], [2, 5], [3, 6]], block=[7, 8, 9], flat=np.arange(6))
    keys = {"data": "R", "axes": ["trial", "channel", "condition"], "label": "condition"}
    trials = dk.load(path, columns={"trial": {"rt": "rt", "block": "block"}}, **keys)
    assert trials.data[:, 0, 0].tolist() == [0, 4, 8, 1, 5]
    assert trials.table.T.to_numpy().tolist() == [[0, 0, 0, 1, 1], [1, 2, 3, 4, 5], [7, 8, 9, 7, 8]]
    with pytest.raises(DecodekitError, match="needs both axes"):
        dk.load(path, columns={"trial": {"flat": "flat"}}, **keys)


@pytest.mark.parametrize("first_index", [0, 1])
def test_events_count_from_first_index(saved, first_index):
    path = saved(x=np.arange(20.0)[:, None], go=np.array([2, 10, np.nan, 19]) + first_index)
    keys = {"data": "x", "axes": ["time", "channel"], "dt": 0.05, "events": "go"}
    trials = dk.load(path, first_index=first_index, window=(-0.05, 0.1), **keys)
    assert trials.data[:, 0].tolist() == [[1, 2, 3], [9, 10, 11]]
    assert (trials.onsets.tolist(), trials.ordered, len(trials.excluded)) == ([0.1, 0.5], True, 2)


def test_a_starred_root_gives_members_from_one_reading(saved, monkeypatch):
    path = saved(days=structs(x=[CUBE, CUBE + 100]))
    reads, read = [], mat._v5_variable
    monkeypatch.setattr(mat, "_v5_variable", lambda *a: reads.append(a) or read(*a))
    members = Arrays(path=path, root="days.*", data="x", axes=AXES, dt=1).members()
    firsts = {name: member.load(Request()).data[0, 0, 0] for name, member in members.items()}
    assert (firsts, len(reads)) == ({"days.1": 0, "days.2": 100}, 1)


CONTINUOUS = {"data": "long", "axes": ["channel", "time"], "window": (0, 1)}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"data": "cubes"}, "Did you mean 'cube'"),
        ({"data": None}, "the file holds cube"),
        ({"axes": AXES[:2]}, "4 x 2 x 3"),
        ({"axes": ["trial", "trial", "time"]}, "twice"),
        ({"dt": None}, "needs `dt`"),
        ({"axes": ["channel", "trial", "time"], "label": "y"}, "4 values, but the data has 2"),
        ({"columns": {"trial": {"s": "square"}}}, "either axis"),
        ({"data": "S.x"}, r"write S\.\*\.x"),
        ({"data": "S.1.x"}, "needs `first_index`"),
        ({"data": "S.0.x", "first_index": 1}, "run from 1 to 2"),
        ({"data": "S"}, "must be real numbers"),
        ({"columns": {"trial": {"s": "S"}}}, "but the data has 4 trials"),
        (CONTINUOUS, "needs `events`"),
        (CONTINUOUS | {"events": "y"}, "needs `first_index`"),
        (CONTINUOUS | {"events": "y", "first_index": 1}, "starts at 0"),
        (CONTINUOUS | {"events": "seconds", "first_index": 0}, "are they seconds"),
    ],
)
def test_mistakes_name_the_cause(saved, keys, message):
    path = saved(
        cube=CUBE,
        y=[0, 1, 2, 3],
        seconds=[0.5, 1.5],
        square=np.eye(4),
        long=np.ones((2, 9)),
        S=structs(x=[CUBE, CUBE]),
    )
    with pytest.raises(DecodekitError, match=message):
        dk.load(path, **{"data": "cube", "axes": AXES, "dt": 1} | keys)
