from typing import Any, Self, cast

import numpy as np
from scipy.ndimage import gaussian_filter1d

from decodekit import Denoiser, Duration, Info, Unsuitable, plugin


@plugin
class Smooth(Denoiser):
    """Gaussian smoothing over time, within the window and renormalised at its edges.

    sd: the kernel's standard deviation in seconds; by default one bin.
    bin: the bin width in seconds; needed only for `sd` outside a run.
    """

    sd: Duration | None = None
    bin: Duration | None = None

    uses_labels = False
    needs_trials = True
    stateless = keeps_sign = True

    def check(self, info: Info) -> None:
        super().check(info)
        if self.sd and not (info.bin or self.bin):
            raise Unsuitable("`sd` is in seconds, so the bin width is needed: give `bin`")

    def fit(self, X: Any, y: Any = None, info: Any = None) -> Self:
        self.sd_in_bins_ = 1.0
        if self.sd:
            self.sd_in_bins_ = self.sd / cast(float, info.bin or self.bin)
        return self

    def transform(self, X: Any) -> Any:
        return self._blurred(X) / self._blurred(np.ones(X.shape[2], X.dtype))

    def _blurred(self, X: np.ndarray) -> np.ndarray:
        # Longer tails would give silent bins a tiny variance, which z-scoring then blows up.
        radius = int(min(3 * self.sd_in_bins_ + 0.5, X.shape[-1]))
        return gaussian_filter1d(X, self.sd_in_bins_, mode="constant", radius=radius)
