"""Linear Fisher information between two classes, and how it grows with the population."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import least_squares
from scipy.special import ndtr, ndtri

# A channel with less than this share of its variance unexplained repeats the channels before it.
LEAST_NEW_VARIANCE = 1e-7
RIDGE = 1e-10
SD_DEGREE = 3  # of the polynomial through the increments' log SD against the log size


def largest_population(n_trials: int) -> int:
    """The most channels for which the estimate has a finite variance, at `n_trials` per class."""
    return 2 * n_trials - 6


class Discrimination:
    """Two classes `distance` apart, each with the same number of trials (trials x channels)."""

    def __init__(self, first: np.ndarray, second: np.ndarray, distance: float) -> None:
        self.n_trials, self.distance = len(first), distance
        classes = np.stack([first, second], dtype=float)
        # Subtracting a trial first makes a constant channel exactly zero.
        residuals = classes - classes[:, :1]
        residuals = (residuals - residuals.mean(axis=1, keepdims=True)).reshape(-1, first.shape[1])
        covariance = residuals.T @ residuals / (len(residuals) - 2)
        sd = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), np.inf))
        self.correlation = covariance / np.outer(sd, sd) + RIDGE * np.eye(len(sd))
        self.slopes = (classes[1] - classes[0]).mean(axis=0) / sd / distance

    def growth(self, order: np.ndarray) -> np.ndarray:
        """The bias-corrected information in the first 1, 2, ... channels of `order`."""
        factor = cholesky(self.correlation[np.ix_(order, order)], lower=True, check_finite=False)
        is_new = factor.diagonal() ** 2 > LEAST_NEW_VARIANCE
        whitened = solve_triangular(factor, self.slopes[order], lower=True, check_finite=False)
        naive, size, T = np.cumsum(whitened**2 * is_new), np.cumsum(is_new), self.n_trials
        return naive * (2 * T - size - 3) / (2 * T - 2) - 2 * size / (T * self.distance**2)

    def standard_error(self, information: float, size: int) -> float:
        """Of the estimate from `size` channels, for Gaussian noise."""
        T, information = self.n_trials, max(information, 0.0)
        noise = 2 / (T * self.distance**2)
        spread = information**2 + (2 * T - 3) * noise * (2 * information + size * noise)
        return float(np.sqrt(2 * spread / (2 * T - size - 5)))


def proportion_correct(information: float, distance: float) -> float:
    """Of the best linear reader of one presentation."""
    return float(ndtr(distance * np.sqrt(max(information, 0)) / 2))


def threshold(information: float, criterion: float) -> float:
    """The distance at which two presentations are ordered correctly at the rate `criterion`."""
    return float(np.sqrt(2 / information) * ndtri(criterion)) if information > 0 else np.nan


@dataclass(frozen=True)
class Scaling:
    """I(n) = 1 / (1 / (slope n) + 1 / limit), with the fit's AIC up to a constant."""

    slope: float
    limit: float
    aic: float

    def at(self, sizes: np.ndarray) -> np.ndarray:
        return self.slope * sizes / (1 + self.slope * sizes / self.limit)

    def limit_interval(self, size: int, error: float) -> tuple[float, float, float]:
        """Its standard error and 95% limits, given the standard `error` of I at this size.

        The slope is taken as known. Its error goes with that of I, so this errs on the wide side.
        """
        of_inverse = error / self.at(np.array(size)) ** 2
        least, most = 1 / self.limit + ndtri([0.025, 0.975]) * of_inverse
        return of_inverse * self.limit**2, 1 / most, 1 / least if least > 0 else np.inf

    def size_reaching(self, share: float) -> float:
        """How many channels hold this share of the limit."""
        return share / (1 - share) * self.limit / self.slope if self.slope else np.inf


def fit_scaling(curves: np.ndarray) -> tuple[Scaling, Scaling]:
    """The unlimited and the limited model, fitted to the increments of orders x sizes."""
    unit = np.abs(curves).max() or 1.0
    increments = np.diff(curves / unit, axis=1, prepend=0)
    mean, sd = increments.mean(axis=0), _smooth_sd(increments)
    sizes = np.arange(len(mean) + 1)

    def misfit(parameters: np.ndarray) -> np.ndarray:
        slope, inverse_limit = parameters
        return (np.diff(slope * sizes / (1 + slope * sizes * inverse_limit)) - mean) / sd

    slope = max(0.0, np.average(mean, weights=sd**-2))
    linear_misfit = float((misfit(np.array([slope, 0.0])) ** 2).sum())
    unlimited = Scaling(slope * unit, np.inf, linear_misfit + 2)
    fit = least_squares(misfit, [max(mean[0], 1e-6), 0.5], bounds=(0, np.inf), x_scale="jac")
    if 2 * fit.cost >= linear_misfit - 1e-6:
        return unlimited, Scaling(unlimited.slope, np.inf, linear_misfit + 4)
    return unlimited, Scaling(fit.x[0] * unit, unit / fit.x[1], 2 * fit.cost + 4)


def _smooth_sd(increments: np.ndarray) -> np.ndarray:
    """A size's own SD would not do: where good channels happen to fall, it rises with the mean."""
    sd, log_sizes = increments.std(axis=0), np.log1p(np.arange(increments.shape[1]))
    log_sd = np.log(sd.clip(min=1e-3 * (sd.max() or 1.0)))
    return np.exp(np.polynomial.Polynomial.fit(log_sizes, log_sd, SD_DEGREE)(log_sizes))
