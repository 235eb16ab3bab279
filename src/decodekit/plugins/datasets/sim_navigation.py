"""A population that follows a wandering position or heading, with its ideal observer."""

from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from decodekit import Duration, Recording, Request, plugin
from decodekit.plugins.datasets._simulator import Simulator, bin_centres
from decodekit.tools import as_points, differences

# The length of a side, the places along it, and the outputs.
SPACES = {
    "track": (100.0, 100, ("position",)),
    "arena": (100.0, 25, ("x", "y")),
    "heading": (360.0, 90, ("heading",)),
}
BASELINE = 0.5  # spikes/s
USUAL_BIN = 0.05


@plugin
class SimNavigation(Simulator):
    """Simulated place or head-direction cells over one recording, with a known ideal observer.

    The animal walks at random on a fine grid, and spikes are Poisson. A note gives the R² of the
    exact causal filter, which no decoder can beat but by luck.

    space: a `track` or square `arena` of 100 cm, or a `heading` in degrees.
    duration: in seconds.
    wander: the SD of one second's movement, as a share of the side or of the circle.
    width: the SD of a unit's field, as such a share.
    peak: a unit's rate at the centre of its field, in spikes/s, above a baseline of 0.5.
    """

    space: Literal["track", "arena", "heading"] = "track"
    n_channels: PositiveInt = 30
    duration: Duration = 300.0
    wander: Annotated[float, Field(gt=0, le=1)] = 0.2
    width: Annotated[float, Field(ge=0.01, le=1)] = 0.1
    peak: PositiveFloat = 10.0

    def memory(self, request: Request) -> int:
        return int(self.duration / (request.bin or USUAL_BIN) * (18 * self.n_channels + 200))

    def load(self, request: Request) -> Recording:
        bin, rng = request.bin or USUAL_BIN, self.trial_rng()
        path = self._path(len(bin_centres(0, self.duration, bin)), bin, rng)
        means = (bin * self.rates)[path]
        counts = means if self.noiseless else rng.poisson(means).astype(np.int16)
        true = as_points(self.places[path], self._period)
        errors = as_points(self.ideal(counts.T, bin).T, self._period) - true
        r2 = 1 - (errors**2).mean() / (true.var(axis=0).mean() or np.nan)
        return Recording(
            counts.T,
            self.places[path].T,
            bin=bin,
            period=self._period,
            outputs=SPACES[self.space][2],
            kind="counts",
            simulated=True,
            notes=(f"The ideal observer's R² is {r2:.4f}.",),
        )

    def ideal(self, counts: np.ndarray, bin: float) -> np.ndarray:
        """Outputs x time: the posterior mean of channels x time, under the true model."""
        moves, logs = self._moves(bin), np.log(self.rates).T
        totals, points = bin * self.rates.sum(axis=1), as_points(self.places, self._period)
        belief, means = np.ones(len(points)), np.empty((counts.shape[1], points.shape[1]))
        for time, seen in enumerate(counts.T):
            belief = belief.reshape(-1, len(moves)) @ moves
            belief = (moves.T @ belief if self.space == "arena" else belief).ravel()
            evidence = seen @ logs - totals + np.log(belief + 1e-300)
            belief = np.exp(evidence - evidence.max())
            means[time] = belief @ points / belief.sum()
        if self._period:
            return np.degrees(np.arctan2(means[:, 1], means[:, 0]))[None] % self._period
        return means.T

    @cached_property
    def places(self) -> np.ndarray:
        """Places x outputs."""
        grids = np.meshgrid(*[self._side] * len(SPACES[self.space][2]), indexing="ij")
        return np.column_stack([grid.ravel() for grid in grids])

    @cached_property
    def rates(self) -> np.ndarray:
        """Places x channels, in spikes/s."""
        length = SPACES[self.space][0]
        centres = self.population_rng().uniform(0, length, (self.n_channels, self.places.shape[1]))
        apart = differences(self.places[:, None], centres, self._period) / (self.width * length)
        return BASELINE + self.peak * np.exp(-(apart**2).sum(axis=2) / 2)

    @property
    def _period(self) -> float | None:
        return SPACES["heading"][0] if self.space == "heading" else None

    @property
    def _side(self) -> np.ndarray:
        length, count, _ = SPACES[self.space]
        return (np.arange(count) + 0.5) * length / count

    def _moves(self, bin: float) -> np.ndarray:
        """Along one side, from each place to each: diffusion for one bin, between walls."""
        length, count, _ = SPACES[self.space]
        apart = abs(differences(self._side[:, None], self._side, self._period))
        hops = np.isclose(apart, length / count) * (self.wander * count) ** 2 / 2
        speeds, modes = np.linalg.eigh(hops - np.diag(hops.sum(axis=1)))
        return (modes * np.exp(bin * speeds) @ modes.T).clip(min=0)

    def _path(self, n_bins: int, bin: float, rng: np.random.Generator) -> np.ndarray:
        """The place in each bin."""
        reached, path = self._moves(bin).cumsum(axis=1)[:, :-1], np.zeros(n_bins, int)
        for _ in SPACES[self.space][2]:
            path *= len(reached)
            here = rng.integers(len(reached))
            for time, draw in enumerate(rng.random(n_bins)):
                here = reached[here].searchsorted(draw)
                path[time] += here
        return path
