"""Ridge regression on class indicators, for a stack of problems."""

import numpy as np

from decodekit import LinearReadout
from decodekit.plugins._numerics.design import Design, Labelings, transposed
from decodekit.plugins._numerics.lazy import cached_property
from decodekit.plugins._numerics.stack import unscaled_readout


class RidgeReadout:
    """Solves for the weights or for the test trials, whichever are fewer."""

    def __init__(self, design: Design, labelings: Labelings, alpha: float) -> None:
        self.design, self.labelings, self.alpha = design, labelings, alpha
        self.shares = labelings.sizes(design.train) / len(design.train)
        self.intercepts = np.where(self.shares > 0, self.shares, -np.inf)

    @cached_property
    def linear(self) -> LinearReadout:
        design = self.design
        if design.is_dual:
            targets = self.labelings.members[:, design.train].T - self.shares.ravel()
            weights = design.transposed_times(design.solve(targets, self.alpha))
        else:
            weights = design.solve(transposed(design.class_sums(self.labelings)), self.alpha)
        weights = weights.reshape(*weights.shape[:2], *self.shares.shape)
        return unscaled_readout(design, weights, self.intercepts)

    @property
    def weights(self) -> np.ndarray:
        return self.linear.weights

    @property
    def offsets(self) -> np.ndarray:
        return self.linear.offsets

    def decide(self, X: np.ndarray) -> np.ndarray:
        if self.shares.size <= X.shape[1] + self.shares.shape[1]:
            return self.linear.decide(X)
        # Scores are linear in the targets, so one smoother matrix serves every labeling.
        design, members = self.design, self.labelings.members
        tested = transposed(design.scale(X))
        if design.is_dual:
            smoother = design.solve(design.times(tested), self.alpha)
        else:
            smoother = design.times(design.solve(tested, self.alpha))
        padded = np.zeros((len(smoother), members.shape[1], smoother.shape[2]), design.dtype)
        padded[:, design.train] = smoother - smoother.mean(axis=1, keepdims=True)
        scores = transposed(padded) @ members.T
        scores += self.intercepts.ravel()
        return scores.reshape(*scores.shape[:2], *self.shares.shape)
