"""Angles that repeat after `period`."""

import numpy as np


def circular_difference(a: np.ndarray, b: np.ndarray, period: float) -> np.ndarray:
    """a - b, the short way round: in [-period / 2, period / 2)."""
    return (np.subtract(a, b, dtype=float) + period / 2) % period - period / 2
