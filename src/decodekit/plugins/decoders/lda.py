from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from decodekit.core.estimators import LikelihoodDecoder
from decodekit.core.linear import LinearDecoder
from decodekit.core.parameters import plugin
from decodekit.numerics.discriminant import fit_discriminants
from decodekit.numerics.stack import Readout, Stack


@plugin
class Lda(LinearDecoder, LikelihoodDecoder):
    """Linear discriminant analysis of all bins, with the pooled covariance shrunk to its diagonal.

    shrinkage: from 0 to 1 (independent features); `auto` is Ledoit and Wolf's estimate for as
        many trials as one class has, which is close to scikit-learn's.
    """

    shrinkage: Annotated[float, Field(ge=0, le=1)] | Literal["auto"] = "auto"

    citation = "Ledoit and Wolf 2004, J Multivar Anal 88:365"
    weight_copies = 10

    def fit_stack(self, stack: Stack, labelings: np.ndarray, n_classes: int) -> Iterator[Readout]:
        shrinkage = None if self.shrinkage == "auto" else self.shrinkage
        return fit_discriminants(stack, labelings, n_classes, shrinkage)
