"""Matches the rows of a table against a spec's filters, and makes columns from such filters."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.data.columns import (
    Key,
    as_numbers,
    cleaned,
    column,
    contents,
    is_numeric,
    is_ragged,
    with_label,
)
from decodekit.errors import DecodekitError, listing, unknown

Filters = dict[str, Any]  # as under `dataset.trials`
# For each value that was looked for: the error if no table had it, or None once one did.
Lookups = dict[str, DecodekitError | None]
_lookups: ContextVar[Lookups | None] = ContextVar("lookups", default=None)


def matching(table: pd.DataFrame, filters: Mapping[str, Any], key: Key) -> np.ndarray:
    """Which rows pass every filter: a column to a value, a list, {min:, max:} or {not:} of those.

    Limits are inclusive. A cell that holds several values passes if any of them does. `null`
    matches blanks, which are neither inside nor outside limits.
    """
    mask = np.ones(len(table), bool)
    for name, wanted in filters.items():
        place = (key, name) if isinstance(key, str) else (*key, name)
        cells = column(table, name, place).reset_index(drop=True)
        values = cleaned(cells.explode() if is_ragged(cells) else cells)
        is_negated = isinstance(wanted, Mapping) and list(wanted) == ["not"]
        found = np.zeros(len(table), bool)
        for choice in _choices(wanted["not"] if is_negated else wanted, place):
            hits = _passes(values, choice, place).to_numpy(bool, na_value=False)
            if is_negated and isinstance(choice, Mapping):
                hits = hits | values.isna().to_numpy()
            elif not (is_negated and pd.isna(choice)):
                _expect(hits.any(), values, choice, place)
            found[values.index[hits]] = True
        mask &= found != is_negated
    return mask


@contextmanager
def in_some_table(*, is_required: bool = True) -> Iterator[None]:
    """Inside, a filter's value may be missing from some tables. Missing from all, it is a typo."""
    lookups: Lookups = {}
    token = _lookups.set(lookups)
    try:
        yield
    finally:
        _lookups.reset(token)
    if is_required and (error := next(filter(None, lookups.values()), None)):
        raise error


def with_defined(
    table: pd.DataFrame, define: Mapping[str, Mapping], labels: np.ndarray | None
) -> pd.DataFrame:
    """With the columns of `define`, blank where no filter passes. Later ones may use earlier."""
    for name, cases in define.items():
        if name in map(str, table):
            message = f"the data has a column {name!r} already; give the new one another name"
            raise DecodekitError(message, key=("define", name))
        known, values = with_label(table, labels), np.full(len(table), None, object)
        for value, filters in cases.items():
            key = "define", name, value
            alternatives = filters if isinstance(filters, list) else [filters]
            passes = np.any([matching(known, one, key) for one in alternatives], axis=0)
            if (twice := passes & pd.notna(values)).any():
                raise DecodekitError(
                    f"{name} is both {values[twice][0]} and {value} in trials "
                    f"{listing(table.index[twice])}. `min` and `max` are inclusive; "
                    "{not: {max: 1}} means above 1",
                    key=key,
                )
            values[passes] = value
        table = table.assign(**{name: values})
    return table


def _expect(is_there: bool, values: pd.Series, choice: Any, key: tuple) -> None:
    error = None
    if not is_there:
        message = f"no row has {key[-1]}: {choice}. Its values: {contents(values)}"
        error = DecodekitError(message, key=key)
    lookups, sought = _lookups.get(), f"{key} {choice}"
    if lookups is not None:
        lookups[sought] = error and lookups.get(sought, error)
    elif error:
        raise error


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
        if name == "not":
            raise DecodekitError("write `not` alone, as in {not: [a, b]}", key=key)
        if name not in ("min", "max"):
            raise DecodekitError(unknown("key", name, ["min", "max", "not"]), key=key)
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
