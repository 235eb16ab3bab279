"""A forward filter over discrete states, with learnt dynamics."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from decodekit.plugins._numerics.tracking.credibility import credibility
from decodekit.plugins._numerics.tracking.markov import fit_markov
from decodekit.plugins._numerics.tracking.scaling import fit_events, fit_scores, scaled
from decodekit.plugins._numerics.tracking.states import RICH, Coordinates, Emphasis, cluster
from decodekit.plugins._numerics.tracking.training import BATCH_BINS, Training

FEWEST_STATES, MOST_STATES, BINS_PER_STATE = 16, 300, 10
# A filter on its own has no others to average out the luck of rarely visited states.
MOST_STATES_ALONE, BINS_PER_STATE_ALONE = 128, 20
# Powers of the likelihood. Bins and channels are not independent, so at 1 it is overconfident.
TEMPERINGS = (1.0, 0.55, 0.3, 0.17, 0.08, 0.02)
TEMPERINGS_AT_ONCE = 4  # the lowest are seldom needed
WEAK_FIT = 0.5  # of the variance unexplained: beyond it, errors are too erratic to stop a search
LEAST_LOG_LIKELIHOOD = -25.0  # against the likeliest state: no single bin rules a state out


class FilterTracker:
    """After each push, `posterior` is lanes x time x states."""

    def __init__(self, state: dict, lanes: int) -> None:
        self._model = state
        self._expected = np.tile(state["initial"], (lanes, 1))
        self.posterior = np.empty((lanes, 0, len(state["initial"])), np.float32)

    def push(self, X: np.ndarray) -> np.ndarray:
        beliefs = _likelihoods(self._model, X, np.array([self._model["tempering"]]))
        self._expected = _forward(beliefs, self._expected, self._model["transitions"])
        self.posterior = beliefs.swapaxes(0, 1)
        return self.posterior @ self._model["places"]


class Fitted(NamedTuple):
    model: dict  # its places are in all the state coordinates, of which the target's are first
    estimates: np.ndarray  # held out: labelled bins x coordinates
    error: float  # of those estimates, in the target alone


class StateSpace:
    """What all filters of one training set share."""

    def __init__(self, training: Training, is_counts: bool) -> None:
        self._training = training
        self.scalings = {
            "Poisson": fit_events(training, is_counts),
            "Gaussian": fit_scores(training, is_counts),
        }
        self._coordinates = Coordinates(training, self.scalings["Gaussian"])
        self.usual_states = min(max(training.size // BINS_PER_STATE, FEWEST_STATES), MOST_STATES)

    def fit(
        self,
        emissions: str,
        rng: np.random.Generator,
        n_states: int | None = None,
        temperings: tuple[float, ...] = TEMPERINGS,
        emphasis: Emphasis = RICH,
    ) -> Fitted:
        """A filter on a new set of states, at the tempering with the least held-out error."""
        training, coordinates = self._training, self._coordinates.weighted(emphasis)
        states = cluster(coordinates, n_states or self.usual_states, rng)
        scaling = self.scalings[emissions]
        *held_out, model = fit_markov(
            training, coordinates, states, scaling, poisson=emissions == "Poisson"
        )
        tried: list[Fitted] = []
        for first in range(0, len(temperings), TEMPERINGS_AT_ONCE):
            group = temperings[first : first + TEMPERINGS_AT_ONCE]
            tried += self._scored(model | {"emissions": emissions}, held_out, group)
            best = min(tried, key=lambda fitted: fitted.error)
            if best is not tried[-1] and best.error < WEAK_FIT * training.targets.var():
                break
        return best._replace(estimates=best.estimates.copy())

    def _scored(
        self, model: dict, held_out: list[dict], temperings: tuple[float, ...]
    ) -> Iterator[Fitted]:
        training = self._training
        together = training.collect([partial(_estimates, m, temperings) for m in held_out])
        for tempering, estimates in zip(temperings, together.swapaxes(0, 1), strict=True):
            error = np.mean((estimates[:, : training.n_dims] - training.targets) ** 2, dtype=float)
            yield Fitted(model | {"tempering": tempering}, estimates, float(error))


def fit_filter(
    X: np.ndarray,
    points: np.ndarray,
    starts: np.ndarray,
    *,
    bin: float | None,
    is_counts: bool,
    seed: int,
    n_states: int | None = None,
) -> dict:
    """The state of a `FilterTracker`. Rows of `points` with NaN are not learnt from."""
    training, rng = Training(X, points, starts, bin), np.random.default_rng(seed)
    space = StateSpace(training, is_counts)
    usual = np.clip(training.size // BINS_PER_STATE_ALONE, FEWEST_STATES, MOST_STATES_ALONE)
    kinds = ["Poisson"] if is_counts else list(space.scalings)
    model, estimates, error = min(
        (space.fit(kind, rng, n_states or int(usual)) for kind in kinds),
        key=lambda fitted: fitted.error,
    )
    beats_the_mean = error < training.targets.var(axis=0, dtype=float).mean()
    if not (beats_the_mean and credibility(estimates[:, : training.n_dims], training.targets)):
        occupancy = model["occupancy"]  # without evidence of a signal, always believe this
        transitions = np.tile(occupancy, (len(occupancy), 1))
        model |= {"tempering": 0.0, "initial": occupancy, "transitions": transitions}
    places = model["places"][:, : training.n_dims].copy()
    choices = {"states": len(places)} | {name: model[name] for name in ("emissions", "tempering")}
    return model | {"places": places, "choices": choices}


def filter_memory(n_bins: int, n_channels: int, n_dims: int) -> int:
    """About the peak bytes of a fit, beyond its input."""
    per_bin = 300 + 130 * n_dims  # mostly the estimates at every tempering
    per_batch_bin = 4 * (3 * n_channels + (TEMPERINGS_AT_ONCE + 2) * MOST_STATES)
    moments = 8 * 10 * (n_channels + MOST_STATES) ** 2
    return n_bins * per_bin + min(n_bins, BATCH_BINS) * per_batch_bin + moments


def _estimates(model: dict, temperings: tuple[float, ...], X: np.ndarray) -> np.ndarray:
    """Lanes x time x temperings x dims, from a fresh start."""
    beliefs = _likelihoods(model, X, np.array(temperings))
    _forward(beliefs, model["initial"], model["transitions"])
    estimates = beliefs.reshape(-1, beliefs.shape[2]) @ model["places"]
    return estimates.reshape(len(beliefs), len(X), len(temperings), -1).swapaxes(0, 1)


def _likelihoods(model: dict, X: np.ndarray, temperings: np.ndarray) -> np.ndarray:
    """Time x (lanes * temperings) x states, at most 1."""
    _, n_bins, n_channels = X.shape
    scores = scaled(X, model["scaling"]).swapaxes(0, 1).reshape(-1, n_channels)
    logs = scores @ model["weights"]
    logs += model["offsets"]
    logs -= logs.max(axis=1, keepdims=True)
    tempered = logs[:, None] * temperings.astype(np.float32)[:, None]
    np.exp(np.maximum(tempered, LEAST_LOG_LIKELIHOOD, out=tempered), out=tempered)
    return tempered.reshape(n_bins, -1, logs.shape[1])


def _forward(beliefs: np.ndarray, expected: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """Turns likelihoods into posteriors in place, and returns the prior of the next bin."""
    for belief in beliefs:
        belief *= expected
        belief /= np.add.reduce(belief, axis=1, keepdims=True)
        expected = belief @ transitions
    return expected
