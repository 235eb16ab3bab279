"""A blend of a linear read-out, an ensemble of state filters, and networks that read them both.

The filters win where tuning is sharp and the target slow, as with place cells; the read-out and
the networks win where it is broad and fast, as in reaching. The networks and the blend learn
from held-out outputs, so they trust each part as far as it will deserve on new data.
"""

import numpy as np
from scipy.optimize import nnls

from decodekit.plugins._numerics.tracking.credibility import credibility
from decodekit.plugins._numerics.tracking.filtering import (
    FilterTracker,
    StateSpace,
    filter_memory,
)
from decodekit.plugins._numerics.tracking.network import activations, fit_networks
from decodekit.plugins._numerics.tracking.readout import ReadoutTracker, fit_readout, readout_memory
from decodekit.plugins._numerics.tracking.training import Training

# Filters differ by the luck of their states, and most so with few bins, where they are cheap.
FILTERED_BINS, N_FILTERS = 50_000, (4, 8)


class StackedTracker:
    def __init__(self, state: dict, lanes: int) -> None:
        self._state = state
        self._readout = ReadoutTracker(state["readout"])
        self._families = [
            [FilterTracker(model, lanes) for model in family] for family in state["filters"]
        ]

    def push(self, X: np.ndarray) -> np.ndarray:
        parts = [self._readout.push(X)]
        parts += [np.mean([f.push(X) for f in family], axis=0) for family in self._families]
        inputs = np.concatenate(parts, axis=2)
        estimates = activations(self._state["networks"], inputs.reshape(-1, inputs.shape[2]))[-1]
        parts.append(estimates.mean(axis=0).reshape(*X.shape[:2], -1))
        return _candidates(parts) @ self._state["blend"]


def fit_stacked(
    X: np.ndarray,
    points: np.ndarray,
    starts: np.ndarray,
    *,
    bin: float | None,
    is_counts: bool,
    seed: int,
) -> dict:
    """The state of a `StackedTracker`. Rows of `points` with NaN are not learnt from."""
    training, rng = Training(X, points, starts, bin), np.random.default_rng(seed)
    space = StateSpace(training, is_counts)
    readout, readouts = fit_readout(training, space.scalings["Gaussian"], rng)
    filters, filtered = _fit_filters(space, training.size, rng)
    parts = [readouts, *filtered]
    networks, estimates = fit_networks(np.hstack(parts), training.targets, training.folds, rng)
    blend = _blend(_candidates([*parts, estimates]), training.targets)
    names = ["linear", *(f"{family[0]['emissions']} filter" for family in filters), "network"]
    choices = {
        "time scale (bins)": training.time_scale,
        "ridge penalty": readout["penalty"],
        "filters": sum(len(family) for family in filters),
        "tempering": filters[0][0]["tempering"],
    } | {f"{name} weight": round(float(w), 3) for name, w in zip(names, blend, strict=True)}
    return {
        "readout": readout,
        "filters": filters,
        "networks": networks,
        "blend": blend,
        "choices": choices,
    }


def stacked_memory(n_bins: int, n_channels: int, n_dims: int) -> int:
    """About the peak bytes of a fit, beyond its input."""
    per_bin = 400 + 150 * n_dims  # the inputs of the networks, and their copies
    stacking = n_bins * per_bin + readout_memory(n_bins, n_channels)
    return max(stacking, filter_memory(n_bins, n_channels, n_dims) + n_bins * per_bin // 4)


def _fit_filters(
    space: StateSpace, n_bins: int, rng: np.random.Generator
) -> tuple[list[list[dict]], list[np.ndarray]]:
    """A family of filters for each kind of emission, and each family's mean held-out estimates.

    One filter of each kind finds its tempering. The better kind then gets more sets of states.
    """
    best, other = sorted((space.fit(kind, rng) for kind in space.scalings), key=lambda f: f.error)
    family, total = [best.model], best.estimates
    for _ in range(int(np.clip(FILTERED_BINS // n_bins, *N_FILTERS)) - 1):
        further = space.fit(best.model["emissions"], rng, temperings=(best.model["tempering"],))
        family.append(further.model)
        total += further.estimates
    return [family, [other.model]], [total / len(family), other.estimates]


def _candidates(parts: list[np.ndarray]) -> np.ndarray:
    """... x dims x parts. Every part begins with its estimate, and the last has nothing more."""
    return np.stack([part[..., : parts[-1].shape[-1]] for part in parts], axis=-1)


def _blend(candidates: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Non-negative weights. They need not sum to 1, so without signal the estimate is the mean."""
    weights = nnls(candidates.reshape(-1, candidates.shape[-1]), targets.ravel())[0]
    return (weights * credibility(candidates @ weights, targets)).astype(np.float32)
