"""Wavelet shrinkage along time."""

from typing import Annotated, Any, Literal, Self

import numpy as np
import pywt
from pydantic import AfterValidator, PositiveInt

from decodekit import DecodekitError, Denoiser, Size, plugin
from decodekit.tools import unknown


def _known_family(name: str) -> str:
    if name not in (names := pywt.wavelist(kind="discrete")):
        raise DecodekitError(unknown("wavelet", name, names), key="family")
    return name


@plugin
class Wavelet(Denoiser):
    """Shrinks the small wavelet details of each channel's time course.

    A channel's noise level is the SD of its finest details across training trials. A window of
    one bin has no details, and is returned unchanged.

    family: a discrete wavelet of PyWavelets, such as haar, db4 or sym8.
    level: how many times the time axis is halved, at most until one sample is left. By default
        as often as the filter fits in the window, and at least once.
    rule: `bayes` sets a threshold for each channel and level from the training trials' variance
        (BayesShrink); `universal` uses the noise SD times sqrt(2 ln bins).
    mode: `soft` also pulls the remaining details towards zero; `hard` keeps them as they are.
    """

    family: Annotated[str, AfterValidator(_known_family)] = "db2"
    level: PositiveInt | None = None
    rule: Literal["bayes", "universal"] = "bayes"
    mode: Literal["soft", "hard"] = "soft"

    uses_labels = False
    needs_trials = True
    citation = "Donoho and Johnstone 1994; Chang, Yu and Vetterli 2000"

    def memory(self, size: Size) -> int:
        return 4 * size.bytes

    def fit(self, X: np.ndarray, y: Any = None, info: Any = None) -> Self:
        _, details = self._decompose(X)
        self.thresholds_: list[np.ndarray] = []
        for detail in details:
            if not self.thresholds_:
                noise = detail.var(axis=0, dtype=float).mean(axis=1, keepdims=True)
            self.thresholds_.append(self._threshold(detail, noise))
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        smooth, details = self._decompose(X)
        for detail, threshold in zip(details[::-1], self.thresholds_[::-1], strict=True):
            limit = threshold.astype(X.dtype)
            if self.mode == "soft":
                detail -= detail.clip(-limit, limit)
            else:
                detail *= np.abs(detail) > limit
            # An odd length comes back one sample longer.
            smooth = pywt.idwt(smooth[:, :, : detail.shape[2]], detail, self.family)
        return smooth[:, :, : X.shape[2]].copy()

    def _decompose(self, X: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """The coarsest approximation, and the details from fine to coarse."""
        n_bins = X.shape[2]
        level = self.level or max(1, pywt.dwt_max_level(n_bins, self.family))
        details = []
        # `pywt.wavedec` would warn at every window that is shorter than the filter.
        for _ in range(min(level, (n_bins - 1).bit_length())):
            X, detail = pywt.dwt(X, self.family)
            details.append(detail)
        return X, details

    def _threshold(self, detail: np.ndarray, noise: np.ndarray) -> np.ndarray:
        universal = np.sqrt(2 * np.log(self.input_shape_[1]) * noise)
        if self.rule == "universal":
            return universal
        signal = np.square(detail, dtype=float).mean(axis=(0, 2))[:, None] - noise
        # A level with no signal gets a threshold of 1,000 noise SDs, which removes it.
        signal = np.maximum(signal, 1e-6 * noise)
        return np.divide(noise, np.sqrt(signal), out=np.zeros_like(noise), where=signal > 0)
