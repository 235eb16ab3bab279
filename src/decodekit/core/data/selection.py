"""Which trials or channels are still in, and why each of the others is out."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.data.columns import Key, matching
from decodekit.errors import DecodekitError


class Selection:
    """One axis of a dataset while it is being narrowed. `what` is "trial" or "channel"."""

    def __init__(self, what: str, table: pd.DataFrame) -> None:
        self.what = what
        self.table = table
        self.rows: np.ndarray = np.arange(len(table))
        self.dropped: list[tuple[str, Any, str]] = []
        if not len(table):
            raise DecodekitError(f"the data has no {what}s", key="path")

    @property
    def kept(self) -> pd.DataFrame:
        return self.table.iloc[self.rows] if self.dropped else self.table

    def drop(self, unwanted: Any, reason: str, key: Key = ()) -> None:
        """Exclude those of `rows` that are marked. It is an error if none is left."""
        self.dropped += [(self.what, i, reason) for i in self.table.index[self.rows[unwanted]]]
        self.rows = self.rows[~unwanted]
        if not len(self.rows):
            counts = pd.Series([why for _, _, why in self.dropped]).value_counts(sort=False)
            reasons = "; ".join(f"{why} ({count})" for why, count in counts.items())
            raise DecodekitError(f"no {self.what} is left. Excluded: {reasons}", key=key)

    def filter(self, filters: Mapping[str, Any], labels: pd.Series | None = None) -> None:
        """Apply a spec's filters, which may name `label` if the table has no such column."""
        key, table = f"{self.what}s", self.table
        if filters and labels is not None and "label" not in table:
            table = table.assign(label=labels.array)
        for name, wanted in filters.items():
            passes = matching(table, {name: wanted}, key)
            self.drop(~passes[self.rows], f"{name} is not {_worded(wanted)}", (key, name))


def with_unique_ids(table: pd.DataFrame) -> pd.DataFrame:
    """The table with a repeated id 7 indexed as "7", "7#2"; the column `id` keeps the original."""
    if table.index.is_unique:
        return table
    names = table.index.to_flat_index().map(str).to_series()
    repeats = names.groupby(names.to_numpy()).cumcount()
    index = [f"{name}#{n + 1}" if n else name for name, n in zip(names, repeats, strict=True)]
    return table.assign(id=table.get("id", table.index).to_numpy()).set_axis(index)


def _worded(wanted: Any) -> str:
    if isinstance(wanted, Mapping):
        words = {"min": "at least", "max": "at most"}
        return " and ".join(f"{words[name]} {limit}" for name, limit in wanted.items())
    return " or ".join(map(_worded, wanted)) if pd.api.types.is_list_like(wanted) else str(wanted)
