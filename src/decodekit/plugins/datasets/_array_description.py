"""What `inspect` says about a file of arrays. Its starter spec is a proposal, and says so."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from decodekit import DecodekitError, Description
from decodekit.plugins._formats.variables import (
    elements,
    is_cell,
    is_matlab,
    plain,
    read_variables,
    summary,
)
from decodekit.plugins.datasets._series_beside import MOST_OUTPUTS, series_beside
from decodekit.tools import cleaned, contents, is_ragged

MOST_LINES = 200
LONGEST_COLUMN = 100_000
PLACEHOLDER_DT, SERIES_DT = 0.001, 0.05
_TIME = re.compile(r"(.*\.)?(t|times?|timestamps|time_?(axis|vec|vector|points|s|ms))$", re.I)
_DT = re.compile(r"(.*\.)?(dt|time_?base|bin_?(size|width)?)$", re.I)
_RATE = re.compile(r"(.*\.)?(fs|sfreq|srate|sampl\w*_?(rate|freq\w*))$", re.I)


@dataclass
class _Variable:
    """Everything at one path: one value, or one for each element that a `*` walks."""

    path: str
    values: list

    @property
    def size(self) -> int:
        numeric = (v for v in self.values if isinstance(v, np.ndarray) and v.dtype.kind in "biuf")
        return sum(value.size for value in numeric)

    @property
    def column(self) -> pd.Series | None:
        """The values as one column, if they are a vector or a single value per element."""
        first = self.values[0]
        if len(self.values) == 1 and isinstance(first, np.ndarray):
            is_vector = first.size == max(first.shape, default=1) <= LONGEST_COLUMN
            return pd.Series(first.ravel()) if is_vector and first.dtype.kind in "biufSU" else None
        if all(isinstance(v, str) or getattr(v, "size", 2) <= 1 for v in self.values):
            with suppress(DecodekitError):
                values = pd.Series([plain(value) for value in self.values])
                return None if is_ragged(values) or values.dtype.kind == "c" else values
        return None

    def line(self) -> str:
        shapes = list(dict.fromkeys(summary(value) for value in self.values))
        text = shapes[0] + (f", and {len(shapes) - 1} other shapes" if len(shapes) > 1 else "")
        text = f"{len(self.values)} of {text}" if "*" in self.path else text
        column = self.column
        return f"{self.path}  {text}" + ("" if column is None else f": {contents(cleaned(column))}")


def describe(path: Path) -> Description:
    file = read_variables(path)
    variables = list(_walk("", [file]))
    found = Description([variable.line() for variable in variables[:MOST_LINES]], {})
    data = max(variables, key=lambda variable: variable.size, default=None)
    if data is None or not data.size:
        found.todo.append("the file has no numeric array")
        return found
    if "*" in data.path and data.values[0].ndim > 2 and data.path.count("*") == 1:
        root = data.path[: data.path.index("*") + 1]
        if root != data.path:  # whole sessions: the first one stands for all
            found.keys["root"] = root
            session = elements(_at(file, root.removesuffix(".*")), root)[0]
            variables = list(_walk("", [session]))
            data = max(variables, key=lambda variable: variable.size)
    is_bare = path.suffix.lower() == ".npy"
    variables += _neighbours(path, data.values[0].shape) if is_bare else []
    arrays = {v.path: v.values[0] for v in variables if len(v.values) == 1 and v.size}
    columns = {v.path: column for v in variables if (column := v.column) is not None}
    beside = series_beside(arrays)
    is_uncut = beside and beside.is_uncut and not _events(columns, beside.n_samples)
    if not is_bare:
        found.keys["data"] = beside.data if beside and is_uncut else data.path
    if beside and is_uncut:
        found.keys |= beside.keys | _clock(columns, beside.n_samples, found, SERIES_DT)
        found.todo.append("check the target, and the axes, which are a guess from their lengths")
    else:
        _propose(found, data, [v for v in variables if v is not data], is_matlab(path))
    found.suggest_series(
        beside.names if beside else [], found.keys.get("dt"), is_proposed=bool(is_uncut)
    )
    return found


def _at(node: Any, path: str) -> Any:
    for step in path.split("."):
        node = node[step]
    return node


def _walk(path: str, values: list) -> Iterator[_Variable]:
    if all(isinstance(value, Mapping) for value in values):
        for name in values[0]:
            fields = [_readable(value, name) for value in values if name in value]
            yield from _walk(f"{path}.{name}".lstrip("."), fields)
    elif all(map(is_cell, values)) and any(value.size for value in values):
        yield from _walk(f"{path}.*", [item for value in values for item in elements(value, path)])
    else:
        yield _Variable(path, values)


def _readable(node: Mapping, name: str) -> Any:
    try:
        return node[name]
    except DecodekitError as error:
        if error.key:  # the file is damaged, and not just this variable unusable
            raise
        return str(error)


def _neighbours(path: Path, shape: tuple[int, ...]) -> Iterator[_Variable]:
    """The vectors and thin matrices in neighbouring .npy files that are as long as an axis."""
    for other in sorted(set(path.parent.glob("*.npy")) - {path}):
        with suppress(DecodekitError):
            (array,) = read_variables(other).values()
            if array.size in shape or (
                array.ndim == 2 and max(array.shape) in shape and min(array.shape) <= MOST_OUTPUTS
            ):
                yield _Variable(other.name, [array])


def _propose(found: Description, data: _Variable, others: list[_Variable], matlab: bool) -> None:
    columns = {v.path: column for v in others if (column := v.column) is not None}
    walked = data.path.count("*")
    shapes = np.array([v.shape for v in data.values if np.ndim(v) == np.ndim(data.values[0])])
    sizes = [len(data.values)] * walked + shapes.min(axis=0).tolist()
    if walked > 1 or not 2 <= len(sizes) <= 4:
        found.todo.append("name the array under `data`, and the order of its `axes`")
        return
    label = _label(columns, sizes, "condition" if len(sizes) == 4 else "trial")
    events = None if label or len(sizes) > 2 else _events(columns, max(sizes))
    if events:
        label = _label(columns, [len(columns[events])], "trial")
        axes = ["time", "channel"] if sizes[0] > sizes[1] else ["channel", "time"]
        found.keys |= {"events": events, "first_index": int(matlab)}
        found.todo.append("check first_index")
    else:
        axes = _axes(sizes, columns, label)
    found.keys["axes"] = axes
    found.todo.append(f"check the axes, which are a guess from the lengths {sizes}")
    if "time" in axes:
        found.keys |= _clock(columns, sizes[axes.index("time")], found)
        dt, start = found.keys["dt"], found.keys.get("start", 0)
        if events:
            found.suggest_times(dt)
        elif len(np.unique(shapes, axis=0)) > 1 or sizes[axes.index("time")] > 50:
            found.suggest_times(dt, sizes[axes.index("time")] * dt, start)
    n_trials = len(columns[events]) if events else sizes[axes.index("trial")]
    per_trial = {p: v for p, v in columns.items() if len(v) == n_trials and not _TIME.match(p)}
    measured = found.offer_measurements(per_trial)
    key, label = ("target", measured[0]) if measured and not label else ("label", label)
    if label is None:
        found.todo.append("give a label under `columns`, such as {trial: {y: labels.npy}}")
        return
    name = label.removesuffix(".npy").removesuffix(".*").rpartition(".")[2]
    found.keys["columns"] = {
        "condition" if len(sizes) == 4 and key == "label" else "trial": {name: label}
    }
    found.keys[key] = name


def _label(columns: dict[str, pd.Series], sizes: list[int], axis: str) -> str | None:
    fitting = {path: values for path, values in columns.items() if len(values) in sizes}
    if axis == "condition":  # one row per condition, so classes need not repeat
        fitting = {p: pd.concat([v, v], ignore_index=True) for p, v in fitting.items()}
    ranked = Description.label_candidates({p: v for p, v in fitting.items() if not _TIME.match(p)})
    return ranked[0] if ranked else None


def _events(columns: dict[str, pd.Series], n_samples: int) -> str | None:
    """A vector of increasing sample indices."""
    for path, values in columns.items():
        if values.dtype.kind in "iuf" and 2 < len(values) < n_samples / 2:
            rising = (np.diff(values.to_numpy(float)) > 1).all() and not (values % 1).any()
            if rising and values.max() <= n_samples:
                return path
    return None


def _axes(sizes: list[int], columns: dict[str, pd.Series], label: str | None) -> list[str]:
    """Axes that a label or time vector fits; the rest in the usual order."""
    names = ["trial", "channel", "time"][: len(sizes)]
    if len(sizes) == 4:
        names = ["condition", "channel", "time", "trial"]
    lengths = {names[0]: len(columns[label])} if label else {}
    if "time" in names:
        clocks = [len(v) for path, v in columns.items() if _TIME.match(path) and len(v) in sizes]
        lengths["time"] = clocks[0] if clocks else 0
    placed: dict[int, str] = {}
    for name, length in lengths.items():
        free = [i for i, size in enumerate(sizes) if size == length and i not in placed]
        placed |= dict.fromkeys(free[:1], name)
    rest = iter(name for name in names if name not in placed.values())
    return [placed.get(position) or next(rest) for position in range(len(sizes))]


def _clock(
    columns: dict[str, pd.Series],
    n_samples: int,
    found: Description,
    placeholder: float = PLACEHOLDER_DT,
) -> dict[str, float]:
    for path, values in columns.items():
        if values.dtype.kind not in "iuf" or not len(values):
            continue
        first, steps = float(values.iloc[0]), np.diff(values.to_numpy(float))
        if len(values) == 1 and first > 0 and (_DT.match(path) or _RATE.match(path)):
            clock = {"dt": first if _DT.match(path) else 1 / first}
        elif len(values) == n_samples > 1 and _TIME.match(path) and (steps > 0).all():
            centred = abs(first / steps.mean() % 1 - 0.5) < 0.01
            clock = {"dt": steps.mean(), "start": first - centred * steps.mean() / 2}
        else:
            continue
        scale, unit = (1e-3, "milliseconds") if clock["dt"] >= 1 else (1, "seconds")
        found.todo.append(f"check {' and '.join(clock)}, read from {path} as {unit}")
        return {key: float(f"{value * scale:.7g}") for key, value in clock.items()}
    found.todo.append("set dt and start; the file does not say, and this dt is a placeholder")
    return {"dt": placeholder}
