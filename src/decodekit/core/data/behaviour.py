"""A behavioural series as it was recorded, and what it says about each bin of the activity."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Literal, Self

import numpy as np

from decodekit.errors import DecodekitError, UnknownSeries
from decodekit.io.intervals import touched
from decodekit.numerics import trackers
from decodekit.numerics.circular import as_points, as_values, differences

GAP = 2.5  # samples between two timestamps. One dropped frame is not yet a gap.
MOST_STEPS_BACK = 0.01  # as a share of the samples; more mean that the clock restarts
SAME_TIME = 1e-3  # in samples
MOST_OUTPUTS = 64

FrozenAfter = float | Literal[False] | None


class Fault(IntEnum):
    """Why a bin has no value. Of several, the highest is named."""

    NONE, JUMP, GAP, REPEATED, MISSING, STRAY, FROZEN, OUTSIDE = range(8)

    def reason(self, name: str) -> str:
        return {
            Fault.JUMP: f"{name} jumps within the bin",
            Fault.GAP: f"the timestamps of {name} have a gap",
            Fault.REPEATED: f"{name} has repeated timestamps with different values",
            Fault.MISSING: f"{name} is NaN or infinite",
            Fault.STRAY: f"{name} jumps to a stray or frozen value, and back (see `frozen_after`)",
            Fault.FROZEN: f"{name} is frozen at one value (see `frozen_after`)",
            Fault.OUTSIDE: f"{name} was not recorded",
        }[self]


@dataclass(eq=False)
class Behaviour:
    """Samples of what may be decoded, on the clock of the activity, at any rate.

    values: samples, or samples x outputs.
    times: the instant of each sample, in seconds.
    outputs: the name of each; by default `name`, or name_1, name_2.
    period: they are angles that repeat after this much, if the file says so.
    """

    name: str
    values: np.ndarray
    times: np.ndarray
    outputs: tuple[str, ...] = ()
    period: float | None = None

    def __post_init__(self) -> None:
        values, self.times = unmasked(self.values), np.ravel(self.times).astype(float)
        if values.dtype.kind not in "biuf" or values.ndim not in (1, 2):
            raise DecodekitError(
                f"{self.name} must be numbers, samples x outputs, but has shape {values.shape} "
                f"of {values.dtype}"
            )
        if len(values) != len(self.times) or len(values) < 2:
            raise DecodekitError(
                f"{self.name} has shape {values.shape} and {len(self.times)} timestamps; "
                "it needs one for each of at least two samples"
            )
        self.values = values.reshape(len(values), -1).astype(float)
        self.outputs = output_names(self.name, self.values.shape[1], self.outputs)

    @classmethod
    def named(cls, name: str, find: Callable[[str], Self]) -> Self:
        """`find(name)`; failing that, `position_2` is the second output of `position`."""
        try:
            return find(name)
        except UnknownSeries:
            stem = re.sub(r"_\d+$", "", name)
            if stem == name or name not in (whole := find(stem)).outputs:
                raise
        column = whole.outputs.index(name)
        return replace(whole, name=name, values=whole.values[:, column], outputs=())


def unmasked(values: Any) -> np.ndarray:
    """With NaN for what a masked array hides."""
    return (
        np.ma.filled(values.astype(float), np.nan)
        if np.ma.isMaskedArray(values)
        else np.asarray(values)
    )


def output_names(name: str, count: int, given: Sequence[str] = ()) -> tuple[str, ...]:
    if count > MOST_OUTPUTS:
        raise DecodekitError(
            f"{name} has {count} outputs, and the limit is {MOST_OUTPUTS}; "
            "is it transposed, or a series at another rate than the data?"
        )
    if given := tuple(map(str, [given] if isinstance(given, str) else given)):
        if len(given) != count or len(set(given)) < count:
            raise DecodekitError(f"{name} has {count} outputs, which need a name each; got {given}")
        return given
    return (name,) if count == 1 else tuple(f"{name}_{i + 1}" for i in range(count))


class Track:
    """A behaviour on a clock that only rises, with the fault of each sample and of each step.

    turn: the full turn round which it wraps, if it does. That is its period, unless it has one.
    """

    def __init__(self, behaviour: Behaviour, period: float | None, frozen: FrozenAfter) -> None:
        self.times, values, is_doubtful = _on_a_rising_clock(behaviour)
        self.dt = float(np.median(np.diff(self.times)))
        is_missing = ~np.isfinite(values).all(axis=1)
        values = np.where(is_missing[:, None], np.nan, values)
        self.faults = np.maximum(is_missing * Fault.MISSING, is_doubtful * Fault.REPEATED)
        holds = trackers.Holds(values, self.dt)
        if frozen is None:
            self.faults[holds.strays()] = Fault.STRAY
        self.values = np.where(self.faults[:, None] > 0, np.nan, values)
        self.turn = trackers.full_turn(self.values)
        self.period = period or behaviour.period or self.turn
        self.points = as_points(self.values, self.period)
        steps = trackers.step_sizes(self.points)
        steps[np.diff(self.times) > GAP * self.dt] = np.nan
        if frozen is not False:
            is_frozen = holds.frozen(steps) if frozen is None else holds.longer_than(frozen)
            self.faults[is_frozen & (self.faults == Fault.NONE)] = Fault.FROZEN
        sound = self.points[self.faults == Fault.NONE]
        reach = np.linalg.norm(np.ptp(sound, axis=0)) if len(sound) else np.inf
        # As from the end of a virtual track to its start. No value lies between the two.
        self.leaps = trackers.jumps(steps) & (steps > reach / 2)

    def as_stored(self, values: np.ndarray) -> np.ndarray:
        """With angles round 0 if the samples are."""
        is_centred = self.period and (self.values < -self.period / 100).any()
        return differences(values, np.zeros(1), self.period) if is_centred else values

    def in_bins(self, edges: np.ndarray, bin: float) -> tuple[np.ndarray, np.ndarray]:
        """The mean over each bin, NaN where it has a fault, and that fault.

        It is read at about its own rate, along straight lines between sound neighbours.
        """
        count = max(1, round(bin / self.dt))
        instants = edges[:, None] + (np.arange(count) + 0.5) * (bin / count)
        before = (np.searchsorted(self.times, instants) - 1).clip(0, len(self.times) - 2)
        share = (instants - self.times[before]) / np.diff(self.times)[before]
        nearest = before + (share > 0.5)
        distance = np.abs(instants - self.times[nearest]) / self.dt

        of_steps = np.maximum(self.faults[:-1], self.faults[1:])
        is_gap = np.diff(self.times) > max(GAP * self.dt, bin / 2)
        between = np.maximum(of_steps, is_gap * Fault.GAP)[before]
        between[(share < 0) | (share > 1)] = Fault.OUTSIDE
        faults = np.where(distance <= 0.5 + SAME_TIME, self.faults[nearest], between).max(axis=1)
        laps = np.r_[0, np.cumsum(self.leaps)][nearest]
        faults = np.maximum(faults, (laps[:, 0] != laps[:, -1]) * Fault.JUMP)

        is_held = (between > 0) | self.leaps[before] | (distance < SAME_TIME)
        first, second = (np.where(is_held, nearest, side) for side in (before, before + 1))
        points = self.points[first] + share[..., None] * (self.points[second] - self.points[first])
        values = as_values(points.mean(axis=1), self.period)
        return np.where(faults[:, None] > 0, np.nan, values), faults


def _on_a_rising_clock(behaviour: Behaviour) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times, values, and the samples for whose time other values were recorded too."""
    has_time = np.isfinite(behaviour.times)
    times, values = behaviour.times[has_time], behaviour.values[has_time]
    latest = np.r_[-np.inf, np.maximum.accumulate(times)][: len(times)]
    is_new, is_back = times > latest, times < latest
    if is_new.sum() < 2 or is_back.sum() > max(2, MOST_STEPS_BACK * len(times)):
        raise DecodekitError(
            f"the timestamps of {behaviour.name} do not keep increasing; does the clock restart?"
        )
    is_same = np.isclose(values, np.roll(values, 1, axis=0), rtol=0, atol=0, equal_nan=True)
    in_doubt = is_back | (~is_new & ~is_same.all(axis=1))
    spans = np.column_stack([times, latest])[in_doubt] + [-1e-6, 1e-6]
    return times[is_new], values[is_new], touched(times[is_new], times[is_new], spans)
