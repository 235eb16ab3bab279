"""Cosine-tuned motor cortex during centre-out reaches."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.special import expit

from decodekit import Request, Trials, plugin
from decodekit.plugins.datasets._simulator import (
    BYTES_PER_COUNT,
    Correlation,
    PoissonSimulator,
    bin_centres,
    finest_bin,
    interleaved,
)

START, STOP, USUAL_BIN = -0.5, 1.0, 0.05
PEAK_TIME, PEAK_JITTER, BURST_SD = 0.35, 0.05, 0.12


@plugin
class SimCenterOut(PoissonSimulator):
    """Simulated motor cortex during centre-out reaches, from -0.5 to 1 s around the go cue.

    Nothing is tuned before the cue. A burst with the movement is followed by weaker tuning while
    the target is held. Trial columns are `direction` (the label), `peak_time` and `repeat`; channel
    columns are `preferred`, `depth` and `informative`.

    n_classes: the number of evenly spaced targets.
    depth: the mean depth of tuning, in log rate.
    """

    n_channels: PositiveInt = 48
    repeats: PositiveInt = 25
    n_classes: Annotated[int, Field(ge=2, le=72)] = 8
    correlation: Correlation = 0.1
    depth: Annotated[PositiveFloat, Field(le=3)] = 0.8

    def memory(self, request: Request) -> int:
        n_bins = (STOP - START) / finest_bin(request, USUAL_BIN)
        return int(
            (BYTES_PER_COUNT + 16) * self.repeats * self.n_classes * self.n_channels * n_bins
        )

    def load(self, request: Request) -> Trials:
        rng, count = self.population_rng(), self.n_channels
        preferred = rng.uniform(0, 360, count)
        informative = np.arange(count) % 4 != 3
        depth = self.depth * rng.uniform(0.3, 1.7, count) * informative
        baseline = rng.lognormal(np.log(10), 0.6, count)
        lead = rng.normal(0, 0.04, count)

        rng = self.trial_rng()
        codes = interleaved(self.n_classes, self.repeats, rng)
        directions = (codes * 360 / self.n_classes).round(9)
        peak_times = PEAK_TIME + PEAK_JITTER * rng.standard_normal(len(codes))
        bin = finest_bin(request, USUAL_BIN)
        times = bin_centres(START, STOP, bin)
        lag = times - peak_times[:, None, None] + lead[:, None]
        course = np.maximum(np.exp(-((lag / BURST_SD) ** 2) / 2), 0.3 * expit(lag / BURST_SD))
        tuning = 0.3 + depth * np.cos(np.radians(directions[:, None] - preferred))
        means = bin * baseline[:, None] * np.exp(tuning[:, :, None] * course * (times > 0))
        repeat = np.arange(len(codes)) // self.n_classes
        return self.simulated_trials(
            self.counts(means, np.radians(preferred)),
            directions,
            bin=bin,
            start=START,
            kind="counts",
            table={"direction": directions, "peak_time": peak_times, "repeat": repeat},
            channels={"preferred": preferred, "depth": depth, "informative": informative},
            period=360.0,
        )
