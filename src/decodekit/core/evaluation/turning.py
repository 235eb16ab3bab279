"""The geometric null of Bernardi and others (2020): a condition's code points anywhere."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from decodekit.core.basics.seeds import Purpose, derived_seed
from decodekit.numerics.classes import codes_of

CHUNK_VALUES = 2**20  # of the turned trials that are decoded at once


@dataclass(frozen=True, eq=False)
class Turning:
    """Gives the class means of a tested condition a random direction, once for each of `draws`.

    The condition keeps its centre, its trials' noise and, in units of each channel's noise, how
    far apart its classes are. A draw turns the channels alike in every bin, window and fold.
    """

    conditions: np.ndarray
    labels: np.ndarray
    rows: np.ndarray  # the trials that take part
    draws: range
    seed: int
    keeps_selectivity: bool = False  # each channel keeps about its own share of the code

    def tested(
        self, read: Callable[[np.ndarray], np.ndarray], test: np.ndarray, n_channels: int
    ) -> Iterator[np.ndarray]:
        """W x (some draws x test trials) x ..., of trials that `read` gives as W x trials x ...."""
        condition = self.conditions[test[0]]
        rows = self.rows[self.conditions[self.rows] == condition]
        X, labels = read(rows), codes_of(self.labels[rows])
        n_channels = n_channels if X[0, 0].size % n_channels == 0 else X[0, 0].size
        by_channel = X.reshape(*X.shape[:2], n_channels, -1)
        shape = len(self.draws), n_channels, (labels.max() + 1) * by_channel.shape[3]
        seed = derived_seed(self.seed, Purpose.TURNING, condition, self.draws.start)
        directions = np.random.default_rng(seed).standard_normal(shape, np.float32)
        shifts = np.stack(
            [
                _shifts(one, labels, directions, self.keeps_selectivity).astype(X.dtype)
                for one in by_channel
            ]
        )
        at = np.searchsorted(rows, test)
        tested = by_channel[:, None, at]
        step = max(1, CHUNK_VALUES // tested.size)
        for first in range(0, len(self.draws), step):
            turned = shifts[:, first : first + step].take(labels[at], axis=2)
            turned += tested
            yield turned.reshape(len(X), -1, *X.shape[2:])


def _shifts(
    X: np.ndarray, labels: np.ndarray, directions: np.ndarray, keeps_selectivity: bool
) -> np.ndarray:
    """What to add to each class, draws x classes x channels x bins."""
    means = np.stack([X[labels == k].mean(axis=0, dtype=float) for k in range(labels.max() + 1)])
    code = means - means.mean(axis=0)
    noise = np.sqrt(((X - means[labels]) ** 2).mean(axis=(0, 2)))
    # A channel without noise is measured by its code. One that has neither takes no part.
    sizes = abs(code).max(axis=(0, 2))
    unit = np.where(noise > 1e-6 * sizes, noise, sizes)[:, None]
    flat = code.swapaxes(0, 1).reshape(len(unit), -1)
    _, spreads, axes = np.linalg.svd(flat / np.where(unit > 0, unit, 1), full_matrices=False)
    if keeps_selectivity:
        levels = np.linalg.norm(flat, axis=1, keepdims=True)
    else:  # tuning multiplies a rate, so active channels hold more of any code than silent ones
        levels = means.mean(axis=(0, 2))[:, None] if X.min() >= 0 else unit
    drawn = (directions @ (axes.T * spreads)) * (levels / np.where(unit > 0, unit, np.inf))
    lengths = np.linalg.norm(drawn, axis=(1, 2), keepdims=True)
    drawn *= unit * np.linalg.norm(spreads) / np.where(lengths > 0, lengths, 1)
    return (drawn @ axes - flat).reshape(len(drawn), len(unit), len(code), -1).swapaxes(1, 2)
