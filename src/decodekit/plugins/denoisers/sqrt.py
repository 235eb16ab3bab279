from typing import Any

import numpy as np

from decodekit import DecodekitError, Denoiser, plugin


@plugin
class Sqrt(Denoiser):
    """The square root, which makes the variance of Poisson counts nearly constant."""

    uses_labels = False
    needs_nonnegative = stateless = pointwise = keeps_sign = True

    def transform(self, X: Any) -> Any:
        if X.min() < 0:
            raise DecodekitError("sqrt needs non-negative input, but got negative values")
        return np.sqrt(X)
