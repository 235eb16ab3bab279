"""Angles that repeat after `period`."""

import numpy as np


def circular_difference(a: np.ndarray, b: np.ndarray, period: float) -> np.ndarray:
    """a - b, the short way round: in [-period / 2, period / 2)."""
    return (np.subtract(a, b, dtype=float) + period / 2) % period - period / 2


def as_points(values: np.ndarray, period: float | None) -> np.ndarray:
    """... x outputs, with each angle replaced by its cosine and sine. Distances then make sense."""
    if not period:
        return values
    turns = values * (2 * np.pi / period)
    return np.stack([np.cos(turns), np.sin(turns)], axis=-1).reshape(*values.shape[:-1], -1)


def as_values(points: np.ndarray, period: float | None) -> np.ndarray:
    """The inverse of `as_points`, with angles in [0, period). A point's length is ignored."""
    if not period:
        return points
    turns = np.arctan2(points[..., 1::2], points[..., ::2], dtype=float)
    return turns * (period / (2 * np.pi)) % period % period  # the first may round up to `period`


def differences(a: np.ndarray, b: np.ndarray, period: float | None) -> np.ndarray:
    """a - b; of angles, the short way round."""
    return circular_difference(a, b, period) if period else np.subtract(a, b, dtype=float)
