"""Class means and noise of several overlapping training sets."""

from collections.abc import Iterator

import numpy as np

from decodekit.plugins._numerics.ensemble.modes import Modes, batches

# A mode with less variance than this share of its channel's is rounding error.
LEAST_MODE_VARIANCE = 1e-6


class Moments:
    """What the training sets `trains` (S x n, boolean) say about `modes`.

    sizes: S x K, trials in each class; never zero.
    freedom: S, the degrees of freedom of the residuals.
    means: S x T x K x C.
    variances: S x T x C, within classes.
    """

    def __init__(self, modes: Modes, codes: np.ndarray, trains: np.ndarray) -> None:
        self.modes, self.codes, self.trains = modes, codes, trains
        values = modes.values
        members = trains[:, None] & (codes == np.arange(codes.max() + 1)[:, None])
        self.sizes = members.sum(axis=2)
        self.freedom = np.maximum((self.sizes - 1).sum(axis=1), 1)
        self.means = (members / self.sizes[..., None]).astype(values.dtype)[:, None] @ values
        self._batches = batches(len(codes), self.means[:, :, 0].size)
        scatter = -(self.sizes[:, None, None] @ self.means**2)[:, :, 0]
        for rows in self._batches:
            scatter += (trains[:, rows] @ values[:, rows] ** 2).swapaxes(0, 1)
        # One imagined residual of the total variance keeps a noiseless channel's weight finite.
        scatter = np.maximum(scatter, 0) + modes.variances
        scatter += LEAST_MODE_VARIANCE * scatter.mean(axis=1, keepdims=True)
        self.variances = scatter / (self.freedom[:, None, None] + 1)

    def moderated_variances(self, expected: np.ndarray) -> np.ndarray:
        """`variances`, drawn towards a multiple of each channel's `expected` one.

        They move as far as sampling error explains the spread of their logarithms, so channels in
        different units stay apart.
        """
        ratios = np.log(self.variances / expected)
        ratios -= ratios.mean(axis=2, keepdims=True)
        error = 2 / self.freedom[:, None, None]
        by_chance = error / np.maximum((ratios**2).mean(axis=2, keepdims=True), error)
        return self.variances * np.exp(-by_chance * ratios)

    def residuals(self) -> Iterator[np.ndarray]:
        """Batches, S x T x trials x C, of trials less their class's mean; zero if left out."""
        for rows in self._batches:
            batch = self.means.take(self.codes[rows], axis=2)
            np.subtract(self.modes.values[:, rows], batch, out=batch)
            batch *= self.trains[:, None, rows, None]
            yield batch


def separable(variances: np.ndarray) -> np.ndarray:
    """S x T x C variances as a product of one factor for each channel and one for each mode."""
    of_channel = variances.mean(axis=1, keepdims=True)
    return of_channel * (variances / of_channel).mean(axis=2, keepdims=True)
