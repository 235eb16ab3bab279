"""Closed-form removal of noise correlations."""

from typing import Any, Literal, Self

import numpy as np

from decodekit import Denoiser, Size, plugin
from decodekit.plugins._numerics.shared_noise import FEWEST_SAMPLES, bands, contrasts
from decodekit.plugins._numerics.shrinkage import inverse_sd, whitening_matrix
from decodekit.plugins.denoisers._labelled import repeated_codes, varying


@plugin
class Whiten(Denoiser):
    """Whitens the within-class noise across channels and across time, with shrinkage.

    One linear map serves all trials, so the differences between classes pass through it too.
    The window's mean and the changes within it each get their own matrix across channels. Every
    channel keeps its mean time course and about its noise SD, in the input's unit.

    across: the axes along which noise is decorrelated.
    """

    across: Literal["both", "channels", "time"] = "both"

    needs_simultaneous = True
    citation = "Schaefer and Strimmer 2005; Kessy, Lewin and Strimmer 2018"

    def memory(self, size: Size) -> int:
        across_channels = size.channels**2 * (self.across != "time")
        across_time = size.bins**2 * (self.across != "channels")
        return 8 * size.bytes + 8 * 7 * (across_channels + across_time)

    def fitted_memory(self, size: Size) -> int:
        matrices = min(size.bins, 2) * size.channels**2 * (self.across != "time")
        return 8 * (matrices + size.bins**2 + size.features)

    def fit(self, X: np.ndarray, y: Any = None, info: Any = None) -> Self:
        noise = contrasts(X, repeated_codes(y))
        self.mean_, self.varies_ = X.mean(axis=0, dtype=float), varying(X)
        self.channels_: list[np.ndarray] = []
        self.time_: np.ndarray | None = None
        if self.across != "time":
            self.channels_ = [
                _decorrelating(band.swapaxes(1, 2).reshape(-1, X.shape[1])) for band in bands(noise)
            ]
        if self.across != "channels" and X.shape[2] > 1:
            noise = self._mixed(noise)
            # Without this, the loudest channels would decide the correlation across time alone.
            levelled = noise * inverse_sd(np.square(noise, dtype=float).sum(axis=(0, 2)))[:, None]
            self.time_ = _decorrelating(levelled.reshape(-1, X.shape[2]))
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        mean = self.mean_.astype(X.dtype)
        mixed = self._mixed(X - mean)
        white = mixed if self.time_ is None else mixed @ self.time_.astype(X.dtype)
        return np.where(self.varies_, mean + white, X)

    def _mixed(self, X: np.ndarray) -> np.ndarray:
        if not self.channels_:
            return X
        mixed = np.zeros_like(X)
        for band, matrix in zip(bands(X), self.channels_, strict=True):
            mixed += np.tensordot(band, matrix.astype(X.dtype), (1, 0)).swapaxes(1, 2)
        return mixed


def _decorrelating(samples: np.ndarray) -> np.ndarray:
    """M such that the columns of `samples @ M` are uncorrelated and keep their SD."""
    if len(samples) < FEWEST_SAMPLES:
        return np.eye(samples.shape[1])
    sd = np.sqrt(np.square(samples, dtype=float).mean(axis=0))
    # A column without noise may still tell the classes apart, so it passes unchanged.
    return whitening_matrix(samples.astype(float))[0] * sd + np.diag(sd == 0)
