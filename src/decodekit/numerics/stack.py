"""A stack of decoding problems on the same trials, and the readouts that solvers return.

Axes are named W (windows), n (all trials), m (some trials), d (features), P (labelings) and
K (classes).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from decodekit.numerics.design import Design, Downdated, Totals
from decodekit.numerics.lazy import cached_property


class Readout(Protocol):
    """W x P fitted decoders."""

    def decide(self, X: np.ndarray) -> np.ndarray:
        """Class scores, W x m x P x K, of unscaled trials.

        `X` is W x m x d, each window's own trials, or 1 x m x d, the same for all windows.
        """


@dataclass(frozen=True)
class LinearReadout:
    """Scores that are linear in the unscaled features."""

    weights: np.ndarray  # W x d x P x K
    offsets: np.ndarray  # W x P x K

    def decide(self, X: np.ndarray) -> np.ndarray:
        n_windows, n_features, *per_window = self.weights.shape
        weights = self.weights.astype(X.dtype, copy=False).reshape(n_windows, n_features, -1)
        if len(X) == n_windows:
            scores = (X @ weights).reshape(n_windows, -1, *per_window)
        else:  # one wide product is several times faster than W narrow ones
            wide = X[0] @ weights.transpose(1, 0, 2).reshape(n_features, -1)
            scores = wide.reshape(-1, n_windows, *per_window).swapaxes(0, 1)
        scores += self.offsets[:, None]
        return scores

    @classmethod
    def unscaled(cls, design: Design, weights: np.ndarray, offsets: np.ndarray) -> "LinearReadout":
        """From weights and offsets that apply to the design's standardised features."""
        weights = weights * design.inverse_sd[:, :, None, None]
        shift = design.mean[:, None] @ weights.reshape(*weights.shape[:2], -1)
        return cls(weights, offsets - shift.reshape(len(weights), *weights.shape[2:]))


class Stack:
    """Features `X` (W x n x d), to be fitted on each of the training sets `trains`."""

    def __init__(self, X: np.ndarray, trains: Sequence[np.ndarray], dtype: Any = np.float32):
        self.X, self.trains, self.dtype = X, trains, dtype
        self._latest: tuple[int, Design] | None = None

    def design(self, fold: int) -> Design:
        """One training set, standardised. The latest is kept, for solvers that run in step."""
        if self._latest is None or self._latest[0] != fold:
            self._latest = fold, self._new_design(self.trains[fold])
        return self._latest[1]

    @cached_property
    def totals(self) -> Totals:
        return Totals(self.X, self.dtype)

    def _new_design(self, train: np.ndarray) -> Design:
        if len(self.trains) > 2 and 2 * len(train) > self.X.shape[1]:
            design = Downdated(self.totals, train)
            if design.is_accurate:
                return design
        return Design(self.X, train, self.dtype)


def log_priors(sizes: np.ndarray) -> np.ndarray:
    """Log class shares along the last axis; minus infinity for a class without trials."""
    with np.errstate(divide="ignore"):
        return np.log(sizes / sizes.sum(axis=-1, keepdims=True))
