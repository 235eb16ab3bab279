"""Results and models of every format version must keep opening. Never regenerate a folder here.

They were made from `example_trials()`, which is simulated; `expected.npz` holds those trials and
what each model said about them.
"""

from pathlib import Path

import numpy as np
import pytest
from support import built_in

import decodekit as dk
from decodekit.core.model import files as model_files
from decodekit.core.results import results
from decodekit.testing import output

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("folder", sorted(STORED.glob("models-*/*/")), ids=lambda path: path.name)
def test_a_stored_model_gives_its_stored_output(folder):
    model, stored = dk.load_model(folder), np.load(folder.parent / "expected.npz")
    expected, actual = stored[folder.name], output(model.decoder, model.transform(stored["X"]))
    np.testing.assert_allclose(actual, expected, atol=1e-3 * abs(expected).max())


@pytest.mark.parametrize("folder", sorted(STORED.glob("results-*")), ids=lambda path: path.name)
def test_stored_results_open_whole_and_draw(folder):
    stored = dk.read_results(folder)
    hits = stored.predictions.query("analysis == 'score'").eval("label == predicted")
    assert stored.summary["mean"][0] == hits.mean()
    assert set(stored.tables) == {path.stem for path in folder.glob("tables/*.csv")}
    assert stored.plot("sliding")


def test_the_current_formats_are_stored_for_every_stage():
    assert (STORED / f"results-{results.FORMAT_VERSION}").is_dir()
    models = {path.name for path in STORED.glob(f"models-{model_files.FORMAT_VERSION}/*/")}
    assert models == {
        name for kind in ("selector", "denoiser", "decoder") for name in built_in(kind)
    }
