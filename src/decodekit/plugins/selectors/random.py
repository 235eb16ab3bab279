from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PositiveInt

from decodekit import Info, Selector, plugin


@plugin
class Random(Selector):
    """Channels drawn at random. Each draw is the same in every fold, and nested across `k`.

    k: how many channels to keep.
    draws: how many draws a run averages over.
    random_state: the seed.
    """

    k: PositiveInt = 10
    draws: Annotated[int, Field(gt=0, le=10_000)] = 1
    random_state: int = 0

    uses_labels = False
    reads_lazily = True

    def candidates(self, info: Info) -> np.ndarray:
        """The positions of the channels to draw from."""
        return np.arange(info.n_channels)

    def fit(self, X: Any, y: Any = None, info: Any = None) -> Self:
        self.ranking_ = np.random.default_rng(self.random_state).permutation(self.candidates(info))
        return self
