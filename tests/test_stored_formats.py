"""Results and models of every format version must keep opening. Never regenerate a folder here.

All are of simulated data. `models-1` has every stage, fitted on `example_trials()`, with those
trials and each model's output in `expected.npz` and its predictions in `labels.npz`. The models in
`from-file-N` were fitted on `session.npz`, and `labels.json` has their predictions for it.
`numbers-N` has every decoder of continuous targets, with its input and output in `expected.npz`.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import r2_score
from support import PLAIN_ESTIMATORS, built_in, gaussian

import decodekit as dk
from decodekit.core.model import files as model_files
from decodekit.core.results import results
from decodekit.testing import example_trials, output

STORED = Path(__file__).parent / "stored"


def folders(pattern):
    paths = sorted(STORED.glob(pattern))
    return pytest.mark.parametrize("folder", paths, ids=[str(p.relative_to(STORED)) for p in paths])


@folders("models-*/*/")
def test_a_stored_model_gives_its_stored_output(folder):
    model, stored = dk.load_model(folder), np.load(folder.parent / "expected.npz")
    expected, actual = stored[folder.name], output(model.decoder, model.transform(stored["X"]))
    np.testing.assert_allclose(actual, expected, atol=1e-3 * abs(expected).max())
    labels = np.load(folder.parent / "labels.npz")[folder.name]
    assert model.predict(stored["X"]).tolist() == labels.tolist()


@folders("models-*/*/")
def test_a_stored_stage_gets_the_state_of_a_new_fit(folder):
    """If this fails, raise the stage's `state_version`, and convert the old in `set_state`."""
    model, trials = dk.load_model(folder), example_trials()
    stage = (*model.stages, model.decoder)[0]
    loaded = set(stage.get_state())
    fitted = set(stage.fit(trials.data, trials.labels, trials.info()).get_state())
    assert [name for name in fitted - loaded if not hasattr(type(stage), name)] == []


@folders("from-file-*/*/")
def test_a_stored_model_reads_a_file_by_its_keys_and_predicts_as_it_did(folder, install, tmp_path):
    install("plain", PLAIN_ESTIMATORS)
    expected = json.loads((folder.parent / "labels.json").read_text())[folder.name]
    model = dk.load_model(folder)
    model.save(tmp_path / "again")
    for one in (model, dk.load_model(tmp_path / "again")):
        assert one.predict_file(STORED / "session.npz")[0]["predicted"].tolist() == expected


@pytest.mark.parametrize("name", ["two-class-lda", "two-class-svm", "two-class-eld"])
def test_two_rows_of_weights_become_one(name):
    old, new = (dk.load_model(STORED / f"from-file-{n}" / name).decoder for n in (1, 2))
    assert len(old.coef_) == 1
    np.testing.assert_allclose(old.coef_, new.coef_)


@folders("results-*")
def test_stored_results_open_whole_and_draw(folder, main, tmp_path):
    stored = dk.read_results(folder)
    hits = stored.predictions.query("analysis == 'score'").eval("label == predicted")
    assert stored.summary["mean"][0] == hits.mean()
    assert set(stored.tables) == {path.stem for path in folder.glob("tables/*.csv")}
    assert json.loads((folder / "run.json").read_text()).items() <= stored.record.items()
    assert "peak" in repr(stored)
    assert main("report", shutil.copytree(folder, tmp_path / "copy"))[0] == 0
    drawn = {path.stem for path in tmp_path.glob("copy/figures/*.png")}
    assert {"score", "sliding", "confusion-score"} <= drawn
    assert "by chance" in (tmp_path / "copy/report.html").read_text()


@folders("numbers-*/*/")
def test_a_stored_model_of_numbers_gives_its_stored_output(folder):
    model, stored = dk.load_model(folder), np.load(folder.parent / "expected.npz")
    X = stored[folder.name.partition("-")[0]]
    np.testing.assert_allclose(model.predict(X), stored[folder.name], atol=2e-3)


@folders("series-results-*")
def test_stored_results_of_a_series_open_whole_and_draw(folder):
    stored = dk.read_results(folder)
    true, predicted = (stored.predictions[name] for name in ("target", "predicted"))
    assert stored.summary["mean"][0] == pytest.approx(r2_score(true, predicted))
    assert set(stored.tables) == {path.stem for path in folder.glob("tables/*.csv")}
    assert len(stored.plot()) == 5


def test_the_current_formats_and_every_stage_are_stored():
    assert (STORED / f"results-{results.FORMAT_VERSION}").is_dir()
    assert (STORED / f"from-file-{model_files.FORMAT_VERSION}").is_dir()
    models = {path.name for path in STORED.glob("models-*/*/")}
    models |= {path.name.partition("-")[2] for path in STORED.glob("numbers-*/*/")}
    assert models == {
        name for kind in ("selector", "denoiser", "decoder") for name in built_in(kind)
    }


def test_a_stage_may_change_its_insides(install, tmp_path, monkeypatch):
    install(
        "versioned",
        """
        class Nearest(dk.Decoder):
            def fit(self, X, y):
                self.means = np.stack([X[y == label].mean(axis=0) for label in self.classes_])
                self.helper = lambda: "cannot be saved"

            def predict(self, X):
                return self.classes_[((X[:, None] - self.means) ** 2).sum(axis=(2, 3)).argmin(1)]

            def get_state(self):
                is_first = self.state_version == 1
                return {"means": self.means} if is_first else {"halves": self.means / 2}

            def set_state(self, state, version):
                self.means = state["means"] if version == 1 else 2 * state["halves"]

        @dk.hookimpl
        def decodekit_decoders():
            return {"nearest": Nearest}
        """,
    )
    trials = gaussian()
    model = dk.fit({"decoder": "nearest"}, data=trials)
    model.save(tmp_path / "old")
    with monkeypatch.context() as later:
        later.setattr(type(model.decoder), "state_version", 2)
        model.save(tmp_path / "new")
        for name in ("old", "new"):
            assert (dk.load_model(tmp_path / name).predict(trials) == model.predict(trials)).all()
    with pytest.raises(dk.DecodekitError, match="upgrade versioned"):
        dk.load_model(tmp_path / "new")
