from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from decodekit import LikelihoodDecoder, LinearDecoder, LinearReadout, Size, Stack, plugin
from decodekit.plugins._citations import GRAF
from decodekit.plugins._numerics.arrays import over_time
from decodekit.plugins._numerics.poisson import fit_poisson


@plugin
class Pid(LinearDecoder, LikelihoodDecoder):
    """The Poisson independent decoder: the likelihood of the window's counts, without correlations.

    pseudocount: spikes added to each class's total per channel, so that no mean is zero.
    priors: `empirical` weights classes by their training trials; `equal` is maximum likelihood.
    period: accepted like the other angle decoders'; this one needs none.
    """

    pseudocount: PositiveFloat = 0.5
    priors: Literal["empirical", "equal"] = "empirical"
    period: PositiveFloat | None = None

    needs_counts = True
    citation = GRAF

    def features(self, X: np.ndarray) -> np.ndarray:
        return over_time(X)

    def gram_memory(self, size: Size) -> int:
        return 0

    def fit_stack(
        self, stack: Stack, labelings: np.ndarray, n_classes: int
    ) -> Iterator[LinearReadout]:
        return fit_poisson(stack, labelings, n_classes, self.pseudocount, self.priors == "equal")
