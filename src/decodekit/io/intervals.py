"""Which windows fall inside, or touch, a set of time intervals (n x 2, in seconds)."""

import numpy as np

SLACK = 1e-9


def merged(intervals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Starts and stops of the union of the intervals, in order. A NaN end is open."""
    starts, stops = np.asarray(intervals, float).reshape(-1, 2).T
    starts = np.where(np.isnan(starts), -np.inf, starts)
    order = np.argsort(starts)
    starts = starts[order]
    stops = np.maximum.accumulate(np.where(np.isnan(stops), np.inf, stops)[order])
    apart = starts[1:] > stops[:-1] + SLACK
    return np.r_[starts[:1], starts[1:][apart]], np.r_[stops[:-1][apart], stops[-1:]]


def covered(starts: np.ndarray, stops: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """Whether each window lies wholly inside the intervals."""
    begins, ends = merged(intervals)
    return np.r_[-np.inf, ends][np.searchsorted(begins, starts + SLACK)] >= stops - SLACK


def touched(starts: np.ndarray, stops: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """Whether each half-open window overlaps any of the intervals."""
    begins, ends = merged(intervals)
    return np.r_[-np.inf, ends][np.searchsorted(begins, stops - SLACK)] > starts + SLACK


def apart(intervals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their positions, starts and stops in the order of time. An overlap goes to the earlier."""
    order = np.argsort(intervals[:, 0], kind="stable")
    starts, stops = intervals[order].T
    starts = np.maximum(starts, np.r_[-np.inf, np.maximum.accumulate(stops)[:-1]])
    is_left = stops > starts
    return order[is_left], starts[is_left], stops[is_left]


def containing(times: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """The position of the interval in which each time lies; -1 if there is none."""
    positions, starts, stops = apart(intervals)
    after = np.searchsorted(starts, times, side="right")
    return np.where(times < np.r_[-np.inf, stops][after], np.r_[-1, positions][after], -1)
