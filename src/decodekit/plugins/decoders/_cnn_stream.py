"""The `cnn` decoder on a moving window."""

from typing import Any

import numpy as np


class CnnStream:
    """Keeps each frame's first-layer products and last-layer features from push to push.

    A feature depends on `depth` frames to either side. So when the window moves, only those
    near its padded start, and those near or in the new frames, are computed again.
    """

    def __init__(self, module: Any, mean: np.ndarray, gain: np.ndarray, n_bins: int) -> None:
        self.mean, self.n_bins, self.missing = mean, n_bins, n_bins
        self.depth = len(module.convolutions)
        self.taps, self.biases, self.norms = [], [], []
        for convolution, norm in zip(module.convolutions, module.norms, strict=True):
            self.taps.append(_array(convolution.weight.permute(2, 1, 0)))
            self.biases.append(_array(convolution.bias))
            scale = norm.weight / (norm.running_var + norm.eps).sqrt()
            self.norms.append((_array(scale), _array(norm.bias - scale * norm.running_mean)))
        self.taps[0] *= gain.astype(np.float32)
        self.readout, self.offsets = map(_array, module.readout.parameters())
        self.average = np.full(n_bins, 1 / n_bins, np.float32)
        self.features = np.zeros((n_bins, len(self.biases[0])), np.float32)
        self.products = np.zeros((3, *self.features.shape), np.float32)
        self.means = {np.dtype(kind): mean.astype(kind) for kind in (np.float32, np.float64)}

    def push(self, samples: np.ndarray) -> np.ndarray | None:
        """Take channels x new bins. Returns the latest window's class scores once it is full."""
        samples = samples[:, -self.n_bins :]
        centred = samples - self.means.get(samples.dtype, self.mean)
        count = centred.shape[1]
        kept = self.n_bins - count
        self.products[:, :kept] = self.products[:, count:]
        self.products[:, kept:] = centred.T.astype(np.float32, copy=False) @ self.taps[0]
        if self.missing > count:
            self.missing -= count
            return None
        reach = 2 * self.depth
        if self.missing or kept <= 2 * reach:
            self.features, self.missing = self._features(self.products), 0
        else:
            # Both ends in one pass; what is computed near the seam between them is dropped.
            ends = self.products[:, :reach], self.products[:, kept - reach :]
            fresh = self._features(np.concatenate(ends, axis=1))
            self.features[:kept] = self.features[count:]
            self.features[: self.depth] = fresh[: self.depth]
            self.features[kept - self.depth :] = fresh[reach + self.depth :]
        return self.readout @ (self.average @ self.features) + self.offsets

    def _features(self, products: np.ndarray) -> np.ndarray:
        for layer, (bias, (scale, shift)) in enumerate(zip(self.biases, self.norms, strict=True)):
            frames = products[1] + bias
            frames[1:] += products[0, :-1]
            frames[:-1] += products[2, 1:]
            np.maximum(frames, 0, out=frames)
            frames *= scale
            frames += shift
            if layer + 1 < self.depth:
                products = frames @ self.taps[layer + 1]
        return frames


def _array(tensor: Any) -> np.ndarray:
    return tensor.detach().numpy().copy()
