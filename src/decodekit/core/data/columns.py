"""Looks up table columns as a user names them in a spec, and cleans their values."""

from typing import Any

import numpy as np
import pandas as pd

from decodekit.errors import DecodekitError, listing, unknown

Key = str | tuple[str | int, ...]
# "none" and "NA" are not here: they are real class names.
BLANKS = ("", "null", "NULL", "nan", "NaN", "n/a", "N/A")


class UnknownColumn(DecodekitError):
    """A spec names a column that the table lacks."""


def column(table: pd.DataFrame, name: str, key: Key) -> pd.Series:
    """A column of the table; `id` is the index. An unknown name is an error under `key`."""
    by_text = {str(title): title for title in table.columns}
    if str(name) in by_text:
        return table[by_text[str(name)]]
    if name == "id":
        return table.index.to_series(name="id")
    raise UnknownColumn(unknown("column", name, [*by_text, "id"]), key=key)


def with_label(table: pd.DataFrame, labels: np.ndarray | pd.Series | None) -> pd.DataFrame:
    """A spec may name the labels as `label`, unless the table has such a column of its own."""
    if labels is None or "label" in table:
        return table
    return table.assign(label=labels.array if isinstance(labels, pd.Series) else labels)


def is_ragged(values: pd.Series) -> bool:
    """Whether any cell holds a list of values."""
    return values.dtype == object and any(map(pd.api.types.is_list_like, values))


def is_numeric(values: pd.Series) -> bool:
    return values.dtype.kind in "biuf"


def cleaned(values: pd.Series) -> pd.Series:
    """The column as numbers or as text, with blanks as NaN.

    Text stays text, so "010" is not 10, unless the column mixes it with numbers.
    """
    if values.dtype == np.float32:
        return pd.Series(widened(values.to_numpy()), values.index, name=values.name)
    if is_numeric(values):
        return _without_float_noise(values) if values.dtype == float else values
    cells = values.astype(object).map(_cell).astype(object)
    if all(isinstance(cell, str) for cell in cells.dropna()):
        return cells
    numbers = as_numbers(cells)
    return cells.map(spelled, na_action="ignore") if numbers is None else cleaned(numbers)


def widened(values: np.ndarray) -> np.ndarray:
    """As float64, with the float32 nearest to 0.1 becoming 0.1 and not 0.10000000149."""
    return (values.astype(str) if values.dtype == np.float32 else values).astype(float)


def as_numbers(values: pd.Series) -> pd.Series | None:
    """A cleaned column as numbers, or None if any value is not one."""
    numbers = pd.to_numeric(values, errors="coerce")
    return numbers if numbers.isna().equals(values.isna()) else None


def spelled(value: Any) -> str:
    """A value as text, with 45.0 as "45"."""
    return f"{value + 0.0:.12g}" if isinstance(value, float | np.floating) else str(value)


def contents(values: pd.Series) -> str:
    """A cleaned column's values with their counts, or its range if they are many numbers."""
    counts = values.value_counts().sort_index()
    if is_numeric(values) and len(counts) > 20:
        text = f"{len(counts)} values from {counts.index[0]:g} to {counts.index[-1]:g}"
    else:
        text = listing(f"{spelled(value)} ({count})" for value, count in counts.items())
    blanks = values.isna().sum()
    return f"{text}; {blanks} blank" if blanks else text


def _without_float_noise(values: pd.Series) -> pd.Series:
    """Values that differ only by rounding error, as 0.1 + 0.2 and 0.3 do, become one."""
    distinct = np.unique(values[np.isfinite(values)])
    same = np.diff(distinct, prepend=-np.inf) <= 1e-14 * np.abs(distinct).max(initial=0)
    if not same.any():
        return values
    firsts = distinct[~same][np.cumsum(~same) - 1]
    return values.map(pd.Series(firsts, distinct)).fillna(values)


def _cell(value: Any) -> Any:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        return None if value.strip() in BLANKS else value.strip()
    return value if pd.isna(value) or isinstance(value, int | float | np.number) else str(value)
