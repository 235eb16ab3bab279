"""Saved jobs are reused only by the code that made them."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from support import accuracy, cli, dask_client, gaussian

import decodekit as dk
from decodekit.core.running import runner

CENTROID = """
    class Centroid(dk.Decoder):
        def fit(self, X, y):
            self.means_ = np.stack([X[y == label].mean(axis=0) for label in self.classes_])

        def predict(self, X):
            import lab_helpers

            distances = [((X - mean) ** 2).sum(axis=(1, 2)) for mean in self.means_]
            return self.classes_[np.argmin(lab_helpers.SIGN * np.array(distances), axis=0)]

    @dk.hookimpl
    def decodekit_decoders():
        return {"centroid": Centroid}
"""
SPEC = {"decoder": ["lda", "centroid"], "cv": {"folds": 2}}


@pytest.fixture
def site(install, tmp_path, monkeypatch):
    """The folder of a plugin that imports a module beside it."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    install("mine", CENTROID)
    (tmp_path / "site-mine/lab_helpers.py").write_text("SIGN = +1\n")
    yield tmp_path / "site-mine"
    sys.modules.pop("lab_helpers", None)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def run_anew(tmp_path, decoder, **options):
    spec = SPEC | {"dataset": {"type": "sim_center_out", "repeats": 6}, "decoder": decoder}
    (tmp_path / "a.yaml").write_text(json.dumps(spec))
    done = cli("run", tmp_path / "a.yaml", "--out", tmp_path / "out", "--no-report", **options)
    assert done.returncode == 0, done.stderr
    return dk.read_results(tmp_path / "out"), done.stdout


@pytest.mark.parametrize("change", [("mine.py", "argmin", "argmax"), ("lab_helpers.py", "+", "-")])
def test_an_edited_plugin_runs_again_and_the_earlier_results_are_kept(site, tmp_path, change):
    before, _ = run_anew(tmp_path, SPEC["decoder"])
    edit(site / change[0], *change[1:])
    after, output = run_anew(tmp_path, SPEC["decoder"])
    assert accuracy(before, decoder="centroid") > 0.5 > accuracy(after, decoder="centroid")
    assert (after.record["timings"]["jobs_run"], after.record["timings"]["jobs_reused"]) == (2, 1)
    assert "earlier" in output
    assert dk.read_results(tmp_path / "out/earlier/1").summary.equals(before.summary)


def test_an_edit_to_decodekit_itself_counts(tmp_path):
    shutil.copytree(Path(dk.__file__).parent, copy := tmp_path / "src/decodekit")
    env = os.environ | {"PYTHONPATH": str(copy.parent)}
    run_anew(tmp_path, "lda")
    assert run_anew(tmp_path, "lda", env=env)[0].record["timings"]["jobs_run"] == 0
    edit(copy / "plugins/_numerics/discriminant.py", "CONSTANT = 1e-4", "CONSTANT = 2e-4")
    assert run_anew(tmp_path, "lda", env=env)[0].record["timings"]["jobs_reused"] == 0


def test_code_that_was_edited_after_its_import_saves_nothing_for_the_new_code(site, tmp_path):
    trials, out = gaussian(signal=2), tmp_path / "out"
    dk.run(SPEC, data=trials)
    edit(site / "mine.py", "argmin", "argmax")
    os.utime(site / "mine.py")
    assert accuracy(dk.run(SPEC, out, data=trials, report=False), decoder="centroid") > 0.8
    del sys.modules["mine"]
    (site / "seen-by-the-registry").touch()
    assert accuracy(dk.run(SPEC, out, data=trials, report=False), decoder="centroid") < 0.2


def test_workers_do_not_keep_old_code(site, monkeypatch):
    monkeypatch.setattr(runner, "WORTH_WORKERS_SECONDS", -1)
    trials = gaussian(signal=2)
    assert accuracy(dk.run(SPEC, data=trials, jobs=2), decoder="centroid") > 0.8
    edit(site / "lab_helpers.py", "+", "-")
    assert accuracy(dk.run(SPEC, data=trials, jobs=2), decoder="centroid") < 0.2


def test_a_dask_worker_with_other_code_is_refused(site, tmp_path):
    shutil.copytree(site, other := tmp_path / "elsewhere")
    edit(other / "mine.py", "argmin", "argmax")
    with dask_client() as client:
        client.run(lambda path: sys.path.insert(0, path), str(other))
        with pytest.raises(dk.DecodekitError, match="other code for mine"):
            dk.run(SPEC, data=gaussian(), client=client)


def test_results_of_the_first_release_are_run_again_and_kept(tmp_path):
    """The stored folder has no ledger and no fingerprints of code."""
    stored = Path(__file__).parents[1] / "stored/results-1"
    shutil.copytree(stored, out := tmp_path / "out")
    (out / "jobs").mkdir()
    (old_job := out / f"jobs/{32 * 'a'}.npz").touch()
    spec = dk.read_results(out).record["spec"]["as_written"]
    results = dk.run(spec, out, data=dk.testing.example_trials(n_channels=4), report=False)
    assert results.record["timings"]["jobs_reused"] == 0
    assert not old_job.exists()
    assert (out / "earlier/1/summary.csv").read_bytes() == (stored / "summary.csv").read_bytes()
