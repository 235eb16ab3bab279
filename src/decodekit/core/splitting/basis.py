"""What all splitters of a study share, and which keys of `cv` suit its target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from decodekit.core.data.recording import Bins
from decodekit.core.data.targets import Classes, Target
from decodekit.core.data.trials import Trials
from decodekit.core.splitting import pace as paces
from decodekit.core.splitting.cv import Cv
from decodekit.core.splitting.grouping import (
    by_first_appearance,
    conditions_of,
    in_words,
    named_groups,
)
from decodekit.core.splitting.pace import Pace
from decodekit.core.splitting.schedule import Schedule
from decodekit.core.splitting.timeline import Timeline
from decodekit.errors import DecodekitError


@dataclass(frozen=True, eq=False)
class Basis:
    """`groups` are those of `group_by`, or the trials that a series lies in."""

    target: Target
    timeline: Timeline
    groups: np.ndarray | None
    cv: Cv
    seed: int
    pace: Pace | None = None

    @classmethod
    def of(
        cls, trials: Trials, target: Target, cv: Cv, seed: int, labelled_by: Sequence[str]
    ) -> Self:
        """`labelled_by` names the label's own columns."""
        _refuse_unsuited_keys(trials, target, cv)
        if cv.balanced_columns and isinstance(target, Classes):
            others = [name for name in cv.balanced_columns if name not in labelled_by]
            target = target.within(in_words(conditions_of(trials.table, others, "balance")))
        groups = None if cv.group_by is None else named_groups(trials.table, cv.group_by)
        timeline, pace = Timeline.of(trials, target), None
        if isinstance(trials, Bins):
            pace = paces.of_series(target, timeline, trials.stop, cv.gap)
            groups = trials.segments if groups is None and trials.within_trials else groups
        elif target.is_continuous and timeline.is_ordered and not cv.shuffle:
            pace = paces.of_trials(target, timeline, groups, cv.gap)
        if pace:
            timeline = pace.applied_to(timeline, len(trials))
        elif cv.gap:
            timeline = replace(timeline, span=timeline.span + cv.gap)
        return cls(target, timeline, groups, cv, seed, pace)

    @cached_property
    def strata(self) -> np.ndarray:
        """Contiguous folds take the values as they come."""
        return np.zeros(len(self.target.encoded), int) if self.pace else self.target.strata

    def schedule(self, order: np.ndarray) -> Schedule:
        """Of these trials."""
        if not self.pace:
            has_time = self.timeline.is_ordered and not self.cv.shuffle
            return Schedule.of(self.strata, order, self.groups, has_time=has_time)
        sequence = (self.strata if self.pace.shifts else self.target.strata)[order]
        groups = None if self.groups is None else by_first_appearance(self.groups[order])
        return Schedule(order, np.arange(len(order)), sequence, groups, has_time=True)


def _refuse_unsuited_keys(trials: Trials, target: Target, cv: Cv) -> None:
    if cv.gap and trials.onsets is None:
        raise DecodekitError("`gap` needs the trials' times, which the data lacks", key="gap")
    for key in ("balance", "per_class") if target.is_continuous else ():
        if getattr(cv, key):
            raise DecodekitError(f"`{key}` is for classes, and the target is continuous", key=key)
    if not isinstance(trials, Bins):
        return
    if cv.shuffle:
        raise DecodekitError(
            "the bins of a series are never shuffled: a bin's neighbours would give its value away",
            key="shuffle",
        )
    if cv.folds == "loo" and not (cv.group_by or trials.within_trials):
        message = "a recording has no trials to leave out; give a number, or group_by: segment"
        raise DecodekitError(message, key="folds")
