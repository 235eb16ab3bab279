"""Adds the columns of a user's CSV file to the channel table."""

from pathlib import Path

import pandas as pd

from decodekit.core.data.columns import as_numbers, cleaned, column, is_numeric, spelled
from decodekit.errors import DecodekitError, listing
from decodekit.io.files import blaming
from decodekit.io.tables import read_csv

ID_COLUMNS = ("id", "channel", "channel_id", "unit_id")


def joined(channels: pd.DataFrame, path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The channels with the file's columns, and notes. Rows are matched by id, or else by order."""
    with blaming("channel_table"):
        extra = read_csv(path)
        by_id = {name.lower().replace(" ", "_"): name for name in extra}
        key = next((by_id[name] for name in ID_COLUMNS if name in by_id), None)
        if key is not None:
            extra, notes = _by_id(extra, key, cleaned(column(channels, "id", ())), path)
        elif len(extra) == len(channels):
            _check_not_reordered(extra, channels, path)
            notes = [f"{path.name} has no id column, so its rows were taken in the channels' order"]
        else:
            raise DecodekitError(
                f"{path} has {len(extra)} rows for {len(channels)} channels; "
                "add a column `id` that says which channel each row describes"
            )
    if replaced := [name for name in extra if name in channels]:
        notes.append(f"{path.name} replaces the data's own {listing(replaced)}")
    return channels.assign(**{name: extra[name].array for name in extra}), notes


def _by_id(
    extra: pd.DataFrame, key: str, ids: pd.Series, path: Path
) -> tuple[pd.DataFrame, list[str]]:
    given = extra[key]
    if is_numeric(ids) or is_numeric(given):
        given, ids = (_as_numbers_where_possible(values) for values in (given, ids))
    given, ids = given.map(spelled, na_action="ignore"), ids.map(spelled)
    faulty = given[given.isna() | given.duplicated()]
    if len(faulty):
        fault = "is blank" if pd.isna(faulty.iloc[0]) else f"{faulty.iloc[0]} is repeated"
        raise DecodekitError(f"{path}, line {faulty.index[0]}: {key} {fault}")
    strangers, unlisted = given[~given.isin(ids)], ids[~ids.isin(given)]
    # Either alone is a table for more or fewer channels. Both mean another numbering.
    if len(strangers) and len(unlisted):
        raise DecodekitError(
            f"{path}, line {strangers.index[0]}: the data has no channel {strangers.iloc[0]}, and "
            f"its channel {unlisted.iloc[0]} has no row. The data's ids are {listing(ids)}"
        )
    notes = [f"{path.name} has no row for channels {listing(unlisted)}"] if len(unlisted) else []
    return extra.drop(columns=key).set_axis(given).reindex(ids), notes


def _check_not_reordered(extra: pd.DataFrame, channels: pd.DataFrame, path: Path) -> None:
    """Refuse to go by order if the first column numbers or names the channels in another."""
    first, ids = extra.iloc[:, 0].map(spelled).tolist(), [spelled(i) for i in channels.index]
    from_one = [str(number + 1) for number in range(len(ids))]
    if first not in (ids, from_one) and set(first) in (set(ids), set(from_one)):
        raise DecodekitError(
            f"the rows of {path} are not in the order of its column {extra.columns[0]}; "
            "name that column `id` if it holds the channels' ids"
        )


def _as_numbers_where_possible(values: pd.Series) -> pd.Series:
    numbers = as_numbers(values)
    return values if numbers is None else numbers
