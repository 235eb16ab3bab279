"""What a spec asks of any dataset."""

from pathlib import Path
from re import Pattern
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, field_validator

from decodekit.core.basics.parameters import STRICT
from decodekit.core.basics.units import Duration, Seconds
from decodekit.core.data.info import Kind

Filter = Annotated[dict[str, Any], Field(min_length=1)]
Cases = Annotated[
    dict[Any, Filter | Annotated[list[Filter], Field(min_length=1)]], Field(min_length=1)
]


class FromPath(BaseModel):
    """A name that is part of each file's path: the first group of a regular expression."""

    model_config = STRICT

    from_path: Pattern[str]


class Pooling(BaseModel):
    """How sessions become one pseudo-population."""

    model_config = STRICT

    match: list[str] = []
    repeats: PositiveInt | None = None

    @field_validator("match", mode="before")
    @classmethod
    def _one_name(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given


class Request(BaseModel):
    """The keys that mean the same for every dataset. Core applies them after `Dataset.load`.

    label: the column to decode, or a list of columns to cross.
    target: in place of `label`, numbers to decode: trial columns, or behavioural series.
    intervals: without `window`, the [start, stop] spans to decode, the name of a table of them, or
        `all`; by default wherever the target was recorded.
    during: filters on the bins of a series, by `speed`, `time`, an output or another series.
    frozen_after: a series that keeps one value for this long is excluded, and with `false` never.
        By default a frozen tracker is told from a rest.
    window: seconds from the aligning event, half-open.
    bin: the bin width; by default the file's own.
    trials, channels: filters, from a column to a value, a list, {min:, max:} or {not:} of those.
    define: new trial columns. Each maps its values to a filter, or to a list of filters.
    channel_table: a CSV file with more channel columns.
    period: labels or targets are angles that repeat after this much.
    kind: counts are rebinned by sum, continuous data by mean.
    ordered: whether the stored order of the trials is that of the recording.
    subject: the animal or person, in place of the file's; or {from_path: a regular expression}.
    pseudo_population: all sessions as one population. Trials are paired within the label and the
        columns under `match`; `repeats` is the number of trials to take of each condition.
    """

    model_config = STRICT

    label: str | list[str] | None = None
    target: str | Annotated[list[str], Field(min_length=1)] | None = None
    intervals: Annotated[list[tuple[Seconds, Seconds]], Field(min_length=1)] | str | None = None
    during: dict[str, Any] = {}
    frozen_after: Literal[False] | Duration | None = None
    window: tuple[Seconds, Seconds] | None = None
    bin: Duration | None = None
    trials: dict[str, Any] = {}
    channels: dict[str, Any] = {}
    channel_table: Path | None = None
    period: PositiveFloat | None = None
    kind: Kind | None = None
    ordered: bool | None = None
    define: dict[str, Cases] = {}
    subject: str | int | FromPath | None = None
    pseudo_population: Pooling | None = None

    @field_validator("pseudo_population", mode="before")
    @classmethod
    def _on_or_off(cls, given: Any) -> Any:
        return ({} if given else None) if isinstance(given, bool) else given

    @field_validator("intervals", mode="before")
    @classmethod
    def _one_pair(cls, given: Any) -> Any:
        is_pair = (
            isinstance(given, list | tuple) and len(given) == 2 and all(map(np.isscalar, given))
        )
        return [given] if is_pair else given

    @property
    def labels(self) -> list[str]:
        """The names under `label`."""
        return [self.label] if isinstance(self.label, str) else self.label or []

    @property
    def targets(self) -> list[str]:
        """The names under `target`."""
        return [self.target] if isinstance(self.target, str) else self.target or []

    @property
    def is_over_time(self) -> bool:
        """Whether a recording may be binned as it is, so that it needs no trials."""
        return bool(self.target or self.intervals) and not self.window
