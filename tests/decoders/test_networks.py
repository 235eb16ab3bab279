import numpy as np
import pytest
import torch
from torch import nn

import decodekit as dk
from decodekit.core.data.info import Info
from decodekit.core.data.view import TrialView
from decodekit.errors import DecodekitError
from decodekit.plugins._numerics.batches import has_bfloat16
from decodekit.plugins._numerics.training import seeded
from decodekit.plugins.decoders.cnn import CnnModule
from decodekit.plugins.decoders.gru import GruModule
from decodekit.plugins.decoders.timesnet import TimesBlock

NETWORKS = ["cnn", "gru", "mlp", "moderntcn", "timesnet", "itransformer"]


def planted(n_trials, n_channels=12, n_bins=6, n_classes=3):
    """Each class raises its own channels. The best possible accuracy is near 1."""
    y = np.arange(n_trials) % n_classes
    X = np.random.default_rng(0).normal(size=(n_trials, n_channels, n_bins))
    return X + (np.arange(n_channels) % n_classes == y[:, None])[:, :, None], y


def size(module):
    return sum(parameter.numel() for parameter in module.parameters())


@pytest.mark.parametrize("name", NETWORKS)
def test_defaults_learn_from_few_trials_in_volts_with_a_silent_channel(name):
    X, y = planted(180)
    X = 1e-6 * X + 1e-3
    X[:, 0] = 0.3
    assert dk.decoder(name).fit(X[:90], y[:90]).score(X[90:], y[90:]) > 0.85


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("shape", [(2, 1, 1), (3, 2, 2), (9, 1, 19)])
def test_tiny_inputs_work(name, shape):
    X, y = planted(*shape, n_classes=2)
    probabilities = dk.decoder(name, epochs=1, batch_size=1).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), np.ones(len(X)))


def test_the_papers_parameter_counts():
    X, y = planted(10, 1024, 1, 10)
    fits = [("cnn", {}), ("gru", {}), ("gru", {"width": 256, "layers": 4})]
    sizes = [size(dk.decoder(name, epochs=1, **more).fit(X, y).module_) for name, more in fits]
    assert sizes == [105_066, 1_481_738, 5_522_442]


def test_cnn_is_the_plain_stack_of_layers():
    with seeded(0):
        module, x = CnnModule(5, 3, 4, 3, 0), torch.randn(6, 5, 9)
    plain = nn.Sequential()
    for convolution, norm in zip(module.convolutions, module.norms, strict=True):
        plain.extend([convolution, nn.ReLU(), norm])
    torch.testing.assert_close(module(x), module.readout(plain(x).mean(2)))


@pytest.mark.parametrize("n_bins", [1, 7])
def test_gru_trains_with_the_gradients_of_torchs_own(n_bins):
    with seeded(0):
        module, x = GruModule(5, 3, 4, 2, 0), torch.randn(6, 5, n_bins)
    scores = [module.train()(x), module.eval()(x)]
    torch.testing.assert_close(*scores)
    weights = list(module.parameters())
    torch.testing.assert_close(*(torch.autograd.grad(s.sin().sum(), weights) for s in scores))


def test_timesnet_folds_each_trial_by_its_own_period():
    with seeded(0):
        block = TimesBlock(2, 1, 3)
    periods = [4, 12]
    x = torch.stack([(2 * torch.pi * torch.arange(24) / p).sin() for p in periods])
    x = x[:, :, None].expand(-1, -1, 2)

    def inception(layer, image):
        outputs = [
            nn.functional.conv2d(image, w, layer.bias, padding="same") for w in layer.weights
        ]
        return torch.stack(outputs).mean(0)

    for trial, period, result in zip(x, periods, block(x), strict=True):
        hidden = nn.functional.gelu(inception(block.first, trial.T.reshape(1, 2, -1, period)))
        torch.testing.assert_close(result, trial + inception(block.second, hidden).view(2, 24).T)


@pytest.mark.skipif(not has_bfloat16(), reason="this CPU has no bfloat16 instructions")
@pytest.mark.parametrize("name", ["cnn", "gru"])
def test_bfloat16_follows_float32(name):
    X, y = planted(60, 256)
    losses = [
        dk.decoder(name, epochs=4, dropout=0, precision=precision).fit(X + 1e3, y).history_["loss"]
        for precision in ("auto", "float32")
    ]
    assert losses[0] != losses[1]
    np.testing.assert_allclose(*losses, atol=0.02)


def test_a_view_gives_the_same_fit_and_is_never_read_whole():
    class Watched(TrialView):
        def __getitem__(self, trials):
            assert self.rows[trials].size < len(self) / 2
            return super().__getitem__(trials)

    X, y = planted(200)
    rows = np.arange(20, 200)
    fits = [dk.decoder("cnn", epochs=2).fit(data, y[rows]) for data in (Watched(X, rows), X[rows])]
    np.testing.assert_array_equal(*(fit.class_scores(X) for fit in fits))


def test_early_stopping_cannot_profit_from_trials_of_the_same_group():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 4)
    X, y = rng.normal(size=(40, 30, 1))[groups], groups % 2
    apart, mixed = (
        min(dk.decoder("mlp", lr=0.01).fit(X, y, Info(groups=g)).history_["validation_loss"])
        for g in (groups, None)
    )
    assert mixed < 0.1 < 0.5 < apart


def test_divergence_names_the_learning_rate():
    with pytest.raises(DecodekitError, match=r"diverged.*`lr`"):
        dk.decoder("mlp", lr=1e30).fit(*planted(30))


@pytest.mark.parametrize(("n_bins", "layers"), [(1, 3), (5, 3), (14, 3), (40, 3), (40, 1), (40, 4)])
def test_the_cnn_stream_equals_the_scores_of_the_latest_window(n_bins, layers):
    decoder = dk.decoder("cnn", epochs=3, layers=layers).fit(*planted(30, 4, n_bins))
    rng = np.random.default_rng(n_bins)
    signal = rng.normal(size=(4, 1500))
    stream, seen = decoder.stream(), 0
    for count in [1, 0, 2, 3, *rng.integers(0, n_bins + 3, 25), 2 * n_bins, 1, 1]:
        scores = stream.push(signal[:, seen : seen + count])
        seen += count
        if seen < n_bins:
            assert scores is None
        else:
            window = signal[None, :, seen - n_bins : seen]
            np.testing.assert_allclose(scores, decoder.class_scores(window)[0], atol=1e-4)
