"""DeCorrNet's speed: one fit, and a training step against forming each class's covariance."""

from unittest.mock import patch

import numpy as np
import torch
from common import show, timed

import decodekit as dk
from decodekit.plugins._numerics import decorrelation
from decodekit.plugins._numerics.training import Schedule, train

STEPS = 5


def trials(n_trials, n_channels, n_bins, n_classes):
    rng = np.random.default_rng(0)
    labels = np.arange(n_trials) % n_classes
    tuning = 0.3 * rng.standard_normal((n_classes, n_channels, 1))
    shared = rng.standard_normal((n_channels, 3)) @ rng.standard_normal((n_trials, 3, n_bins))
    return rng.poisson(np.exp(1 + tuning[labels] + 0.2 * shared)).astype(np.float32), labels


def through_covariance(A):
    covariance = A.mT @ A
    return covariance.square().sum((-2, -1)) - covariance.diagonal(0, -2, -1).square().sum(-1)


def step_time(denoiser, X, labels):
    """Seconds for a whole step (network, loss, gradient, update) on a batch of every class."""
    classes = torch.arange(labels.max() + 1)
    repeats = denoiser.batch_size // len(classes)
    batch = torch.stack([denoiser.scaled(X[labels == c][:repeats]) for c in classes.tolist()])
    module, schedule = denoiser.module_, Schedule(STEPS, batch_size=1, lr=1e-9, patience=1)

    def steps():
        train(module, lambda _: module.loss(batch, classes, True), [0], [], schedule, seed=0)

    return timed(steps, budget=4)[0] / STEPS


def main():
    X, labels = trials(560, 60, 10, 8)
    seconds, _ = timed(lambda: dk.denoiser("decorrnet").fit(X, labels))
    show([{"fit": "560 trials x 60 channels x 10 bins", "seconds": seconds, "target": "< 10"}])

    rows = []
    for n_classes, n_bins in ((2, 1), (8, 1), (2, 10), (8, 10), (31, 10)):
        X, labels = trials(160, 1000, n_bins, n_classes)
        denoiser = dk.denoiser("decorrnet", epochs=1).fit(X, labels)
        gram = step_time(denoiser, X, labels)
        with patch.object(decorrelation, "off_diagonal_norm", through_covariance):
            covariance = step_time(denoiser, X, labels)
        rows.append(
            {
                "step at 1,000 neurons": f"{n_classes} classes, {n_bins} bins",
                "smaller Gram, s": gram,
                "covariance, s": covariance,
                "speed-up": covariance / gram,
                "target": ">= 5",
            }
        )
    show(rows)


if __name__ == "__main__":
    main()
