"""Per-channel scaling of trials that are read a few at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

# Values in one chunk: few enough to stay in the processor's cache.
CHUNK_VALUES = 2**18
# A network's activations may be far larger than its input.
CHUNK_TRIALS = 64


def has_bfloat16() -> bool:
    """Whether this CPU multiplies bfloat16 in hardware. Emulated, it is slower than float32."""
    return (
        torch.backends.mkldnn.is_available()
        and torch.cpu._is_avx512_bf16_supported()
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def chunk_size(n_channels: int, n_bins: int) -> int:
    """How many trials of this shape to read at once."""
    return min(max(1, CHUNK_VALUES // (n_channels * n_bins)), CHUNK_TRIALS)


def chunks(X: Any) -> Iterator[np.ndarray]:
    """`X`, a few trials at a time."""
    step = chunk_size(*X.shape[1:])
    return (X[first : first + step] for first in range(0, len(X), step))


def channel_moments(X: Any, *, each_bin: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's mean, and its SD about that mean, as channels x 1, in one pass.

    With `each_bin`, the mean is a time course: channels x time.
    """
    # Subtracting a sample first keeps the sums accurate, and a constant channel exactly zero.
    origin = X[:1][0] if each_bin else X[:1][0, :, :1]
    sums, squares = np.zeros(origin.shape), np.zeros(len(origin))
    for chunk in chunks(X):
        centred = chunk - origin
        sums += centred.sum(axis=0) if each_bin else np.einsum("nct->c", centred)[:, None]
        squares += np.einsum("nct,nct->c", centred, centred)
    count = len(X) * X.shape[2]
    offset = sums * origin.shape[1] / count
    variance = (squares / count - (offset**2).mean(axis=1)).clip(min=0)
    return origin + offset, np.sqrt(variance)[:, None]


class Feeder:
    """Reads batches of `X`, scales them and writes them into one buffer that is used again.

    In memory a batch is channels x trials x time, so all its frames form one matrix.
    """

    def __init__(self, X: Any, mean: np.ndarray, gain: np.ndarray, dtype: torch.dtype) -> None:
        self.X, self.step = X, chunk_size(*X.shape[1:])
        precision = X[:1].dtype
        self.mean, self.gain = (torch.from_numpy(a.astype(precision)) for a in (mean, gain))
        self.scratch = self.mean.new_empty((self.step, *X.shape[1:]))
        self.buffer = torch.empty(0, dtype=dtype)

    def __call__(self, rows: np.ndarray) -> Tensor:
        """These trials, as trials x channels x time. The next call overwrites them."""
        _, n_channels, n_bins = self.X.shape
        size = len(rows) * n_channels * n_bins
        if size > len(self.buffer):
            self.buffer = self.buffer.new_empty(size)
        batch = self.buffer[:size].view(n_channels, len(rows), n_bins).transpose(0, 1)
        for first in range(0, len(rows), self.step):
            # One index gives a view, where an array of them would copy.
            raw = self.X[rows[first : first + self.step] if self.step > 1 else rows[first]]
            scratch = self.scratch[: len(rows) - first]
            np.subtract(raw, self.mean.numpy(), out=scratch.numpy())
            batch[first : first + self.step] = scratch.mul_(self.gain)
        return batch
