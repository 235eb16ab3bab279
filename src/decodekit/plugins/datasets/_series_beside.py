"""Finds, for `inspect`, the behavioural series that lie beside the activity in a file of arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

MOST_OUTPUTS = 8
FEWEST_SAMPLES, FEWEST_VALUES = 500, 12  # with fewer, it is more likely a column of trials


@dataclass
class Beside:
    """`data` has the series `names`. `keys` read it as one recording, if it can be one."""

    data: str
    n_samples: int
    names: list[str]
    keys: dict[str, Any]

    @property
    def is_uncut(self) -> bool:
        return bool(self.keys)


def series_beside(arrays: dict[str, np.ndarray]) -> Beside | None:
    """Of the largest array that has any on its own clock; or else of the largest of all."""
    on_other_clocks: list[Beside] = []
    for path, data in sorted(arrays.items(), key=lambda item: -item[1].size):
        others = {name: array for name, array in arrays.items() if name != path}
        if data.ndim == 3:
            return _in_trials(path, data, others)
        is_long = data.ndim == 2 and max(data.shape) >= FEWEST_SAMPLES
        if is_long and min(data.shape) > 1 and (found := _in_a_recording(path, data, others)):
            if "target_times" not in found.keys:
                is_behaviour = on_other_clocks and min(data.shape) <= MOST_OUTPUTS
                return on_other_clocks[0] if is_behaviour else found
            on_other_clocks.append(found)
    return next(iter(on_other_clocks), None)


def _in_trials(path: str, data: np.ndarray, others: dict[str, np.ndarray]) -> Beside:
    def is_alike(array: np.ndarray) -> bool:
        if array.ndim != 3 or array.dtype.kind != "f":
            return False
        differing = [own for own, its in zip(array.shape, data.shape, strict=True) if own != its]
        return len(differing) == 1 and differing[0] <= MOST_OUTPUTS

    return Beside(path, 0, [name for name, array in others.items() if is_alike(array)], {})


def _in_a_recording(path: str, data: np.ndarray, others: dict[str, np.ndarray]) -> Beside | None:
    """Series of the data's length, or else those that have a clock of their own."""
    lengths: dict[str, int] = {}
    clocks: dict[int, str] = {}
    for name, array in others.items():
        length = max(array.shape, default=0)
        if array.ndim > 2 or length < FEWEST_SAMPLES or array.size > MOST_OUTPUTS * length:
            continue
        outputs = (array.T if len(array) == length else array).reshape(-1, length).astype(float)
        names = [name] if len(outputs) == 1 else [f"{name}_{i + 1}" for i in range(len(outputs))]
        rising = [one for one, values in zip(names, outputs, strict=True) if _is_clock(values)]
        moving = [one for one, values in zip(names, outputs, strict=True) if _wanders(values)]
        if rising:
            clocks[length] = rising[0]
        lengths |= dict.fromkeys(moving if rising else [name] * bool(moving), length)
    n_samples = max(data.shape)
    keys: dict[str, Any] = {"axes": ["time", "channel"][:: 1 if len(data) == n_samples else -1]}
    if names := [name for name, length in lengths.items() if length == n_samples]:
        clock = clocks.get(n_samples, "")
        is_column = clock and clock not in others  # a vector of its own gives `dt` instead
        return Beside(path, n_samples, names, keys | ({"times": clock} if is_column else {}))
    if data.size < max(array.size for array in (data, *others.values())):
        return None
    names = [name for name, length in lengths.items() if length in clocks]
    if names:
        return Beside(path, n_samples, names, keys | {"target_times": clocks[lengths[names[0]]]})
    return None


def _is_clock(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() and (steps > 0).mean() > 0.1)


def _wanders(values: np.ndarray) -> bool:
    """It takes many values, goes both up and down, and is like its neighbours."""
    values = values[np.isfinite(values)]
    if len(np.unique(values)) < FEWEST_VALUES:
        return False
    steps = np.diff(values)
    return bool(min((steps > 0).sum(), (steps < 0).sum()) > 10 and (steps**2).mean() < values.var())
