import numpy as np
import pytest
import pywt

import decodekit as dk
from decodekit.errors import DecodekitError


@pytest.mark.parametrize("mode", ["soft", "hard"])
@pytest.mark.parametrize("n_bins", [64, 67])
def test_universal_rule_matches_pywavelets(mode, n_bins):
    X = np.random.default_rng(0).normal(size=(30, 1, n_bins)) + 9 * (np.arange(n_bins) > 20)
    smooth, *details = pywt.wavedec(X, "sym4", level=3)
    threshold = np.sqrt(2 * np.log(n_bins) * details[-1].var(axis=0).mean())
    kept = [pywt.threshold(detail, threshold, mode) for detail in details]
    expected = pywt.waverec([smooth, *kept], "sym4")[:, :, :n_bins]
    wavelet = dk.denoiser("wavelet", family="sym4", level=3, rule="universal", mode=mode)
    np.testing.assert_allclose(wavelet.fit_transform(X), expected, atol=1e-9)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("family", ["haar", "db2", "sym8"])
@pytest.mark.parametrize("n_bins", [1, 2, 3, 7, 10, 33])
def test_trials_without_noise_come_back_at_any_length(family, n_bins):
    X = np.tile(np.random.default_rng(0).normal(size=(2, n_bins)), (4, 1, 1))
    np.testing.assert_allclose(dk.denoiser("wavelet", family=family, level=9).fit_transform(X), X)


@pytest.mark.parametrize("rule", ["bayes", "universal"])
def test_sparse_counts_come_nearer_their_rate(rule):
    rate = np.broadcast_to(0.2 + 0.15 * np.sin(np.linspace(0, 6, 45)), (60, 3, 45))
    X = np.random.default_rng(0).poisson(rate)
    denoised = dk.denoiser("wavelet", rule=rule).fit_transform(X)
    assert np.mean((denoised - rate) ** 2) < 0.4 * np.mean((X - rate) ** 2)


def test_an_unknown_family_names_the_nearest():
    with pytest.raises(DecodekitError, match="Did you mean 'haar'"):
        dk.denoiser("wavelet", family="har")
