from typing import Any, Literal, Self

import numpy as np
from pydantic import PositiveInt

from decodekit import Selector, Size, plugin
from decodekit.plugins._numerics.arrays import class_means, over_time
from decodekit.plugins._numerics.design import standardise
from decodekit.tools import codes_of


@plugin
class Anova(Selector):
    """The channels whose response differs most between classes, by one-way ANOVA.

    k: how many channels to keep.
    over: `window` tests each channel's mean over the window; `bins` averages the effect over bins,
        which also finds channels that differ in timing alone.
    """

    k: PositiveInt = 10
    over: Literal["window", "bins"] = "window"

    def memory(self, size: Size) -> int:
        return 16 * size.trials * (size.channels if self.over == "window" else size.features)

    def fit(self, X: Any, y: Any = None, info: Any = None) -> Self:
        responses = over_time(X) if self.over == "window" else X.reshape(len(X), -1)
        Z, codes = standardise(responses[None], np.float64)[0][0], codes_of(y)
        # The share of variance between classes orders channels as F does, and is always finite.
        explained = np.bincount(codes) @ class_means(Z, codes) ** 2 / len(X)
        self.scores_ = explained.reshape(X.shape[1], -1).mean(axis=1)
        self.ranking_ = np.argsort(-self.scores_, kind="stable")
        return self
