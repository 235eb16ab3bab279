"""A model predicts data that fits it, and refuses the rest with the cause."""

from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from nwb_files import write_nwb

import decodekit as dk

RATES = 1 + 3 * np.random.default_rng(0).random((3, 12, 1))
FILE = {"data": "X", "axes": ["trial", "channel", "time"], "dt": 0.01, "label": "y"}


def counts(seed, n=60, bins=10):
    y = np.arange(n) % 3
    return np.random.default_rng(seed).poisson(RATES[y] * 10 / bins, (n, 12, bins)), y


def model_of_file(tmp_path, variables=None, **keys):
    X, y = counts(0)
    np.savez(tmp_path / "old.npz", X=X, y=y, **variables or {})
    dataset = FILE | {"path": tmp_path / "old.npz"} | keys
    dk.fit({"dataset": dataset, "decoder": "lda"}).save(tmp_path / "model")
    return dk.load_model(tmp_path / "model")


def predicted(model, tmp_path, **variables):
    np.savez(tmp_path / "new.npz", **variables)
    return model.predict_file(tmp_path / "new.npz")[0].set_index("trial")["predicted"]


@pytest.mark.parametrize("keys", [{}, {"window": [0, 0.05], "channels": {"id": {"max": 7}}}])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda X: np.concatenate([X[:, :1], X], axis=1), "12 channels, but this one has 13"),
        (lambda X: counts(1, bins=20)[0], "20 samples where the training file's had 10"),
        (lambda X: X / 0.1, "multiples of 10"),
        (lambda X: X / 0.3, "fractions"),
        (lambda X: X - X.mean(), "negative values"),
        (lambda X: np.round(X / 0.03), "times the size"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(tmp_path, keys, change, cause):
    model, (X, y) = model_of_file(tmp_path, **keys), counts(1)
    assert (predicted(model, tmp_path, X=X) == y).mean() > 0.8
    with pytest.raises(dk.DecodekitError, match=cause):
        predicted(model, tmp_path, X=change(X))


@pytest.mark.parametrize("wrap", [np.asarray, lambda X: dk.Trials(X, bin=0.01)])
def test_values_in_another_unit_are_refused_through_every_way_in(wrap):
    X, y = counts(0)
    volts = 1e-5 * (X - X.mean())
    for old, new in [(X, X * 100), (X / 0.3, X), (X * 10, X), (volts, 1e6 * volts[:1])]:
        model = dk.fit({"decoder": "lda"}, data=dk.Trials(old, y, bin=0.01))
        assert (model.predict(wrap(old)) == y).all()
        for method in (model.predict, model.predict_proba):
            with pytest.raises(dk.DecodekitError, match="not in the unit"):
                method(wrap(new))
    with pytest.raises(dk.DecodekitError, match="fitted on counts"):
        dk.fit({"decoder": "lda"}, data=dk.Trials(X, y)).stream().push(X[0] / 0.3)


def test_quiet_single_and_expected_counts_are_predicted():
    X, y = counts(0)
    model = dk.fit({"decoder": "lda"}, data=dk.Trials(X, y, bin=0.01))
    quiet = np.random.default_rng(0).poisson(0.05, X.shape)
    for trials in (quiet, 0 * X, *X[:, None]):
        assert len(model.predict(trials)) == len(trials)
    means = dk.Trials(RATES.repeat(10, axis=2), bin=0.01, kind="counts")
    assert model.predict(means).tolist() == [0, 1, 2]


def test_extra_channels_are_ignored_where_there_are_ids(tmp_path):
    columns = {"channel": {"id": "unit"}}
    model, (X, y) = model_of_file(tmp_path, {"unit": range(12)}, columns=columns), counts(1)
    more = np.concatenate([X, np.where(y == 0, np.nan, 0)[:, None, None] + X[:, :1]], axis=1)
    assert predicted(model, tmp_path, X=more, unit=range(13)).tolist() == model.predict(X).tolist()
    with pytest.raises(dk.DecodekitError, match="several channels with id 3"):
        predicted(model, tmp_path, X=more, unit=[*range(12), 3])


def test_a_bad_channel_of_the_model_costs_only_its_trials(tmp_path):
    model, X = model_of_file(tmp_path), counts(1)[0].astype(float)
    X[:50, 3] = np.nan
    assert predicted(model, tmp_path, X=X).index.tolist() == list(range(50, 60))
    with pytest.raises(dk.DecodekitError, match="not finite in trials 0, 1"):
        model.predict(dk.Trials(X, bin=0.01))


def test_the_training_specs_filters_and_ids_apply(tmp_path):
    X, y = counts(1)
    own = {"ok": np.arange(60) < 30, "number": 100 + np.arange(60), "area": ["V1", "V4"] * 6}
    model = model_of_file(
        tmp_path,
        own,
        columns={"trial": {"ok": "ok", "id": "number"}, "channel": {"area": "area"}},
        trials={"ok": True, "label": [0, 1]},
        channels={"area": "V1"},
    )
    assert predicted(model, tmp_path, X=X, **own).index.tolist() == list(range(100, 130))
    labelled = predicted(model, tmp_path, X=X, y=y, **own)
    assert labelled.index.tolist() == [100 + i for i in range(30) if y[i] < 2]
    assert len(predicted(model, tmp_path, X=X, ok=own["ok"], area=own["area"])) == 30
    with pytest.raises(dk.DecodekitError, match=r"unknown variable 'ok'.*give `predict` a spec"):
        predicted(model, tmp_path, X=X, area=own["area"])
    with pytest.raises(dk.DecodekitError, match=r"lacks 6.*0 \(area is not V1\)"):
        predicted(model, tmp_path, X=X, **own | {"area": ["V4", "V1"] * 6})


def test_a_model_works_without_its_channel_table(tmp_path):
    pd.DataFrame({"id": range(12), "area": ["V1", "V4"] * 6}).to_csv(table := tmp_path / "c.csv")
    model = model_of_file(tmp_path, channel_table=table, channels={"area": "V4"})
    table.unlink()
    X = counts(1)[0]
    assert predicted(model, tmp_path, X=X).tolist() == model.predict(X[:, 1::2]).tolist()


def session(path, subject, n_units=3):
    rng = np.random.default_rng(0)
    trains = [np.sort(rng.uniform(0, 40, 400)) for _ in range(n_units)]
    write_nwb(path, 2.0 * np.arange(20), trains, trials={"side": np.arange(20) % 2})
    with h5py.File(path, "a") as file:
        file["general/subject/subject_id"] = subject
    return path


@pytest.mark.parametrize(
    ("new", "cause"), [(("B",), "subject A, but the data is from subject B"), (("A", 4), "has 4")]
)
def test_recurring_unit_ids_need_the_users_word(main, tmp_path, new, cause):
    keys = {"label": "side", "window": [0, 1], "bin": 0.5}
    model = dk.fit({"dataset": keys | {"path": session(tmp_path / "a.nwb", "A")}, "decoder": "lda"})
    model.save(tmp_path / "model")
    session(tmp_path / "b.nwb", *new)
    assert main("predict", "model", "a.nwb")[0] == 0
    status, _, error = main("predict", "model", "b.nwb")
    assert (status, cause in error) == (2, True)
    assert main("predict", "model", "b.nwb", "--same-channels")[0] == 0
    with pytest.raises(dk.DecodekitError, match=cause):
        model.predict(dk.load(tmp_path / "b.nwb", **keys))


def test_a_model_of_the_first_release_predicts_and_checks_what_it_can():
    model = dk.load_model(Path(__file__).parents[1] / "stored/models-1/lda")
    trials = dk.testing.example_trials(n_channels=4)
    assert (model.predict(trials) == trials.labels).mean() > 0.9
    with pytest.raises(dk.DecodekitError, match="fitted on counts"):
        model.predict(replace(trials, data=trials.data / 0.3, kind=None))
    with pytest.raises(dk.DecodekitError, match="has 9"):
        model.predict(dk.testing.example_trials(n_channels=9))
