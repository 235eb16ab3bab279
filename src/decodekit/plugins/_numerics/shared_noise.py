"""The directions in which channels share noise, with their variances measured out of sample.

Noise that lasts a whole trial and noise that changes from bin to bin have different covariances
across channels, so each of these two bands is described apart.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from decodekit.plugins._numerics.shrinkage import inverse_sd

FOLDS = 4
# Fewer samples than this say nothing about a correlation.
FEWEST_SAMPLES = FOLDS
# A direction that is quieter than the typical one is amplified at most this much.
LARGEST_GAIN = 2.0


class Directions(NamedTuple):
    """`queries @ keys.T @ noise` is the shared part of the noise; the rest has SD 1 / `scale`."""

    queries: np.ndarray  # channels x directions
    keys: np.ndarray
    scale: np.ndarray


def bands(X: Any) -> list[Any]:
    """The window's mean and, with several bins, the rest. They add up to `X`, array or tensor."""
    if X.shape[-1] == 1:
        return [X]
    mean = X.mean(-1)[..., None]
    return [mean, X - mean]


def contrasts(X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """n - 1 uncorrelated samples of the noise from each class of n trials (Helmert's contrasts)."""
    samples = []
    for code in np.unique(codes):
        trials = X[codes == code]
        later = trials[1:] - trials[0]
        rank = np.arange(2, len(trials) + 1, dtype=X.dtype)[:, None, None]
        samples.append((later - later.cumsum(axis=0) / rank) * np.sqrt(rank / (rank - 1)))
    return np.concatenate(samples)


def shared_directions(noise: np.ndarray, count: int) -> Directions:
    """The `count` directions that best decorrelate `noise`, samples x channels x bins."""
    variance = np.einsum("nct,nct->c", noise, noise, dtype=float) / (len(noise) * noise.shape[2])
    scale = inverse_sd(variance)
    live = np.flatnonzero(scale)
    queries, keys = np.zeros((2, len(scale), count))
    if len(noise) < FEWEST_SAMPLES or len(live) < 2:
        return Directions(queries, keys, scale)
    rows = (noise[:, live] * scale[live, None].astype(noise.dtype)).swapaxes(1, 2)
    axes = _principal_axes(rows)
    spectrum = _held_out_spectrum(rows)
    typical = max(np.median(spectrum), 1e-3)
    gains = np.sqrt(typical / spectrum.clip(min=typical / LARGEST_GAIN**2))[: axes.shape[1]]
    kept = np.argsort(-np.abs(np.log(gains)), kind="stable")[:count]
    queries[live, : len(kept)] = axes[:, kept] * (1 - gains[kept]) / scale[live, None]
    keys[live, : len(kept)] = axes[:, kept] * scale[live, None]
    return Directions(queries, keys, scale / np.sqrt(typical))


def _principal_axes(rows: np.ndarray) -> np.ndarray:
    """Channels x axes, largest variance first, through the smaller Gram matrix."""
    A = rows.reshape(-1, rows.shape[2])
    is_dual = len(A) < A.shape[1]
    values, vectors = np.linalg.eigh(A @ A.T if is_dual else A.T @ A)
    kept = np.flatnonzero(values > 1e-5 * values[-1])[::-1]
    return A.T @ vectors[:, kept] / np.sqrt(values[kept]) if is_dual else vectors[:, kept]


def _held_out_spectrum(rows: np.ndarray) -> np.ndarray:
    """The variance of new trials along the first, second, ... principal axis of other trials.

    Sample eigenvalues overstate the large variances, and whitening by them would distort the rest.
    """
    n_channels = rows.shape[2]
    spectrum = np.zeros(n_channels)
    for fold in range(FOLDS):
        held = np.arange(len(rows)) % FOLDS == fold
        new = rows[held].reshape(-1, n_channels)
        along = np.square(new @ _principal_axes(rows[~held])).sum(axis=0)
        spectrum[: len(along)] += along
        rest = spectrum[len(along) :]
        rest += (np.square(new).sum() - along.sum()) / max(len(rest), 1)
    return isotonic_regression(spectrum / (len(rows) * rows.shape[1]), increasing=False).x
