import numpy as np
import pytest
from nwb_files import trial_columns, write_nwb
from ruamel.yaml import YAML
from scipy.io import savemat

import decodekit as dk
from decodekit.core.registry.inspection import inspect_file, type_for
from decodekit.errors import DecodekitError

Y = np.tile([1, 2], 6)
X = np.random.default_rng(0).poisson(2, (12, 5, 100))


def started(path):
    """What the starter spec loads. The whole printed text must be that spec."""
    inspection = inspect_file(path)
    spec = YAML(typ="safe").load(str(inspection))
    assert spec == YAML(typ="safe").load(inspection.spec) and spec["decoder"] == "auto"
    return dk.load(spec["dataset"].pop("path"), **spec["dataset"])


def test_nwb_with_other_tables(tmp_path):
    table = trial_columns(np.arange(12) * 2, orientation=Y * 45, go_time=Y / 10)
    tables = {"intervals/epochs": trial_columns([0]), "intervals/gratings": table}
    path = write_nwb(tmp_path / "a: b.nwb", None, [np.arange(0, 24, 0.1)], tables=tables)
    assert "45 (6), 90 (6)" in inspect_file(path).description
    assert "go_time (relative_to: start_time)" in inspect_file(path).description
    assert started(path).labels.tolist() == (Y * 45).tolist()


def test_nwb_with_a_series(tmp_path):
    series = {"data": np.ones((2000, 3)), "starting_time": 0.0, "rate": 128.0}
    path = write_nwb(tmp_path / "a.nwb", np.arange(12), trials={"y": Y}, series=series)
    assert started(path).data.shape == (12, 3, 10)


def test_npz_with_a_time_vector(tmp_path):
    np.savez(tmp_path / "a.npz", X=X.transpose(2, 1, 0), y=Y, times=np.arange(-20, 80) * 10)
    trials = started(tmp_path / "a.npz")
    assert (trials.data.shape, trials.start) == ((12, 5, 20), -0.2)
    assert trials.data.sum() == X.sum()


def test_npy_with_labels_beside_it(tmp_path):
    np.save(tmp_path / "a.npy", X)
    np.save(tmp_path / "classes.npy", Y)
    assert started(tmp_path / "a.npy").labels.tolist() == Y.tolist()
    assert "placeholder" in inspect_file(tmp_path / "a.npy").spec


def test_mat_with_events(tmp_path):
    variables = {"x": np.hstack(X), "go": 1 + 100 * np.arange(12), "y": Y, "fs": 100.0}
    savemat(tmp_path / "a.mat", {"session": variables})
    assert (started(tmp_path / "a.mat").data.sum(axis=2) == X[..., :50].sum(axis=2)).all()


def test_suffixes(tmp_path):
    names = ["a.NWB", "a.mat", "a-epo.fif.gz", "a.set", ""]
    types = [type_for(tmp_path / name) for name in names]
    assert types == ["nwb", "arrays", "mne", "mne", "rasters"]
    (tmp_path / "a.txt").touch()
    with pytest.raises(DecodekitError, match="give the dataset's `type`"):
        inspect_file(tmp_path / "a.txt")
