"""Ridge regression on class indicators, for a stack of problems."""

from functools import cached_property

import numpy as np

from decodekit.numerics.design import Design, transposed
from decodekit.numerics.stack import LinearReadout, one_hot


class RidgeReadout:
    """Solves for the weights or for the test trials, whichever are fewer."""

    def __init__(self, design: Design, labelings: np.ndarray, n_classes: int, alpha: float) -> None:
        self.design, self.alpha = design, np.array(alpha)
        targets = one_hot(labelings, n_classes, design.dtype)
        self.targets = targets.reshape(len(targets), -1)
        self.shares = np.full(len(targets), 1 / len(targets), design.dtype) @ self.targets
        shares = self.shares.reshape(-1, n_classes)
        self.intercepts = np.where(shares > 0, shares, -np.inf)

    @cached_property
    def linear(self) -> LinearReadout:
        weights = self.design.ridge(self.targets - self.shares, self.alpha)
        weights = weights.reshape(*weights.shape[:2], *self.intercepts.shape)
        return LinearReadout.unscaled(self.design, weights, self.intercepts)

    @property
    def weights(self) -> np.ndarray:
        return self.linear.weights

    @property
    def offsets(self) -> np.ndarray:
        return self.linear.offsets

    def decide(self, X: np.ndarray) -> np.ndarray:
        if self.targets.shape[1] <= X.shape[1] + self.intercepts.shape[1]:
            return self.linear.decide(X)
        # Scores are linear in the targets, so one smoother matrix serves every labeling.
        design, tested = self.design, transposed(self.design.scale(X))
        if design.is_dual:
            smoother = design.solver.solve(design.times(tested), self.alpha)
        else:
            smoother = design.times(design.solver.solve(tested, self.alpha))
        smoother -= smoother.mean(axis=1, keepdims=True)
        scores = transposed(smoother) @ self.targets
        scores = scores.reshape(*scores.shape[:2], *self.intercepts.shape)
        scores += self.intercepts
        return scores
