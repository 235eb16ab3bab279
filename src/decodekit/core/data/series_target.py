"""The target of a series in each bin, and why some bins have none."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from decodekit.core.data.behaviour import Behaviour, Fault, Track
from decodekit.core.data.filters import matching
from decodekit.core.data.labels import MAY_BE_AN_ANGLE, check_period
from decodekit.core.data.request import Request
from decodekit.core.data.selection import filter_reason, with_unique_ids
from decodekit.core.data.timing import span
from decodekit.errors import DecodekitError, TooFew, UnknownSeries
from decodekit.io.files import blaming
from decodekit.numerics.circular import differences
from decodekit.numerics.runs import run_ends, run_lengths, run_starts
from decodekit.numerics.trackers import full_turn

SPEED_SECONDS = 0.25  # over which a speed is taken, so that a tracker's jitter is no movement
Find = Callable[[str], Behaviour]
Exclusion = tuple[str, str, str]


@dataclass(frozen=True)
class Clock:
    """The bins of a series.

    edges: where each begins, on the behaviour's clock.
    times: the same as the user counts them, which within trials is from the aligning event.
    trials: the id of each segment's trial, if they are trials.
    """

    edges: np.ndarray
    bin: float
    segments: np.ndarray
    times: np.ndarray
    trials: pd.Index | None = None

    def exclusions(self, is_out: np.ndarray, reason: str) -> list[Exclusion]:
        """One for each unbroken span of the marked bins."""
        starts = run_starts(np.where(is_out, self.segments, -1))
        lasts = starts + run_lengths(starts, len(is_out)) - 1
        pairs = zip(starts[is_out[starts]], lasts[is_out[starts]], strict=True)
        return [("span", self._name(first, last), reason) for first, last in pairs]

    def _name(self, first: int, last: int) -> str:
        within = "" if self.trials is None else f" of trial {self.trials[self.segments[first]]}"
        return span((self.times[first], self.times[last] + self.bin)) + within


class SeriesTarget:
    """`values` are bins x outputs, NaN where excluded. `is_lost` marks what no filter excluded."""

    def __init__(
        self,
        series: list[Behaviour],
        find: Find,
        clock: Clock,
        request: Request,
        period: float | None,
    ) -> None:
        self.clock, self.request, self.find = clock, request, find
        names = [name for one in series for name in one.outputs]
        self.outputs = tuple(with_unique_ids(pd.DataFrame(index=names)).index)
        self.notes: list[str] = []
        self.excluded: list[Exclusion] = []
        with blaming("target"):
            tracks = {
                one: Track(one, request.period or period, request.frozen_after) for one in series
            }
        self.period = self._period(tracks, request.period or period)
        parts = [self._in_bins(one.name, track) for one, track in tracks.items()]
        self.values = np.hstack(parts)
        self._as_stored = np.hstack(
            [t.as_stored(p) for t, p in zip(tracks.values(), parts, strict=True)]
        )
        self.is_lost = np.isnan(self.values).any(axis=1)
        self.values[self.is_lost] = np.nan
        self._require_some(series)
        self._filter()

    def _period(self, tracks: dict[Behaviour, Track], given: float | None) -> float | None:
        for track in (track for one, track in tracks.items() if given or one.period):
            _check_period(track)
        period, *others = {track.period for track in tracks.values()}
        if others:
            angle = next(one.name for one, track in tracks.items() if track.period)
            raise DecodekitError(
                f"{angle} is an angle, and the other outputs are not of its kind; "
                "decode them apart, with target: {each: [...]}",
                key="target",
            )
        if period and not given:
            self.notes.append(f"the target is taken as an angle of period {period:g}")
        for track in () if period else tracks.values():
            if track.leaps.any() and (turn := full_turn(track.values, must_wrap=False)):
                self.notes.append(MAY_BE_AN_ANGLE.format(turn))
        return period

    def _in_bins(self, name: str, track: Track) -> np.ndarray:
        values, faults = track.in_bins(self.clock.edges, self.clock.bin)
        for fault in np.unique(faults[faults > 0]):
            reason = Fault(fault).reason(name)
            self.excluded += self.clock.exclusions(faults == fault, reason)
        return values

    def _require_some(self, series: list[Behaviour]) -> None:
        if not self.is_lost.all():
            return
        clock, times = self.clock, series[0].times
        raise DecodekitError(
            f"no bin has a target: {'; '.join(dict.fromkeys(why for *_, why in self.excluded))}. "
            f"The bins span {span((clock.edges.min(), clock.edges.max() + clock.bin))}, and "
            f"{series[0].name} spans {span((np.nanmin(times), np.nanmax(times)))}",
            key="target",
        )

    def _filter(self) -> None:
        columns = pd.DataFrame({name: self._column(name) for name in self.request.during})
        is_kept = ~self.is_lost
        for name, wanted in self.request.during.items():
            passes = matching(columns, {name: wanted}, "during")
            self.excluded += self.clock.exclusions(is_kept & ~passes, filter_reason(name, wanted))
            is_kept &= passes
        if not is_kept.any():
            raise TooFew("no bin passes all of these filters", key="during")
        self.values[~is_kept] = np.nan

    def _column(self, name: str) -> np.ndarray:
        if name == "time":
            return self.clock.times
        if name in self.outputs:
            return self._as_stored[:, self.outputs.index(name)]
        with blaming("during", name):
            try:
                return self._of_series(name)
            except UnknownSeries:
                if name != "speed":
                    raise
        self.notes.append("the data has no series `speed`, so that is how fast the target changes")
        return self._speed()

    def _of_series(self, name: str) -> np.ndarray:
        """Of one with several outputs, such as a velocity, the length."""
        track = Track(Behaviour.named(name, self.find), None, frozen=False)
        values = track.as_stored(track.in_bins(self.clock.edges, self.clock.bin)[0])
        return values[:, 0] if values.shape[1] == 1 else np.linalg.norm(values, axis=1)

    def _speed(self) -> np.ndarray:
        """How fast the target changes, per second. It is never taken across a hole."""
        reach = max(1, round(SPEED_SECONDS / 2 / self.clock.bin))
        first, last = run_ends(np.where(self.is_lost, -1, self.clock.segments))
        here = np.arange(len(first))
        before, after = np.maximum(here - reach, first), np.minimum(here + reach, last)
        moved = differences(self.values[after], self.values[before], self.period)
        with np.errstate(invalid="ignore"):
            return np.linalg.norm(moved, axis=1) / ((after - before) * self.clock.bin)


def _check_period(track: Track) -> None:
    """Angles may run on for many periods, but not by most of one in each step."""
    assert track.period
    angles = track.values[np.isfinite(track.values)]
    steps = np.abs(np.diff(track.values, axis=0))
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else 0
    is_unwrapped = len(angles) and np.ptp(angles) > 4 * track.period and not track.turn
    if len(angles) and not (is_unwrapped and usual < track.period / 16):
        check_period(pd.Series(angles), track.period, "the target's values")
