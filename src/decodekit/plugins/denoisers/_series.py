"""What the five baseline denoisers share: their input, their training target and their loss."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Self, TypeVar

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from decodekit import Denoiser, Size, plugin
from decodekit.plugins._network import Network, Share
from decodekit.plugins._numerics.shrinkage import within_class
from decodekit.plugins.denoisers._labelled import repeated_codes, varying

Layer = TypeVar("Layer", nn.Linear, nn.Conv1d, nn.Conv2d, nn.ConvTranspose1d)

STEPS_PER_EPOCH = 16
# Input values in one forward pass: hidden layers hold hundreds of times as many.
VALUES_PER_PASS = 2**13
# A channel is scaled by its noise SD, but by no less than this share of its total SD.
LEAST_SCALE = 0.1
LEAST_SIGNAL_SHARE = 0.05


def zeroed(layer: Layer) -> Layer:
    """An output layer that starts at zero, so that the untrained network is the identity."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


@plugin
class SeriesDenoiser(Network, Denoiser):
    """One network, series x bins to series x bins, that denoises every channel's time course.

    The target is the mean of the other training trials of the class. Its noise is independent of
    the input's, so the squared error is least where the output is the clean signal.

    epochs: the most rounds of 16 steps.
    batch_size: time courses in each step, each of a random trial and channel.
    """

    epochs: PositiveInt = 8
    batch_size: Annotated[int, Field(ge=2)] = 128
    lr: PositiveFloat = 5e-3
    validation: Share = 0.0

    largest_gradient = 1.0
    needs_trials = True

    def denoised(self, module: Any, series: Tensor) -> Tensor:
        """The network's output, times the share of the input that is signal.

        A network that had to learn this shrinkage would drown a weak signal in its own errors.
        """
        return self.signal_share_ * module(series)

    def loss(self, module: Any, series: Tensor, targets: Tensor) -> Tensor:
        return nn.functional.mse_loss(self.denoised(module, series), targets)

    def memory(self, size: Size) -> int:
        """An item of a batch is one channel's time course."""
        passes = replace(size, trials=self.batch_size)
        return super().memory(passes) + 7 * size.bytes

    def fit(self, X: np.ndarray, y: Any = None, info: Any = None) -> Self:
        codes = repeated_codes(y)
        sizes = np.bincount(codes)
        residuals = within_class(X, codes)
        squares = np.einsum("nct,nct->c", residuals, residuals, dtype=float)[:, None]
        noise_sd = np.sqrt(squares / ((len(X) - len(sizes)) * X.shape[2]))
        self.fit_scaling(X)
        self.varies_ = varying(X)
        self.mean_ = X.mean(axis=0, dtype=float)
        self.sd_ = np.maximum(noise_sd, LEAST_SCALE * self.sd_)
        # A trial is n / (n - 1) times as far from the others' mean as from its class's.
        residuals *= (sizes / np.maximum(sizes - 1, 1))[codes, None, None]
        # Centring on a mean that holds the trial would leave its noise in the target, negated.
        residuals *= 1 - 1 / len(X)
        trials, targets = self.scaled(X, info.device), self.scaled(X - residuals, info.device)
        share = (trials * targets).mean() / (trials * trials).mean().clamp(min=1e-12)
        self.signal_share_ = max(share.item(), LEAST_SIGNAL_SHARE)
        channels = np.flatnonzero(self.sd_) if self.sd_.any() else [0]

        def sampler(rows: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[Tensor, ...]]:
            rows = rows[sizes[codes[rows]] > 1]
            for _ in range(STEPS_PER_EPOCH):
                yield tuple(
                    torch.tensor(rng.choice(of, self.batch_size)) for of in (rows, channels)
                )

        self.learn(lambda net, at: self.loss(net, trials[at], targets[at]), codes, info, sampler)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        def noise(trials: Tensor) -> Tensor:
            passes = trials.flatten(0, 1).split(max(1, VALUES_PER_PASS // X.shape[2]))
            return trials - torch.cat(
                [self.denoised(self.module_, series) for series in passes]
            ).view_as(trials)

        return X - self.outputs(X, noise) * (self.sd_ * self.varies_).astype(X.dtype)
