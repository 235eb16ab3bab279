"""Finds what a tracker got wrong, from its samples alone."""

import numpy as np

from decodekit.numerics.runs import run_lengths

# A step is a jump if it is this many times the size that 95% of the steps that move stay under.
JUMP = 5
# Equal samples are suspect from this many seconds on, and from this many samples.
SUSPECT_SECONDS, SUSPECT_SAMPLES = 1.0, 5
# Without a jump to show it, a tracker is frozen after this long, if no other rest comes near.
FROZEN_SECONDS, TIMES_OTHER_RESTS = 5.0, 10
COMMON_RESTS = 5  # with so many, one that is no longer than the others is a rest despite a jump
SENTINELS = (0, -1)  # what trackers write for "not found"
FULL_TURNS = (2 * np.pi, 360.0)


def step_sizes(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.diff(points, axis=0), axis=1)


def jumps(steps: np.ndarray) -> np.ndarray:
    """Which steps are far larger than the movement explains."""
    moving = steps[steps > 0]
    return steps > JUMP * np.quantile(moving, 0.95) if len(moving) else np.zeros(len(steps), bool)


def frozen(values: np.ndarray, steps: np.ndarray, dt: float, after: float | None) -> np.ndarray:
    """Samples that repeat one value while the animal went on. `steps` are NaN across gaps.

    A rest begins and ends smoothly, and is like other rests. `after` replaces that judgement by a
    number of seconds.
    """
    starts = np.flatnonzero(np.r_[True, (values[1:] != values[:-1]).any(axis=1)])
    lengths = run_lengths(starts, len(values))
    if after is not None:
        return ((lengths > 1) & (lengths * dt >= after)).repeat(lengths)
    is_jump = np.r_[False, jumps(steps), False]
    jumps_in, jumps_out = is_jump[starts], is_jump[starts + lengths]
    is_long = (lengths * dt >= SUSPECT_SECONDS) & (lengths >= SUSPECT_SAMPLES)
    held = values[starts]
    is_zero = (held == 0).all(axis=1)  # as a speed at rest is
    is_sentinel = np.isin(held[:, 0], SENTINELS) & (held == held[:, :1]).all(axis=1)

    has_jump = jumps_in | jumps_out
    rests = lengths[is_long & ~has_jump]
    are_common = len(rests) >= COMMON_RESTS
    # Not the very longest, which may be frozen itself.
    usual = np.quantile(rests if are_common else lengths, 0.9, method="lower")
    stands_out = (lengths * dt >= FROZEN_SECONDS) & (lengths >= TIMES_OTHER_RESTS * usual)
    is_frozen = is_long & ~is_zero & (stands_out | (has_jump & (lengths > usual * are_common)))
    is_frozen |= is_sentinel & jumps_in & jumps_out & (is_long | (values.shape[1] > 1))
    return is_frozen.repeat(lengths)


def full_turn(values: np.ndarray) -> float | None:
    """2 pi or 360, if every output spans that much and steps from one end of it to the other."""
    values = values[np.isfinite(values).all(axis=1)]
    if len(values) < 3:
        return None
    spans, steps = np.ptp(values, axis=0), np.abs(np.diff(values, axis=0))
    for turn in FULL_TURNS:
        wraps, leaps = (steps > 0.8 * turn).sum(axis=0), (steps > 0.3 * turn).sum(axis=0)
        if ((abs(spans / turn - 0.98) < 0.021) & (wraps > leaps / 2)).all():
            return turn
    return None
