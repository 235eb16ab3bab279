from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from decodekit.core.estimators import LikelihoodDecoder
from decodekit.core.linear import LinearDecoder
from decodekit.core.parameters import plugin
from decodekit.core.size import Size
from decodekit.numerics.poisson import fit_poisson
from decodekit.numerics.stack import Readout, Stack
from decodekit.plugins._citations import GRAF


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

    needs_counts = sums_window = True
    citation = GRAF

    def gram_memory(self, size: Size) -> int:
        return 0

    def fit_stack(self, stack: Stack, labelings: np.ndarray, n_classes: int) -> Iterator[Readout]:
        return fit_poisson(stack, labelings, n_classes, self.pseudocount, self.priors == "equal")
