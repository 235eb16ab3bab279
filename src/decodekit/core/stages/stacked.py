"""The fast path: decoders that fit many windows, folds and labelings at once."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from decodekit.core.data.size import Size
from decodekit.core.data.targets import Target
from decodekit.core.stages.decoders import ScoringDecoder
from decodekit.core.stages.stack import LinearReadout, Readout, Stack
from decodekit.core.stages.stage import Stage


class Stacking(Stage):
    """What the loop asks of a classifier or a regressor on the fast path."""

    # How many arrays as large as all labelings' weights it holds at once, for `memory`.
    weight_copies: ClassVar[int] = 6

    def readouts(self, stack: Stack, labelings: np.ndarray, target: Target) -> Iterator[Readout]:
        """Its `fit_stack`, for the encoded `labelings` of a target."""
        raise NotImplementedError

    def memory(self, size: Size) -> int:
        """The scaled features, their products, and each labeling's targets and weights."""
        size = replace(size, channels=self.n_features(size.channels, size.bins), bins=1)
        columns = size.windows * size.labelings * size.classes
        solved = 4 * columns * (self.weight_copies * size.features + 3 * size.trials)
        return 2 * size.bytes + self.gram_memory(size) + solved

    def gram_memory(self, size: Size) -> int:
        """What its solver takes for matrices of features x features, or trials x trials."""
        return 4 * size.gram_bytes

    def features(self, X: np.ndarray) -> np.ndarray:
        """... x channels x time to ... x features."""
        return X.reshape(*X.shape[:-2], -1)

    def n_features(self, n_channels: int, n_bins: int) -> int:
        return self.features(np.zeros((1, n_channels, n_bins), np.float32)).shape[1]

    def stack_of_one(self, X: np.ndarray) -> Stack:
        return Stack(self.features(X)[None], [np.arange(len(X))], dtype=np.float64)


class StackedDecoder(Stacking, ScoringDecoder):
    """Declares that it can fit a stack of problems. The loop then calls `fit_stack`, not `fit`."""

    def fit_stack(self, stack: Stack, labelings: np.ndarray, n_classes: int) -> Iterator[Readout]:
        """Yield one readout for each of `stack.trains`, in order.

        `labelings` is labelings x trials, with class positions for all of the stack's trials. Only
        training trials may be used. A class that has none must never win.
        """
        raise NotImplementedError

    def readouts(self, stack: Stack, labelings: np.ndarray, target: Target) -> Iterator[Readout]:
        return self.fit_stack(stack, labelings, target.n_outputs)

    def fit_alone(self, X: np.ndarray, y: np.ndarray) -> Any:
        """The readout of a stack of one."""
        return next(self.fit_stack(self.stack_of_one(X), self.encode(y)[None], len(self.classes_)))


class LinearDecoder(StackedDecoder):
    """A stacked decoder whose readouts are linear. Write `fit_stack` and nothing else.

    After `fit`, `coef_` and `intercept_` apply to the unscaled input.
    """

    is_linear = True
    state_version = 2

    def fit(self, X: Any, y: Any, info: Any = None) -> Self:
        readout: LinearReadout = self.fit_alone(X, y)
        self.set_coef(readout.weights[0, :, 0].T, readout.offsets[0, 0])
        return self

    def class_scores(self, X: Any) -> np.ndarray:
        return self.linear_scores(self.features(X))
