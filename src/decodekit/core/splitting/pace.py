"""How slowly a continuous target changes, which sets the gap round a test and the kind of null."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from decodekit.core.data.targets import Target
from decodekit.core.splitting import stretches
from decodekit.core.splitting.schedule import Schedule
from decodekit.core.splitting.timeline import Timeline
from decodekit.numerics.circular import as_points
from decodekit.numerics.runs import run_starts

FORGOTTEN = 0.1  # the autocorrelation at the end of the gap
LONGEST_GAP = 0.1  # as a share of the recording
# A target that is still this much like itself after the longest gap has too few independent values.
FADED = np.exp(-1)
FEWEST_PAIRS = 0.05  # a lag counts if this share of the rows have a partner at it
SMOOTH = 1.65  # standard errors by which neighbours within a stretch resemble each other


@dataclass(frozen=True)
class Pace:
    """Of a target whose neighbours in time are alike, so that its folds must be contiguous.

    gap: in seconds, or in trials where `in_seconds` is false.
    memory: the rows after which its autocorrelation is below 1 / e.
    shifts: it is smooth, so the null shifts it. Otherwise neighbours may trade values.
    """

    gap: float
    in_seconds: bool
    memory: int
    shifts: bool
    is_too_slow: bool

    @property
    def gap_in_words(self) -> str:
        return f"{self.gap:.3g} s" if self.in_seconds else f"{self.gap:.0f} trials"

    def applied_to(self, timeline: Timeline, n_rows: int) -> Timeline:
        if self.in_seconds:
            return replace(timeline, span=timeline.span + self.gap)
        return replace(timeline, onsets=np.arange(n_rows, dtype=float), span=1 + self.gap)


def of_series(target: Target, timeline: Timeline, bin: float, gap: float | None) -> Pace:
    assert timeline.onsets is not None
    order = timeline.in_order(target.rows)
    steps = np.rint(np.diff(timeline.onsets[order]) / bin).astype(int)
    # Long pauses are shortened, so that the work follows the number of bins.
    pause = max(1, 4 * len(order) // max(1, int((steps > 1).sum())))
    places = np.r_[0, np.cumsum(steps.clip(max=pause))]
    lag, memory, is_too_slow = _memory(_points(target, order), places)
    return Pace(lag * bin if gap is None else gap, True, memory, True, is_too_slow)


def of_trials(
    target: Target, timeline: Timeline, groups: np.ndarray | None, gap: float | None
) -> Pace | None:
    """None if a trial's neighbours say nothing of its value, or the trials were just sorted."""
    order = timeline.in_order(target.rows)
    schedule = Schedule.of(target.strata, order, groups, has_time=True)
    points = _points(target, order)
    if not (schedule.is_clustered or schedule.in_blocks):
        return None
    if schedule.is_sorted and not timeline.is_certain and _is_sorted(points):
        return None
    lag, memory, is_too_slow = _memory(points, np.arange(len(order)))
    shifts = _is_smooth(points)
    if timeline.onsets is None:
        return Pace(lag, False, memory, shifts, is_too_slow and shifts)
    seconds = lag * float(np.median(np.diff(timeline.onsets[order])))
    return Pace(seconds if gap is None else gap, True, memory, shifts, is_too_slow and shifts)


def _points(target: Target, order: np.ndarray) -> np.ndarray:
    points = as_points(target.encoded[order], target.period)
    return points - points.mean(axis=0)


def _memory(points: np.ndarray, places: np.ndarray) -> tuple[int, int, bool]:
    """The lags at which the centred points are forgotten and faded, and if that is too late."""
    longest = max(1, int(LONGEST_GAP * len(points)))
    size = next_fast_len(int(places[-1]) + longest + 1, real=True)

    def products(weights: np.ndarray | None) -> np.ndarray:
        return irfft(abs(rfft(np.bincount(places, weights), size)) ** 2, size)[: longest + 1]

    pairs = products(None)
    lags = np.flatnonzero(pairs > FEWEST_PAIRS * len(points))
    covariances = sum(map(products, points.T))[lags] / pairs[lags]  # type: ignore[index]
    likeness = covariances / covariances[0]
    forgotten, faded = (
        int(lags[likeness < low].min(initial=lags[-1])) for low in (FORGOTTEN, FADED)
    )
    return forgotten, faded, bool(likeness.min() > FADED and 2 * lags[-1] > longest)


def _is_smooth(points: np.ndarray) -> bool:
    """Whether the order within stretches matters, beyond each stretch's own level."""
    stretch = stretches.even(len(points))
    sizes = np.bincount(stretch)
    means = np.add.reduceat(points, run_starts(stretch)) / sizes[:, None]
    rest = points - means[stretch]
    squares = (rest**2).sum(axis=1)
    if squares.sum() < 1e-12 * (points**2).sum():
        return True
    agreement = (rest[1:] * rest[:-1]).sum(axis=1)[np.diff(stretch) == 0].sum()
    expected = -(squares / sizes[stretch]).sum()
    return bool((agreement - expected) / squares.sum() * np.sqrt(len(points)) > SMOOTH)


def _is_sorted(points: np.ndarray) -> bool:
    """Whether each value is one run, and the values rise, fall or are a few conditions."""
    codes = np.unique(points, axis=0, return_inverse=True)[1].ravel()
    n_values, steps = codes.max() + 1, np.diff(codes)
    is_monotonic = (steps >= 0).all() or (steps <= 0).all()
    return bool(len(run_starts(codes)) == n_values and (is_monotonic or 2 * n_values <= len(codes)))
