"""Puts tables and loaded data into words, and picks the keys of a starter spec."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.data.columns import cleaned, contents, is_ragged
from decodekit.core.data.recording import Recording
from decodekit.core.data.timing import span
from decodekit.core.data.trials import Trials
from decodekit.core.data.uncut import Signal, Spikes
from decodekit.errors import listing

MOST_CLASSES = 100
STARTER_BIN = 0.05
STARTER_DURATION = 0.5
_LIKELY_LABEL = re.compile(r"label|class|cond|stim.*(id|name)|ori|dir|target|type|choice|cue", re.I)
_UNLIKELY_LABEL = re.compile(r"block|split|session|good|valid|index|run|day", re.I)


@dataclass
class Description:
    """What `decodekit inspect` says about a file."""

    lines: list[str] = field(default_factory=list)
    # The starter spec's dataset keys, without `type` and `path`.
    keys: dict[str, Any] = field(default_factory=dict)
    todo: list[str] = field(default_factory=list)  # what the user must check or fill in

    def add_table(self, title: str, table: pd.DataFrame) -> None:
        """A heading, then each column with its values and their counts."""
        width = max((len(str(name)) for name in table), default=0)
        self.lines.append(f"{title} ({len(table)} rows)")
        for name, values in table.items():
            held = "several values per row" if is_ragged(values) else contents(cleaned(values))
            self.lines.append(f"  {name!s:{width}}  {held}")

    def suggest_label(self, table: pd.DataFrame) -> None:
        """Name the likeliest label in the starter spec, and list the others."""
        candidates = self.label_candidates(table)
        if candidates:
            self.keys["label"] = candidates[0]
            self.lines.append(f"candidate labels: {', '.join(candidates)}")
        if (measured := self.offer_measurements(table)) and not candidates:
            self.keys["target"] = measured[0]
        elif not candidates:
            self.todo.append("no column has repeating classes, so there is no label to decode")

    def offer_measurements(self, table: pd.DataFrame | Mapping[str, pd.Series]) -> list[str]:
        """List and return the columns that could be a target with one number a trial."""
        labels = self.label_candidates(table)
        names = [name for name in table if name not in labels and _is_measurement(table[name])]
        if names:
            self.lines.append(f"candidate targets, one number a trial: {listing(names)}")
        return names

    def suggest_series(self, names: list[str], dt: float | None, *, is_proposed: bool) -> None:
        """List series that could be decoded over time; the starter spec may take the first."""
        if names:
            self.lines.append(f"candidate targets, series over time: {listing(names)}")
        if names and is_proposed:
            self.keys |= {"target": names[0], "bin": _starter_bin(dt or 0.001, STARTER_BIN)}

    def suggest_times(
        self, dt: float | None, duration: float = STARTER_DURATION, start: float = 0
    ) -> None:
        """A `bin` of whole samples, and a `window` of whole bins that lasts at most `duration`."""
        bin = _starter_bin(dt or 0.001, duration)
        length = float(f"{bin * max(1, int(duration / bin + 1e-6)):.12g}")
        self.keys |= {"window": [round(start, 9), round(start + length, 9)], "bin": bin}

    @staticmethod
    def label_candidates(table: pd.DataFrame | Mapping[str, pd.Series]) -> list[str]:
        """Columns with a few classes that each repeat, the likeliest label first."""

        def has_classes(values: pd.Series) -> bool:
            counts = pd.Series([]) if is_ragged(values) else cleaned(values).value_counts()
            return 2 <= len(counts) <= MOST_CLASSES and counts.median() >= 2

        def unlikeliness(name: str) -> tuple[bool, bool, bool]:
            rare = cleaned(table[name]).value_counts().min() < 2
            return rare, bool(_UNLIKELY_LABEL.search(name)), not _LIKELY_LABEL.search(name)

        names = [name for name in table if isinstance(name, str) and has_classes(table[name])]
        return sorted(names, key=unlikeliness)


def _is_measurement(values: pd.Series) -> bool:
    """Many numbers that are not the times of events, which would follow the trials' order."""
    if values.dtype.kind not in "iuf":
        return False
    known = values.dropna().reset_index(drop=True)
    return known.nunique() > 2 and abs(known.rank().corr(known.index.to_series())) < 0.95


def _starter_bin(dt: float, duration: float) -> float:
    """A whole number of samples near 50 ms, leaving at least one bin in `duration`."""
    return float(f"{dt * max(1, round(min(STARTER_BIN, duration) / dt)):.12g}")


def describe_source(source: Trials | Recording | Spikes | Signal) -> Description:
    """What a dataset plugin returned."""
    if isinstance(source, Recording):
        return Description([line.strip() for line in repr(source).splitlines()[1:-1]])
    found = Description()
    lines, keys = found.lines, found.keys
    if isinstance(source, Trials):
        shape = "{} trials x {} channels x {} bins".format(*source.data.shape)
        lines.append(f"{shape}, {source.kind}")
        if source.bin:
            lines[0] += f", {span((source.start, source.stop))} in bins of {source.bin:g} s"
            if source.data.shape[2] > 20 and source.bin < STARTER_BIN / 2:
                keys["bin"] = _starter_bin(source.bin, source.stop - source.start)
    else:
        dt = source.dt if isinstance(source, Signal) else None
        what = f"{source.n_samples} samples of {dt:g} s" if isinstance(source, Signal) else "spikes"
        lines.append(f"{len(source.table)} trials, {len(source.channels)} channels, {what}")
        if source.window is None:
            found.suggest_times(dt)
        elif isinstance(source, Spikes) and source.bin is None:
            keys["bin"] = STARTER_BIN
    if source.labels is not None:
        lines.append(f"labels: {contents(cleaned(pd.Series(np.asarray(source.labels))))}")
    found.add_table("trials", source.table)
    found.add_table("channels", source.channels)
    lines += [
        f"excluded {row.what} {row.id}: {row.reason}" for row in source.excluded[:10].itertuples()
    ]
    lines += source.notes
    if source.labels is None:
        found.suggest_label(source.table)
    return found
