from typing import Any, Self

import numpy as np

from decodekit import Denoiser, Size, plugin
from decodekit.plugins._numerics.design import standardise


@plugin
class ZScore(Denoiser):
    """Mean 0 and SD 1 over the training trials. A constant becomes 0.

    per_bin: scale each bin of each channel by itself; if false, each channel over all its bins.
    """

    per_bin: bool = True

    uses_labels = False

    def memory(self, size: Size) -> int:
        return 3 * size.bytes

    def fitted_memory(self, size: Size) -> int:
        return 16 * size.features

    def fit(self, X: Any, y: Any = None, info: Any = None) -> Self:
        n_channels = X.shape[1]
        samples = (
            X.reshape(len(X), -1) if self.per_bin else X.swapaxes(1, 2).reshape(-1, n_channels)
        )
        _, mean, inverse_sd = standardise(samples[None], np.float64)
        self.mean_ = mean.reshape(n_channels, -1)
        self.inverse_sd_ = inverse_sd.reshape(n_channels, -1)
        return self

    def transform(self, X: Any) -> Any:
        return (X - self.mean_.astype(X.dtype)) * self.inverse_sd_.astype(X.dtype)
