"""Class means and noise of several overlapping training sets."""

from collections.abc import Iterator

import numpy as np

from decodekit.numerics.ensemble.modes import Modes, batches
from decodekit.numerics.shrinkage import inverse_sd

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
        self.variances = scatter / (self.freedom[:, None, None] + 1)

    def separable_variances(self) -> np.ndarray:
        """`variances` as a product of one factor for each channel and one for each mode."""
        if self.variances.shape[1] == 1:
            return self.variances
        of_channel = self.variances.mean(axis=1, keepdims=True)
        of_mode = (self.variances * inverse_sd(of_channel) ** 2).mean(axis=2, keepdims=True)
        return of_channel * (of_mode + LEAST_MODE_VARIANCE)

    def residuals(self) -> Iterator[np.ndarray]:
        """Batches, S x T x trials x C, of trials less their class's mean; zero if left out."""
        for rows in self._batches:
            batch = self.means.take(self.codes[rows], axis=2)
            np.subtract(self.modes.values[:, rows], batch, out=batch)
            batch *= self.trains[:, None, rows, None]
            yield batch
