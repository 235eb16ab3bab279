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


def at_a_glance(results: Results, analysis: str) -> pd.DataFrame:
    """An analysis's summary; if it ran on several recordings, their means in the same form."""
    summary, group = results.summary, results.tables.get("group")
    if group is None or not (group["analysis"] == analysis).any():
        return summary[summary["analysis"] == analysis]
    group = group[group["analysis"] == analysis]
    controls = summary.loc[summary["uses_test_labels"], naming(results, group)].drop(
        columns="dataset"
    )
    keys = [name for name in controls if not name.startswith("dataset.")]
    is_control = group[keys].merge(controls[keys].drop_duplicates(), "left", indicator=True)[
        "_merge"
    ]
    return group.assign(uses_test_labels=(is_control == "both").to_numpy())


def featured(results: Results, *types: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """For each analysis of these types, its label and `at_a_glance` in the main metric."""
    for label, _ in of_analysis(results, results.summary, *types):
        table = at_a_glance(results, label)
        yield label, table[table["metric"] == main_metric(table)]


def over(table: pd.DataFrame) -> str:
    """What the spread of an `at_a_glance` table is taken over."""
    return f"{table['n'].max():.0f} datasets" if "n" in table else "folds"
