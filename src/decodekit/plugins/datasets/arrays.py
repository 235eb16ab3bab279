"""A lab's own arrays, described by the spec."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from math import ceil
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from decodekit import (
    Dataset,
    DecodekitError,
    Description,
    Duration,
    Request,
    Seconds,
    Signal,
    Trials,
    plugin,
)
from decodekit.plugins._formats.variables import (
    NPY_VARIABLE,
    elements,
    follow,
    is_matlab,
    leaves,
    read_variables,
)
from decodekit.plugins.datasets._array_layout import as_columns, by_condition, in_order, joined
from decodekit.plugins.datasets._array_series import (
    Clocks,
    event_samples,
    is_per_trial,
    within_trials,
)
from decodekit.tools import BIN_TOLERANCE, blaming, listing

Axis = Literal["trial", "channel", "time", "condition"]


@plugin
class Arrays(Dataset):
    """Arrays in a .npy, .npz or .mat file. Nothing is guessed from the lengths of axes.

    path: the file.
    data: the dotted path to the array; `*` walks a struct array or cell and becomes the first
        axis. A .npy file needs none.
    axes: the order of trial, channel, time and condition in that array.
    columns: for trial, condition and channel, a mapping from a column's name to its path, or to a
        .npy file beside this one. A vector per row becomes name_1, name_2.
    dt: the width of a sample.
    start: the left edge of the first sample.
    events: the path to the sample indices that cut continuous data into trials.
    times: the path to the left edge of each sample of continuous data, in seconds, where its clock
        has gaps.
    target_times: the path to the timestamps of a target that has its own clock, in seconds.
    target_dt: or the width of that target's samples, the first of which begins at `start`.
    first_index: 0 or 1, from which `events` and numbers in paths count.
    root: a prefix of all paths; `data.*` gives one dataset per element.
    """

    path: Path
    axes: list[Axis]
    data: str | None = None
    columns: dict[Literal["trial", "condition", "channel"], dict[str, str]] | None = None
    dt: Duration | None = None
    start: Seconds = 0.0
    events: str | None = None
    times: str | None = None
    target_times: str | None = None
    target_dt: Duration | None = None
    first_index: Literal[0, 1] | None = None
    root: str = ""

    suffixes = (".npy", ".npz", ".mat")
    recording_keys = ("path", "root", "data")

    @classmethod
    def keys_for_new_file(cls, keys: dict[str, Any], columns: list[str]) -> dict[str, Any]:
        """A column in a .npy file of its own describes the training trials, so it is never read."""
        # A vector per row gives name_1, name_2.
        stems = {*columns, *(name.rpartition("_")[0] for name in columns)}

        def needed(paths: dict[str, str]) -> dict[str, str]:
            return {n: p for n, p in paths.items() if n in stems and not p.lower().endswith(".npy")}

        by_axis = (keys.get("columns") or {}).items()
        kept = {axis: paths if axis == "channel" else needed(paths) for axis, paths in by_axis}
        return keys | {"columns": kept} if kept else keys

    def members(self) -> dict[str, Self]:
        steps = self.root.split(".")
        if "*" not in steps:
            return {}
        self._check()
        before, after = steps[: steps.index("*")], steps[steps.index("*") + 1 :]
        with blaming("root"):
            parent = follow(self._variables, ".".join(before), self.first_index)
            count = len(elements(parent, ".".join(before)))
        first: Any = 1 if self.first_index is None else self.first_index
        found: dict[str, Self] = {}
        for number in range(first, first + count):
            root = ".".join([*before, str(number), *after])
            member = replace(self, root=root, first_index=first)
            member._variables = self._variables  # one reading serves them all
            found |= member.members() or {root: member}
        return found

    def load(self, request: Request) -> Trials | Signal:
        self._check()
        if members := self.members():
            raise DecodekitError(
                f"root: {self.root} stands for {len(members)} datasets; "
                f"to load one, choose from {listing(members)}",
                key="root",
            )
        found = self._find(self._data_path(), "data")
        ordered = in_order(found, self.axes, is_matlab(Path(self.path)))
        blocks = by_condition(ordered, self.axes, self._common_length(ordered, request))
        data = joined(blocks, "trial")
        channels = _by_id(self._table("channel", data.shape[1]))
        if self._has_trials:
            series = within_trials(self._find, request.targets, self.axes, data.shape)
            if series and request.during:
                names = [*request.targets, *request.during]
                series = within_trials(self._find, names, self.axes, data.shape)
            named = request.model_copy(update={"target": None}) if series else request
            table = self._trial_table([len(block) for block in blocks], named)
            return Trials(
                data,
                bin=self.dt,
                start=self.start,
                kind=request.kind,  # type: ignore[arg-type]
                table=table,
                channels=channels,
                ordered=False if "condition" in self.axes else None,
                **series,
            )
        assert self.dt is not None
        clocks = Clocks(
            self._find, self.start, self.dt, self.target_times, self.target_dt, request.targets
        )
        edges, trials = clocks.edges(self.times, data.shape[2]), {}
        if self.events is not None:
            found = self._find(self.events, "events")
            samples = event_samples(found, self.events, self.first_index, len(edges))
            events = self.start + samples * self.dt
            if self.times:
                events = np.interp(samples, np.arange(len(edges)), edges, np.nan, np.nan)
            trials = {"events": events, "table": self._trial_table([len(samples)], request)}
        elif not request.is_over_time:
            raise DecodekitError(
                "data without a trial axis needs `events`, or a `target` and no `window`",
                key="axes",
            )
        return Signal(
            read=lambda first, stop: data[0, :, first:stop],
            n_samples=len(edges),
            dt=self.dt,
            start=self.start,
            timestamps=edges if self.times else None,
            channels=channels,
            behaviour=partial(clocks.behaviour, edges),
            **trials,
        )

    @classmethod
    def describe(cls, path: Path) -> Description:
        from decodekit.plugins.datasets._array_description import describe

        return describe(path)

    @cached_property
    def _variables(self) -> Mapping[str, Any]:
        return read_variables(Path(self.path))

    @property
    def _has_trials(self) -> bool:
        return bool({"trial", "condition"} & set(self.axes))

    def _check(self) -> None:
        axes, has_trials = self.axes, self._has_trials
        if len(set(axes)) != len(axes):
            raise DecodekitError(f"axes: {listing(axes)} names an axis twice", key="axes")
        if "time" in axes and self.dt is None:
            raise DecodekitError("a time axis needs `dt`, the width of a sample", key="axes")
        if not has_trials and "time" not in axes:
            raise DecodekitError("the data needs a trial axis or a time axis", key="axes")
        for key in ("times", "target_times", "target_dt") if has_trials else ():
            if getattr(self, key):
                raise DecodekitError(f"`{key}` is for data without a trial axis", key=key)
        if self.events is not None and (has_trials or "time" not in axes):
            raise DecodekitError("`events` cuts data whose axes are channel and time", key="events")
        if self.events is not None and self.first_index is None:
            raise DecodekitError(
                "`events` needs `first_index`: 1 if the first sample is number 1, as in MATLAB, "
                "or 0 as in Python",
                key="events",
            )
        if "condition" in (self.columns or {}) and "condition" not in axes:
            raise DecodekitError("condition columns need a condition axis", key="columns")

    def _data_path(self) -> str:
        if self.data is None and Path(self.path).suffix.lower() != ".npy":
            names = listing(self._variables)
            raise DecodekitError(f"the key 'data' is required; the file holds {names}")
        return self.data or NPY_VARIABLE

    def _root(self) -> Any:
        variables = self._variables
        with blaming("root"):
            return follow(variables, self.root, self.first_index)

    def _find(self, path: str, *key: str) -> Any:
        root = self._root()
        with blaming(*key):
            if path.lower().endswith(".npy"):
                return read_variables(Path(self.path).parent / path)[NPY_VARIABLE]
            return follow(root, path, self.first_index, self.root)

    def _common_length(self, ordered: Any, request: Request) -> int | None:
        """The samples up to the window's end, if trials differ. Padding would give lengths away."""
        lengths = [leaf.shape[-1] for leaf in leaves(ordered)]
        if min(lengths) == max(lengths) or not self._has_trials:
            return None
        assert self.dt is not None
        stop = round(self.start + min(lengths) * self.dt, 9)
        if request.window is None or request.window[1] > stop + BIN_TOLERANCE * self.dt:
            raise DecodekitError(
                f"trials have from {min(lengths)} to {max(lengths)} samples, and are never padded; "
                f"the longest window that fits all is window: [{self.start:g}, {stop:.9g}]",
                key="window" if request.window else "data",
            )
        return max(1, ceil((request.window[1] - self.start) / self.dt - BIN_TOLERANCE))

    def _table(self, axis: Any, n_rows: int, repeats: list[int] | None = None) -> pd.DataFrame:
        columns: dict[str, Any] = {}
        for name, path in (self.columns or {}).get(axis, {}).items():
            found = self._find(path, "columns", axis, name)
            with blaming("columns", axis, name):
                if repeats and len(repeats) > 1 and isinstance(found, np.ndarray):
                    found = self._per_repeat(found, repeats)
                columns |= as_columns(name, found, n_rows, axis)
        return pd.DataFrame(columns, index=pd.RangeIndex(n_rows))

    def _per_repeat(self, values: np.ndarray, repeats: list[int]) -> np.ndarray:
        """A trial column of data with a condition axis, in the order of the trials."""
        # A flat list is in a known order only where each condition has an array of its own.
        walked = "*" in self._data_path() and self.axes[0] == "condition"
        if walked and values.size == max(values.shape) == sum(repeats):
            return values
        if values.size == max(values.shape) == min(repeats) == max(repeats):
            return np.tile(values.ravel(), len(repeats))
        trial_first = next(axis for axis in self.axes if axis in ("trial", "condition")) == "trial"
        grid = values.T if trial_first else values
        if grid.shape != (len(repeats), min(repeats)) or min(repeats) != max(repeats):
            raise DecodekitError(
                f"with {len(repeats)} conditions of {min(repeats)} trials, a trial column needs "
                f"both axes, in the data's order; this one has shape {values.shape}"
            )
        return grid.ravel()

    def _trial_table(self, repeats: list[int], request: Request) -> pd.DataFrame:
        table = self._table("trial", sum(repeats), repeats)
        if "condition" in self.axes:
            conditions = self._table("condition", len(repeats))
            if "condition" not in conditions:
                conditions["condition"] = conditions.index
            per_trial = conditions.iloc[np.repeat(conditions.index, repeats)]
            table = per_trial.reset_index(drop=True).assign(**table)
        # A label may name a variable directly, and so may a target with a value for each trial.
        key = "label" if request.label else "target"
        for name in np.ravel(request.label or request.targets).tolist():
            if name not in table and len(repeats) == 1 and name in self._names_at_root():
                found = self._find(name, key)
                if request.label or self._has_trials or is_per_trial(found, len(table)):
                    with blaming(key):
                        table = table.assign(**as_columns(name, found, len(table), "trial"))
        return _by_id(table)

    def _names_at_root(self) -> list[str]:
        return [name for name in self._root() if isinstance(name, str)]


def _by_id(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_index("id") if "id" in table else table
