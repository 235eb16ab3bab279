"""Shrunk covariance of trial-to-trial noise, modelled as channels (x) time.

A full covariance of channels x bins has far more entries than a recording can fix. The separable
model has one matrix across channels and one across time, and each pools over the other axis.
"""

import numpy as np

from decodekit.plugins._numerics.arrays import class_means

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


def pair_moments(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of ... x n x d, summed over n: all products of two columns, and their squares' total.

    The total leaves out a column's product with itself. Both add up over batches of rows.
    """
    squares = samples * samples
    lengths = squares @ np.ones(samples.shape[-1], samples.dtype)
    fourth = np.vecdot(lengths, lengths) - np.einsum("...nd,...nd->...", squares, squares)
    return samples.mT @ samples, fourth


def correlation_from(
    scatter: np.ndarray, fourth: np.ndarray, count: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Shrunk correlations from the `pair_moments` of `count` standardised rows, and the share.

    Correlations shrink towards zero by the share that minimises their expected squared error
    (Schaefer and Strimmer 2005).
    """
    correlation = np.divide(scatter, count[..., None, None], dtype=float)
    diagonal = np.einsum("...ii->...i", correlation)
    variance = diagonal.copy()
    diagonal[:] = 0
    observed = np.einsum("...ij,...ij->...", correlation, correlation)
    # A handful of rows understate their own scatter, so assume at least that of Gaussian noise.
    gaussian = variance.sum(axis=-1) ** 2 - np.vecdot(variance, variance)
    error = np.maximum(fourth / count - observed, gaussian) / count
    share = (error * inverse_sd(observed) ** 2).clip(LEAST_SHRINKAGE, 1)
    scale = np.sqrt((1 - share[..., None]) / np.maximum(variance, 1))
    correlation *= scale[..., None]
    correlation *= scale[..., None, :]
    diagonal[:] = 1
    return correlation, share


def shrunk_correlation(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The shrunk correlation matrix of zero-mean rows, their variances, and the share."""
    variance = np.einsum("nd,nd->d", samples, samples, dtype=float) / len(samples)
    moments = pair_moments(samples * inverse_sd(variance).astype(samples.dtype))
    correlation, share = correlation_from(*moments, np.array(len(samples)))
    return correlation, variance, float(share)


def whitening_matrix(samples: np.ndarray) -> tuple[np.ndarray, float]:
    """W such that `samples @ W` has about unit covariance, and the shrinkage applied.

    W is the symmetric root, so each output stays closest to its own input. A constant gives zero.
    """
    correlation, variance, share = shrunk_correlation(samples)
    values, vectors = np.linalg.eigh(correlation)
    return inverse_sd(variance)[:, None] * ((vectors / np.sqrt(values)) @ vectors.T), share
