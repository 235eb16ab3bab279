import numpy as np
import pytest
import torch

import decodekit as dk
from decodekit.plugins.denoisers.mecge import selective_scan

BASELINES = ["diffusion", "deepfilter", "fecam", "tcdae", "mecge"]


def waves(n_bins, n_trials=80):
    rng = np.random.default_rng(0)
    y = np.arange(n_trials) % 4
    clean = 5 + np.sin(np.linspace(0, 4, n_bins) + rng.uniform(0, 7, (4, 6, 1)))[y]
    return clean + rng.normal(size=clean.shape), y, clean


@pytest.mark.parametrize("name", BASELINES)
def test_defaults_halve_the_error_to_the_clean_signal(name):
    X, y, clean = waves(11)
    denoised = dk.denoiser(name).fit(X[:60], y[:60]).transform(X[60:])
    assert np.mean((denoised - clean[60:]) ** 2) < 0.5 * np.mean((X - clean) ** 2)
    # Returning the mean of all trials would also beat the noise, but tell no class from another.
    assert np.mean((denoised - clean[60:]) ** 2) < 0.9 * clean.var(axis=0).mean()


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("n_bins", [1, 2, 3, 9, 67])
def test_an_untrained_network_only_shrinks_at_any_length(name, n_bins):
    X, y, _ = waves(n_bins, n_trials=7)
    X[:, 0] = 0
    denoiser = dk.denoiser(name, epochs=1, batch_size=2, lr=1e-12)
    denoised, mean = denoiser.fit_transform(X, y), X.mean(axis=0)
    share = 1 if name == "diffusion" else denoiser.signal_share_
    np.testing.assert_allclose(denoised, mean + share * (X - mean), atol=1e-4)


def test_the_target_leaves_a_trials_own_noise_out():
    # A target that included the trial would teach the network to keep half of this noise.
    X = np.random.default_rng(0).normal(size=(400, 10, 4))
    assert dk.denoiser("fecam").fit_transform(X, np.arange(400) // 2).std() < 0.2


def test_more_reverse_steps_also_denoise():
    X, y, clean = waves(11)
    denoised = dk.denoiser("diffusion", steps=5).fit_transform(X, y)
    assert np.mean((denoised - clean) ** 2) < 0.6 * np.mean((X - clean) ** 2)


def test_the_scan_equals_its_closed_form():
    generator = torch.Generator().manual_seed(0)
    shapes = [(2, 6, 3), (2, 6, 3), (4, 3), (2, 6, 4), (2, 6, 4)]
    inputs, steps, rates, write, read = (torch.rand(s, generator=generator) for s in shapes)
    elapsed = steps.cumsum(1)[:, :, None] - steps.cumsum(1)[:, None]
    decay = (-rates * elapsed[:, :, :, None]).exp() * torch.ones(6, 6).tril()[:, :, None, None]
    expected = torch.einsum("btn,btsnf,bsn,bsf->btf", read, decay, write, inputs * steps)
    torch.testing.assert_close(selective_scan(inputs, steps, rates, write, read), expected)
