"""Kernels that align spikes and samples to events. Bins are half-open."""

import numpy as np

from decodekit.io.intervals import SLACK

# A step between timestamps of more than this many samples is a gap.
GAP = 1.5


def steps_back(train: np.ndarray) -> np.ndarray:
    """The positions of the spikes that are earlier than the one stored before them."""
    return np.flatnonzero(train[1:] < train[:-1]) + 1


def in_order(train: np.ndarray) -> tuple[np.ndarray, int, np.ndarray]:
    """A train's finite times, sorted; how many were not finite; and the spans it stepped back."""
    if not train.size or ((train[1:] >= train[:-1]).all() and np.isfinite(train[[0, -1]]).all()):
        return train, 0, np.empty((0, 2))
    finite = train[np.isfinite(train)]
    back = steps_back(finite)
    steps = np.column_stack([finite[back], finite[back - 1]])
    return np.sort(finite, kind="stable"), len(train) - len(finite), steps


def count_spikes(
    train: np.ndarray,
    starts: np.ndarray,
    bin: float,
    n_bins: int,
    within: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """Windows x bins of counts from a sorted train. Windows may overlap, in any order.

    A spike that is within rounding error of an edge belongs to the bin that starts there.
    `within` limits each window to the spikes from one time to another.
    """
    if train.dtype == np.float32:
        train = train.astype(float) + np.abs(np.spacing(train)) / 2
    starts = starts - max(SLACK, 4 * np.spacing(np.abs(starts).max()))
    ends = starts, starts + n_bins * bin
    first, stop = np.searchsorted(train, ends if within is None else np.clip(ends, *within))
    sizes = stop - first
    picks = np.repeat(first - (np.cumsum(sizes) - sizes), sizes)
    picks += np.arange(len(picks))
    offsets = train[picks] - np.repeat(starts, sizes)
    offsets *= 1 / bin
    cells = np.minimum(offsets.astype(np.intp), n_bins - 1)
    cells += np.repeat(np.arange(len(starts)) * n_bins, sizes)
    return np.bincount(cells, minlength=len(starts) * n_bins).reshape(-1, n_bins)


def sample_width(timestamps: np.ndarray) -> float:
    """The usual step between timestamps, gaps apart, without the noise in its last digits."""
    steps = np.diff(timestamps)
    step = steps[steps <= GAP * np.median(steps)].mean()
    return min(float(f"{step:.6g}"), 1 / float(f"{1 / step:.6g}"), key=lambda dt: abs(dt - step))


def locate(
    timestamps: np.ndarray, starts: np.ndarray, length: int, dt: float
) -> tuple[np.ndarray, np.ndarray]:
    """The sample nearest each start, and whether `length` samples follow from it with no gap."""
    after = np.searchsorted(timestamps, starts).clip(1, len(timestamps) - 1)
    first = after - (starts - timestamps[after - 1] < timestamps[after] - starts)
    gaps = np.r_[np.flatnonzero(np.diff(timestamps) > GAP * dt), len(timestamps) - 1]
    unbroken = gaps[np.searchsorted(gaps, first)] >= first + length - 1
    lasted = timestamps[(first + length - 1).clip(max=len(timestamps) - 1)] - timestamps[first]
    at_usual_rate = np.abs(lasted - (length - 1) * dt) <= max(1, length / 100) * dt
    return first, unbroken & at_usual_rate & (np.abs(timestamps[first] - starts) <= GAP * dt / 2)


def rebinned(block: np.ndarray, factor: int, dtype: np.dtype, mean: bool) -> np.ndarray:
    """The sums, or means, of each `factor` samples along the last axis."""
    if factor == 1:
        return block
    if block.strides[-1] != block.itemsize:  # the order of the sum would follow the layout
        block = np.ascontiguousarray(block)
    sums = np.einsum("...i->...", block.reshape(*block.shape[:-1], -1, factor), dtype=dtype)
    return sums / factor if mean else sums
