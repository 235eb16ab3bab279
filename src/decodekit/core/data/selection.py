"""Which trials or channels are still in, and why each of the others is out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.data.columns import Key, with_label
from decodekit.core.data.filters import matching
from decodekit.errors import DecodekitError, TooFew, listing

FILTERED = " is not "  # between the column and its wanted value, in a filter's reason


class Selection:
    """One axis of a dataset while it is being narrowed. `what` is "trial" or "channel"."""

    def __init__(self, what: str, table: pd.DataFrame) -> None:
        self.what = what
        self.table = table
        self.rows: np.ndarray = np.arange(len(table))
        self.dropped: list[tuple[str, Any, str]] = []
        self.is_fixed = False  # none may be dropped to save rows of the other axis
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
            raise TooFew(f"no {self.what} is left. Excluded: {reasons}", key=key)

    def filter(self, filters: Mapping[str, Any], labels: pd.Series | None = None) -> None:
        """Apply a spec's filters, which may name `label` if the table has no such column."""
        key, table = f"{self.what}s", with_label(self.table, labels if filters else None)
        for name, wanted in filters.items():
            passes = matching(table, {name: wanted}, key)
            self.drop(~passes[self.rows], filter_reason(name, wanted), (key, name))

    def fix(self, ids: Sequence) -> None:
        """Keep exactly the rows with these ids, which are a model's."""
        wanted, present = pd.Index(ids).astype(str), self.kept.index.astype(str)
        if len(absent := wanted.difference(present, sort=False)):
            why = {str(id_): f" ({reason})" for _, id_, reason in self.dropped}
            raise DecodekitError(
                f"the data lacks {len(absent)} of the model's {self.what}s: "
                f"{listing(id_ + why.get(id_, '') for id_ in absent)}. It has: {listing(present)}"
            )
        twins = wanted + "#2"
        if len(repeated := wanted[twins.isin(present) & ~twins.isin(wanted)]):
            raise DecodekitError(f"the data has several {self.what}s with id {listing(repeated)}")
        self.drop(~present.isin(wanted), "the model does not use it")
        self.is_fixed = True


def filter_reason(name: str, wanted: Any) -> str:
    return f"{name}{FILTERED}{_worded(wanted)}"


def is_by_filter(reason: str, names: Iterable[str]) -> bool:
    """Whether this is the reason of a user's filter on one of these columns."""
    return reason.startswith(tuple(f"{name}{FILTERED}" for name in (*names, "id", "label")))


def least_loss(missing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which trials and channels to exclude, so that no cell of trials x channels is `missing`.

    Channels are admitted from the most complete on, and each costs the trials that it lacks.
    The point that keeps the most cells wins; of equals, the one with the most channels.
    """
    order = np.argsort(missing.sum(axis=0), kind="stable")
    lost = np.logical_or.accumulate(missing[:, order], axis=1)
    cells = (~lost).sum(axis=0) * np.arange(1, len(order) + 1)
    trials = lost[:, len(order) - 1 - cells[::-1].argmax()]
    return trials, missing[~trials].sum(axis=0) > 0


def drop_missing(
    missing: np.ndarray, trials: Selection, channels: Selection, reason: str
) -> tuple[np.ndarray, np.ndarray]:
    """Exclude trials or channels, whichever loses less data. Returns the positions that stay."""
    if channels.is_fixed:
        lost_trials, lost_channels = missing.any(axis=1), np.zeros(missing.shape[1], bool)
    else:
        lost_trials, lost_channels = least_loss(missing)
    trials.drop(lost_trials, f"{reason} in the window", "window")
    channels.drop(lost_channels, f"{reason} in too many trials")
    return np.flatnonzero(~lost_trials), np.flatnonzero(~lost_channels)


def with_unique_ids(table: pd.DataFrame) -> pd.DataFrame:
    """The table with a repeated id 7 indexed as "7", "7#2"; the column `id` keeps the original."""
    if table.index.is_unique:
        return table
    names = table.index.to_flat_index().map(str).to_series()
    repeats = names.groupby(names.to_numpy()).cumcount()
    index = [f"{name}#{n + 1}" if n else name for name, n in zip(names, repeats, strict=True)]
    return table.assign(id=table.get("id", table.index).to_numpy()).set_axis(index)


def _worded(wanted: Any) -> str:
    if isinstance(wanted, Mapping) and "not" in wanted:
        return f"other than {_worded(wanted['not'])}"
    if isinstance(wanted, Mapping):
        words = {"min": "at least", "max": "at most"}
        return " and ".join(f"{words[name]} {limit}" for name, limit in wanted.items())
    return " or ".join(map(_worded, wanted)) if pd.api.types.is_list_like(wanted) else str(wanted)
