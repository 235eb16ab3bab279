"""Accuracy of telling two angles apart, against their difference, and its Weibull fit.

`wins` is trials x classes: how each trial fared when its own class was set against that one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from decodekit.plugins._numerics.arrays import class_means
from decodekit.plugins._numerics.lazy import cached_property
from decodekit.tools import circular_difference

# Weak Gaussian priors settle curves that have only one point below their ceiling.
# The usual slope is that of an ideal observer in Gaussian noise.
USUAL_SLOPE, LOG_SLOPE_SD = 1.25, 0.5
LAPSE_SD = 0.1
# A threshold below this share of the smallest difference tested would rest on the priors alone.
FURTHEST_EXTRAPOLATION = 0.1


def separations(angles: np.ndarray, period: float) -> np.ndarray:
    """K x K unsigned differences. Those that differ by rounding alone are made equal."""
    apart = np.abs(circular_difference(angles[:, None], angles, period))
    distinct = np.unique(apart)
    firsts = distinct[np.diff(distinct, prepend=-np.inf) > 1e-5 * period]
    return firsts[np.searchsorted(firsts, apart, side="right") - 1].round(6)


def wins_of(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """1 where a trial's own class outscores the other, and 1/2 for a tie."""
    own = scores[np.arange(len(codes)), codes][:, None]
    return (own > scores) + (own == scores) / 2


def nearness(estimates: np.ndarray, angles: np.ndarray, period: float) -> np.ndarray:
    """A point estimator's class scores. Comparing two of them applies the midpoint rule."""
    return -np.abs(circular_difference(estimates[..., None], angles, period)).round(9)


@dataclass(frozen=True)
class Contests:
    """Which pairs of classes are compared. Every class of every pair weighs the same."""

    separations: np.ndarray  # K x K
    is_held: np.ndarray  # K x K, symmetric

    @cached_property
    def deltas(self) -> np.ndarray:
        return np.unique(self.separations[self.is_held])

    @cached_property
    def pairs(self) -> np.ndarray:
        """Pairs x 2, each once."""
        return np.argwhere(np.triu(self.is_held))

    def curves(self, wins: np.ndarray, codes: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Accuracy, folds x deltas; NaN where a fold has no trial of such a pair."""
        cells = folds * len(self.is_held) + codes
        weights = 1 / np.bincount(cells)[cells]
        totals = self._summed(weights[:, None] * wins, codes, folds)
        sizes = self._summed(np.broadcast_to(weights[:, None], wins.shape), codes, folds)
        return totals / np.where(sizes > 0, sizes, np.nan)

    def counts(self, codes: np.ndarray) -> np.ndarray:
        """The number of decisions at each delta."""
        return self._summed(self.is_held[codes], codes, np.zeros(len(codes), int))[0]

    def by_pair(self, wins: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """K x K accuracies."""
        present, ranks = np.unique(codes, return_inverse=True)
        means = np.full(self.is_held.shape, np.nan)
        means[present] = class_means(wins, ranks)
        return (means + means.T) / 2

    def by_delta(self, by_pair: np.ndarray) -> np.ndarray:
        """The curve of K x K accuracies."""
        positions = np.searchsorted(self.deltas, self.separations[self.is_held])
        return np.bincount(positions, by_pair[self.is_held]) / np.bincount(positions)

    def _summed(self, values: np.ndarray, codes: np.ndarray, folds: np.ndarray) -> np.ndarray:
        held, n_deltas = self.is_held[codes], len(self.deltas)
        cells = np.searchsorted(self.deltas, self.separations)[codes] + n_deltas * folds[:, None]
        sums = np.bincount(cells[held], values[held], (folds.max() + 1) * n_deltas)
        return sums.reshape(-1, n_deltas)


@dataclass(frozen=True)
class Weibull:
    """Accuracy = 1/2 + (1/2 - lapse) (1 - exp(-(delta / scale)^slope)), over a range of deltas."""

    scale: float = np.nan
    slope: float = np.nan
    lapse: float = np.nan
    first_delta: float = np.nan
    last_delta: float = np.nan

    def __call__(self, deltas: np.ndarray) -> np.ndarray:
        return 0.5 - (0.5 - self.lapse) * np.expm1(-((deltas / self.scale) ** self.slope))

    def threshold(self, level: float) -> float:
        """The difference at which accuracy reaches `level`; NaN if the range does not show it."""
        if not level < 1 - self.lapse:
            return np.nan
        delta = self.scale * (-np.log1p((0.5 - level) / (0.5 - self.lapse))) ** (1 / self.slope)
        is_shown = FURTHEST_EXTRAPOLATION * self.first_delta <= delta <= self.last_delta
        return delta if is_shown else np.nan


def fit_curve(deltas: np.ndarray, accuracies: np.ndarray, counts: np.ndarray) -> Weibull:
    """Fit by binomial likelihood, up to the curve's peak. All NaN if it has no rising part.

    Beyond the peak the curve may fall again, as for opposite directions of one orientation.
    """
    if len(deltas) < 2 or accuracies[0] > 1 - 1e-9:
        return Weibull()
    rising = slice(max(2, accuracies.round(9).argmax() + 1))
    deltas, accuracies, counts = deltas[rising], accuracies[rising], counts[rising]

    def curve(parameters: np.ndarray) -> Weibull:
        scale, slope = np.exp(parameters[:2])
        return Weibull(scale, slope, parameters[2], deltas[0], deltas[-1])

    def loss(parameters: np.ndarray) -> float:
        p = curve(parameters)(deltas).clip(max=1 - 1e-9)
        misfit = -counts @ (accuracies * np.log(p) + (1 - accuracies) * np.log1p(-p))
        slope_error = (parameters[1] - np.log(USUAL_SLOPE)) / LOG_SLOPE_SD
        return misfit + (slope_error**2 + (parameters[2] / LAPSE_SD) ** 2) / 2

    bounds = [(np.log(deltas[0]) - 4, np.log(deltas[-1]) + 4), (-2, 2.5), (0, 0.499)]
    lapse = np.clip(1 - accuracies.max(), 1e-3, 0.45)
    starts = [np.array([x, np.log(USUAL_SLOPE), lapse]) for x in np.linspace(*bounds[0], 30)]
    start = min(starts, key=loss)
    simplex = np.vstack([start, start + np.diag([0.3, 0.2, 0.01])])
    options = {"initial_simplex": simplex}
    return curve(minimize(loss, start, method="Nelder-Mead", bounds=bounds, options=options).x)
