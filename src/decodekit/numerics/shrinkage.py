"""Shrunk covariance of trial-to-trial noise, modelled as channels (x) time.

A full covariance of channels x bins has far more entries than a recording can fix. The separable
model has one matrix across channels and one across time, and each pools over the other axis.
"""

import numpy as np

from decodekit.numerics.classes import class_means

# Keeps a correlation matrix invertible when channels are copies of each other.
LEAST_SHRINKAGE = 1e-4


def within_class(X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each trial less its class's mean. What is constant within every class is exactly zero."""
    first_of_class = np.unique(codes, return_index=True)[1]
    residuals = X - X[first_of_class[codes]]
    residuals -= class_means(residuals, codes)[codes]
    return residuals


def inverse_sd(variance: np.ndarray) -> np.ndarray:
    """1 / SD, and 0 where there is no variance."""
    return 1 / np.sqrt(np.where(variance > 0, variance, np.inf))


def shrunk_correlation(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The correlation matrix of zero-mean rows, their variances, and the shrinkage applied.

    Correlations shrink towards zero by the share that minimises their expected squared error
    (Schaefer and Strimmer 2005).
    """
    squares = samples * samples
    variance = squares.mean(axis=0, dtype=float)
    scale = inverse_sd(variance)
    correlation = (samples.T @ samples) * np.outer(scale, scale) / len(samples)
    np.fill_diagonal(correlation, 0)
    squares *= (scale**2).astype(samples.dtype)
    fourth_moments = squares.sum(axis=1, dtype=float) ** 2 - np.einsum("nd,nd->n", squares, squares)
    observed = (correlation**2).sum()
    sampling_error = (fourth_moments.mean() - observed) / len(samples)
    share = float(np.clip(sampling_error / observed, LEAST_SHRINKAGE, 1)) if observed else 1.0
    correlation *= 1 - share
    np.fill_diagonal(correlation, 1)
    return correlation, variance, share


def whitening_matrix(samples: np.ndarray) -> tuple[np.ndarray, float]:
    """W such that `samples @ W` has about unit covariance, and the shrinkage applied.

    W is the symmetric root, so each output stays closest to its own input. A constant gives zero.
    """
    correlation, variance, share = shrunk_correlation(samples)
    values, vectors = np.linalg.eigh(correlation)
    return inverse_sd(variance)[:, None] * ((vectors / np.sqrt(values)) @ vectors.T), share


def separable_whitening(residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Matrices for channels and for time, such that `channels.T @ trial @ time` is about white."""
    _, n_channels, n_bins = residuals.shape
    scale = inverse_sd(np.einsum("nct,nct->c", residuals, residuals, dtype=float))
    # Without this, the loudest channels would decide the covariance across time alone.
    levelled = residuals * scale[:, None].astype(residuals.dtype)
    time, _ = whitening_matrix(levelled.reshape(-1, n_bins))
    time /= np.abs(time).max() or 1
    np.matmul(residuals, time.astype(residuals.dtype), out=levelled)
    channels, _ = whitening_matrix(levelled.swapaxes(1, 2).reshape(-1, n_channels))
    return channels, time
