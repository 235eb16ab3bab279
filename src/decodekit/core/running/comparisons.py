"""Decides which rows are compared with which, and which are averaged over recordings."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import pandas as pd

from decodekit.core.analysis.analysis import Findings
from decodekit.core.analysis.paired import holm, over_folds
from decodekit.core.analysis.recordings import group_mean, over_recordings
from decodekit.core.basics.fingerprint import canonical
from decodekit.core.basics.frames import prefixed, stacked
from decodekit.core.data.request import Request
from decodekit.core.results.metric_facts import MetricFacts
from decodekit.core.results.results import ALL_DATASETS
from decodekit.core.running.plan import Row

Naming = dict[Row, dict[str, Any]]
STAGES = ("selector", "preprocess", "denoiser", "decoder")
ALL_PAIRS_UP_TO = 8  # with more alternatives, each is compared with the first alone


def across_rows(
    findings: dict[Row, Findings], naming: Naming, facts: dict[str, dict[str, MetricFacts]]
) -> dict[str, list[pd.DataFrame]]:
    """The tables `comparisons` and `group`. `facts` are by analysis and metric."""

    def summaries(rows: list[Row]) -> list[pd.DataFrame]:
        return [findings[row].summary for row in rows]

    cohorts, comparisons, group = _cohorts(list(findings)), [], []
    for first, rows in cohorts.items():
        means = group_mean(summaries(rows), facts[first.analysis.label], first.study.seed)
        if means is not None:
            group.append(prefixed(means, _common(rows, naming)))
    for row, other, against in _pairs(list(findings)):
        ours, theirs = findings[row].scores, findings[other].scores
        if ours is not None and theirs is not None and {"fold", "metric", "score"} <= set(ours):
            shares = [name for name, one in facts[row.analysis.label].items() if one.is_share]
            tests = over_folds(ours, theirs, len(row.study.trials), shares)
            comparisons.append(prefixed(tests, naming[row] | against))
        if row in cohorts and other in cohorts:
            tests = over_recordings(summaries(cohorts[row]), summaries(cohorts[other]))
            if tests is not None:
                comparisons.append(prefixed(tests, _common(cohorts[row], naming) | against))
    if comparisons:
        table = stacked(comparisons)
        families = table.groupby(["analysis", "dataset", "metric"])["p"]
        comparisons = [table.assign(p_corrected=families.transform(holm))]
    return {"comparisons": comparisons, "group": group}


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


def _cohorts(rows: list[Row]) -> dict[Row, list[Row]]:
    """Rows that ask the same of different recordings, under the first of them.

    An analysis uses only the recordings that all its rows have, so that its means can be compared.
    """
    alike: dict[str, dict[tuple, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        asked = {
            key: value
            for key, value in row.varied.items()
            if not key.startswith("dataset")
            or key.partition(".")[2].split(".")[0] in Request.model_fields
        }
        alike[row.analysis.label][canonical(row.pipeline.columns), canonical(asked)].append(row)
    cohorts = {}
    for groups in alike.values():
        recordings = [[row.study.source.recording for row in group] for group in groups.values()]
        shared = set(recordings[0]).intersection(*recordings)
        if len(shared) > 1 and all(len(set(names)) == len(names) for names in recordings):
            for group in groups.values():
                kept = [row for row in group if row.study.source.recording in shared]
                cohorts[kept[0]] = kept
    return cohorts


def _common(rows: list[Row], naming: Naming) -> dict[str, Any]:
    first = naming[rows[0]] | {"dataset": ALL_DATASETS}
    return {
        k: v for k, v in first.items() if k == "dataset" or all(naming[r].get(k) == v for r in rows)
    }
