"""Spike times or a time series from an NWB 2 file."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

import h5py
import numpy as np
import pandas as pd

from decodekit import (
    Behaviour,
    Dataset,
    DecodekitError,
    Description,
    Request,
    Signal,
    Spikes,
    UnknownSeries,
    plugin,
)
from decodekit.plugins._formats import nwb
from decodekit.plugins._formats.nwb_series import Series
from decodekit.plugins.datasets._nwb_times import holds_offsets
from decodekit.tools import cleaned, column, is_ragged, listing, matching, spelled, unknown, widened


@plugin
class Nwb(Dataset):
    """Units or a time series of an NWB 2 file, whole or cut into the rows of an intervals table.

    path: the .nwb file.
    table: the intervals table whose rows are the trials.
    align: the column of event times from which the window counts.
    relative_to: the column from which `align` counts, only when it holds offsets.
    occurrence: which event to use where the `align` column holds several per trial.
    series: the name or path of a time series, or of another units table, to read in place of
        the file's units.
    """

    citation = "Rübel et al. 2022, The Neurodata Without Borders ecosystem, eLife 11:e78362"
    suffixes = (".nwb",)

    recording_keys = ("path",)

    path: Path
    table: str = "trials"
    align: str = "start_time"
    relative_to: str | None = None
    occurrence: Literal["first", "last"] | None = None
    series: str | None = None

    def load(self, request: Request) -> Spikes | Signal:
        file = nwb.open_nwb(Path(self.path))
        group = self._activity(file)
        trials = self._trials(file, request)
        trials["behaviour"] = partial(_behaviour, file)
        trials["subject"] = nwb.subject_id(file)
        if "spike_times" in group:
            trains, channels = nwb.Ragged(group, "spike_times"), nwb.read_units(group)
            return Spikes(
                trains=trains,
                observed=nwb.Ragged(group, "obs_intervals") if "obs_intervals" in group else None,
                channels=channels,
                invalid=_invalid_times(file, channels, request),
                **trials,
            )
        series = Series(group)
        channels = series.channels()
        return Signal(
            read=series.read,
            n_samples=len(series.data),
            dt=series.dt,
            start=series.start,
            timestamps=series.timestamps,
            kind="continuous" if series.is_scaled or series.is_voltage else None,
            channels=channels,
            invalid=_invalid_times(file, channels, request),
            **trials,
        )

    @classmethod
    def describe(cls, path: Path) -> Description:
        from decodekit.plugins.datasets._nwb_description import describe

        return describe(path)

    def _trials(self, file: h5py.File, request: Request) -> dict[str, Any]:
        """Without a window, a series needs no events, and a table only for its intervals."""
        tables = nwb.interval_tables(file)
        if request.is_over_time:
            if isinstance(request.intervals, str) and request.intervals != "all":
                return {"table": nwb.read_table(_named(tables, request.intervals, "intervals"))}
            if not tables or all(_is_series(file, name) for name in request.targets):
                return {}
        table = nwb.read_table(_named(tables, self.table, "table"))
        return {"events": self._events(table), "table": table}

    def _activity(self, file: h5py.File) -> h5py.Group:
        units = nwb.unit_tables(file)
        if self.series is None and "units" in units:
            return units["units"]
        choices = units | nwb.series_groups(file)
        if self.series is None:
            lack = "its units have no spike_times" if "units" in file else "it has no units table"
            cure = f"set `series` to one of: {listing(choices)}" if choices else "nor any series"
            raise DecodekitError(f"{self.path}: {lack}; {cure}", key="path")
        return _named(choices, self.series, "series")

    def _events(self, table: pd.DataFrame) -> np.ndarray:
        times = self._times(table, self.align, "align")
        origin_name = self.relative_to or "start_time"
        origin = self._times(table, origin_name, "relative_to")
        offsets = holds_offsets(times, origin)
        if offsets and not self.relative_to:
            raise DecodekitError(
                f"{self.align} runs from {_range(times)} while start_time runs from "
                f"{_range(origin)}, so it seems to count from each trial's start; "
                "add `relative_to: start_time`",
                key="align",
            )
        if offsets is False and self.relative_to:
            raise DecodekitError(
                f"{self.align} runs from {_range(times)}, in step with {origin_name}, so it is "
                "on the session's clock already; remove `relative_to`",
                key="relative_to",
            )
        return _without_strays(times + origin if self.relative_to else times, table, self.align)

    def _times(self, table: pd.DataFrame, name: str, key: str) -> np.ndarray:
        values = column(table, name, key)
        if is_ragged(values):
            if self.occurrence is None:
                raise DecodekitError(
                    f"{name} holds several times in some trials; "
                    "add `occurrence: first` or `occurrence: last`",
                    key=key,
                )
            per_trial = values.reset_index(drop=True).explode().infer_objects().groupby(level=0)
            values = per_trial.min() if self.occurrence == "first" else per_trial.max()
        if values.dtype.kind not in "iuf":
            raise DecodekitError(f"the column {name} does not hold times", key=key)
        return widened(values.to_numpy())


def _behaviour(file: h5py.File, name: str) -> Behaviour:
    return Series(_behaviour_group(file, name)).behaviour(name.rpartition("/")[2])


def _behaviour_group(file: h5py.File, name: str) -> h5py.Group:
    """By its own name or path; failing that, by a container such as Position that holds one."""
    groups = nwb.series_groups(file, with_stimuli=True)
    is_own = any(f"/{path}".endswith(f"/{name.strip('/')}") for path in groups)
    held = [path for path in groups if f"/{name.strip('/').lower()}/" in f"/{path.lower()}"]
    if not is_own and len(held) == 1:
        return groups[held[0]]
    if not is_own:
        error = DecodekitError if held else UnknownSeries
        raise error(unknown("series", name, held or groups), key="target")
    return _named(groups, name, "target")


def _is_series(file: h5py.File, name: str) -> bool:
    with suppress(DecodekitError):
        return bool(_behaviour_group(file, name))
    return False


def _range(times: np.ndarray) -> str:
    return f"{np.nanmin(times):.6g} to {np.nanmax(times):.6g} s"


def _without_strays(events: np.ndarray, table: pd.DataFrame, name: str) -> np.ndarray:
    """Events many trials away from their own, and 0 or -1 for "none", become NaN."""
    starts = table["start_time"].to_numpy(float)
    steps = np.diff(np.unique(starts[np.isfinite(starts)]))
    if not len(steps):
        return events
    step, lag = np.median(steps), events - starts
    far = np.abs(lag) > max(60, 10 * step)
    if far.sum() > np.isfinite(lag).sum() / 2:
        raise DecodekitError(
            f"the events in {name} are typically {np.nanmedian(np.abs(lag)):.6g} s from the start "
            f"of their trials, which are {step:.3g} s apart; is it in seconds?",
            key="align",
        )
    return np.where(far | (np.isin(events, (0, -1)) & (lag < -step / 2)), np.nan, events)


def _named(groups: Mapping[str, h5py.Group], name: str, key: str) -> h5py.Group:
    """The group with this path, or the only one whose path ends in this name."""
    name = name.strip("/").removeprefix("intervals/")
    matches = [name] if name in groups else [p for p in groups if p.endswith(f"/{name}")]
    if len(matches) > 1:
        raise DecodekitError(
            f"several are called {name!r}; write one of: {listing(matches)}", key=key
        )
    if not matches:
        raise DecodekitError(unknown(key, name, groups), key=key)
    return groups[matches[0]]


def _invalid_times(file: h5py.File, channels: pd.DataFrame, request: Request) -> np.ndarray | None:
    """The invalid intervals, less those that are tagged only with probes that are not in use."""
    if "intervals/invalid_times" not in file:
        return None
    invalid = nwb.read_table(file["intervals/invalid_times"]).reset_index(drop=True)
    if "tags" in invalid and "probe_id" in channels and not request.channel_table:
        probes = cleaned(channels["probe_id"]).map(spelled, na_action="ignore")
        used = probes[matching(channels, request.channels, "channels")]
        tags = invalid["tags"].explode().map(spelled)
        names_one, names_ours = (tags.isin(set(p)).groupby(level=0).any() for p in (probes, used))
        invalid = invalid[~names_one | names_ours | used.isna().any()]
    return invalid[["start_time", "stop_time"]].to_numpy(float)
