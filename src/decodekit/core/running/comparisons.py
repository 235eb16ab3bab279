"""Decides which rows are compared with which, and which are averaged over recordings."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.analysis.analysis import Findings
from decodekit.core.analysis.paired import holm, over_folds
from decodekit.core.analysis.recordings import Recordings
from decodekit.core.basics.fingerprint import canonical
from decodekit.core.basics.frames import prefixed, stacked
from decodekit.core.running.metric_record import Facts
from decodekit.core.running.plan import Row
from decodekit.core.running.sessions import Sessions

Naming = dict[Row, dict[str, Any]]
STAGES = ("selector", "preprocess", "denoiser", "decoder")
ALL_PAIRS_UP_TO = 8  # with more alternatives, each is compared with the first alone


def across_rows(
    findings: dict[Row, Findings], sessions: Sessions, naming: Naming, facts: Facts
) -> dict[str, list[pd.DataFrame]]:
    """The tables `comparisons` and `group`."""

    def recordings(rows: list[Row]) -> Recordings:
        summaries = [findings[row].summary for row in rows]
        sizes = [len(row.study.splitter.rows) for row in rows]
        return Recordings(summaries, sizes, facts[rows[0].analysis.label])

    cohorts, comparisons, group = _cohorts(list(findings), sessions), [], []
    for first, rows in cohorts.items():
        is_testable = not any(row.confound for row in rows)
        means = recordings(rows).mean(first.study.seed, is_testable=is_testable)
        if means is not None:
            group.append(prefixed(as_reported(first, means), _common(rows, naming, sessions)))
    for row, other, against in _pairs(list(findings)):
        ours, theirs = findings[row].scores, findings[other].scores
        if ours is not None and theirs is not None and {"fold", "metric", "score"} <= set(ours):
            shares = [name for name, one in facts[row.analysis.label].items() if one.is_share]
            tests = over_folds(ours, theirs, len(row.study.splitter.rows), shares)
            comparisons.append(prefixed(tests, naming[row] | against))
        if row in cohorts and other in cohorts:
            tests = recordings(cohorts[row]).minus(recordings(cohorts[other]))
            if tests is not None:
                names = _common(cohorts[row], naming, sessions)
                comparisons.append(prefixed(tests, names | against))
    if comparisons:
        table = stacked(comparisons)
        families = table.groupby(["analysis", "dataset", "metric"])["p"]
        comparisons = [table.assign(p_corrected=families.transform(holm))]
    return {"comparisons": comparisons, "group": group}


def as_reported(row: Row, summary: pd.DataFrame) -> pd.DataFrame:
    """Without a corrected p if each of the spec's windows is a row, since nothing corrects it."""
    is_one_of_the_windows = "dataset.window" in row.varied and summary["metric"].is_unique
    if is_one_of_the_windows and {"p", "p_corrected"} <= set(summary):
        return summary.assign(p_corrected=np.nan)
    return summary


def _pairs(rows: list[Row]) -> Iterator[tuple[Row, Row, dict[str, str]]]:
    """Rows on the same folds that differ in one stage: the later, the earlier, and its name."""
    for kind in STAGES:
        alike = defaultdict(list)
        for row in rows:
            rest = [getattr(row.pipeline, other) for other in STAGES if other != kind]
            alike[row.study, row.analysis, *rest].append(row)
        for group in alike.values():
            for other, row in combinations(group, 2):
                if len(group) <= ALL_PAIRS_UP_TO or other is group[0]:
                    varied = [f"{k}={v}" for k, v in other.varied.items() if k.startswith(kind)]
                    name = " ".join(filter(None, [other.names.get(kind), *varied]))
                    yield row, other, {"differs_in": kind, "against": name}


def _cohorts(rows: list[Row], sessions: Sessions) -> dict[Row, list[Row]]:
    """Rows that ask the same of different sessions, under the first of them.

    An analysis uses only the recordings that all its rows have, so that its means can be compared.
    """
    alike: dict[tuple, dict[tuple, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row.study not in sessions.repeats:
            asked = canonical(row.pipeline.columns), row.study.source.asked(row.varied)
            alike[row.analysis.label, sessions.family[row.study]][asked].append(row)
    cohorts = {}
    for groups in alike.values():
        recordings = [[row.study.source.recording for row in group] for group in groups.values()]
        shared = set(recordings[0]).intersection(*recordings)
        if len(shared) > 1 and all(len(set(names)) == len(names) for names in recordings):
            for group in groups.values():
                kept = [row for row in group if row.study.source.recording in shared]
                cohorts[kept[0]] = kept
    return cohorts


def _common(rows: list[Row], naming: Naming, sessions: Sessions) -> dict[str, Any]:
    first = naming[rows[0]] | {"dataset": sessions.family[rows[0].study]}
    return {
        k: v for k, v in first.items() if k == "dataset" or all(naming[r].get(k) == v for r in rows)
    }
