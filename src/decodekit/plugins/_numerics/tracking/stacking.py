"""A blend of a linear read-out, state filters, networks that read those, and recurrent networks.

The filters win where tuning is sharp and the target slow, as with place cells; the other parts
win where it is broad and fast, as in reaching. The reading networks and the blend learn from
held-out outputs, so they trust each part as far as it will deserve on new data.
"""

import numpy as np
from scipy.optimize import nnls

from decodekit.plugins._numerics.tracking.context import target_in_context
from decodekit.plugins._numerics.tracking.credibility import credibility
from decodekit.plugins._numerics.tracking.filtering import (
    FilterTracker,
    StateSpace,
    filter_memory,
)
from decodekit.plugins._numerics.tracking.network import activations, fit_networks
from decodekit.plugins._numerics.tracking.readout import ReadoutTracker, fit_readout, readout_memory
from decodekit.plugins._numerics.tracking.recurrent import (
    RecurrentTracker,
    fit_recurrent,
    recurrent_memory,
)
from decodekit.plugins._numerics.tracking.states import PLAIN
from decodekit.plugins._numerics.tracking.training import Training

# Filters differ by the luck of their states, and most so with few bins, where they are cheap.
FILTERING_WORK, N_FILTERS = 17_000_000, (2, 8)  # work is bins x (states + channels)
PLAIN_STATES = 100
# Labelled bins that the recurrent networks and the plain filter need. With fewer, the blend
# cannot tell more parts apart, and gives weight to the lucky ones.
ENOUGH_FOR_ALL_PARTS = 4000


class StackedTracker:
    def __init__(self, state: dict, lanes: int) -> None:
        self._state = state
        self._readout = ReadoutTracker(state["readout"])
        self._recurrent = [RecurrentTracker(model, lanes) for model in state["recurrent"]]
        self._families = [
            [FilterTracker(model, lanes) for model in family] for family in state["filters"]
        ]

    def push(self, X: np.ndarray) -> np.ndarray:
        parts = [self._readout.push(X)]
        parts += [np.mean([f.push(X) for f in family], axis=0) for family in self._families]
        inputs = np.concatenate(parts, axis=2)
        estimates = activations(self._state["networks"], inputs.reshape(-1, inputs.shape[2]))[-1]
        parts += [tracker.push(X) for tracker in self._recurrent]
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
    outputs, scaling = target_in_context(training, rng), space.scalings["Gaussian"]
    readout, readouts = fit_readout(training, outputs, scaling)
    filters, filtered = _fit_filters(space, training, rng)
    parts = [readouts, *filtered]
    networks, estimates = fit_networks(np.hstack(parts), training.targets, training.folds, rng)
    recurrent = []
    if training.size >= ENOUGH_FOR_ALL_PARTS:
        model, held_out = fit_recurrent(training, outputs, scaling, rng)
        recurrent.append(model)
        parts.append(held_out)
    blend = _blend(_candidates([*parts, estimates]), training.targets)
    names = ["linear", *filters, *["recurrent"] * len(recurrent), "network"]
    families = list(filters.values())
    choices = {
        "time scale (bins)": training.time_scale,
        "ridge penalty": readout["penalty"],
        "filters": sum(len(family) for family in families),
        "tempering": families[0][0]["tempering"],
    } | {f"{name} weight": round(float(w), 3) for name, w in zip(names, blend, strict=True)}
    return {
        "readout": readout,
        "recurrent": recurrent,
        "filters": families,
        "networks": networks,
        "blend": blend,
        "choices": choices,
    }


def stacked_memory(n_bins: int, n_channels: int, n_dims: int) -> int:
    """About the peak bytes of a fit, beyond its input."""
    per_bin = 550 + 220 * n_dims  # the parts' held-out outputs, and their copies
    largest_part = max(readout_memory(n_bins, n_channels), recurrent_memory(n_bins, n_channels))
    filtering = filter_memory(n_bins, n_channels, n_dims) + n_bins * per_bin // 2
    return max(n_bins * per_bin + largest_part, filtering)


def _fit_filters(
    space: StateSpace, training: Training, rng: np.random.Generator
) -> tuple[dict[str, list[dict]], list[np.ndarray]]:
    """Named families of filters, and each family's mean held-out estimates.

    One filter for each kind of emission finds its tempering. The better kind then gets more sets
    of states, and last a filter of a few plain states. That one suits a slow target, which visits
    each place too seldom for rich states to recur.
    """
    best, other = sorted((space.fit(kind, rng) for kind in space.scalings), key=lambda f: f.error)
    emissions, family, total = best.model["emissions"], [best.model], best.estimates
    work = training.size * (space.usual_states + training.n_channels)
    for _ in range(int(np.clip(FILTERING_WORK // work, *N_FILTERS)) - 1):
        further = space.fit(emissions, rng, temperings=(best.model["tempering"],))
        family.append(further.model)
        total += further.estimates
    families = {f"{emissions} filter": family, f"{other.model['emissions']} filter": [other.model]}
    estimates = [total / len(family), other.estimates]
    if training.size >= ENOUGH_FOR_ALL_PARTS:
        plain = space.fit(emissions, rng, PLAIN_STATES, emphasis=PLAIN)
        families["plain filter"] = [plain.model]
        estimates.append(plain.estimates)
    return families, estimates


def _candidates(parts: list[np.ndarray]) -> np.ndarray:
    """... x dims x parts. Every part begins with its estimate, and the last has nothing more."""
    return np.stack([part[..., : parts[-1].shape[-1]] for part in parts], axis=-1)


def _blend(candidates: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Non-negative weights. They need not sum to 1, so without signal the estimate is the mean."""
    weights = nnls(candidates.reshape(-1, candidates.shape[-1]), targets.ravel())[0]
    return (weights * credibility(candidates @ weights, targets)).astype(np.float32)
