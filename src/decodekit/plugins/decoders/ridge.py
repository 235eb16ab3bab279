from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from decodekit import (
    History,
    LinearDecoder,
    LinearReadout,
    LinearRegressor,
    Regressor,
    Stack,
    plugin,
)
from decodekit.plugins._numerics.design import Labelings
from decodekit.plugins._numerics.regression import ridge_readout
from decodekit.plugins._numerics.ridge import RidgeReadout
from decodekit.plugins._numerics.stack import Designs
from decodekit.plugins.decoders.wiener import Wiener


@plugin
class RidgeRegressor(LinearRegressor):
    """Ridge regression on z-scored bins."""

    alpha: PositiveFloat | Literal["auto"] = "auto"

    weight_copies = 4

    def fit_stack(self, stack: Stack, points: np.ndarray) -> Iterator[LinearReadout]:
        alpha = None if self.alpha == "auto" else self.alpha
        for fold, train in enumerate(stack.trains):
            yield ridge_readout(Designs.of(stack)[fold], points[:, train], alpha)


@plugin
class RidgeFilter(Wiener):
    """Ridge regression on the z-scored latest bins of every channel."""

    citation = ""


@plugin
class Ridge(History, LinearDecoder):
    """Ridge regression of class indicators or numbers on z-scored bins: the cheapest to permute.

    alpha: the penalty, as in scikit-learn. For classes `auto` is the number of features; for
        numbers it is chosen within the training data.
    """

    alpha: PositiveFloat | Literal["auto"] = "auto"

    weight_copies = 1

    def regressor(self, target: str) -> Regressor:
        if target == "series":
            return RidgeFilter(alpha=self.alpha, history=self.history, lookahead=self.lookahead)
        return RidgeRegressor(alpha=self.alpha)

    def fit_stack(
        self, stack: Stack, labelings: np.ndarray, n_classes: int
    ) -> Iterator[RidgeReadout]:
        alpha = stack.X.shape[2] if self.alpha == "auto" else self.alpha
        indicators = Labelings(labelings, n_classes, stack.dtype)
        for fold in range(len(stack.trains)):
            yield RidgeReadout(Designs.of(stack)[fold], indicators, alpha)
