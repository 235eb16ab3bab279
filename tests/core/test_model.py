import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from support import gaussian

import decodekit as dk

SPEC = {
    "selector": {"type": "anova", "k": {"tune": [2, 5]}},
    "denoiser": "smooth",
    "decoder": "lda",
}


def named(trials, order):
    return dk.Trials(
        trials.data[:, order],
        trials.labels,
        bin=0.1,
        channels=pd.DataFrame(index=[f"e{i}" for i in order]),
    )


def test_channels_are_matched_by_id(tmp_path):
    trials = gaussian()
    dk.fit(SPEC, data=named(trials, list(range(6)))).save(tmp_path / "model")
    model = dk.load_model(tmp_path / "model")
    expected = model.predict(trials.data)
    assert (expected == trials.labels).mean() > 0.8
    assert model.predict(named(trials, [5, 3, 1, 0, 2, 4])).tolist() == expected.tolist()
    with pytest.raises(dk.DecodekitError, match="lacks 1 of the model's channels: e4"):
        model.predict(named(trials, [0, 1, 2, 3, 5]))


@pytest.mark.parametrize("decoder", ["lda", {"type": "cnn", "epochs": 3}])
@pytest.mark.parametrize("denoiser", ["pca", "smooth"])
def test_a_stream_equals_predict_on_the_latest_window(decoder, denoiser):
    spec = {"selector": {"type": "anova", "k": 5}, "denoiser": denoiser, "decoder": decoder}
    model = dk.fit(spec, data=gaussian(bins=12))
    signal, stream, seen = np.random.default_rng(1).normal(size=(6, 80)), model.stream(), 0
    for size in [5, 6, 1, 1, 3, 30, 2, 12, 7]:
        decision = stream.push(signal[:, seen : (seen := seen + size)])
        if seen < 12:
            assert decision is None
        else:
            assert decision.tolist() == model.predict(signal[None, :, seen - 12 : seen]).tolist()


def test_a_model_is_one_row():
    with pytest.raises(dk.DecodekitError, match="this spec has 2"):
        dk.fit({"decoder": ["lda", "ridge"]}, data=gaussian())


def test_saving_replaces_nothing_but_a_model(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(dk.DecodekitError, match="not a model"):
        dk.fit(SPEC, data=gaussian()).save(tmp_path)


def test_pickled_arrays_are_refused(tmp_path):
    dk.fit(SPEC, data=gaussian()).save(tmp_path)
    np.savez(tmp_path / "arrays.npz", a0=np.array([{}], object))
    with pytest.raises(dk.DecodekitError, match="damaged"):
        dk.load_model(tmp_path)


@pytest.mark.parametrize("new", ["new.npz", "new.npy"])
def test_fit_and_predict_from_the_command_line(main, tmp_path, new):
    trials = gaussian(signal=3)
    np.savez(tmp_path / "old.npz", X=trials.data[:60], y=trials.labels[:60])
    np.savez(tmp_path / "new.npz", X=trials.data[60:])  # without labels
    np.save(tmp_path / "new.npy", trials.data[60:, :, 1:3].mean(axis=2))
    dataset = {"path": "old.npz", "data": "X", "axes": ["trial", "channel", "time"], "dt": 0.1}
    dataset |= {"columns": {"trial": {"y": "y"}}, "label": "y", "window": [0.1, 0.3], "bin": 0.2}
    (tmp_path / "a.yaml").write_text(json.dumps({"dataset": dataset, "decoder": "lda"}))
    assert main("fit", "a.yaml", "--out", "model")[0] == 0
    status, output, error = main("predict", "model", new)
    assert (status, error) == (0, "")
    assert pd.read_csv(io.StringIO(output))["predicted"].tolist() == trials.labels[60:].tolist()


def test_a_model_trains_on_the_trials_that_cv_allows():
    trials = gaussian(signal=0.3)
    spec = {"denoiser": "zscore", "decoder": "warp_knn"}  # which keeps its training trials

    def fitted(**cv):
        model = dk.fit(spec | {"cv": cv}, data=trials)
        return np.bincount(model.decoder.codes_).tolist(), model.stages[0].mean_

    assert fitted()[0] == [30] * 3
    assert fitted(per_class=5)[0] == [5] * 3
    sizes, mean = fitted(calibration=0.2)
    aside = dk.validate(spec | {"cv": {"calibration": 0.2}}, data=trials).studies[0].splitter
    assert sizes == [24] * 3
    np.testing.assert_allclose(mean, trials.data[aside.splits[0].calibration].mean(axis=0))
    with pytest.raises(dk.DecodekitError, match="fewer than 31 trials"):
        fitted(per_class=31)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_decision_function_is_scikit_learns(classes):
    trials = gaussian(classes=classes)
    pipeline = make_pipeline(dk.selector("anova", k=3), dk.decoder("svm"))
    expected = pipeline.fit(trials.data, trials.labels).decision_function(trials.data)
    model = dk.fit({"selector": {"type": "anova", "k": 3}, "decoder": "svm"}, data=trials)
    np.testing.assert_allclose(model.decision_function(trials), expected)
    assert expected.ndim == classes - 1
