"""The standardised training sets of a stack, and readouts from them. Axes are as in `dk.Stack`."""

import numpy as np

from decodekit import LinearReadout, Stack
from decodekit.plugins._numerics.design import Design, Downdated, Totals
from decodekit.plugins._numerics.lazy import cached_property


class Designs:
    """Each training set of a stack, standardised."""

    def __init__(self, stack: Stack) -> None:
        self.X, self.trains, self.dtype = stack.X, stack.trains, stack.dtype
        self._latest: tuple[int, Design] | None = None

    @classmethod
    def of(cls, stack: Stack) -> "Designs":
        """The same for every solver of this stack."""
        return stack.shared.setdefault(cls, cls(stack))

    def __getitem__(self, fold: int) -> Design:
        """The latest is kept, for solvers that run in step."""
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


def unscaled_readout(design: Design, weights: np.ndarray, offsets: np.ndarray) -> LinearReadout:
    """From weights and offsets that apply to the design's standardised features."""
    weights = weights * design.inverse_sd[:, :, None, None]
    shift = design.mean[:, None] @ weights.reshape(*weights.shape[:2], -1)
    return LinearReadout(weights, offsets - shift.reshape(len(weights), *weights.shape[2:]))


def log_priors(sizes: np.ndarray) -> np.ndarray:
    """Log class shares along the last axis; minus infinity for a class without trials."""
    with np.errstate(divide="ignore"):
        return np.log(sizes / sizes.sum(axis=-1, keepdims=True))
