"""Arranges a user's arrays as trials x channels x time, and their columns as tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from decodekit import DecodekitError
from decodekit.plugins._formats.variables import is_cell, leaves, plain, summary
from decodekit.tools import allocate

ORDER = ("condition", "trial", "channel", "time")
WIDEST_VECTOR = 64


def in_order(found: Any, axes: Sequence[str], matlab: bool) -> Any:
    """The same nested lists, with each array as a view with the four axes of `ORDER`."""
    if isinstance(found, list):
        if not axes or not found:
            raise DecodekitError("each * needs an axis, and at least one element", key="axes")
        return [in_order(item, axes[1:], matlab) for item in found]
    if not isinstance(found, np.ndarray) or found.dtype.kind not in "biuf" or not found.size:
        hint = "; add .* to walk its elements" if is_cell(found) else ""
        raise DecodekitError(f"data must be real numbers, not {summary(found)}{hint}", key="data")
    array = found
    if matlab and len(axes) > array.ndim:  # MATLAB cannot store a last axis of length one
        array = array[(..., *[None] * (len(axes) - array.ndim))]
    elif len(axes) < 2 and array.size == max(array.shape, default=1):
        array = array.reshape([-1] * len(axes) if axes or array.size == 1 else array.shape)
    if array.ndim != len(axes):
        raise DecodekitError(
            f"the array is {summary(found)}, but the axes named for it are [{', '.join(axes)}]",
            key="axes",
        )
    names = [*axes, *(axis for axis in ORDER if axis not in axes)]
    array = array[(..., *[None] * (len(ORDER) - len(axes)))]
    return array.transpose([names.index(axis) for axis in ORDER])


def by_condition(ordered: Any, axes: Sequence[str], n_samples: int | None) -> list[np.ndarray]:
    """One trials x channels x time array per condition, each leaf cut to `n_samples`."""
    if not isinstance(ordered, list):
        return list(ordered[..., :n_samples])
    parts = [by_condition(item, axes[1:], n_samples) for item in ordered]
    if axes[0] == "condition":
        return [block for part in parts for block in part]
    if len({len(part) for part in parts}) > 1:
        raise DecodekitError(f"the {axes[0]}s differ in their number of conditions", key="data")
    return [joined(blocks, axes[0]) for blocks in zip(*parts, strict=True)]


def joined(blocks: Sequence[np.ndarray], along: str) -> np.ndarray:
    """Trials x channels x time arrays, end to end along one axis."""
    if len(blocks) == 1:
        return blocks[0]
    axis, shape = ORDER.index(along) - 1, []
    for position, name in enumerate(ORDER[1:]):
        sizes = [block.shape[position] for block in blocks]
        if position != axis and min(sizes) != max(sizes):
            raise DecodekitError(
                f"the arrays have from {min(sizes)} to {max(sizes)} entries along {name}, "
                "so they cannot be joined; are the axes in the right order?",
                key="axes",
            )
        shape.append(sum(sizes) if position == axis else sizes[0])
    result = allocate(tuple(shape), np.result_type(*{block.dtype for block in blocks}))
    return np.concatenate(blocks, axis, out=result)


def as_columns(name: str, found: Any, n_rows: int, axis: str) -> dict[str, Any]:
    """One column, or `name_1`, `name_2`, ... where each row has a vector."""
    values = _as_rows(found, n_rows)
    if values.ndim == 2 and values.shape[0] == values.shape[1] == n_rows > 1:
        raise DecodekitError(f"{name} is {summary(values)}, so either axis could be the {axis}s")
    if values.ndim == 2 and len(values) != n_rows:
        values = values.T
    if values.ndim > 2 or len(values) != n_rows:
        size = f"{len(values)} values" if values.ndim == 1 else summary(np.asarray(found))
        raise DecodekitError(
            f"{name} has {size}, but the data has {n_rows} {axis}s; "
            "are the axes in the right order?"
        )
    table = pd.DataFrame(values)
    if values.dtype == object:
        table = table.map(plain).infer_objects()
        widths = {len(cell) if isinstance(cell, tuple) else 0 for cell in table[0]}
        if table.shape[1] == 1 and len(widths) == 1 and 0 < max(widths) <= WIDEST_VECTOR:
            table = pd.DataFrame(table[0].tolist())
    if table.shape[1] == 1:
        return {name: table[0].array}
    return {f"{name}_{number + 1}": values.array for number, values in table.items()}


def _as_rows(found: Any, n_rows: int) -> np.ndarray:
    if isinstance(found, str):  # 'LRRL' is a character per row
        return np.array([found] if n_rows == 1 else list(found))
    if not isinstance(found, list):
        values = np.atleast_1d(found if isinstance(found, np.ndarray) else plain(found))
        if values.dtype.names:
            raise DecodekitError(f"name one of the fields {', '.join(values.dtype.names)}")
        return values.ravel() if values.size == max(values.shape) else values
    items = list(leaves(found))
    if len(items) != n_rows:  # each item holds several rows, such as a condition's trials
        items = [v for item in items for v in (item.ravel("F") if np.ndim(item) else [item])]
    return np.fromiter(items, object)
