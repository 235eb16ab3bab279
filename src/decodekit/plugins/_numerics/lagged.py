"""Least squares on the latest bins of every channel, without forming all of those windows."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve, get_blas_funcs, norm

from decodekit import Series

CHUNK_BINS = 1024
ROUNDING = 1e-6  # of products in single precision. So much penalty is always added.


class Lagged:
    """The z-scored windows of the bins `rows`: the latest bin first, and 0 before a segment."""

    def __init__(self, series: Series, rows: np.ndarray, n_lags: int) -> None:
        # Not the series itself, which holds this: the cycle would keep large matrices alive.
        self.activity, self.ages, self.moments = series.activity, series.ages, series.moments
        self.rows, self.n_lags = rows, n_lags

    def windows(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Rows x (lags x channels), some of `rows` at a time."""
        for _, bins, places in self._chunks(rows):
            yield bins.take(places[:, None] - np.arange(self.n_lags), axis=0).reshape(
                len(places), -1
            )

    def products(self, points: np.ndarray) -> np.ndarray:
        """Windows' x [points, 1]. The first call also gathers what `gram` needs."""
        n_channels, is_first = self.activity.shape[1], "_latest" not in vars(self)
        total = np.zeros((self.n_lags, points.shape[1] + 1 + n_channels * is_first, n_channels))
        for rows, bins, places in self._chunks(self.rows):
            first, stop = places[0], places[-1] + 1
            own = [points[rows], np.ones((len(rows), 1)), bins[places, : n_channels * is_first]]
            columns = np.zeros((stop - first, total.shape[1]), np.float32)
            columns[places - first] = np.hstack(own, dtype=np.float32)
            for lag, sums in enumerate(total):
                sums += columns.T @ bins[first - lag : stop - lag]
        whole = np.hstack(list(total))
        if is_first:
            self._latest = whole[-n_channels:]
        return whole[: points.shape[1] + 1].T

    def _chunks(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Some rows; the bins up to them, with zeros before each segment; and their places."""
        (mean, gain), reach = self.moments, self.n_lags - 1
        for some in np.split(rows, np.flatnonzero(np.diff(rows // CHUNK_BINS)) + 1):
            span = slice(max(0, some[0] - reach), some[-1] + 1)
            begins = self.ages[span] == 0
            places = np.arange(len(begins)) + reach * np.cumsum(begins)
            bins = np.zeros((places[-1] + 1, len(mean)), np.float32)
            bins[places] = (self.activity[span] - mean) * gain
            yield some, bins, places[some - span.start]

    @cached_property
    def gram(self) -> np.ndarray:
        """Windows' x windows. A step back in both lags changes a block only at the ends of runs."""
        step, size = self._latest.shape
        begins = np.r_[True, np.diff(self.rows) > 1] | (self.ages[self.rows] == 0)
        entering, leaving = (
            np.concatenate(list(self.windows(self.rows[is_edge])))
            for is_edge in (begins, np.roll(begins, -1))
        )
        edges = np.vstack([entering[:, step:], leaving[:, : size - step]])
        signs = np.repeat(np.array([1, -1], np.float32), len(entering))[:, None]
        gram = np.empty((size, size))
        gram[:step], gram[:, :step] = self._latest, self._latest.T
        for first in range(0, size - step, step):
            changes = (signs * edges[:, first : first + step]).T @ edges
            above = gram[first : first + step, :-step]
            np.add(above, changes, out=gram[first + step : first + 2 * step, step:])
        return gram


def factorised(
    gram: np.ndarray, sums: np.ndarray, count: int, penalty: float, dtype: type = np.float64
) -> tuple:
    """For `solved`, with an intercept that is not penalised."""
    centred: np.ndarray = gram.astype(dtype).T  # the same, in the order that LAPACK works in
    get_blas_funcs("ger", (centred,))(-1 / count, sums, sums, a=centred, overwrite_a=True)
    least = ROUNDING * max(count, norm(centred, 1, check_finite=False))
    centred.flat[:: len(gram) + 1] += max(penalty, least)
    return cho_factor(centred, overwrite_a=True, check_finite=False)


def solved(
    factor: tuple, products: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and offsets, from `Lagged.products` and the points of its rows."""
    sums, mean = products[:, -1], points.mean(axis=0)
    wanted = (products[:, :-1] - np.outer(sums, mean)).astype(factor[0].dtype)
    weights = cho_solve(factor, wanted, check_finite=False).astype(float)
    return weights, mean - sums @ weights / len(points)
