from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from decodekit import LikelihoodDecoder, LinearDecoder, LinearReadout, Stack, plugin
from decodekit.plugins._numerics.discriminant import fit_discriminants


@plugin
class Lda(LinearDecoder, LikelihoodDecoder):
    """Linear discriminant analysis of all bins, with the pooled covariance shrunk to its diagonal.

    shrinkage: from 0 to 1 (independent features); `auto` is Ledoit and Wolf's estimate for as
        many trials as one class has, which is close to scikit-learn's.
    """

    shrinkage: Annotated[float, Field(ge=0, le=1)] | Literal["auto"] = "auto"

    citation = "Ledoit and Wolf 2004, J Multivar Anal 88:365"
    weight_copies = 10

    def fit_stack(
        self, stack: Stack, labelings: np.ndarray, n_classes: int
    ) -> Iterator[LinearReadout]:
        shrinkage = None if self.shrinkage == "auto" else self.shrinkage
        return fit_discriminants(stack, labelings, n_classes, shrinkage)
