"""Gaussian classes that share one noise covariance across channels and time."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.linalg import eigh

from decodekit.numerics.ensemble.modes import COUPLED_MODES, mix_slow_modes
from decodekit.numerics.ensemble.moments import LEAST_MODE_VARIANCE, Moments, separable
from decodekit.numerics.ensemble.prior import shrunk_means
from decodekit.numerics.ensemble.readout import Readouts
from decodekit.numerics.shrinkage import correlation_from, inverse_sd, pair_moments

# With this many trials, a variance of its own counts as much as the separable estimate.
PRIOR_TRIALS = 30
# Above this many channels the eigendecomposition is most of a fit, so it runs in single precision.
MANY_CHANNELS = 200


def gaussian(moments: Moments, turns: np.ndarray | None) -> dict[str, Readouts]:
    """Whiten the noise, shrink the class means there, and score by distance to them."""
    noise = Whitening(moments)
    means, kept = shrunk_means(noise.apply(moments.means), moments.sizes, turns)
    offsets = -np.einsum("stkc,stkc->sk", means, means) / 2
    choices = {"signal kept": kept, "correlation kept": 1 - noise.shrinkage}
    return {"gaussian": Readouts(noise.apply_transposed(means), offsets, choices)}


class Whitening:
    """Makes each training set's noise white, in three steps.

    It scales each mode of each channel, decorrelates the modes, and decorrelates the channels. In
    the last step each component of the channels' noise has its own spectrum, because shared
    fluctuations are slower than private ones. That step is a symmetric root, so that a channel
    without signal stays nearly without.
    """

    def __init__(self, moments: Moments) -> None:
        n_sets, n_modes, _, n_channels = moments.means.shape
        dtype, freedom = moments.means.dtype, moments.freedom
        trust = (freedom / (freedom + PRIOR_TRIALS))[:, None, None]
        variances = moments.moderated_variances(moments.modes.scale.astype(float) ** 2)
        variances = trust * variances + (1 - trust) * separable(variances)
        self.scale = inverse_sd(variances)[:, :, None].astype(dtype)

        self.time = None
        if n_modes > 1:
            slow = (batch[:, :COUPLED_MODES] for batch in self._residuals(moments))
            rows = (batch.reshape(*batch.shape[:2], -1).mT for batch in slow)
            across_time, _ = _correlation(rows, freedom * n_channels)
            self.time = np.linalg.inv(np.linalg.cholesky(across_time))

        # Two passes remain. A single batch serves both; more are made again to bound memory.
        kept = list(self._residuals(moments)) if len(moments.batches) == 1 else None
        rows = (b.reshape(n_sets, -1, n_channels) for b in kept or self._residuals(moments))
        across_channels, self.shrinkage = _correlation(rows, freedom * n_modes)
        values, components = _components(across_channels)
        self.components = components.astype(dtype)
        variances = np.maximum(values, self.shrinkage[:, None])[:, None]

        if n_modes > 1:
            projected = (_times(b, self.components) for b in kept or self._residuals(moments))
            spectra = LEAST_MODE_VARIANCE * variances + sum(
                np.einsum("stnc,stnc->stc", b, b) for b in projected
            )
            spectra /= spectra.mean(axis=1, keepdims=True)
            spectra = trust * spectra + (1 - trust) * spectra.mean(axis=2, keepdims=True)
            variances = variances * (spectra + LEAST_MODE_VARIANCE)
        self.component_scale = inverse_sd(variances)[:, :, None].astype(dtype)

    def apply(self, A: np.ndarray) -> np.ndarray:
        """Whiten S x T x rows x C."""
        return self._across_channels(self._across_time(A * self.scale))

    def apply_transposed(self, A: np.ndarray) -> np.ndarray:
        """Turn weights for whitened trials into weights for the trials themselves."""
        A = self._across_channels(A)
        if self.time is not None:
            mix_slow_modes(self.time.mT, A)
        return A * self.scale

    def _across_time(self, A: np.ndarray) -> np.ndarray:
        if self.time is not None:
            mix_slow_modes(self.time, A)
        return A

    def _across_channels(self, A: np.ndarray) -> np.ndarray:
        return _times(_times(A, self.components) * self.component_scale, self.components.mT)

    def _residuals(self, moments: Moments) -> Iterator[np.ndarray]:
        """The residuals after the steps that are fitted so far, short of the last."""
        for batch in moments.residuals():
            batch *= self.scale
            yield self._across_time(batch)


def _components(correlations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if correlations.shape[1] <= MANY_CHANNELS:
        return np.linalg.eigh(correlations)
    pairs = [eigh(matrix, driver="evd") for matrix in correlations.astype(np.float32)]
    return np.stack([values for values, _ in pairs]), np.stack([vectors for _, vectors in pairs])


def _times(A: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    return (A.reshape(len(A), -1, A.shape[-1]) @ matrices).reshape(A.shape)


def _correlation(batches: Iterable[np.ndarray], count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    moments = map(pair_moments, batches)
    scatter, fourth = next(moments)
    for more_scatter, more_fourth in moments:
        scatter += more_scatter
        fourth += more_fourth
    return correlation_from(scatter, fourth, count)
