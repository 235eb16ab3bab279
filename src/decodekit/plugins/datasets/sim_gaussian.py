"""Gaussian responses whose Fisher information is known exactly."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from decodekit import Request, Trials, plugin
from decodekit.plugins.datasets._simulator import Simulator, interleaved, unit_rows


@plugin
class SimGaussian(Simulator):
    """Simulated Gaussian responses to two directions, with exactly known Fisher information.

    There is no time axis. The label is `direction`; the channel column `slope` is the derivative
    of each mean, per radian.

    spacing: degrees between the two directions.
    slope: the length of the vector of derivatives.
    decay: the n-th eigenvalue of the non-limiting covariance is 0.001 + n^-decay.
    limit: the information that an infinite population would reach, per squared radian. `null`
        removes the information-limiting correlations.
    """

    citation: ClassVar[str] = "Kafashan et al. 2021"

    n_channels: PositiveInt = 50
    repeats: PositiveInt = 200
    spacing: Annotated[float, Field(gt=0, le=180)] = 15.0
    slope: NonNegativeFloat = 20.0
    decay: NonNegativeFloat = 0.1
    limit: PositiveFloat | None = 20.0

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The derivative of the mean per radian, and the noise covariance."""
        rng, count = self.population_rng(), self.n_channels
        slopes = self.slope * unit_rows(rng.standard_normal((1, count)))[0]
        axes = np.linalg.qr(rng.standard_normal((count, count))).Q
        covariance = axes * (0.001 + np.arange(1.0, count + 1) ** -self.decay) @ axes.T
        return slopes, covariance + np.outer(slopes, slopes) / (self.limit or np.inf)

    def information(self) -> float:
        """The exact linear Fisher information, per squared radian."""
        slopes, covariance = self.moments()
        return float(slopes @ np.linalg.solve(covariance, slopes))

    def memory(self, request: Request) -> int:
        return 8 * self.n_channels * (6 * self.n_channels + 8 * self.repeats)

    def load(self, request: Request) -> Trials:
        rng = self.trial_rng()
        codes = interleaved(2, self.repeats, rng)
        slopes, covariance = self.moments()
        data = np.outer((codes - 0.5) * np.radians(self.spacing), slopes)
        if not self.noiseless:
            data += rng.standard_normal(data.shape) @ np.linalg.cholesky(covariance).T
        directions = codes * self.spacing
        return self.simulated_trials(
            data,
            directions,
            kind="continuous",
            table={"direction": directions, "repeat": np.arange(len(codes)) // 2},
            channels={"slope": slopes},
            period=360.0,
            notes=(f"The exact linear Fisher information is {self.information():.6g} per rad^2.",),
        )
