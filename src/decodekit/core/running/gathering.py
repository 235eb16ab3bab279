"""Joins the rows' findings into one set of tables."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.analysis import Findings
from decodekit.core.frames import prefixed, stacked
from decodekit.core.responses import class_responses
from decodekit.core.results import NAME_COLUMNS, STATISTICS, Results
from decodekit.core.running.comparisons import across_rows
from decodekit.core.running.plan import Row


def gathered(rows: list[Row], outputs: dict[str, Any], record: dict[str, Any]) -> Results:
    findings: dict[Row, Findings] = {
        row: row.analysis.example.summarise(
            row.case.study, row.pipeline, [(job.task, outputs[job.key]) for job in row.jobs]
        )
        for row in rows
    }
    naming = _naming(rows, record["each"])
    main, extra = defaultdict(list), defaultdict(list)
    for row, found in findings.items():
        names = naming[row]
        flagged = names | {"uses_test_labels": row.pipeline.uses_test_labels}
        main["summary"].append(prefixed(found.summary, flagged))
        for name in ("scores", "predictions"):
            if (table := getattr(found, name)) is not None:
                main[name].append(prefixed(table, names))
        for name, table in found.tables.items():
            extra[name].append(prefixed(table, names))
    for case, row in {row.case: row for row in rows}.items():
        names = {k: v for k, v in naming[row].items() if k == "dataset" or k in case.varied}
        if case.study.trials.bin and case.study.whole[1] > 1:
            extra["responses"].append(prefixed(class_responses(case.study), names))
    if len(rows) > 1:
        extra |= across_rows(findings, naming)
    summary = _ordered(stacked(main["summary"]), record["each"])
    tables = {name: _plain(stacked(parts)) for name, parts in extra.items() if parts}
    return Results(
        summary, stacked(main["scores"]), _plain(stacked(main["predictions"])), tables, record
    )


def _naming(rows: list[Row], each: list[str]) -> dict[Row, dict[str, Any]]:
    """Each row's naming columns. An `each` column holds numbers alone, or text alone."""
    is_numeric = {
        name: all(type(row.varied.get(name, 0)) in (int, float) for row in rows) for name in each
    }
    return {
        row: row.names | {k: v if is_numeric[k] else str(v) for k, v in row.varied.items()}
        for row in rows
    }


def _ordered(summary: pd.DataFrame, each: list[str]) -> pd.DataFrame:
    for name in ("sd", "chance"):
        if name not in summary:
            summary[name] = np.nan
    last = [name for name in ("metric", *STATISTICS, "uses_test_labels") if name in summary]
    axes = [name for name in summary if name not in (*NAME_COLUMNS, *each, *last)]
    return summary[[*NAME_COLUMNS, *axes, *each, *last]]


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """Columns that mix numbers and text, as labels of two datasets may, become text."""
    for name in table.columns[(table.dtypes == "object").to_numpy()]:
        table[name] = table[name].map(str, na_action="ignore")
    return table
