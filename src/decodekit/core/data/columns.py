"""Looks up table columns and matches their values, as a user names them in a spec."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from decodekit.errors import DecodekitError, listing, unknown

Key = str | tuple[str | int, ...]
# "none" and "NA" are not here: they are real class names.
BLANKS = ("", "null", "NULL", "nan", "NaN", "n/a", "N/A")


def column(table: pd.DataFrame, name: str, key: Key) -> pd.Series:
    """A column of the table; `id` is the index. An unknown name is an error under `key`."""
    by_text = {str(title): title for title in table.columns}
    if str(name) in by_text:
        return table[by_text[str(name)]]
    if name == "id":
        return table.index.to_series(name="id")
    raise DecodekitError(unknown("column", name, [*by_text, "id"]), key=key)


def matching(table: pd.DataFrame, filters: Mapping[str, Any], key: Key) -> np.ndarray:
    """Which rows pass every filter: a column to a value, a list, or an inclusive {min:, max:}.

    A cell that holds several values passes if any of them does. `null` matches blanks.
    """
    mask = np.ones(len(table), bool)
    for name, wanted in filters.items():
        place = (key, name) if isinstance(key, str) else (*key, name)
        cells = column(table, name, place).reset_index(drop=True)
        values = cleaned(cells.explode() if is_ragged(cells) else cells)
        found = np.zeros(len(table), bool)
        for choice in _choices(wanted, place):
            hits = _passes(values, choice, place).to_numpy(bool, na_value=False)
            if not hits.any():
                raise DecodekitError(
                    f"no row has {name}: {choice}. Its values: {contents(values)}", key=place
                )
            found[values.index[hits]] = True
        mask &= found
    return mask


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


def _choices(wanted: Any, key: Key) -> list:
    if isinstance(wanted, Mapping) or not pd.api.types.is_list_like(wanted):
        return [wanted]
    if not len(wanted):
        raise DecodekitError("an empty list matches nothing", key=key)
    return list(wanted)


def _passes(values: pd.Series, choice: Any, key: Key) -> pd.Series:
    if isinstance(choice, Mapping):
        return _within(values, choice, key)
    if pd.api.types.is_list_like(choice):
        raise DecodekitError(f"{choice} is a list inside a list; did you mean `each`?", key=key)
    if pd.isna(choice):
        return values.isna()
    if is_numeric(values):
        number = _number(choice)
        if values.dtype.kind == "f":  # forgives the last digits of computed values
            return values.eq(number) | ((values - number).abs() <= 1e-12 * abs(number))
        return values == number
    if isinstance(choice, bool):
        return values.str.lower() == str(choice).lower()
    return values == str(choice).strip()


def _within(values: pd.Series, limits: Mapping, key: Key) -> pd.Series:
    for name, limit in limits.items():
        if name not in ("min", "max"):
            raise DecodekitError(unknown("key", name, ["min", "max"]), key=key)
        if pd.isna(_number(limit)):
            raise DecodekitError(f"{name}: {limit!r} is not a number", key=key)
    numbers = as_numbers(values)
    if numbers is None:
        raise DecodekitError(
            f"min and max need numbers, but {values.name} holds {contents(values)}", key=key
        )
    return numbers.between(_number(limits.get("min", -np.inf)), _number(limits.get("max", np.inf)))


def _number(value: Any) -> Any:
    """The value as a number, or NaN."""
    return pd.to_numeric(value, errors="coerce") if np.isscalar(value) else np.nan
