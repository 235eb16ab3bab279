"""Operations on trials grouped by class. `codes` are class positions, one per trial."""

import numpy as np


def codes_of(labels: np.ndarray) -> np.ndarray:
    """Each label's position among the sorted distinct labels."""
    return np.unique(labels, return_inverse=True)[1]


def permutations_within(codes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` x trials: orders of the trials that move each only within its class."""
    orders = np.empty((count, len(codes)), np.intp)
    orders[:, np.argsort(codes, kind="stable")] = np.argsort(codes + rng.random(orders.shape))
    return orders


def shuffle_within(X: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Permute each channel's trials within class, which removes noise correlations."""
    return X[permutations_within(codes, X.shape[1], rng).T, np.arange(X.shape[1])]
