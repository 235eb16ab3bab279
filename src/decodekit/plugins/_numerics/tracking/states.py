"""Divides the training bins into discrete states.

A state is more than a place: it is also how the target is moving, and what the population has
been doing. The last tells apart visits to one place that look alike in behaviour but not in the
brain, such as running and resting, and so absorbs much of the noise that units share.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from decodekit.plugins._numerics.tracking.history import History, laguerre_response
from decodekit.plugins._numerics.tracking.scaling import SPARSE_UNIT_FLOOR, scaled
from decodekit.plugins._numerics.tracking.training import N_FOLDS, Training

TREND_SPAN, ACTIVITY_SPAN = 5, 2  # in the target's time scales
ACTIVITY_MODES = 6
CLUSTERED_BINS, CLUSTERING_ROUNDS = 4000, 4
LEAST_LOG_MEMBERSHIP = -30.0  # keeps products of memberships clear of subnormal numbers


class Emphasis(NamedTuple):
    """How much each thing counts in telling states apart, against the target itself."""

    change: float
    trend: float
    activity: float


RICH = Emphasis(change=0.5, trend=0.4, activity=0.6)
PLAIN = Emphasis(change=0.25, trend=0.0, activity=0.0)


class States(NamedTuple):
    centres: np.ndarray  # states x coordinates
    spread: float  # the variance of one coordinate about the nearest centre

    def memberships(self, coordinates: np.ndarray, width: float) -> np.ndarray:
        """Bins x states, summing to 1 in each bin, from a kernel of `width` spreads."""
        weights = closeness(coordinates, self.centres)
        weights -= weights.max(axis=1, keepdims=True)
        weights /= width * self.spread
        np.exp(np.maximum(weights, LEAST_LOG_MEMBERSHIP, out=weights), out=weights)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights


class Coordinates:
    """Everything that can tell the states of the labelled bins apart."""

    def __init__(self, training: Training, scaling: dict) -> None:
        self._targets = training.targets
        self._others = (
            training.change(training.time_scale),
            training.change(TREND_SPAN * training.time_scale),
            _activity_modes(training, scaling),
        )

    def weighted(self, emphasis: Emphasis) -> np.ndarray:
        """Labelled bins x coordinates, the target's first."""
        others = zip(emphasis, self._others, strict=True)
        return np.hstack([self._targets, *(weight * part for weight, part in others if weight)])


def cluster(coordinates: np.ndarray, n_states: int, rng: np.random.Generator) -> States:
    """K-means on a sample. There are fewer states than asked if there are fewer distinct bins."""
    sample = coordinates[rng.permutation(len(coordinates))[: max(CLUSTERED_BINS, 4 * n_states)]]
    centres = _spread_out(sample, n_states, rng)
    for _ in range(CLUSTERING_ROUNDS):
        nearest = closeness(sample, centres).argmax(axis=1)
        sizes = np.bincount(nearest, minlength=len(centres))
        sums = np.stack([np.bincount(nearest, column, len(centres)) for column in sample.T], axis=1)
        centres[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
    return States(centres, max(float(np.mean((sample - centres[nearest]) ** 2)), 1e-6))


def closeness(coordinates: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Minus half the squared distance to each centre, up to a constant for each bin."""
    products = coordinates @ centres.T
    products -= (centres**2).sum(axis=1) / 2
    return products


def _spread_out(sample: np.ndarray, n_centres: int, rng: np.random.Generator) -> np.ndarray:
    """The k-means++ start: bins are drawn by their squared distance from those already drawn."""
    columns, chosen = sample.T.copy(), [0]
    distances = np.full(len(sample), np.inf)
    for draw in rng.random(n_centres - 1):
        offsets = columns - columns[:, chosen[-1], None]
        np.minimum(distances, np.einsum("cn,cn->n", offsets, offsets), out=distances)
        cumulative = distances.cumsum()
        if cumulative[-1] == 0:
            break
        chosen.append(int(cumulative.searchsorted(draw * cumulative[-1])))
    return sample[chosen]


def _activity_modes(training: Training, scaling: dict) -> np.ndarray:
    """The leading principal components of smoothed activity, at a total variance of 1."""
    response = laguerre_response(ACTIVITY_SPAN * training.time_scale, 1)

    def smooth(X: np.ndarray) -> np.ndarray:
        return History(response).push(scaled(X, scaling))

    n = training.n_channels
    products = np.zeros((n, n))
    for fold in range(N_FOLDS):
        for _, smoothed in training.outputs(fold, smooth):
            products += smoothed.T @ smoothed
    sd = np.sqrt(products.diagonal())
    sd = sd + SPARSE_UNIT_FLOOR * (sd.mean() or 1)
    leading = (max(n - ACTIVITY_MODES, 0), n - 1)
    axes = eigh(products / np.outer(sd, sd), subset_by_index=leading)[1] / sd[:, None]
    modes = training.collect([lambda X: smooth(X) @ axes.astype(np.float32)] * N_FOLDS)
    return modes / (np.sqrt(modes.var(axis=0).sum()) or 1)
