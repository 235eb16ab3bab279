import numpy as np

import decodekit as dk


def jittered(lags, noise):
    peaks = np.array([15, 25])[:, None] + lags[:, None, None]
    clean = np.exp(-(((np.arange(40) - peaks) / 3) ** 2))
    return clean + np.random.default_rng(len(lags)).normal(0, noise, clean.shape)


def test_new_trials_are_aligned_by_their_planted_lags():
    warp = dk.denoiser("shift_warp").fit(jittered(np.tile(np.arange(-4, 5), 8), 0.05))
    lags = np.array([-4, 0, 3, 1])
    assert warp.shifts(jittered(lags, 0.05)).tolist() == lags.tolist()
    np.testing.assert_allclose(warp.transform(jittered(lags, 0)), jittered(0 * lags, 0), atol=1e-4)


def test_shifts_match_an_exhaustive_search():
    X = np.random.default_rng(0).normal(5, 1, (30, 3, 21)).cumsum(axis=2) % 7
    warp = dk.denoiser("shift_warp", max_shift=0.3).fit(X[:5])
    lags = np.arange(-6, 7)
    templates = np.stack([warp.template_[:, (np.arange(21) - lag).clip(0, 20)] for lag in lags])
    errors = ((X[:, None] - templates) ** 2).sum(axis=(2, 3))
    assert warp.shifts(X).tolist() == lags[errors.argmin(axis=1)].tolist()


def test_one_bin_is_left_alone():
    X = np.random.default_rng(0).normal(size=(5, 3))
    np.testing.assert_array_equal(dk.denoiser("shift_warp").fit_transform(X), X)
