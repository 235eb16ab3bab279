import numpy as np
import pytest
from scipy.io import savemat

import decodekit as dk
from decodekit.core.registry.inspection import inspect_file
from decodekit.errors import DecodekitError


def write_site(folder, name, repeats=5, objects="ab", onset=3, **labels):
    """The sample at the event holds 100 * object + 10 * position + the repeat's number."""
    rng = np.random.default_rng(ord(name))
    grid = rng.permutation(list(np.ndindex(len(objects), 2, repeats)))
    data = np.zeros((len(grid), 6))
    data[:, onset - 1] = grid @ [100, 10, 1]
    labels |= {"object": np.array(list(objects), object)[grid[:, 0]], "position": grid[:, 1]}
    info = {"alignment_event_time": onset, "area": "IT" if name < "C" else "V4"}
    variables = {"raster_data": data, "raster_labels": labels, "raster_site_info": info}
    savemat(folder / f"{name}_raster_data.mat", variables)


def test_trials_are_matched_on_every_column_without_replacement(tmp_path):
    write_site(tmp_path, "A", repeats=7)
    write_site(tmp_path, "B", onset=2)
    trials = dk.load(tmp_path, label="object")
    assert (trials.data.shape, trials.start, trials.simultaneous) == ((20, 2, 5), -0.001, False)
    marks = trials.data[:, :, 1]
    expected = 10 * (trials.labels == "b") + trials.table["position"].to_numpy()
    assert (marks // 10 == expected[:, None]).all()
    assert all(len(set(site)) == 20 for site in marks.T)
    assert (dk.load(tmp_path).data == trials.data).all()
    assert (dk.load(tmp_path, seed=1).data != trials.data).any()


def test_sites_with_too_few_trials_are_excluded(tmp_path):
    write_site(tmp_path, "A")
    write_site(tmp_path, "B", objects="a")
    write_site(tmp_path, "C", repeats=2)
    trials = dk.load(tmp_path)
    assert (len(trials), trials.excluded["id"].tolist()) == (20, ["B", "C"])
    assert dk.load(tmp_path, repeats=2).data.shape[:2] == (8, 2)
    assert dk.load(tmp_path, repeats=4).data.shape[:2] == (16, 1)
    assert dk.load(tmp_path, trials={"object": "a"}).data.shape[:2] == (10, 2)
    assert dk.load(tmp_path, channels={"area": "IT"}).data.shape[:2] == (20, 1)


def test_a_column_that_cannot_be_matched_is_named(tmp_path):
    for name in "ABC":
        write_site(tmp_path, name, rt=np.random.default_rng(ord(name)).random(20))
    with pytest.raises(DecodekitError, match="rt, object, position; name fewer columns"):
        dk.load(tmp_path)
    assert dk.load(tmp_path, match=["object"]).table.shape == (20, 1)


def test_inspecting_one_site_describes_its_folder(tmp_path):
    write_site(tmp_path, "A")
    write_site(tmp_path, "B")
    inspection = inspect_file(tmp_path / "A_raster_data.mat")
    assert "20 trials x 2 channels" in inspection.description
    assert f"path: {tmp_path}\n" in inspection.spec


def test_other_folders_and_files_are_named(tmp_path):
    with pytest.raises(DecodekitError, match="not a folder of raster"):
        dk.load(tmp_path)
    savemat(tmp_path / "notes.mat", {"x": 1})
    with pytest.raises(DecodekitError, match=r"notes\.mat: unknown variable 'raster_data'"):
        dk.load(tmp_path)


def test_sites_of_one_session_stay_together_on_request(tmp_path):
    write_site(tmp_path, "A")
    write_site(tmp_path, "C")
    (tmp_path / "B_raster_data.mat").write_bytes((tmp_path / "A_raster_data.mat").read_bytes())
    for keys, are_together in (({}, False), ({"together": "area"}, True)):
        plan = dk.validate(
            {"dataset": {"path": tmp_path, "label": "object"} | keys, "decoder": "lda"}
        )
        for data in map(plan.studies[0].data, range(2)):
            assert (data[:, 0] == data[:, 1]).all() == are_together
    write_site(tmp_path, "B")
    with pytest.raises(DecodekitError, match="A, B do not have the same trials"):
        dk.load(tmp_path, together="area")
