"""Motor cortex during attempted handwriting."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from decodekit import Request, Trials, plugin
from decodekit.plugins.datasets._simulator import (
    BYTES_PER_COUNT,
    Correlation,
    PoissonSimulator,
    bin_centres,
    finest_bin,
    interleaved,
    unit_rows,
)
from decodekit.plugins.datasets._stimuli import CHARACTERS

START, STOP, USUAL_BIN = -0.2, 1.3, 0.05
REACTION_TIME, WRITING_TIME = 0.1, 0.9
N_LATENTS, N_STROKES = 6, 7
REPEATS_PER_BLOCK = 3

Spread = Annotated[float, Field(ge=0, le=1)]


@plugin
class SimHandwriting(PoissonSimulator):
    """Simulated motor cortex during handwriting, from -0.2 to 1.3 s around the go cue.

    Each character is a path through a few latent dimensions, written at a tempo that varies by
    trial. Trial columns are `character` (the label), `block` and `tempo`; channel columns are
    `array` and `depth`.

    n_classes: the number of characters.
    depth: the mean depth of tuning, in log rate.
    tempo_jitter: the SD of the log writing speed.
    drift: the SD of each channel's log rate between blocks, which hold three repeats each.
    """

    n_channels: PositiveInt = 192
    repeats: PositiveInt = 12
    n_classes: Annotated[int, Field(ge=2, le=len(CHARACTERS))] = len(CHARACTERS)
    correlation: Correlation = 0.05
    depth: Spread = 0.2
    tempo_jitter: Spread = 0.15
    drift: Spread = 0.1

    def memory(self, request: Request) -> int:
        n_bins = (STOP - START) / finest_bin(request, USUAL_BIN)
        return int(BYTES_PER_COUNT * self.repeats * self.n_classes * self.n_channels * n_bins)

    def load(self, request: Request) -> Trials:
        rng, count = self.population_rng(), self.n_channels
        strokes = rng.standard_normal((len(CHARACTERS), N_LATENTS, N_STROKES))
        depth = self.depth * rng.uniform(0, 2, count)
        loadings = depth[:, None] * unit_rows(rng.standard_normal((count, N_LATENTS)))
        log_baseline = rng.normal(np.log(15), 0.6, count)

        rng = self.trial_rng()
        codes = interleaved(self.n_classes, self.repeats, rng)
        blocks = np.arange(len(codes)) // (self.n_classes * REPEATS_PER_BLOCK)
        tempo = np.exp(self.tempo_jitter * rng.standard_normal(len(codes)))
        drift = self.drift * rng.standard_normal((blocks[-1] + 1, count))
        bin = finest_bin(request, USUAL_BIN)
        progress = tempo[:, None] * (bin_centres(START, STOP, bin) - REACTION_TIME) / WRITING_TIME
        from_stroke = N_STROKES * progress[:, None] - (np.arange(N_STROKES) + 0.5)[:, None]
        latents = strokes[codes] @ (np.exp(-(from_stroke**2)) * (progress[:, None] > 0))
        means = bin * np.exp(loadings @ latents + (log_baseline + drift[blocks])[:, :, None])
        characters = np.array(CHARACTERS)[codes]
        arrays = np.where(np.arange(count) < count / 2, "lateral", "medial")
        return self.simulated_trials(
            self.counts(means),
            characters,
            bin=bin,
            start=START,
            kind="counts",
            table={"character": characters, "block": blocks, "tempo": tempo},
            channels={"array": arrays, "depth": depth},
        )
