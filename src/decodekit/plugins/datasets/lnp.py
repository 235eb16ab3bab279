"""A linear-nonlinear-Poisson model of V1."""

from typing import Annotated, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import ndtr

from decodekit import DecodekitError, Duration, Request, Trials, plugin
from decodekit.plugins.datasets._simulator import (
    BYTES_PER_COUNT,
    PoissonSimulator,
    bin_centres,
    finest_bin,
    interleaved,
    unit_rows,
)

PIXELS = 32
ENVELOPE_SD = PIXELS / 5
WAVELENGTH = PIXELS / 1.5
HALF_CONTRAST = 0.15
USUAL_PIXEL_NOISE = 0.11
USUAL_BIN = 0.05

Contrast = Annotated[float, Field(ge=0, le=1)]


@plugin
class Lnp(PoissonSimulator):
    """Simulated V1 units that see noisy gratings through Gabor filters.

    Trial columns are `orientation` (the label), `contrast` and `repeat`. Channel columns are
    `preferred` and `gain`.

    repeats: trials per orientation and contrast.
    n_classes: the number of orientations.
    directions: gratings drift and units prefer one direction, so labels repeat after 360 degrees
        instead of 180. `period: 360` turns this on too.
    spacing: degrees between neighbouring orientations. By default they fill the circle.
    contrasts: the grating contrasts, from 0 to 1.
    gain: the mean response to the preferred grating, in spikes per second.
    baseline: the spontaneous rate, in spikes per second.
    duration: the length of a trial.
    pixel_noise: the SD of the image noise that all units see, which limits information and adds
        a little correlation. By default 0.11, or none when `correlation` is 0.
    """

    citation: ClassVar[str] = "Kafashan et al. 2021, after Kanitscheider et al. 2015"

    n_channels: PositiveInt = 60
    repeats: PositiveInt = 30
    n_classes: Annotated[int, Field(ge=2, le=72)] = 8
    directions: bool = False
    spacing: PositiveFloat | None = None
    contrasts: Annotated[tuple[Contrast, ...], Field(min_length=1)] = (1.0,)
    gain: PositiveFloat = 20.0
    baseline: NonNegativeFloat = 2.0
    duration: Duration = 0.5
    pixel_noise: NonNegativeFloat | None = None

    def memory(self, request: Request) -> int:
        n_trials = self.repeats * self.n_classes * len(self.contrasts)
        n_bins = self.duration / finest_bin(request, USUAL_BIN)
        images = 4 * PIXELS**2 * (n_trials + 4 * self.n_channels)
        return int(BYTES_PER_COUNT * n_trials * self.n_channels * n_bins + images)

    def load(self, request: Request) -> Trials:
        period = 360.0 if self.directions or request.period == 360 else 180.0
        angles = self._angles(period)
        rng = self.trial_rng()
        conditions = interleaved(len(angles) * len(self.contrasts), self.repeats, rng)
        levels, codes = np.divmod(conditions, len(angles))
        table = {
            "orientation": angles[codes],
            "contrast": np.array(self.contrasts)[levels],
            "repeat": np.arange(len(codes)) // (len(codes) // self.repeats),
        }
        channels, filters = self._units(period)
        gratings = _gabors(angles, np.full(len(angles), float(period == 360)))
        drive = (gratings @ filters.T)[codes] * _saturated(table["contrast"])[:, None]
        rates = self.baseline + channels["gain"].to_numpy() * self._rectified(drive, filters, rng)
        bin = finest_bin(request, USUAL_BIN)
        if request.bin is None:  # whole bins must fill the trial
            bin = self.duration / max(1, round(self.duration / bin))
        n_bins = len(bin_centres(0, self.duration, bin))
        means = np.repeat(bin * rates[:, :, None], n_bins, axis=2)
        data = self.counts(means, 2 * np.pi * channels["preferred"].to_numpy() / period)
        return self.simulated_trials(
            data,
            table["orientation"],
            bin=bin,
            kind="counts",
            table=table,
            channels=channels,
            period=period,
        )

    def _angles(self, period: float) -> np.ndarray:
        angles = np.arange(self.n_classes) * (self.spacing or period / self.n_classes)
        if angles[-1] >= period:
            raise DecodekitError(
                f"{self.n_classes} orientations {self.spacing:g} degrees apart do not fit in "
                f"{period:g} degrees",
                key="spacing",
            )
        return angles.round(9)

    def _units(self, period: float) -> tuple[pd.DataFrame, np.ndarray]:
        rng = self.population_rng()
        preferred = np.arange(self.n_channels) * period / self.n_channels
        gains = self.gain * rng.lognormal(-np.log(3) / 2, np.log(3) ** 0.5, self.n_channels)
        motion = rng.uniform(0.1, 1, self.n_channels) * (period == 360)
        return pd.DataFrame({"preferred": preferred, "gain": gains}), _gabors(preferred, motion)

    def _rectified(
        self, drive: np.ndarray, filters: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        sd = self.pixel_noise
        if sd is None:
            sd = USUAL_PIXEL_NOISE if self.correlation else 0.0
        if sd == 0:
            return drive.clip(min=0)
        if self.noiseless:  # the mean of a rectified Gaussian
            z = drive / sd
            return drive * ndtr(z) + sd * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        pixels = rng.standard_normal((len(drive), filters.shape[1]), np.float32)
        return (drive + sd * (pixels @ filters.T.astype(np.float32))).clip(min=0)


def _gabors(degrees: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """Unit-length Gabors. `motion` weights a second frame, a quarter of a cycle later."""
    y, x = np.indices((PIXELS, PIXELS)).reshape(2, -1) - (PIXELS - 1) / 2
    theta = np.radians(degrees)[:, None]
    phase = 2 * np.pi * (x * np.cos(theta) + y * np.sin(theta)) / WAVELENGTH
    envelope = np.exp(-(x**2 + y**2) / (2 * ENVELOPE_SD**2))
    frames = [envelope * np.cos(phase)]
    if motion.any():
        frames.append(motion[:, None] * envelope * np.sin(phase))
    return unit_rows(np.hstack([frame - frame.mean(axis=1, keepdims=True) for frame in frames]))


def _saturated(contrast: np.ndarray) -> np.ndarray:
    """The Naka-Rushton response, scaled to 1 at full contrast."""
    return (1 + HALF_CONTRAST**2) * contrast**2 / (contrast**2 + HALF_CONTRAST**2)
