"""Sums and means of trials."""

import numpy as np


def over_time(X: np.ndarray) -> np.ndarray:
    """The sum of floats over their last axis. On short axes this is several times `sum`'s speed."""
    return X @ np.ones(X.shape[-1], X.dtype)


def class_means(X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The mean trial of each class, classes x ...; every class up to the last must occur."""
    members = codes == np.arange(codes.max() + 1)[:, None]
    weights = (members / members.sum(axis=1, keepdims=True)).astype(X.dtype)
    return (weights @ X.reshape(len(X), -1)).reshape(-1, *X.shape[1:])
