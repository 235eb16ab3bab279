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


def cells_of(points: np.ndarray, halvings: int, least: int) -> np.ndarray:
    """Codes for rows x dimensions: each cell is halved along its widest dimension, again and again.

    After the first cut, a cell is left whole rather than give one of fewer than `least` rows.
    """
    cells = np.zeros(len(points), int)
    for depth in range(halvings):
        is_upper = np.zeros(len(points), bool)
        for cell in range(cells.max() + 1):
            members = np.flatnonzero(cells == cell)
            along = points[members, points[members].var(axis=0).argmax()]
            middle = np.median(along)
            # Equal values stay together, on whichever side makes the halves more even.
            upper = min(along > middle, along >= middle, key=lambda side: abs(side.mean() - 0.5))
            if not depth or min(upper.sum(), (~upper).sum()) >= least:
                is_upper[members] = upper
        cells = codes_of(2 * cells + is_upper)
    return cells
