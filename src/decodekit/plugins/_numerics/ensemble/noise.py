"""The noise covariance across channels and time, held as the map that whitens it."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri

from decodekit.plugins._numerics.ensemble.modes import COUPLED_MODES, mix_slow_modes, octaves
from decodekit.plugins._numerics.ensemble.moments import LEAST_MODE_VARIANCE, Moments, separable
from decodekit.plugins._numerics.shrinkage import correlation_from, inverse_sd, pair_moments

# With this many trials, a variance of its own counts as much as the separable estimate.
PRIOR_TRIALS = 30


class Whitening:
    """Makes each training set's noise white, in four steps.

    It scales each mode of each channel, decorrelates the modes, decorrelates the channels, and
    then levels slow components of the noise against fast ones. Each output stays close to one
    channel, so that a channel without signal stays nearly without.
    """

    def __init__(self, moments: Moments) -> None:
        n_sets, n_modes, _, _ = moments.means.shape
        dtype, freedom = moments.means.dtype, moments.freedom
        trust = (freedom / (freedom + PRIOR_TRIALS))[:, None, None]
        variances = moments.moderated_variances(moments.modes.scale.astype(float) ** 2)
        variances = trust * variances + (1 - trust) * separable(variances)
        self.scale = inverse_sd(variances)[:, :, None].astype(dtype)

        self.time = np.ones((n_sets, 1, 1))
        if n_modes > 1:
            self.time = np.stack([_innovations(c) for c in self._mode_correlation(moments)])

        scatters, fourth = self._channel_moments(moments)
        correlation, self.shrinkage = correlation_from(
            scatters.sum(axis=1), fourth, freedom * n_modes
        )
        for matrix in correlation:
            matrix[:] = _shared_first_whitening(matrix)
        self.channels = correlation.astype(dtype, copy=False)

        self.components: np.ndarray | None = None
        if n_modes > 1:
            self.components, spectra = _spectra(scatters, self.channels, octaves(n_modes), freedom)
            self.levels = inverse_sd(spectra)[:, :, None].astype(dtype)

    def apply(self, A: np.ndarray) -> np.ndarray:
        """Whiten S x T x rows x C."""
        A = A * self.scale
        mix_slow_modes(self.time, A)
        return self._levelled(_times(A, self.channels))

    def apply_transposed(self, A: np.ndarray) -> np.ndarray:
        """Turn weights for whitened trials into weights for the trials themselves."""
        A = _times(self._levelled(A), self.channels.mT)
        mix_slow_modes(self.time.mT, A)
        return A * self.scale

    def _levelled(self, A: np.ndarray) -> np.ndarray:
        if self.components is None:
            return A
        return _times(_times(A, self.components) * self.levels, self.components.mT)

    def _scaled_residuals(self, moments: Moments) -> Iterator[np.ndarray]:
        for batch in moments.residuals():
            batch *= self.scale
            yield batch

    def _mode_correlation(self, moments: Moments) -> np.ndarray:
        n_sets, n_modes, _, n_channels = moments.means.shape
        size = min(n_modes, COUPLED_MODES)
        scatter, fourth = np.zeros((n_sets, size, size)), np.zeros(n_sets)
        for batch in self._scaled_residuals(moments):
            products, squares = pair_moments(batch[:, :size].reshape(n_sets, size, -1).mT)
            scatter += products
            fourth += squares
        return correlation_from(scatter, fourth, moments.freedom * n_channels)[0]

    def _channel_moments(self, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
        """The channels' `pair_moments`, with one scatter matrix for each octave of modes."""
        n_sets, n_modes, _, n_channels = moments.means.shape
        ends = np.bincount(octaves(n_modes)).cumsum()
        scatters = np.zeros((n_sets, len(ends), n_channels, n_channels), moments.means.dtype)
        fourth = np.zeros(n_sets)
        for batch in self._scaled_residuals(moments):
            mix_slow_modes(self.time, batch)
            for octave, part in enumerate(np.split(batch, ends[:-1], axis=1)):
                products, squares = pair_moments(part.reshape(n_sets, -1, n_channels))
                scatters[:, octave] += products
                fourth += squares
        return scatters, fourth


def _spectra(
    scatters: np.ndarray, whitening: np.ndarray, octave: np.ndarray, freedom: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Components of the whitened noise from fast to slow, and their variances S x T x C.

    Shared fluctuations are slower than private ones, which one matrix for all modes would miss.
    """
    widths = np.bincount(octave)
    # Giving each octave the same say favours the slow modes.
    slow = np.einsum("sbij,b->sij", scatters, (1 / widths).astype(scatters.dtype))
    rotation = np.linalg.eigh(whitening.mT @ slow @ whitening)[1]
    axes = whitening @ rotation
    power = np.stack([np.einsum("sic,sic->sc", s @ axes, axes) for s in scatters.swapaxes(0, 1)], 1)
    spectra = (power / widths[:, None])[:, octave].clip(min=0) + LEAST_MODE_VARIANCE
    # Shrunk as logarithms, since spectra can differ by orders of magnitude. More channels leave
    # more room for components that are slow by chance.
    logs = np.log(spectra / spectra.mean(axis=1, keepdims=True) + LEAST_MODE_VARIANCE)
    trust = (freedom / (freedom + PRIOR_TRIALS + axes.shape[1]))[:, None, None]
    return rotation, np.exp(trust * logs + (1 - trust) * logs.mean(axis=2, keepdims=True))


def _innovations(correlation: np.ndarray) -> np.ndarray:
    """The triangular matrix whose rows take from each variable what those before it predict."""
    factor = cholesky(correlation.T, lower=True, overwrite_a=True, check_finite=False)
    return dtrtri(factor, lower=True, overwrite_c=True)[0]


def _shared_first_whitening(correlation: np.ndarray) -> np.ndarray:
    """Whitens rows x C from the right, whatever the order in which the channels are stored.

    A symmetric root would do as well, at several times the cost.
    """
    shared = np.vecdot(correlation, correlation).astype(np.float32)  # float error breaks no tie
    order = (-shared).argsort(kind="stable")
    return _innovations(correlation[order].take(order, axis=1)).T[order.argsort()]


def _times(A: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    return (A.reshape(len(A), -1, A.shape[-1]) @ matrices).reshape(A.shape)
