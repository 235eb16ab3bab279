import gc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from decodekit.core.basics import chunks
from decodekit.core.data.conform import conform
from decodekit.core.data.filters import matching
from decodekit.core.data.request import Request
from decodekit.core.data.trials import Trials
from decodekit.core.data.uncut import Signal, Spikes
from decodekit.errors import DecodekitError
from decodekit.io import scratch


def conformed(source, **keys):
    return conform(source, Request(**keys))


def labelled(labels, **fields):
    return Trials(np.ones((len(labels), 2)), np.array(labels, object), **fields)


def rows(count):
    return pd.DataFrame(index=range(count))


def spikes(trains, events):
    trains, events = [np.asarray(train) for train in trains], np.asarray(events)
    return Spikes(trains=trains, events=events, table=rows(len(events)), channels=rows(len(trains)))


@pytest.fixture
def counts():
    data = np.random.default_rng(0).integers(0, 256, (12, 5, 10)).astype("uint8")
    table = pd.DataFrame({"side": list("LR") * 6, "rt": np.arange(12) / 10}, index=range(1, 13))
    return Trials(data, bin=0.1, start=-0.2, table=table, onsets=np.arange(12.0), ordered=True)


def test_nothing_to_change_copies_nothing(counts):
    assert conformed(counts).data is counts.data
    assert conformed(counts).labels is None


def test_filter_crop_and_rebin_in_chunks(counts, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 100)
    before = counts.table.copy()
    keys = {"trials": {"label": "R", "rt": {"max": 0.7}}, "channels": {"id": [4, 0]}}
    result = conformed(counts, label="side", window=(0, 0.6), bin=0.3, **keys)
    chosen = counts.data[1:8:2][:, [0, 4], 2:8].astype(int)
    assert_array_equal(result.data, chosen.reshape(4, 2, 2, 3).sum(axis=3))
    assert (result.table.index.tolist(), result.onsets.tolist()) == ([2, 4, 6, 8], [1, 3, 5, 7])
    assert (result.times.tolist(), result.ordered) == ([0, 0.3], True)
    assert result.excluded["reason"].value_counts().to_dict() == {
        "label is not R": 6,
        "id is not 4 or 0": 3,
        "rt is not at most 0.7": 2,
    }
    assert counts.table.equals(before) and counts.labels is None and counts.excluded.empty


def test_continuous_data_is_averaged(counts):
    result = conformed(counts, kind="continuous", bin=0.3)
    assert_allclose(result.data[..., 2], counts.data[..., 6:9].mean(axis=2), rtol=1e-6)
    assert result.notes == ("the window was cut to whole bins: -0.2 to 0.7 s",)


def test_a_continuous_window_shrinks_to_whole_samples(counts):
    result = conformed(counts, kind="continuous", window=(0.05, 0.38))
    assert (result.start, result.stop) == (0.1, 0.3)


@pytest.mark.parametrize(
    ("keys", "message", "key"),
    [
        ({"window": (0, 1)}, "spans -0.2 to 0.8 s", ("window",)),
        ({"window": (0.3, 0.3)}, "must end after", ("window",)),
        ({"window": (0, 0.24)}, r"nearest is \[0, 0.2\]", ("window",)),
        ({"window": (0, 0.5), "bin": 0.2}, "not a multiple", ("window",)),
        ({"bin": 0.15}, "not a multiple", ("bin",)),
        ({"bin": 0.05}, "finer", ("bin",)),
        ({"bin": 2}, "no whole 2 s bin", ("bin",)),
        ({"label": "sied"}, "Did you mean 'side'", ("label",)),
        ({"trials": {"side": ["L", "left"]}}, r"L \(6\), R \(6\)", ("trials", "side")),
        ({"trials": {"side": {"min": 1}}}, "need numbers", ("trials", "side")),
        ({"trials": {"rt": {"minimum": 1}}}, "unknown key", ("trials", "rt")),
        ({"trials": {"side": "R", "rt": 0}}, "no trial is left", ("trials", "rt")),
        ({"label": "side", "period": 360}, "labels that are numbers", ("period",)),
    ],
)
def test_mistakes_name_the_cause_and_the_key(counts, keys, message, key):
    with pytest.raises(DecodekitError, match=message) as caught:
        conformed(counts, **keys)
    assert caught.value.key == key


def test_a_cropped_memmap_stays_a_view(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((4, 3, 10)))
    data = np.load(tmp_path / "x.npy", mmap_mode="r")
    result = conformed(Trials(data, bin=0.1), window=(0.2, 0.5), trials={"id": {"min": 1}})
    assert isinstance(result.data, np.memmap) and np.shares_memory(result.data, data)


def test_a_large_result_lives_in_a_file_as_long_as_a_view_does(counts, monkeypatch):
    expected = conformed(counts, bin=0.2).data
    monkeypatch.setattr(scratch, "MOST_BYTES_IN_MEMORY", 100)
    data = conformed(counts, bin=0.2).data
    file, view = Path(data.filename), np.asarray(data[1:])
    del data
    gc.collect()
    assert_array_equal(np.fromfile(file, expected.dtype).reshape(expected.shape), expected)
    del view
    gc.collect()
    assert not file.exists()


def test_a_request_that_cannot_fit_is_refused_with_its_size():
    with pytest.raises(DecodekitError, match=r"2,000,000.0 GB.*wider bin"):
        conformed(spikes([[0.5]] * 1000, np.arange(1000.0)), window=(0, 1000), bin=1e-6)


def test_a_dead_channel_goes_and_otherwise_the_trial():
    data = np.ones((4, 3, 5))
    data[:, 1], data[2, 0, 1], data[3, 0, 4] = np.nan, np.inf, np.nan
    result = conformed(Trials(data, list("abcd"), bin=1), window=(0, 4))
    assert (result.labels.tolist(), result.channels.index.tolist()) == (list("abd"), [0, 2])
    assert result.excluded[["what", "id"]].to_numpy().tolist() == [["channel", 1], ["trial", 2]]
    assert np.isfinite(result.data).all()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["0.04", 0.04, "null"], [0.04, 0.04]),
        ([1.0, np.nan, 2.0, np.inf], [1, 2]),
        (["up  ", b"up", " ", None, "none", "NA"], ["up", "up", "none", "NA"]),
        (["010", "10"], ["010", "10"]),
        (["a", 1.0, 1], ["a", "1", "1"]),
        ([0.1 + 0.2, 0.3, 22.5], [0.3, 0.3, 22.5]),
        ([True, False], [True, False]),
    ],
)
def test_labels_are_tidied_and_blanks_logged(given, expected):
    result = conformed(labelled(given))
    assert result.labels.tolist() == expected
    assert result.labels.dtype.kind == np.array(expected).dtype.kind
    assert len(result.excluded) == len(given) - len(expected)


def test_crossed_labels():
    table = {"a": [45.0, -0.0, np.nan], "b": ["x", "y", "z"]}
    result = conformed(Trials(np.ones((3, 1)), table=table), label=["a", "b"])
    assert result.labels.tolist() == ["45|x", "0|y"]


@pytest.mark.parametrize(
    ("given", "period", "expected"),
    [
        ([0, 360, -45, 315, 22.5], 360, [0, 0, 315, 315, 22.5]),
        ([1, 2, 3, 4], 4, [1, 2, 3, 0]),
        ([10.1, 190.1, 90], 180, [10.1, 10.1, 90]),
        ([-np.pi, np.pi, 0, 2 * np.pi], 6.283, [np.pi, np.pi, 0, 0]),
    ],
)
def test_angles_wrap(given, period, expected):
    assert conformed(labelled(given), period=period).labels.tolist() == expected


@pytest.mark.parametrize(
    ("given", "period", "cure"),
    [
        (range(1, 9), 360, "period: 8"),
        (np.arange(4) * np.pi / 2, 360, "radians"),
        ([0, 90, 180], 6.283, "many periods"),
    ],
)
def test_a_period_in_another_unit_is_refused(given, period, cure):
    with pytest.raises(DecodekitError, match=cure):
        conformed(labelled(list(given)), period=period)


def test_a_dataset_period_belongs_to_its_own_labels():
    source = labelled([90, 360], period=360, table={"angle": [90, 360], "contrast": [0.1, 0.5]})
    assert conformed(source, label="angle").period == 360
    assert conformed(source, label="contrast").period is None


def test_matching():
    class Typed(float):
        def __str__(self):
            return "1.10"

    table = pd.DataFrame(
        {
            "text": ["1.1", "1.10", "010"],
            "single": np.array([0.1, 0.2, 0.3], "float32"),
            "flag": [True, False, True],
            "tags": [("a", "b"), (), ("b",)],
            "holes": pd.array([1, None, 3], "Int64"),
            "kind": pd.Categorical(["x", "y", "x"]),
        },
        index=[5, 5, 6],
    )
    for filters, expected in [
        ({"text": Typed(1.1)}, [1]),
        ({"text": "010"}, [2]),
        ({"single": 0.1}, [0]),
        ({"single": {"min": 0.2, "max": 0.3}}, [1, 2]),
        ({"flag": True, "id": 5}, [0]),
        ({"flag": 0}, [1]),
        ({"tags": "b"}, [0, 2]),
        ({"holes": [None, 3]}, [1, 2]),
        ({"kind": "y"}, [1]),
    ]:
        assert np.flatnonzero(matching(table, filters, "trials")).tolist() == expected, filters


@pytest.mark.parametrize("dtype", [float, "float32"])
def test_bins_are_half_open_despite_float_error(dtype):
    source = spikes([np.arange(11).astype(dtype) / 10], np.array([0, 0.1, 0.7], dtype))
    for window in [(0, 0.3), (0.1, 0.4)]:
        assert conformed(source, window=window, bin=0.1).data.tolist() == [[[1, 1, 1]]] * 3


def test_float32_times_limit_the_bin():
    source = spikes([np.array([10_000.2], "float32")], [10_000])
    assert "resolve only 0.00098" in conformed(source, window=(0, 1), bin=0.01).notes[0]
    with pytest.raises(DecodekitError, match="too fine"):
        conformed(source, window=(0, 1), bin=0.0005)


def test_a_very_full_bin_does_not_overflow():
    source = spikes([[0.5], np.linspace(0, 0.9, 40_000)], [0])
    assert conformed(source, window=(0, 1), bin=1).data.ravel().tolist() == [1, 40_000]


@pytest.mark.parametrize("seed", range(5))
def test_spikes_signals_and_trials_agree_with_a_histogram(seed):
    rng = np.random.default_rng(seed)
    ticks = [rng.integers(0, 10_000, size) for size in (900, 0, 300)]  # in ms, unsorted
    event_ticks, first, width = (
        rng.integers(500, 9000, 8),
        rng.integers(-400, 0),
        rng.integers(1, 90),
    )
    edges = first + width * np.arange(7)
    expected = [[np.histogram(t, event + edges - 0.5)[0] for t in ticks] for event in event_ticks]
    raster = np.array([np.bincount(t, minlength=10_000) for t in ticks])
    tables = {"events": event_ticks / 1000, "table": rows(8), "channels": rows(3)}
    signal = {"read": lambda a, b: raster[:, a:b], "n_samples": 10_000, "dt": 0.001, **tables}
    for source in [
        Spikes(trains=[t / 1000 for t in ticks], **tables),
        Signal(**signal),
        Signal(timestamps=np.arange(10_000) / 1000, **signal),
        Trials([raster[:, e - 500 : e + 1000] for e in event_ticks], bin=0.001, start=-0.5),
    ]:
        result = conformed(source, window=(edges[0] / 1000, edges[-1] / 1000), bin=width / 1000)
        assert_array_equal(result.data, expected)
        assert_allclose(result.times, edges[:-1] / 1000, atol=1e-9)
