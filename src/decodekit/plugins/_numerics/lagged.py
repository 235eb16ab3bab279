"""Least squares on the latest bins of every channel, without forming all of those windows."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve, norm

from decodekit import Series

CHUNK_BINS = 1024
ROUNDING = 1e-6  # of products in single precision. So much penalty is always added.


class Lagged:
    """The z-scored windows of the bins `rows`: the latest bin first, and 0 before a segment."""

    def __init__(self, series: Series, rows: np.ndarray, n_lags: int) -> None:
        # Not the series itself, which holds this: the cycle would keep large matrices alive.
        self.activity, self.ages, self.moments = series.activity, series.ages, series.moments
        self.rows, self.n_lags = rows, n_lags

    def windows(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some of `rows` at a time, with their rows x (lags x channels)."""
        (mean, gain), lags = self.moments, np.arange(self.n_lags)
        for some in np.split(rows, np.flatnonzero(np.diff(rows // CHUNK_BINS)) + 1):
            first = max(0, some[0] - self.n_lags + 1)
            bins = np.zeros((some[-1] - first + 2, len(mean)), np.float32)
            bins[:-1] = (self.activity[first : some[-1] + 1] - mean) * gain
            is_known = lags <= self.ages[some, None]
            places = np.where(is_known, some[:, None] - first - lags, -1)
            yield some, bins.take(places, axis=0).reshape(len(some), -1)

    def products(self, points: np.ndarray) -> np.ndarray:
        """Windows' x [points, 1]. The first call also gathers what `gram` needs."""
        n_channels, is_first = self.activity.shape[1], "_latest" not in vars(self)
        total = np.zeros((points.shape[1] + 1 + n_channels * is_first, self.n_lags * n_channels))
        for rows, windows in self.windows(self.rows):
            columns = [points[rows], np.ones((len(rows), 1)), windows[:, : n_channels * is_first]]
            total += np.hstack(columns, dtype=np.float32).T @ windows
        if is_first:
            self._latest = total[-n_channels:]
        return total[: points.shape[1] + 1].T

    @cached_property
    def gram(self) -> np.ndarray:
        """Windows' x windows. A step back in both lags changes a block only at the ends of runs."""
        step, size = self._latest.shape
        begins = np.r_[True, np.diff(self.rows) > 1] | (self.ages[self.rows] == 0)
        gram = np.zeros((size, size))
        for sign, is_edge, part in (
            (1, begins, slice(step, None)),
            (-1, np.roll(begins, -1), slice(size - step)),
        ):
            edges = np.concatenate([windows for _, windows in self.windows(self.rows[is_edge])])
            gram[step:, step:] += (sign * edges[:, part].T) @ edges[:, part]
        gram[:step], gram[:, :step] = self._latest, self._latest.T
        for first in range(step, size, step):
            gram[first : first + step, step:] += gram[first - step : first, :-step]
        return gram


def factorised(
    gram: np.ndarray, sums: np.ndarray, count: int, penalty: float, dtype: type = np.float64
) -> tuple:
    """For `solved`, with an intercept that is not penalised."""
    centred: np.ndarray = np.outer(sums.astype(dtype), (sums / -count).astype(dtype))
    centred += gram
    least = ROUNDING * max(count, norm(centred.T, 1, check_finite=False))
    centred.flat[:: len(gram) + 1] += max(penalty, least)
    return cho_factor(centred.T, overwrite_a=True, check_finite=False)


def solved(
    factor: tuple, products: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and offsets, from `Lagged.products` and the points of its rows."""
    sums, mean = products[:, -1], points.mean(axis=0)
    wanted = (products[:, :-1] - np.outer(sums, mean)).astype(factor[0].dtype)
    weights = cho_solve(factor, wanted, check_finite=False).astype(float)
    return weights, mean - sums @ weights / len(points)
