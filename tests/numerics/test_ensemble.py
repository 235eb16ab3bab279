import numpy as np
import pytest

from decodekit.plugins._numerics.ensemble.folds import held_out_sets
from decodekit.plugins._numerics.ensemble.pooling import log_class_prior, pool_weights
from decodekit.plugins._numerics.ensemble.prior import shrunk_means


def test_pooling_undoes_overconfidence_and_drops_a_useless_model():
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=5000)
    true = np.eye(3)[codes] + rng.normal(size=(2, 5000, 3))  # each is its own log likelihood
    evidence = np.stack([4 * true[0], true[1], rng.normal(size=(5000, 3))])
    np.testing.assert_allclose(pool_weights(evidence, codes, np.zeros(3)), [0.25, 1, 0], atol=0.06)


def test_the_class_prior_ignores_a_missing_trial_but_not_a_rare_class():
    np.testing.assert_allclose(np.exp(log_class_prior(np.array([10, 9]))), 0.5)
    np.testing.assert_allclose(np.exp(log_class_prior(np.array([180, 20]))), [0.9, 0.1], atol=0.01)


@pytest.mark.parametrize("turns", [None, np.arange(8) / 8])
def test_shrunk_means_recover_a_low_rank_signal(turns):
    rng = np.random.default_rng(1)
    tuning = np.cos(2 * np.pi * (np.arange(8)[:, None] / 8 - rng.random(30)))
    truth = np.hanning(12)[None, :, None, None] * tuning * 0.6
    sizes = rng.integers(3, 12, size=(1, 8))
    means = truth + rng.normal(size=truth.shape) / np.sqrt(sizes)[..., None]
    posterior, _ = shrunk_means(means, sizes, turns)
    assert np.mean((posterior - truth) ** 2) < 0.25 * np.mean((means - truth) ** 2)


@pytest.mark.parametrize("seed", range(20))
def test_inner_folds_are_disjoint_and_leave_every_class_in_training(seed):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(4), rng.integers(1, 12, size=4)))
    groups = rng.integers(1 + seed % 7, size=len(codes)) if seed % 2 else None
    held_out = held_out_sets(codes, groups)
    assert held_out.sum(axis=0).max() == 1
    assert all(set(codes[~held]) == set(codes) for held in held_out)


def test_inner_folds_keep_groups_whole():
    groups = np.repeat(list("abcdefgh"), 6)
    held_out = held_out_sets(np.arange(48) % 3, groups)
    assert held_out.any(axis=0).all()
    assert not any(set(groups[held]) & set(groups[~held]) for held in held_out)
