"""What the decoders of population codes share."""

from typing import Any, Self

import numpy as np
from pydantic import PositiveFloat

from decodekit import DecodekitError, Decoder, Size, plugin
from decodekit.tools import circular_difference, levelled, listing


def window_totals(X: np.ndarray) -> np.ndarray:
    return X.sum(axis=2, dtype=float)


def angles_of(labels: np.ndarray) -> np.ndarray:
    if labels.dtype.kind not in "iuf":
        raise DecodekitError(f"with `period`, labels must be numbers, but are: {listing(labels)}")
    return labels.astype(float)


@plugin
class PointEstimator(Decoder):
    """Maps the window's totals linearly to a vector, whose direction is the estimate.

    period: The period of the labels. By default the dataset's.
    """

    needs_period = gives_angles = True

    period: PositiveFloat | None = None

    def fit_map(
        self, totals: np.ndarray, codes: np.ndarray, directions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Weights (2 x channels) and offsets, given each class's (cosine, sine)."""
        raise NotImplementedError

    def memory(self, size: Size) -> int:
        return 32 * size.trials * size.channels

    def fit(self, X: Any, y: Any, info: Any = None) -> Self:
        self.period_ = float(self.period or info.period)
        radians = angles_of(self.classes_) * 2 * np.pi / self.period_
        directions = np.column_stack([np.cos(radians), np.sin(radians)])
        gains = info.unit_gains(X)
        totals = levelled(window_totals(X).T, gains).T
        weights, self.intercept_ = self.fit_map(totals, self.encode(y), directions)
        self.coef_ = levelled(weights.T, gains).T
        return self

    def predict_angle(self, X: Any) -> np.ndarray:
        """The estimates, from 0 up to the period."""
        x, y = (window_totals(X) @ self.coef_.T + self.intercept_).T
        # The second remainder undoes a tiny negative angle's rounding up to the period.
        return np.arctan2(y, x) / (2 * np.pi) * self.period_ % self.period_ % self.period_

    def predict(self, X: Any) -> np.ndarray:
        errors = circular_difference(self.predict_angle(X)[:, None], self.classes_, self.period_)
        return self.classes_[np.abs(errors).argmin(axis=1)]
