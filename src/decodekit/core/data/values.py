"""Targets that are numbers: one value, vector or angle for each trial, or for each bin."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from decodekit.core.data.prediction import Prediction
from decodekit.core.data.targets import Target
from decodekit.errors import DecodekitError
from decodekit.numerics.circular import as_points, as_values, differences
from decodekit.numerics.classes import cells_of

# Folds get equal shares of up to 2^2 ranges of the values, and stages that learn from classes are
# given up to 2^4.
STRATUM_HALVINGS, CLASS_HALVINGS = 2, 4
ROWS_PER_CELL = 16


@dataclass(eq=False)
class Values(Target):
    """Encoded as rows x `outputs`. A row of NaN takes no part."""

    encoded: np.ndarray
    outputs: tuple[str, ...]
    period: float | None = None

    classes = None
    is_continuous = True

    @classmethod
    def of(cls, values: np.ndarray, outputs: tuple[str, ...], period: float | None) -> Self:
        target = cls(np.ascontiguousarray(values, float).reshape(len(values), -1), outputs, period)
        if not len(target.rows) or not target.n_varying:
            raise DecodekitError("the target never changes", key="target")
        return target

    @property
    def values(self) -> np.ndarray:  # type: ignore[override]
        return self.decode(self.encoded)

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.encoded[:, 0]))

    @cached_property
    def strata(self) -> np.ndarray:  # type: ignore[override]
        strata = np.zeros(len(self.encoded), int)
        strata[self.rows] = cells_of(self.encoded[self.rows], STRATUM_HALVINGS, ROWS_PER_CELL)
        return strata

    @property
    def stratum_names(self) -> np.ndarray:  # type: ignore[override]
        return np.array([f"range {number + 1}" for number in range(self.strata.max() + 1)])

    @property
    def n_outputs(self) -> int:
        return self.encoded.shape[1] * (2 if self.period else 1)

    @cached_property
    def n_varying(self) -> int:
        return int(np.count_nonzero(np.ptp(self.encoded[self.rows], axis=0)))

    def for_stages(self, values: np.ndarray) -> np.ndarray:
        points = as_points(values.reshape(len(values), -1), self.period)
        return cells_of(points, CLASS_HALVINGS, ROWS_PER_CELL)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, encoded=self.encoded[rows])

    def encode(self, predicted: Any, n_trials: int) -> np.ndarray:
        predicted, width = np.asarray(predicted), self.encoded.shape[1]
        shapes = [(n_trials, width), *[(n_trials,)] * (width == 1)]
        is_numeric = predicted.dtype.kind in "biuf"
        if predicted.shape not in shapes or not is_numeric or not np.isfinite(predicted).all():
            raise DecodekitError(
                f"`predict` must return finite numbers of shape {shapes[-1]}, "
                f"but returned shape {predicted.shape} of {predicted.dtype}"
            )
        return predicted.astype(float).reshape(n_trials, width)

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        return encoded[..., 0] if encoded.shape[-1] == 1 else encoded

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        if np.isnan(outputs.max()):
            raise FloatingPointError("the decoder's predictions hold NaN")
        return as_values(outputs, self.period)

    def guesses(self, truth: np.ndarray) -> Prediction:
        """The mean, the median, and a spread of the true values: errors may have several minima."""
        mean = as_values(as_points(truth, self.period).mean(axis=0), self.period)
        median = mean + np.median(differences(truth, mean, self.period), axis=0)
        spread = truth[truth[:, 0].argsort()[:: -(-len(truth) // 8)]]
        constants = np.vstack([mean, median, spread])[:, None, None]
        shape = len(constants), 1, *truth.shape
        return Prediction(np.broadcast_to(constants, shape), is_continuous=True)
