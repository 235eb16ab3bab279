"""Brings channels of any unit to one scale."""

from collections.abc import Callable

import numpy as np

from decodekit.plugins._numerics.tracking.training import Training

SPARSE_UNIT_FLOOR = 0.1  # of the mean SD: keeps a rare spike from counting as a huge deviation
BURST_SCORE = 4.0  # SDs: counts are capped near here, as the spikes of a burst say little more
LARGEST_SCORE = 20.0  # SDs: bounds what an artefact can do
TINY = np.finfo(np.float32).tiny


def fit_scores(training: Training, is_counts: bool) -> dict:
    """Standard scores, of square roots if no value is negative. A constant channel scores 0."""
    root = is_counts or all(X.min() >= 0 for _, X in training.chunks())
    mean, sd = _moments(training, np.sqrt if root else np.asarray)
    gain = _ratio(sd > TINY, sd + (SPARSE_UNIT_FLOOR * sd.mean() if is_counts else 0))
    lowest = np.maximum(mean - LARGEST_SCORE * sd, 0 if root else -np.inf)
    highest = np.ceil(mean + BURST_SCORE * sd) if is_counts else mean + LARGEST_SCORE * sd
    power = 2 if root else 1
    return _scaling(root, lowest**power, highest**power, mean, gain)


def fit_events(training: Training, is_counts: bool) -> dict:
    """Counts less their mean. Of other signals, the positive part stands in for counts.

    It is put in the unit that makes its variance equal to its mean, as a Poisson count's is.
    """
    mean, sd = _moments(training, lambda X: np.maximum(X, 0))
    if is_counts:
        gain, highest = sd > 0, np.ceil(mean + BURST_SCORE * sd)
    else:
        gain, highest = _ratio(mean * (sd > TINY), sd**2), mean + LARGEST_SCORE * sd
    return _scaling(False, np.zeros_like(mean), highest, mean, gain)


def scaled(X: np.ndarray, scaling: dict) -> np.ndarray:
    values = np.maximum(X, scaling["lowest"])
    np.minimum(values, scaling["highest"], out=values)
    if scaling["root"]:
        np.sqrt(values, out=values)
    values -= scaling["mean"]
    values *= scaling["gain"]
    return values


def _scaling(
    root: bool, lowest: np.ndarray, highest: np.ndarray, mean: np.ndarray, gain: np.ndarray
) -> dict:
    arrays = {"lowest": lowest, "highest": highest, "mean": mean, "gain": gain}
    return {"root": bool(root)} | {name: a.astype(np.float32) for name, a in arrays.items()}


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros_like(below), where=below > 0)


def _moments(
    training: Training, transform: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's mean and SD over the labelled bins."""
    origin = None
    total, squares = np.zeros((2, training.n_channels))
    for _, X in training.chunks():
        values = transform(X)
        # Moments about the first bin stay exact for a constant channel or a large offset.
        origin = values[0].astype(float) if origin is None else origin
        deviations = values - origin
        total += deviations.sum(axis=0)
        squares += np.einsum("tc,tc->c", deviations, deviations)
    shift = total / training.size
    return origin + shift, np.sqrt(np.maximum(squares / training.size - shift**2, 0))
