"""A stack of decoding problems on the same trials, and the readouts that solvers return.

Axes are named W (windows), n (all trials), m (some trials), d (features), P (labelings) and
K (classes).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np


@dataclass(eq=False)
class Stack:
    """Features `X` (W x n x d), to be fitted in `dtype` on each of the training sets `trains`.

    The candidates of `tune` get the same stack, and may leave products for each other in `shared`.
    """

    X: np.ndarray
    trains: Sequence[np.ndarray]
    dtype: Any = np.float32
    shared: dict[Any, Any] = field(default_factory=dict)


class Readout(Protocol):
    """W x P fitted decoders. Those of a linear decoder also have `weights`, as below."""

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
