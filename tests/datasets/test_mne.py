import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

import decodekit as dk
from decodekit.errors import DecodekitError


@pytest.fixture
def raw():
    names = ["Cz", "Pz", "Oz", "eye", "HEOG", "STI"]
    info = mne.create_info(names, 100, ["eeg", "eeg", "eeg", "eog", "eeg", "stim"])
    info["bads"] = ["Pz"]
    return mne.io.RawArray(np.tile(np.arange(400) * 1e-6, (6, 1)), info, verbose="error")


def epochs_of(raw, **options):
    events = np.array([[5, 0, 1], [100, 0, 2], [200, 0, 1]])
    metadata = pd.DataFrame({"rt": [0.1, 0.2, 0.3]})
    names = {"left": 1, "right": 2}
    return mne.Epochs(
        raw, events, names, -0.1, 0.2, None, metadata=metadata, verbose="error", **options
    )


def test_labels_come_from_the_surviving_epochs(raw):
    epochs = epochs_of(raw)
    trials = dk.Trials.from_mne(epochs)
    assert trials.labels.tolist() == ["right", "left"]
    assert trials.table["rt"].to_dict() == {1: 0.2, 2: 0.3}
    assert (trials.data.shape, trials.start, trials.kind) == ((2, 2, 31), -0.1, "continuous")
    assert_allclose(trials.data[:, 0, 10], [100e-6, 200e-6])
    assert set(trials.excluded["id"]) == {"Pz", "eye", "HEOG", "STI", 0}
    assert len(epochs.events) == 3  # the user's object is untouched


def test_onsets_survive_decimation_and_saving(raw, tmp_path):
    epochs_of(raw, decim=2).save(tmp_path / "a-epo.fif", verbose="error")
    trials = dk.load(tmp_path / "a-epo.fif", label="rt", window=(0, 0.2), all_channels=True)
    assert (trials.onsets.tolist(), trials.ordered) == ([1, 2], True)
    assert (trials.data.shape, trials.labels.tolist()) == ((2, 6, 10), [0.2, 0.3])


def test_overlap_is_believed_only_if_the_samples_are_shared():
    noise, info = np.random.default_rng(0).normal(size=(4, 200)), mne.create_info(4, 100, "eeg")
    events = np.array([[0, 0, 1], [10, 0, 2], [20, 0, 1]])
    for step, onsets in [(10, [0, 0.1, 0.2]), (50, None)]:
        data = [noise[:, first : first + 50] for first in step * np.arange(3)]
        epochs = mne.EpochsArray(data, info, events, verbose="error")
        assert_array_equal(dk.Trials.from_mne(epochs).onsets, onsets)


def test_fieldtrip(tmp_path):
    pytest.importorskip("pymatreader")
    data = np.random.default_rng(0).normal(size=(4, 2, 5))
    cells = {"trial": list(data), "time": [np.arange(5) / 100] * 4, "label": ["Cz", "Pz"]}
    structure = {name: np.fromiter(values, object) for name, values in cells.items()}
    savemat(tmp_path / "ft.mat", {"eeg": structure | {"trialinfo": [1, 2, 1, 2], "fsample": 100.0}})
    trials = dk.load(tmp_path / "ft.mat", type="mne", variable="eeg")
    assert_array_equal(trials.data, data)
    assert (trials.labels.tolist(), trials.bin) == (list("1212"), 0.01)


def test_continuous_and_truncated_files_are_refused(raw, tmp_path):
    raw.save(tmp_path / "a_raw.fif", verbose="error")
    epochs_of(raw).save(cut := tmp_path / "a-epo.fif", verbose="error")
    cut.write_bytes(cut.read_bytes()[:-900])
    for path in tmp_path.iterdir():
        with pytest.raises(DecodekitError, match=r"cannot read .* as epochs"):
            dk.load(path)


@pytest.mark.parametrize("onsets", [None, [3.0, 5.0, 9.0]])
def test_round_trip(onsets):
    data = np.arange(24).reshape(3, 2, 4)
    trials = dk.Trials(data, [22.5, 0, 22.5], bin=0.02, start=-0.03, onsets=onsets)
    epochs = trials.to_mne()
    assert_allclose(epochs.times, trials.times)
    assert len(epochs["22.5"]) == 2
    back = dk.Trials.from_mne(epochs)
    assert_array_equal(back.data, data)
    assert (back.labels.tolist(), back.kind) == ([22.5, 0, 22.5], "counts")
    assert_array_equal(back.onsets, onsets)
