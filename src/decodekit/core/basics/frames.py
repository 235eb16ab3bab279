"""Builds long tables from arrays."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
import pandas as pd


def long_table(axes: Sequence[Mapping[str, Any]], values: Mapping[str, Any]) -> pd.DataFrame:
    """One row per element of the arrays in `values`, whose i-th axis `axes[i]`'s columns name."""
    shape = np.broadcast_shapes(*(np.shape(array) for array in values.values()))
    columns: dict[str, Any] = {}
    for axis, named in enumerate(axes):
        positions = np.arange(shape[axis]).repeat(prod(shape[axis + 1 :]))
        positions = np.tile(positions, prod(shape[:axis]))
        columns |= {name: taken(column, positions) for name, column in named.items()}
    columns |= {name: np.broadcast_to(array, shape).flatten() for name, array in values.items()}
    return pd.DataFrame(columns, copy=False)


def taken(values: Any, positions: np.ndarray) -> Any:
    """`values[positions]`; text is converted for pandas before it is repeated, which is faster."""
    values = np.asarray(values)
    return (
        pd.Series(values).array.take(positions) if values.dtype.kind in "UO" else values[positions]
    )


def prefixed(table: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """`table` behind constant columns."""
    if not columns:
        return table
    first = np.zeros(len(table), np.intp)
    constants = {
        name: _single(value).take(first) if isinstance(value, str) else taken([value], first)
        for name, value in columns.items()
        if name not in table
    }
    return pd.DataFrame(
        constants | {name: column.array for name, column in table.items()}, copy=False
    )


@lru_cache(maxsize=1024)
def _single(text: str) -> Any:
    """As pandas holds it. The same few names stand before every table of a run."""
    return pd.Series([text]).array


def stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    if len(tables) == 1:
        return tables[0]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def with_text(table: pd.DataFrame) -> pd.DataFrame:
    """With each column as numbers or as text, which is all that a CSV file keeps apart."""
    for name, kind in table.dtypes.items():
        if kind.kind not in "biuf" and pd.api.types.infer_dtype(table[name]) != "string":
            cells = table[name].astype(object).infer_objects()
            if cells.dtype.kind not in "biuf":
                cells = cells.map(str).where(cells.notna())
            table = table.assign(**{name: cells})
    return table
