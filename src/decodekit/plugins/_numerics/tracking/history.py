"""A few numbers that sum up each channel's recent past: a bank of Laguerre filters."""

import numpy as np

BLOCK = 32  # bins filtered by one matrix product, which is several times faster than a recursion
DAMPING = 0.8  # of each filter against the one before, so that a ridge prefers the recent past


def laguerre_response(time_constant: float, order: int) -> np.ndarray:
    """BLOCK x order x (order + BLOCK): a block's outputs from the last outputs and its inputs.

    The first filter is an exponential. Each further one is orthogonal to those before it, and
    reaches further back.
    """
    pole = np.exp(-1 / time_constant)
    before, inputs = np.split(np.eye(order + BLOCK), [order])
    response = np.empty((BLOCK, order, order + BLOCK))
    for now, entering in zip(response, inputs, strict=True):
        now[0] = pole * before[0] + np.sqrt(1 - pole**2) * entering
        for k in range(1, order):
            now[k] = pole * before[k] + DAMPING * (before[k - 1] - pole * now[k - 1])
        before = now
    response[np.abs(response) < 1e-12] = 0  # subnormal products are slow
    return response.astype(np.float32)


class History:
    """Filters lanes x time x channels into lanes x time x (order * channels), from rest."""

    def __init__(self, response: np.ndarray) -> None:
        self._response = response
        self._last: np.ndarray | None = None

    def push(self, X: np.ndarray) -> np.ndarray:
        (lanes, n_bins, n_channels), order = X.shape, self._response.shape[1]
        last = self._last
        if last is None:
            last = np.zeros((lanes, order, n_channels), np.float32)
        filtered = np.empty((lanes, n_bins * order, n_channels), np.float32)
        for first in range(0, n_bins, BLOCK):
            n = min(BLOCK, n_bins - first)
            response = self._response[:n, :, : order + n].reshape(n * order, -1)
            block = filtered[:, first * order : (first + n) * order]
            np.matmul(response, np.concatenate([last, X[:, first : first + n]], axis=1), out=block)
            last = block[:, -order:]
        self._last = last.copy()
        return filtered.reshape(lanes, n_bins, -1)
