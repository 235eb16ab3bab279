"""Multi-unit activity of Utah arrays in V1 and V4 while shapes are shown."""

from typing import Annotated, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveInt

from decodekit import Request, Trials, plugin
from decodekit.plugins.datasets._simulator import Simulator, bin_centres, interleaved
from decodekit.plugins.datasets._stimuli import SHAPES

START, OFFSET, STOP, USUAL_BIN = -0.3, 0.8, 1.2, 0.01
N_ARRAYS, V4_ARRAYS = 16, (1, 2)
# Seconds: the latency, and the time from it to the transient's peak.
DYNAMICS = {"V1": (0.06, 0.02), "V4": (0.09, 0.05)}
SUSTAINED, OFFSET_TRANSIENT = 0.45, 0.5
# The square in which the shapes are drawn, in degrees.
REGION_CENTRE, REGION_SIDE = np.array([2.5, -2.5]), 2.5
# Each shape on a 5 x 5 grid, top row first.
GLYPHS = {
    "I": "..#.. ..#.. ..#.. ..#.. ..#..",
    "U": "#...# #...# #...# #...# .###.",
    "A": "..#.. .#.#. #...# ##### #...#",
    "L": "#.... #.... #.... #.... #####",
    "T": "##### ..#.. ..#.. ..#.. ..#..",
    "V": "#...# #...# .#.#. .#.#. ..#..",
    "S": ".#### #.... .###. ....# ####.",
    "Y": "#...# .#.#. ..#.. ..#.. ..#..",
    "J": "....# ....# ....# #...# .###.",
    "square": "##### #...# #...# #...# #####",
}
GRID = 5
INFORMATIVE_SHARE, LEAST_OVERLAP = 0.25, 0.5
# Noise SDs: of a 10 ms bin, of an array's share of it, and of a channel's level in a trial.
NOISE_BIN, ARRAY_NOISE, TRIAL_NOISE = 0.01, 0.3, 0.15
BINS_PER_BLOCK = 16


@plugin
class SimV1V4(Simulator):
    """Simulated multi-unit activity of 16 arrays in V1 and V4 while ten shapes are shown.

    A trial is 300 ms of fixation, 800 ms of stimulus from time 0, and 400 ms after it. Electrodes
    respond as far as their receptive field overlaps the stimulus region, but only a quarter of
    those that mostly overlap it tell the shapes apart. Only the requested `window` is generated,
    at the requested `bin` (10 ms by default).

    Trial columns are `shape` (the label) and `repeat`. Channel columns are `area`, `array`, `rf_x`,
    `rf_y`, `rf_size` (the diameter, in degrees), `rf_overlap` and `informative`.

    n_channels: the number of electrodes; an eighth are in V4.
    n_classes: the number of shapes.
    signal: the SD across shapes of an informative electrode's peak response, in SDs of the noise
        in a 10 ms bin.
    """

    citation: ClassVar[str] = "after Hadorn et al. 2022"

    n_channels: PositiveInt = 1024
    repeats: PositiveInt = 20
    n_classes: Annotated[int, Field(ge=2, le=len(SHAPES))] = len(SHAPES)
    signal: NonNegativeFloat = 0.5

    def memory(self, request: Request) -> int:
        start, stop = request.window or (START, STOP)
        n_bins = min(stop - start, STOP - START) / (request.bin or USUAL_BIN)
        per_channel = 4 * self.repeats * self.n_classes * (n_bins + 2 * BINS_PER_BLOCK)
        return int(self.n_channels * (per_channel + 12_000))  # and the grid on its field

    def load(self, request: Request) -> Trials:
        bin = request.bin or USUAL_BIN
        start, stop = request.window or (START, STOP)
        if not START <= start < stop <= STOP:  # core refuses it, naming the whole trial's span
            start, stop = START, STOP
        times = bin_centres(start, stop, bin)
        channels, responses = self._electrodes()
        codes = interleaved(self.n_classes, self.repeats, self.trial_rng())
        courses = _time_courses(channels["area"].to_numpy(), times, bin)
        data = responses.astype(np.float32)[codes, :, None] * courses
        if not self.noiseless:
            self._add_noise(data, channels["array"].to_numpy(), times, bin)
        shapes = np.array(SHAPES)[codes]
        return self.simulated_trials(
            data,
            shapes,
            bin=bin,
            start=start,
            kind="continuous",
            table={"shape": shapes, "repeat": np.arange(len(codes)) // self.n_classes},
            channels=channels,
        )

    def _electrodes(self) -> tuple[pd.DataFrame, np.ndarray]:
        """The channel table, and each shape's peak response on each electrode."""
        rng, count = self.population_rng(), self.n_channels
        arrays = np.arange(count) * N_ARRAYS // count
        in_v4 = np.isin(arrays, V4_ARRAYS)
        centres = _array_centres()[arrays] + rng.normal(0, 0.45, (count, 2))
        sizes = (0.4 + 0.12 * np.hypot(*centres.T)) * np.where(in_v4, 2.5, 1)
        overlap, ink = _coverage(centres, sizes)
        spread = ink.std(axis=0)
        informative = np.zeros(count, bool)
        for area in (in_v4, ~in_v4):
            able = np.flatnonzero(area & (overlap >= LEAST_OVERLAP) & (spread > 0))
            informative[rng.permutation(able)[: int(np.ceil(INFORMATIVE_SHARE * len(able)))]] = True
        tuning = (ink - ink.mean(axis=0)) / np.where(informative, spread, np.inf)
        responses = overlap * rng.uniform(1, 3, count) + self.signal * tuning
        channels = {
            "area": np.where(in_v4, "V4", "V1"),
            "array": arrays,
            "rf_x": centres[:, 0],
            "rf_y": centres[:, 1],
            "rf_size": sizes,
            "rf_overlap": overlap,
            "informative": informative,
        }
        return pd.DataFrame(channels), responses

    def _add_noise(
        self, data: np.ndarray, arrays: np.ndarray, times: np.ndarray, bin: float
    ) -> None:
        n_trials, n_channels, n_bins = data.shape
        level = TRIAL_NOISE * self.trial_rng(1).standard_normal((n_trials, n_channels), np.float32)
        for first in range(0, n_bins, BINS_PER_BLOCK):
            block = times[first : first + BINS_PER_BLOCK]
            noise = np.empty((len(block), n_trials, n_channels), np.float32)
            for frame, time in zip(noise, block, strict=True):
                # Seeded by its time, a bin is the same whichever window it is generated in.
                rng = self.trial_rng(2 + round((time - START) * 1e7))
                rng.standard_normal(dtype=np.float32, out=frame)
                shared = ARRAY_NOISE * rng.standard_normal((n_trials, N_ARRAYS), np.float32)
                frame += shared.take(arrays, axis=1)
                frame *= (NOISE_BIN / bin / (1 + ARRAY_NOISE**2)) ** 0.5
                frame += level
            data[:, :, first : first + len(block)] += noise.transpose(1, 2, 0)


def _array_centres() -> np.ndarray:
    """A sunflower spiral from the stimulus region outward, so that about five arrays see it."""
    turns = np.arange(N_ARRAYS)
    radius, angle = 0.6 * np.sqrt(turns + 0.2), 2.4 * turns
    return REGION_CENTRE + (radius * [np.cos(angle), np.sin(angle)]).T


def _coverage(centres: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of each circular field inside the region, and on each shape's strokes."""
    square = np.stack(np.meshgrid(*2 * [np.linspace(-0.5, 0.5, 15)]), axis=-1).reshape(-1, 2)
    disc = square[np.hypot(*square.T) <= 0.5]
    points = centres[:, None] + sizes[:, None, None] * disc - REGION_CENTRE
    cells = np.floor((points * [1, -1] / REGION_SIDE + 0.5) * GRID).astype(int)
    inside = ((cells >= 0) & (cells < GRID)).all(axis=2)
    glyphs = np.array([[list(row) for row in GLYPHS[shape].split()] for shape in SHAPES]) == "#"
    column, row = cells.clip(0, GRID - 1).transpose(2, 0, 1)
    return inside.mean(axis=1), (glyphs[:, row, column] & inside).mean(axis=2)


def _time_courses(areas: np.ndarray, times: np.ndarray, bin: float) -> np.ndarray:
    """Channels x bins: onset transient, plateau and offset transient, averaged within each bin."""
    fine = times[:, None] + bin * np.linspace(-0.45, 0.45, 10)
    courses = np.empty((len(areas), len(times)), np.float32)
    for area, (latency, rise) in DYNAMICS.items():
        on, off = (((fine - event - latency) / rise).clip(min=0) for event in (0, OFFSET))
        plateau = SUSTAINED * (np.exp(-off) - np.exp(-on))
        transients = 0.7 * on * np.exp(1 - on) + OFFSET_TRANSIENT * off * np.exp(1 - off)
        courses[areas == area] = (plateau + transients).mean(axis=1)
    return courses
