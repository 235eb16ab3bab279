"""Missing values, saturated trials and mixed units."""

import json
from itertools import combinations

import numpy as np
import pytest
from support import accuracy, built_in, classifiers, gaussian, quick

import decodekit as dk
from decodekit.core.data.selection import least_loss
from decodekit.numerics.saturation import saturated


def most_cells(missing):
    """By trying every set of channels."""
    count = missing.shape[1]
    sets = (list(some) for k in range(count) for some in combinations(range(count), k + 1))
    return max(len(some) * (~missing[:, some].any(axis=1)).sum() for some in sets)


@pytest.mark.parametrize("seed", range(20))
def test_channels_that_fail_over_time_and_lost_trials_cost_the_least_possible(seed):
    rng = np.random.default_rng(seed)
    missing = np.arange(40)[:, None] >= rng.integers(1, 80, 7)
    missing[rng.integers(1, 40, 3)] = True
    trials, channels = least_loss(missing)
    assert not missing[~trials][:, ~channels].any()
    assert (~trials).sum() * (~channels).sum() == most_cells(missing)


@pytest.mark.parametrize(
    ("n_bad", "shape", "line"),
    [
        (160, [200, 11, 4], "Excluded 1 channel (5): NaN or infinite values in too many trials."),
        (2, [198, 12, 4], "Excluded 2 trials (0, 1): NaN or infinite values in the window."),
    ],
)
def test_run_drops_whichever_loses_less_and_says_so(main, tmp_path, n_bad, shape, line):
    trials = gaussian(n=210, channels=12)
    trials.data[:n_bad, 5, 1] = np.nan
    np.savez(tmp_path / "a.npz", X=trials.data, y=trials.labels)
    dataset = {"path": "a.npz", "data": "X", "axes": ["trial", "channel", "time"], "dt": 0.1}
    dataset |= {"label": "y", "trials": {"id": {"max": 199}}}
    (tmp_path / "a.yaml").write_text(json.dumps({"dataset": dataset, "decoder": "lda"}))
    output = main("run", "a.yaml", "--no-report")[1]
    assert [one for one in output.splitlines() if one.startswith("Excluded")] == [line]
    assert dk.read_results(tmp_path / "results/a").record["datasets"][0]["shape"] == shape


def test_filters_that_were_applied_on_loading_get_no_note():
    trials = dk.load("lnp", trials={"repeat": {"max": 19}}, channels={"id": {"min": 5}})
    assert dk.run({"decoder": "lda"}, data=trials).notes == []


def poisson(seed=0):
    rng = np.random.default_rng(seed)
    y = rng.choice(4, 400, p=[0.4, 0.3, 0.2, 0.1])
    rates = np.exp(rng.normal(0, 1, (1, 40, 1)) + rng.normal(0, 0.15, (4, 40, 1)))
    return rng.poisson(rates[y], (400, 40, 5)).astype(float), y


@pytest.mark.parametrize(
    ("where", "value"), [(np.s_[7], 255), (np.s_[7, :15, 2], 65535), (np.s_[7], -32768)]
)
def test_a_saturated_trial_is_named_and_costs_auto_under_a_point(where, value):
    X, y = poisson()
    clean = dk.run({"decoder": "auto"}, data=dk.Trials(X.copy(), y))
    X[where] = value
    results = dk.run({"decoder": "auto"}, data=dk.Trials(X, y))
    assert clean.notes == []
    assert "many channels: 7." in results.notes[0]
    assert accuracy(results) > accuracy(clean) - 0.01


@pytest.mark.parametrize("seed", range(5))
def test_sparse_and_heavy_tailed_data_is_not_saturated(seed):
    rng, shape = np.random.default_rng(seed), (500, 30, 10)
    calcium = rng.lognormal(size=shape) * (rng.random(shape) < 0.02)
    for X in (rng.poisson(0.003, shape), rng.standard_t(3, shape), calcium, np.zeros(shape)):
        assert not saturated(X).any()


def test_auto_keeps_a_rare_class_with_a_huge_response():
    X, y = poisson()
    X[:8], y[:8] = X[:8] + 1000, 4
    assert (dk.decoder("auto").fit(X, y).predict(X[:8]) == 4).all()


def sensors(units, typed=True):
    """Simulated MEG and EEG, in single precision. Only the MEG has signal."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(80) % 4)
    X = 6 + rng.normal(size=(80, 12, 8))
    X[:, :8] += 0.4 * rng.normal(size=(4, 8, 1))[y]
    channels = {"rf_overlap": np.ones(12)}
    if typed:
        channels["type"] = np.repeat(["mag", "grad", "eeg"], 4)
    data = (X * np.repeat(units, 4)[:, None]).astype(np.float32)
    return dk.Trials(data, 90 * y, bin=0.01, period=360, channels=channels)


def assert_units_do_not_matter(spec, typed=True):
    spec = {"decoder": "lda", "cv": {"folds": 2}} | spec
    units = [(1, 1, 1), (1e-13, 3e-12, 1e-5)] if typed else [(1, 1, 1e-8), (1e-13, 1e-13, 1e-5)]
    plain, mixed = (dk.run(spec, data=sensors(unit, typed), jobs=1) for unit in units)
    np.testing.assert_allclose(mixed.summary["mean"], plain.summary["mean"], rtol=1e-3)


@pytest.mark.parametrize(
    ("kind", "name"),
    [(k, n) for k in ("selector", "denoiser") for n in built_in(k)]
    + [("decoder", n) for n in classifiers() if n != "pid"],
)
def test_no_stage_depends_on_the_units_of_channel_types(kind, name):
    few = {"n_components": 3} if name == "pca" else {}
    assert_units_do_not_matter({kind: {"type": name, **quick(kind, name), **few}})


def test_nor_do_analyses_or_scikit_learn_estimators(install):
    source = """
        from sklearn.decomposition import PCA
        from sklearn.neighbors import NearestCentroid

        @dk.hookimpl
        def decodekit_decoders():
            return {"nearest": NearestCentroid}

        @dk.hookimpl
        def decodekit_denoisers():
            return {"flat_pca": PCA}
    """
    install("plain", source)
    angles = {"type": "correlations", "decoders": ["lda", "logistic"]}
    assert_units_do_not_matter({"decoder": "nearest", "analysis": ["score", angles, "information"]})
    assert_units_do_not_matter({"denoiser": {"type": "flat_pca", "n_components": 3}})


def test_units_without_types_are_told_by_their_size():
    spec = {"denoiser": {"type": "pca", "n_components": 4}}
    assert_units_do_not_matter(spec, typed=False)


def test_channels_in_one_unit_keep_their_sizes():
    X = np.random.default_rng(0).normal(size=(50, 4, 3)) * np.array([[1], [1], [1], [30]])
    info = dk.Trials(X, channels={"type": ["PT", "PT", "PT", "IT"]}).info()
    assert dk.denoiser("pca").fit(X, None, info).components_[0, 3] > 0.99
