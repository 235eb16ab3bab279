from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from decodekit import LinearDecoder, Stack, plugin
from decodekit.plugins._numerics.design import Labelings
from decodekit.plugins._numerics.ridge import RidgeReadout
from decodekit.plugins._numerics.stack import Designs


@plugin
class Ridge(LinearDecoder):
    """Ridge regression of class indicators on z-scored bins: the cheapest decoder to permute.

    alpha: the penalty, as in scikit-learn's RidgeClassifier; `auto` is the number of features.
    """

    alpha: PositiveFloat | Literal["auto"] = "auto"

    weight_copies = 1

    def fit_stack(
        self, stack: Stack, labelings: np.ndarray, n_classes: int
    ) -> Iterator[RidgeReadout]:
        alpha = stack.X.shape[2] if self.alpha == "auto" else self.alpha
        indicators = Labelings(labelings, n_classes, stack.dtype)
        for fold in range(len(stack.trains)):
            yield RidgeReadout(Designs.of(stack)[fold], indicators, alpha)
