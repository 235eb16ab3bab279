"""Finds what a tracker got wrong, from its samples alone."""

import numpy as np

from decodekit.numerics.runs import run_lengths

# A step is a jump if it is this many times the size that 95% of the steps that move stay under.
JUMP = 5
# Lost frames may be too many for that, so a step to one need only be so many times the usual.
STRAY_JUMP, STRAY_REACH = 10, 0.1  # and this share of the target's range
# Equal samples are suspect from this many seconds on, and from this many samples.
SUSPECT_SECONDS, SUSPECT_SAMPLES = 1.0, 5
# Without a jump to show it, a tracker is frozen after this long, if no other rest comes near.
FROZEN_SECONDS, TIMES_OTHER_RESTS = 5.0, 10
COMMON_RESTS = 5  # with so many, one that is no longer than the others is a rest despite a jump
LAPS = 3  # a place at which the animal waits so often, before or after a jump, is part of the task
MOSTLY_LOST = 0.1  # a single output that is 0 for more of the time than this is a speed at rest
FULL_TURNS = (2 * np.pi, 360.0)
FULL, NEARLY_FULL = 0.015, 0.13  # the share of a turn that may be missing at either end


def step_sizes(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.diff(points, axis=0), axis=1)


def jumps(steps: np.ndarray, times: float = JUMP, usual: float = 0.95) -> np.ndarray:
    """Which steps are far larger than the movement explains."""
    moving = steps[steps > 0]
    return steps > times * np.quantile(moving, usual) if len(moving) else np.zeros(len(steps), bool)


class Holds:
    """The runs of equal samples in samples x outputs."""

    def __init__(self, values: np.ndarray, dt: float) -> None:
        self.starts = np.flatnonzero(np.r_[True, (values[1:] != values[:-1]).any(axis=1)])
        self.lengths, self.dt = run_lengths(self.starts, len(values)), dt
        self.values = values[self.starts]
        self.is_long = (self.lengths * dt >= SUSPECT_SECONDS) & (self.lengths >= SUSPECT_SAMPLES)

    def longer_than(self, seconds: float) -> np.ndarray:
        return ((self.lengths > 1) & (self.lengths * self.dt >= seconds)).repeat(self.lengths)

    def frozen(self, steps: np.ndarray) -> np.ndarray:
        """Samples that repeat one value while the animal went on. `steps` are NaN across gaps.

        A rest begins and ends smoothly, and is like other rests.
        """
        is_jump, lengths = np.r_[False, jumps(steps), False], self.lengths
        has_jump = is_jump[self.starts] | is_jump[self.starts + lengths]
        rests = lengths[self.is_long & ~has_jump]
        are_common = len(rests) >= COMMON_RESTS
        # Not the very longest, which may be frozen itself.
        usual = np.quantile(rests if are_common else lengths, 0.9, method="lower")
        stands_out = (lengths * self.dt >= FROZEN_SECONDS) & (lengths >= TIMES_OTHER_RESTS * usual)
        is_frozen = self.is_long & (stands_out | (has_jump & (lengths > usual * are_common)))
        is_frozen &= self.values.any(axis=1)  # 0 is a speed at rest
        return (is_frozen & (self._times_among(is_frozen) < LAPS)).repeat(lengths)

    def strays(self) -> np.ndarray:
        """Samples at which a tracker wrote a stand-in, such as -1, or caught something else.

        The target jumps to them and back. Their value repeats exactly, or is far out of range.
        """
        values, steps = self.values, step_sizes(self.values)
        known = values[np.isfinite(values).all(axis=1)]
        if len(known) < 20:
            return np.zeros(self.lengths.sum(), bool)
        # A stand-in may be in a tenth of the runs, but is only one of the distinct values.
        low, high = np.array([np.quantile(np.unique(one), [0.02, 0.98]) for one in known.T]).T
        reach = np.linalg.norm(high - low)
        is_jump = jumps(steps, STRAY_JUMP, usual=0.5) & (steps > STRAY_REACH * reach)
        is_far = np.linalg.norm(values - values.clip(low, high), axis=1) > reach
        is_beyond = ((values < known.min(axis=0) + 1e-9) & (values == -1)).all(axis=1)
        is_stray = np.r_[True, is_jump] & np.r_[is_jump, True]
        past = np.r_[0, np.linalg.norm(values[2:] - values[:-2], axis=1), 0]
        is_stray &= self.is_long | (past < np.fmin(np.r_[np.inf, steps], np.r_[steps, np.inf]) / 2)
        is_stray &= is_far | is_beyond | (self.lengths > 1) | (self._times_among(is_stray) > 1)
        is_zero = ~values.any(axis=1)
        if values.shape[1] == 1 and self.lengths[is_zero].sum() > MOSTLY_LOST * self.lengths.sum():
            is_stray &= ~is_zero
        if not is_stray.any():
            return is_stray.repeat(self.lengths)
        # Near the stand-in's own place there is no jump to it.
        is_standing_in = self._times_among(is_stray) > self._times_among(~is_stray)
        return is_standing_in.repeat(self.lengths)

    def _times_among(self, is_marked: np.ndarray) -> np.ndarray:
        """How many of the marked runs have each run's value."""
        keys = np.ascontiguousarray(self.values + 0.0).view(f"V{self.values[0].nbytes}").ravel()
        marked = np.sort(keys[is_marked])
        return marked.searchsorted(keys, "right") - marked.searchsorted(keys)


def full_turn(values: np.ndarray, *, must_wrap: bool = True) -> float | None:
    """2 pi or 360, if every output fills that much from 0 or round 0, and steps from end to end."""
    values = values[np.isfinite(values).all(axis=1)]
    if len(values) < 3:
        return None
    steps = np.abs(np.diff(values, axis=0))
    for turn in FULL_TURNS:
        lowest, highest = values.min(axis=0) / turn, values.max(axis=0) / turn
        origin = np.where(lowest < -0.25, -0.5, 0)
        slack = np.maximum(lowest - origin, origin + 1 - highest)
        is_within = (lowest > origin - 0.003) & (highest < origin + 1.003)
        wraps = (steps > 0.8 * turn).any(axis=0)
        if (is_within & (wraps & (slack < FULL) if must_wrap else slack < NEARLY_FULL)).all():
            return turn
    return None
