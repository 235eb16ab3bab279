"""Models of continuous targets on new data. The conformance kit checks saving and streams."""

import numpy as np
import pandas as pd
import pytest

import decodekit as dk
from decodekit.testing import example_recording, example_values


@pytest.fixture(scope="module")
def named():
    data = example_recording()
    return dk.Recording(data.data, data.target, bin=0.05, channels=channels(range(8)))


def channels(numbers):
    return pd.DataFrame(index=[f"unit {number}" for number in numbers])


def test_stages_stream_as_they_predict_after_saving(named, tmp_path):
    spec = {"selector": {"type": "anova", "k": 6}, "preprocess": ["sqrt", "zscore"]}
    spec |= {"denoiser": {"type": "pca", "n_components": 4}, "decoder": "state_space"}
    dk.fit(spec, data=named).save(tmp_path / "model")
    model, X = dk.load_model(tmp_path / "model"), example_recording(seed=1).data[:, :80]
    stream = model.stream()
    pushed = np.hstack([stream.push(one) for one in X.T])
    assert pushed.shape == (2, 80) and stream.push(X[:, :0]).shape == (2, 0)
    np.testing.assert_allclose(pushed, model.predict(X), atol=1e-3)
    np.testing.assert_allclose(model.places_ @ model.predict_posterior(X), pushed, atol=1e-3)


def test_a_recording_is_matched_by_id_and_rebinned(named):
    model = dk.fit({"dataset": {"bin": 0.1}, "decoder": "kalman"}, data=named)
    X = example_recording(seed=1).data
    new = dk.Recording(
        np.vstack([X[::-1], X[:1]]), bin=0.05, channels=channels([*range(7, -1, -1), 9])
    )
    np.testing.assert_allclose(model.predict(new), model.predict(X.reshape(8, -1, 2).sum(axis=2)))


def test_an_unusable_bin_gets_nan_and_is_a_break(named):
    model, X = dk.fit({"decoder": "kalman"}, data=named), named.data.astype(float)
    X[2, 50] = np.nan
    predicted = model.predict(X)
    assert np.isnan(predicted[0]).nonzero()[0].tolist() == [50]
    np.testing.assert_allclose(predicted[:, 51:], model.predict(X[:, 51:]))
    coarse = dk.fit({"dataset": {"bin": 0.1}, "decoder": "kalman"}, data=named)
    predicted = coarse.predict(dk.Recording(X, bin=0.05, channels=named.channels))
    assert predicted.shape == (2, 300) and np.isnan(predicted[0]).nonzero()[0].tolist() == [25]


def test_data_of_another_kind_is_refused(named):
    model = dk.fit({"decoder": "wiener"}, data=named)
    for X, cause in ((named.data.T, "8 channels x time"), (named.data * 20, "multiples of 20")):
        with pytest.raises(dk.DecodekitError, match=cause):
            model.predict(X)
    with pytest.raises(dk.DecodekitError, match="gives no posteriors"):
        model.predict_posterior(named.data)
    assert model.predict(np.zeros((8, 1))).shape == (2, 1)


def test_trials_are_followed_one_by_one(tmp_path):
    data = example_recording()
    X, Y = (one.reshape(len(one), 30, 20).swapaxes(0, 1) for one in (data.data, data.target))
    np.savez(tmp_path / "train.npz", X=X, hand=Y)
    np.savez(tmp_path / "new.npz", X=X[:3])
    dataset = {"path": tmp_path / "train.npz", "data": "X", "axes": ["trial", "channel", "time"]}
    model = dk.fit({"dataset": dataset | {"dt": 0.05, "target": "hand"}, "decoder": "wiener"})
    predicted = model.predict(X[:3])
    np.testing.assert_allclose(predicted[2], model.predict(X[2]), atol=1e-5)
    table, _ = model.predict_file(tmp_path / "new.npz")
    assert list(table) == ["trial", "time", "hand_1", "hand_2"]
    np.testing.assert_allclose(table["hand_2"], predicted[:, 1].ravel())


def test_a_file_of_trials_needs_no_target(tmp_path):
    trials = example_values()
    np.savez(tmp_path / "train.npz", X=trials.data, rt=trials.target)
    np.savez(tmp_path / "new.npz", X=trials.data[:5])
    dataset = {"path": tmp_path / "train.npz", "data": "X", "axes": ["trial", "channel", "time"]}
    model = dk.fit({"dataset": dataset | {"dt": 0.05, "target": "rt"}, "decoder": "auto"})
    table, _ = model.predict_file(tmp_path / "new.npz")
    np.testing.assert_allclose(table["predicted"], model.predict(trials.data[:5]))
    np.testing.assert_allclose(
        model.stream().push(trials.data[0]), table["predicted"][:1], rtol=1e-5
    )
