"""Naming the rows of results tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from decodekit.core.results.results import NAME_COLUMNS, STATISTICS
from decodekit.errors import listing

# The columns of `at_a_glance` that are neither a row's name nor an analysis's axis.
NOT_NAMES = (*STATISTICS, "metric", "uses_test_labels", "n", "sem")


def split(table: pd.DataFrame, columns: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """The parts of `table` that agree in `columns`, in order, each with a label for a legend."""
    if not columns:
        yield "", table
        return
    for values, part in table.groupby(list(columns), sort=False, dropna=False):
        yield row_label(dict(zip(columns, values, strict=True))), part


def row_label(values: dict[str, Any]) -> str:
    """Such as "anova, lda, k=16"."""
    words = [
        shown(value) if name in NAME_COLUMNS else f"{name.split('.')[-1]}={shown(value)}"
        for name, value in values.items()
        if not pd.isna(value) and not (name in NAME_COLUMNS and value == "none")
    ]
    return ", ".join(words) or "none"


def shown(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def over(table: pd.DataFrame) -> str:
    """What the spread of an `at_a_glance` table is taken over."""
    if "n" not in table:
        return "folds"
    if table["n"].nunique(dropna=False) == 1:
        return f"{table['n'].max():.0f} sessions"
    return "sessions" + " (for a single one, over folds)" * bool(table["n"].isna().any())


def size_of(dataset: dict[str, Any], times: str = "x") -> str:
    """Of a dataset in a run's record."""
    n_rows, n_channels, n_bins = dataset["shape"]
    if is_series(dataset):
        return f"{n_channels} channels {times} {n_rows} bins of {dataset['bin']:g} s"
    return f"{n_rows} trials {times} {n_channels} channels {times} {n_bins} bins"


def is_series(dataset: dict[str, Any]) -> bool:
    return dataset.get("target", {}).get("kind") == "series"


def target_of(dataset: dict[str, Any]) -> str:
    """Of a dataset whose target is continuous."""
    target = dataset["target"]
    ranges = (
        f"{one['name']} ({one['lowest']:.4g} to {one['highest']:.4g})" for one in target["outputs"]
    )
    period = f", with period {dataset['period']:g}," if dataset["period"] else ""
    rows = "bins" if is_series(dataset) else "trials"
    return f"{listing(ranges)}{period} in {target['values']} {rows}"
