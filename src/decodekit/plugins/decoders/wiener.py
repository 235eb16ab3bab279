"""Linear filters of the latest bins."""

from typing import Annotated, Literal

import numpy as np
from numpy.polynomial import polynomial
from pydantic import Field, NonNegativeFloat

from decodekit import History, Series, SeriesDecoder, Size, WindowTracker, plugin
from decodekit.plugins._numerics.lagged import CHUNK_BINS, Lagged, factorised, solved

USUAL_LAGS, USUAL_DEGREE = 10, 3
BINS_PER_WEIGHT = 4  # without a penalty, a longer history would mostly fit noise
PENALTIES = 25.0 * 0.2 ** np.arange(9)  # for each bin, from the strongest
STRETCHES, EVERY = 20, 4  # every fourth stretch of the training bins judges the penalty


class LinearFilter:
    """The tracker: each bin's share of the next estimates is computed once, and then summed."""

    def __init__(self, decoder: "Wiener", lanes: int) -> None:
        self.decoder, (self.n_lags, n_channels, n_dims) = decoder, decoder.weights_.shape
        self.weights = decoder.weights_.swapaxes(0, 1).reshape(n_channels, -1)
        self.shares = WindowTracker(
            self._summed, np.zeros(self.n_lags * n_dims), self.n_lags, lanes
        )

    def push(self, X: np.ndarray) -> np.ndarray:
        decoder = self.decoder
        linear = self.shares.push((X - decoder.mean_) @ self.weights) + decoder.offsets_
        if decoder.polynomials_ is None:
            return linear
        # A polynomial explodes outside the range on which it was fitted.
        return polynomial.polyval(linear.clip(*decoder.reach_), decoder.polynomials_, tensor=False)

    def _summed(self, windows: np.ndarray) -> np.ndarray:
        by_lag = windows.reshape(*windows.shape[:2], self.n_lags, -1, self.n_lags)
        return np.einsum("ntldl->ntd", by_lag[..., ::-1])


@plugin
class Wiener(History, SeriesDecoder):
    """The Wiener filter: least squares on the latest bins of every channel.

    history: the seconds of activity that end with each bin. By default 10 bins, or as many fewer
        as leave four training bins for each weight.
    cascade: the degree of a polynomial that follows the filter; `true` is 3.
    alpha: a ridge penalty on the z-scored bins; `auto` takes the best on held-out stretches.
    clip: keep predictions within the range of the training targets.
    """

    citation = "Warland, Reinagel and Meister 1997, J Neurophysiol 78:2336"

    cascade: bool | Annotated[int, Field(ge=0, le=7)] = False
    alpha: NonNegativeFloat | Literal["auto"] = 0.0
    clip: bool = True

    threadsafe = True

    def memory(self, size: Size) -> int:
        n_weights = self.window(size.bin) * size.channels
        matrices = 4 if self.alpha == "auto" else 3
        return 8 * matrices * n_weights**2 + 12 * CHUNK_BINS * n_weights + 100 * size.trials

    def fit_series(self, series: Series) -> None:
        affordable = len(series.rows) // (BINS_PER_WEIGHT * series.activity.shape[1])
        usual = USUAL_LAGS if self.alpha else int(np.clip(affordable, 1, USUAL_LAGS))
        n_lags = self.window(self.bin_, usual)
        fit = self._with_best_penalty if self.alpha == "auto" else self._with_given_penalty
        weights, self.offsets_ = fit(series, n_lags)
        self.mean_, gain = series.moments
        self.weights_ = weights.reshape(n_lags, len(gain), -1) * gain[:, None]
        self.polynomials_: np.ndarray | None = None
        if self.cascade:
            windows = Lagged(series, series.rows, n_lags).windows(series.rows)
            linear = np.concatenate([some @ weights for some in windows]) + self.offsets_
            self._fit_cascade(linear, series.points[series.rows])

    def tracker(self, lanes: int) -> LinearFilter:
        return LinearFilter(self, lanes)

    def _with_given_penalty(self, series: Series, n_lags: int) -> tuple[np.ndarray, np.ndarray]:
        lagged = series.shared.setdefault("lagged", Lagged(series, series.rows, n_lags))
        products = lagged.products(series.points)
        if "factor" not in series.shared:
            sums, count = products[:, -1], len(series.rows)
            series.shared["factor"] = factorised(lagged.gram, sums, count, float(self.alpha))
        return solved(series.shared["factor"], products, series.points[series.rows])

    def _with_best_penalty(self, series: Series, n_lags: int) -> tuple[np.ndarray, np.ndarray]:
        rows, points = series.rows, series.points
        is_held = np.arange(len(rows)) * STRETCHES // len(rows) % EVERY == EVERY // 2
        parts = [Lagged(series, some, n_lags) for some in (rows[~is_held], rows[is_held])]
        fitted, held = series.shared.setdefault("lagged", parts)
        own, others = fitted.products(points), held.products(points)
        best, least_error = PENALTIES[0], np.inf
        for penalty in PENALTIES:
            factor = factorised(
                fitted.gram, own[:, -1], len(fitted.rows), penalty * len(rows), np.float32
            )
            weights, offsets = solved(factor, own, points[fitted.rows])
            del factor
            pull = others[:, :-1] - np.outer(others[:, -1], offsets)
            error = (weights * (held.gram @ weights - 2 * pull)).sum()
            if (error := error + ((points[held.rows] - offsets) ** 2).sum()) > least_error:
                break
            best, least_error = penalty, error
        products = own + others
        factor = factorised(
            fitted.gram + held.gram, products[:, -1], len(rows), best * len(rows), np.float32
        )
        return solved(factor, products, points[rows])

    def _fit_cascade(self, linear: np.ndarray, points: np.ndarray) -> None:
        degree = USUAL_DEGREE if self.cascade is True else self.cascade
        self.reach_ = np.array([linear.min(axis=0), linear.max(axis=0)])
        self.polynomials_ = np.column_stack(
            [
                np.linalg.lstsq(polynomial.polyvander(given, degree), wanted)[0]
                for given, wanted in zip(linear.T, points.T, strict=True)
            ]
        )
