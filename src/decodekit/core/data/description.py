"""Puts tables and loaded data into words, and picks the keys of a starter spec."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.data.columns import cleaned, contents, is_ragged
from decodekit.core.data.dataset import Description, Signal, Spikes
from decodekit.core.data.timing import span
from decodekit.core.trials import Trials

MOST_CLASSES = 100
STARTER_BIN = 0.05
STARTER_WINDOW = (0.0, 0.5)
_LIKELY_LABEL = re.compile(r"label|class|cond|stim.*(id|name)|ori|dir|target|type|choice|cue", re.I)
_UNLIKELY_LABEL = re.compile(r"block|split|session|good|valid|index|run|day", re.I)


def describe_table(title: str, table: pd.DataFrame) -> list[str]:
    """A heading, then each column with its values and their counts."""
    width = max((len(str(name)) for name in table), default=0)
    return [f"{title} ({len(table)} rows)"] + [
        f"  {name!s:{width}}  "
        + ("several values per row" if is_ragged(values) else contents(cleaned(values)))
        for name, values in table.items()
    ]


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


def with_label(description: Description, table: pd.DataFrame) -> Description:
    """Name the likeliest label in the starter spec, and list the others."""
    candidates = label_candidates(table)
    if candidates:
        description.keys["label"] = candidates[0]
        description.lines.append(f"candidate labels: {', '.join(candidates)}")
    else:
        description.todo.append("no column has repeating classes, so there is no label to decode")
    return description


def starter_bin(dt: float, duration: float) -> float:
    """A whole number of samples near 50 ms, leaving at least one bin in `duration`."""
    return float(f"{dt * max(1, round(min(STARTER_BIN, duration) / dt)):.12g}")


def starter_times(dt: float | None, duration: float = STARTER_WINDOW[1]) -> dict[str, Any]:
    """A `bin`, and a `window` of whole bins from the event that lasts at most `duration`."""
    bin = starter_bin(dt or 0.001, duration)
    return {"window": [0, float(f"{bin * max(1, int(duration / bin + 1e-6)):.12g}")], "bin": bin}


def describe_source(source: Trials | Spikes | Signal) -> Description:
    """What a dataset plugin returned."""
    keys: dict[str, Any] = {}
    if isinstance(source, Trials):
        shape = "{} trials x {} channels x {} bins".format(*source.data.shape)
        lines = [f"{shape}, {source.kind}"]
        if source.bin:
            lines[0] += f", {span((source.start, source.stop))} in bins of {source.bin:g} s"
            if source.data.shape[2] > 20 and source.bin < STARTER_BIN / 2:
                keys["bin"] = starter_bin(source.bin, source.stop - source.start)
    else:
        dt = source.dt if isinstance(source, Signal) else None
        what = f"{source.n_samples} samples of {dt:g} s" if isinstance(source, Signal) else "spikes"
        lines = [f"{len(source.table)} trials, {len(source.channels)} channels, {what}"]
        if source.window is None:
            keys = starter_times(dt)
        elif isinstance(source, Spikes) and source.bin is None:
            keys["bin"] = STARTER_BIN
    if source.labels is not None:
        lines.append(f"labels: {contents(cleaned(pd.Series(np.asarray(source.labels))))}")
    lines += describe_table("trials", source.table) + describe_table("channels", source.channels)
    lines += [
        f"excluded {row.what} {row.id}: {row.reason}" for row in source.excluded[:10].itertuples()
    ]
    description = Description([*lines, *source.notes], keys)
    return description if source.labels is not None else with_label(description, source.table)
