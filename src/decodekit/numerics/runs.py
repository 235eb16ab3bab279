"""Runs of equal neighbours in a sequence."""

import numpy as np


def run_starts(values: np.ndarray) -> np.ndarray:
    """The position at which each run begins."""
    return np.flatnonzero(np.r_[len(values) > 0, values[1:] != values[:-1]])


def run_lengths(starts: np.ndarray, length: int) -> np.ndarray:
    return np.diff(starts, append=length)


def run_ends(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each position, the first and the last position of its run."""
    starts = run_starts(values)
    lengths = run_lengths(starts, len(values))
    return starts.repeat(lengths), (starts + lengths - 1).repeat(lengths)


def unbroken(positions: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """New segments, from 0, of the rising `positions` alone: each hole among them is a break."""
    breaks = (np.diff(positions) > 1) | (np.diff(segments[positions]) != 0)
    return np.r_[0, np.cumsum(breaks)][: len(positions)]
