import numpy as np
import pytest

import decodekit as dk
from decodekit.errors import DecodekitError
from decodekit.numerics.classes import codes_of
from decodekit.plugins._numerics.arrays import class_means
from decodekit.plugins.datasets.sim_gaussian import SimGaussian

SIMULATORS = ["lnp", "sim_center_out", "sim_gaussian", "sim_handwriting", "sim_v1v4"]


def simulate(name, **keys):
    return dk.load(name, **keys)


def residual_counts(trials):
    counts, codes = trials.data.sum(axis=2, dtype=float), codes_of(trials.labels)
    return counts - class_means(counts, codes)[codes]


def mean_correlation(trials):
    matrix = np.corrcoef(residual_counts(trials).T)
    return matrix[np.triu_indices(len(matrix), 1)].mean()


@pytest.mark.parametrize("name", SIMULATORS)
def test_a_seed_picks_trials_of_one_population(name):
    first, again, reseeded, other = (
        simulate(name, n_channels=16, repeats=3, **keys)
        for keys in ({}, {}, {"seed": 1}, {"population": 1})
    )
    assert first.simulated and first.data.shape[1] == 16
    assert (first.class_counts() == 3).all()
    np.testing.assert_array_equal(first.data, again.data)
    assert not np.array_equal(first.data, reseeded.data)
    assert first.channels.equals(reseeded.channels)
    assert not first.channels.equals(other.channels)


@pytest.mark.parametrize("name", SIMULATORS)
def test_noiseless_trials_are_the_expected_values(name):
    keys = {"n_channels": 8, "repeats": 400} | ({} if name == "sim_gaussian" else {"n_classes": 2})
    noisy, clean = simulate(name, **keys), simulate(name, noiseless=True, **keys)
    np.testing.assert_array_equal(noisy.labels, clean.labels)
    for label in np.unique(noisy.labels):
        error = (noisy.data - clean.data)[noisy.labels == label].sum(axis=2)
        assert (np.abs(error.mean(axis=0)) < 4.5 * error.std(axis=0) / 20).all()


@pytest.mark.parametrize("name", [name for name in SIMULATORS if name != "sim_gaussian"])
def test_any_bin_gives_the_same_rates(name):
    fine, coarse = (
        simulate(name, n_channels=16, repeats=1, noiseless=True, window=[0, 0.4], bin=bin)
        for bin in (0.001, 0.05)
    )
    assert fine.data.shape[2] == 400 and coarse.data.shape[2] == 8
    total = np.sum if fine.kind == "counts" else np.mean
    np.testing.assert_allclose(total(fine.data, axis=2), total(coarse.data, axis=2), 0.02, 1e-3)


@pytest.mark.parametrize("correlation", [0.1, 0.4])
def test_lnp_has_the_requested_correlation(correlation):
    trials = simulate("lnp", correlation=correlation, pixel_noise=0, repeats=100)
    assert mean_correlation(trials) == pytest.approx(correlation, rel=0.2)


def test_uncorrelated_lnp_is_independent_poisson():
    trials = simulate("lnp", correlation=0, repeats=200)
    fano = residual_counts(trials).var(axis=0) / trials.data.sum(axis=2).mean(axis=0)
    assert fano.mean() == pytest.approx(1, abs=0.03)
    assert mean_correlation(trials) == pytest.approx(0, abs=0.003)


@pytest.mark.parametrize("period", [180, 360])
def test_lnp_units_peak_at_their_preferred_angle(period):
    trials = simulate("lnp", period=period, n_classes=72, n_channels=12, repeats=1, noiseless=True)
    peaks = trials.labels[trials.data.sum(axis=2).argmax(axis=0)]
    np.testing.assert_allclose(peaks, trials.channels["preferred"], atol=period / 72)


def test_lnp_crosses_orientations_with_contrasts():
    trials = simulate("lnp", contrasts=[0.1, 1], n_classes=2, spacing=5, repeats=4, noiseless=True)
    sizes = trials.table.groupby(["orientation", "contrast"]).size()
    assert sizes.to_dict() == {(0, 0.1): 4, (0, 1): 4, (5, 0.1): 4, (5, 1): 4}
    faint = (trials.table["contrast"] < 1).to_numpy()
    assert trials.data[faint].mean() < 0.7 * trials.data[~faint].mean()


def test_lnp_refuses_orientations_that_wrap():
    with pytest.raises(DecodekitError, match="do not fit in 180"):
        simulate("lnp", n_classes=8, spacing=45)


def test_the_gaussian_limit_adds_in_series():
    free = SimGaussian(limit=None).information()
    assert SimGaussian(limit=20).information() == pytest.approx(1 / (1 / free + 1 / 20))


def test_center_out_is_tuned_only_after_the_cue():
    trials = simulate("sim_center_out", noiseless=True, repeats=1)
    assert np.ptp(trials.data[:, :, trials.times < 0], axis=0).max() == 0
    tuned = trials.channels["informative"].to_numpy()
    peaks = trials.labels[trials.data.sum(axis=2).argmax(axis=0)]
    assert np.median(np.cos(np.radians(peaks - trials.channels["preferred"]))[tuned]) > 0.9


def test_handwriting_repeats_differ_by_tempo_and_block():
    def spread(**keys):
        trials = simulate("sim_handwriting", noiseless=True, n_classes=2, repeats=6, **keys)
        return np.ptp(trials.data[trials.labels == "a"], axis=0).max()

    assert spread(tempo_jitter=0, drift=0) == 0
    assert spread(tempo_jitter=0) > 0 and spread(drift=0) > 0


def test_only_informative_electrodes_tell_shapes_apart():
    trials = simulate("sim_v1v4", noiseless=True, repeats=1)
    channels = trials.channels
    assert channels["area"].value_counts().to_dict() == {"V1": 896, "V4": 128}
    assert channels["array"].nunique() == 16
    np.testing.assert_array_equal(np.ptp(trials.data, axis=0).any(axis=1), channels["informative"])
    overlapping = channels["rf_overlap"] >= 0.5
    assert not channels["informative"][~overlapping].any()
    assert 0.2 < channels["informative"][overlapping].mean() < 0.3


def test_v1_responds_before_v4():
    trials = simulate("sim_v1v4", noiseless=True, repeats=1, n_channels=128)
    assert (trials.start, trials.stop) == (-0.3, 1.2)
    for area, latency in {"V1": 0.06, "V4": 0.09}.items():
        course = trials.data[:, (trials.channels["area"] == area).to_numpy()].mean(axis=(0, 1))
        assert trials.times[np.flatnonzero(course)[0]] == pytest.approx(latency)
        assert course[trials.times > 0.85].max() > course[trials.times == 0.8]  # offset transient


def test_a_v1v4_window_is_a_crop_of_the_whole_trial():
    whole = simulate("sim_v1v4", n_channels=16, repeats=1)
    part = simulate("sim_v1v4", n_channels=16, repeats=1, window=[0.05, 0.3])
    np.testing.assert_allclose(part.data, whole.data[:, :, 35:60], atol=1e-5)
