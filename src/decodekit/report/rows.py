"""Finding and naming the rows of results tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from decodekit.core.results import NAME_COLUMNS, Results


def naming(results: Results, table: pd.DataFrame) -> list[str]:
    """The columns of `table` that say which row of the spec a line belongs to."""
    return [name for name in (*NAME_COLUMNS, *results.record["each"]) if name in table]


def varying(results: Results, table: pd.DataFrame, without: Sequence[str] = ()) -> list[str]:
    """The naming columns that tell this table's rows apart."""
    names = [name for name in naming(results, table) if name not in without]
    return [name for name in names if table[name].nunique(dropna=False) > 1]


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


def of_analysis(
    results: Results, table: pd.DataFrame | None, *types: str
) -> Iterator[tuple[str, pd.DataFrame]]:
    """For each analysis of these types, its label and its lines of `table`."""
    for method in results.record["methods"]:
        if (
            table is not None
            and method["kind"] == "analysis"
            and method["type"] in types
            and len(table)
        ):
            part = table[table["analysis"] == method["label"]]
            if len(part):
                yield method["label"], part


def main_metric(table: pd.DataFrame) -> str:
    """Accuracy, unless unequal classes make balanced accuracy the fairer figure."""
    chance = table.groupby("metric")["chance"].max()
    if "accuracy" not in chance:
        return table["metric"].iloc[0]
    is_unequal = chance["accuracy"] > 1.25 * chance.get("balanced_accuracy", 1.0)
    return "balanced_accuracy" if is_unequal else "accuracy"


def with_main_metric(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["metric"] == main_metric(table)]


def across_datasets(results: Results, analysis: str) -> pd.DataFrame | None:
    """An analysis's group means, shaped like its summary, if it ran on several recordings."""
    group = results.tables.get("group")
    if group is None or not (group["analysis"] == analysis).any():
        return None
    group = group[group["analysis"] == analysis]
    labels = "mean of " + group["n"].astype(str) + " datasets"
    flags = results.summary[results.summary["uses_test_labels"]]["denoiser"]
    return group.assign(
        dataset=labels,
        ci_low=group["mean"] - group["sem"],
        ci_high=group["mean"] + group["sem"],
        uses_test_labels=group["denoiser"].isin(flags),
    )
