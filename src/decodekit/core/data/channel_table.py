"""Adds the columns of a user's CSV file to the channel table."""

import csv
from pathlib import Path

import pandas as pd

from decodekit.core.data.columns import cleaned, column, spelled
from decodekit.errors import DecodekitError
from decodekit.io.files import reading

ID_COLUMNS = ("id", "channel")


def joined(channels: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Rows are matched by a column `id` or `channel`; without one, by their order."""
    with reading(path, "a CSV table", csv.Error, ValueError):
        extra = pd.read_csv(path)
    key = next((name for name in extra if name.lower() in ID_COLUMNS), None)
    if key is None:
        if len(extra) != len(channels):
            raise DecodekitError(f"{path} has {len(extra)} rows for {len(channels)} channels")
    else:
        ids = cleaned(column(channels, "id", "channel_table")).map(spelled)
        extra = extra.set_index(extra.pop(key).map(spelled)).reindex(ids)
    return channels.assign(**{name: extra[name].array for name in extra})
