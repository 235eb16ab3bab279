import numpy as np
import pytest
import torch
from torch import nn

from decodekit.core.data.view import TrialView
from decodekit.plugins._numerics import batches, training
from decodekit.plugins._numerics.temporal import ThreeTaps

NONE = np.array([], int)


def line():
    with training.seeded(0):
        return nn.Linear(1, 1)


def towards(module, targets):
    """The loss of a constant output, against each trial's target."""
    targets = torch.tensor(targets, dtype=torch.float32)
    return lambda rows: (module(torch.zeros(len(rows), 1))[:, 0] - targets[rows]).square().mean()


def test_the_weights_of_the_best_validation_epoch_are_kept():
    module = line()
    loss = towards(module, [10] * 4 + [3] * 2)
    schedule = training.Schedule(epochs=200, batch_size=4, lr=0.1, patience=5)
    history = training.train(module, loss, np.arange(4), np.array([4, 5]), schedule, seed=0)
    assert module.bias.item() == pytest.approx(3, abs=0.06)
    assert len(history["loss"]) == np.argmin(history["validation_loss"]) + 1 + 5


def test_without_validation_every_epoch_runs_and_named_terms_are_recorded():
    module = line()
    error = towards(module, [2] * 6)
    history = training.train(
        module,
        lambda rows: {"loss": error(rows), "bias": module.bias[0]},
        np.arange(6),
        NONE,
        training.Schedule(epochs=100, batch_size=3, lr=0.1, patience=1),
        seed=0,
    )
    assert set(history) == {"loss", "bias"}
    assert len(history["bias"]) == 100
    assert history["bias"][0] < history["bias"][-1] == pytest.approx(2, abs=0.01)


def test_a_loss_that_is_not_finite_is_an_error():
    module = line()
    schedule = training.Schedule(epochs=3, batch_size=2, lr=0.1, patience=1)
    with pytest.raises(training.Diverged, match="epoch 1"):
        training.train(module, towards(module, [1e30] * 2), np.arange(2), NONE, schedule, seed=0)


def test_seeding_repeats_and_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    assert torch.equal(line().weight, line().weight)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("seed", range(10))
def test_validation_takes_whole_groups_and_never_a_whole_class(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(12, size=120)
    codes = groups % 3 if seed % 2 else rng.integers(3, size=120)
    held = training.held_out(codes, groups, 0.25, rng)
    assert not set(groups[held]) & set(groups[~held])
    assert set(codes[~held]) == set(codes)
    assert 0.1 < held.mean() < 0.4


@pytest.mark.parametrize(
    ("share", "expected"), [(0, [0, 0, 0]), (0.2, [10, 2, 0]), (0.99, [49, 9, 0])]
)
def test_validation_is_stratified(share, expected):
    codes = np.repeat([0, 1, 2], [50, 10, 1])
    held = training.held_out(codes, None, share, np.random.default_rng(0))
    assert np.bincount(codes[held], minlength=3).tolist() == expected


@pytest.mark.parametrize("each_bin", [False, True])
def test_moments_match_numpy_despite_a_large_offset(each_bin):
    X = np.random.default_rng(0).normal(1e4, 1, (150, 4, 6)).astype(np.float32)
    X[:, 2] = 0.1
    mean, sd = batches.channel_moments(X, each_bin=each_bin)
    expected = X.mean(axis=0 if each_bin else (0, 2), keepdims=True, dtype=float)[0]
    np.testing.assert_allclose(mean, expected)
    np.testing.assert_allclose(sd[:, 0], (X - expected).std(axis=(0, 2)), atol=1e-5)
    assert sd[2] == 0


@pytest.mark.parametrize("chunk_values", [1, 40, 2**18])
def test_the_feeder_reads_a_view_of_integers_in_any_chunk_size(monkeypatch, chunk_values):
    monkeypatch.setattr(batches, "CHUNK_VALUES", chunk_values)
    rng = np.random.default_rng(0)
    data = rng.poisson(3, (20, 5, 4)).astype(np.uint8)
    view = TrialView(data, np.arange(3, 18), np.array([0, 2, 4]))
    mean, gain = rng.random((2, 3, 1))
    feed = batches.Feeder(view, mean, gain, torch.float32)
    for rows in (np.array([4, 0]), rng.permutation(15)[:7]):
        np.testing.assert_allclose(feed(rows), (view[rows] - mean) * gain, atol=1e-6)


@pytest.mark.parametrize("n_bins", [1, 2, 7])
def test_three_taps_matches_conv1d_and_its_gradients(n_bins):
    with training.seeded(0):
        x = torch.randn(3, 5, n_bins, requires_grad=True)
        weight = torch.randn(4, 5, 3, requires_grad=True)
    results = [ThreeTaps.apply(x.mT, weight).mT, nn.functional.conv1d(x, weight, padding=1)]
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(y.sin().sum(), (x, weight)) for y in results))
