from dataclasses import replace
from typing import Any, Self

from decodekit import Denoiser, Info, Size, plugin
from decodekit.plugins._numerics.arrays import over_time


@plugin
class Pool(Denoiser):
    """Turns the window into one bin: the mean of continuous data, otherwise the sum."""

    uses_labels = False
    stateless = needs_trials = True
    output_kind = "same"

    def memory(self, size: Size) -> int:
        return 2 * size.bytes // size.bins

    def fit(self, X: Any, y: Any = None, info: Any = None) -> Self:
        self.averages_ = info.kind == "continuous"
        return self

    def transform(self, X: Any) -> Any:
        return over_time(X)[:, :, None] / (X.shape[2] if self.averages_ else 1)

    def output_info(self, info: Info) -> Info:
        times = None if info.times is None else info.times[:1]
        return replace(info, n_bins=1, times=times, bin=info.bin and info.bin * info.n_bins)
