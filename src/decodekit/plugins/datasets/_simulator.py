"""What the simulators share: seeds, trial order, the time axis and shared variability."""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeInt

from decodekit import Dataset, DecodekitError, Request, Trials, plugin
from decodekit.tools import BIN_TOLERANCE

Correlation = Annotated[float, Field(ge=0, le=0.8)]
RANDOM_MODES = 4
BYTES_PER_COUNT = 28  # while it is drawn: its mean, with its gain, and the draw in two types


@plugin
class Simulator(Dataset):
    """A dataset drawn from a known model.

    seed: picks the trials. Another seed gives new trials of the same population.
    population: picks the channels' tuning and gains.
    noiseless: return each trial's expected value instead of a draw, as ground truth.
    n_channels: the number of channels.
    repeats: trials per class.
    correlation: roughly the mean noise correlation of whole-trial counts. 0 gives independent
        Poisson counts.
    """

    simulated: ClassVar[bool] = True
    recording_keys = ("seed", "population")

    seed: NonNegativeInt = 0
    population: NonNegativeInt = 0
    noiseless: bool = False

    def population_rng(self, stream: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.population, 0, stream])

    def trial_rng(self, stream: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, 1 + self.population, stream])

    def simulated_trials(self, data: np.ndarray, labels: np.ndarray, **facts: Any) -> Trials:
        """Each repeat holds every class once, so their order cannot mislead."""
        return Trials(data, labels, ordered=False, simulated=True, **facts)


@plugin
class PoissonSimulator(Simulator):
    """Spike counts whose rates fluctuate together from trial to trial."""

    correlation: Correlation = 0.2

    def counts(self, means: np.ndarray, preferred: np.ndarray | None = None) -> np.ndarray:
        """Draw around `means`. Units with like `preferred` phases (radians) are more correlated."""
        if self.noiseless:
            return means
        rng = self.trial_rng(1)
        # A pair's correlation is the shared part of its variance times the overlap of its inputs.
        share = self.correlation**0.5
        inputs = self._shared_inputs(means.shape[1], share, preferred)
        drive = rng.standard_normal((len(means), inputs.shape[1])) @ inputs.T
        log_variance = np.log1p(share / (1 - share) / means.sum(axis=2).clip(min=0.5))
        gains = np.exp(np.sqrt(log_variance) * drive - log_variance / 2)
        return rng.poisson(means * gains[:, :, None]).astype(np.float32)

    def _shared_inputs(self, count: int, common: float, preferred: np.ndarray | None) -> np.ndarray:
        """Unit-length loadings, channels x modes, whose mean overlap is `common`."""
        modes = unit_rows(self.population_rng(1).standard_normal((count, RANDOM_MODES)))
        if preferred is not None:
            tuned = np.column_stack([np.cos(preferred), np.sin(preferred)])
            modes = unit_rows(np.hstack([modes, tuned / 2]))
        return np.hstack([np.full((count, 1), common**0.5), (1 - common) ** 0.5 * modes])


def unit_rows(A: np.ndarray) -> np.ndarray:
    return A / np.linalg.norm(A, axis=1, keepdims=True)


def interleaved(n_conditions: int, repeats: int, rng: np.random.Generator) -> np.ndarray:
    """Each trial's condition: `repeats` passes through all of them, each in a new order."""
    return rng.permuted(np.tile(np.arange(n_conditions), (repeats, 1)), axis=1).ravel()


def finest_bin(request: Request, usual: float) -> float:
    """The usual bin, unless the requested one cannot be made from it."""
    ratio = (request.bin or usual) / usual
    return usual if abs(ratio - max(1, round(ratio))) < BIN_TOLERANCE else ratio * usual


def bin_centres(start: float, stop: float, bin: float) -> np.ndarray:
    """The centres of the whole bins that fit between `start` and `stop`."""
    count = int((stop - start) / bin + BIN_TOLERANCE)
    if count < 1:
        raise DecodekitError(f"no {bin:g} s bin fits in {start:g} to {stop:g} s", key="bin")
    return start + bin * (np.arange(count) + 0.5)
