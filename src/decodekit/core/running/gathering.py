"""Joins the rows' findings into one set of tables."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.analysis.analysis import Findings
from decodekit.core.basics.frames import prefixed, stacked, with_text
from decodekit.core.results.results import NAME_COLUMNS, STATISTICS, Results
from decodekit.core.results.tables import by_name
from decodekit.core.running.cohorts import as_reported, cohort_tables, cohorts_of
from decodekit.core.running.comparisons import comparisons
from decodekit.core.running.metric_record import metric_facts, metrics_record
from decodekit.core.running.plan import Row
from decodekit.core.running.responses import class_responses
from decodekit.core.running.runner import Done
from decodekit.core.running.sessions import Sessions
from decodekit.core.running.tuning_curves import tuning_curves


def summarised(
    rows: list[Row], outputs: dict[str, Any]
) -> tuple[dict[Row, Findings], list[tuple[Row, Done]]]:
    """Each row's findings, and the rows that failed to give any. They stop no other."""
    findings, failures = {}, []
    for row in rows:
        own = [(job.task, outputs[job.key]) for job in row.jobs]
        try:
            findings[row] = row.analysis.example.summarise(row.study, row.pipeline, own).checked()
        except Exception as error:
            failures.append((row, Done.failed(row.identity, error)))
    return findings, failures


def gathered(findings: dict[Row, Findings], sessions: Sessions, record: dict[str, Any]) -> Results:
    rows, facts = list(findings), metric_facts(findings)
    naming = _naming(rows, record["each"])
    main, named = defaultdict(list), []
    for row, found in findings.items():
        names = naming[row]
        flagged = names | {"uses_test_labels": row.pipeline.uses_test_labels}
        main["summary"].append(prefixed(as_reported(row, found.summary), flagged))
        for name, table in (("scores", found.scores), ("predictions", found.predictions)):
            if table is not None:
                main[name].append(prefixed(table, names))
        named += [(row.analysis.label, k, prefixed(v, names)) for k, v in found.tables.items()]
    extra = by_name(named)
    for study, row in {row.study: row for row in rows}.items():
        names = {k: v for k, v in naming[row].items() if k == "dataset" or k in study.varied}
        if study.target.is_continuous:
            extra["tuning_curves"].append(prefixed(tuning_curves(study), names))
        elif study.trials.bin and study.whole[1] > 1:
            extra["responses"].append(prefixed(class_responses(study), names))
    if len(rows) > 1:
        cohorts = cohorts_of(findings, sessions, naming, facts)
        extra |= comparisons(findings, cohorts, sessions, naming, facts)
        extra |= cohort_tables(cohorts, naming)
    # Labels of two datasets may be numbers in one and text in the other.
    return Results(
        _ordered(stacked(main["summary"]), record["each"]),
        stacked(main["scores"]),
        with_text(stacked(main["predictions"])),
        {name: with_text(stacked(parts)) for name, parts in extra.items() if parts},
        record | {"metrics": metrics_record(rows, facts)},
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
