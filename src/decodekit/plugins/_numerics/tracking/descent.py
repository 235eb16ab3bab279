"""Stochastic gradient descent, for both kinds of network."""

from typing import NamedTuple

import numpy as np

RAMP_STEPS, FEWEST_STEPS = 20, 30
MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.99


class Effort(NamedTuple):
    """How long to train: `usual_steps`, unless that is too many or too few passes over the data."""

    usual_steps: int
    least_epochs: int
    most_epochs: int

    def steps(self, steps_per_epoch: float) -> int:
        least, most = self.least_epochs * steps_per_epoch, self.most_epochs * steps_per_epoch
        return max(int(np.clip(self.usual_steps, least, most)), FEWEST_STEPS)


class AdamW:
    """Moves parameters in place, at a learning rate that rises briefly and then falls to 0."""

    def __init__(
        self, parameters: list[np.ndarray], decays: list[float], rate: float, n_steps: int
    ) -> None:
        self._parameters, self._decays = parameters, decays
        self._rate, self._n_steps, self._done = rate, n_steps, 0
        self._moments = [np.zeros((2, *parameter.shape), np.float32) for parameter in parameters]

    def step(self, slopes: list[np.ndarray]) -> None:
        rate = self._rate * min((self._done + 1) / RAMP_STEPS, 1 - self._done / self._n_steps)
        self._done += 1
        unbiased_rate = rate * (1 - SQUARES_MOMENTUM**self._done) ** 0.5
        for parameter, decay, slope, (mean, square) in zip(
            self._parameters, self._decays, slopes, self._moments, strict=True
        ):
            slope += 1e-15  # the moments of a dead unit would decay into slow subnormal numbers
            mean += (1 - MOMENTUM) * (slope - mean)
            square += (1 - SQUARES_MOMENTUM) * (slope * slope - square)
            parameter *= 1 - rate * decay
            parameter -= unbiased_rate * mean / (np.sqrt(square) + 1e-8)
