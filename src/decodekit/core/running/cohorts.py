"""Rows that ask the same of several sessions, with a session or a subject as one observation."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pandas as pd

from decodekit.core.analysis.analysis import Findings
from decodekit.core.analysis.recordings import Recordings
from decodekit.core.basics.fingerprint import canonical
from decodekit.core.basics.frames import prefixed, stacked
from decodekit.core.running.metric_record import Facts
from decodekit.core.running.plan import Row
from decodekit.core.running.sessions import Sessions

Naming = dict[Row, dict[str, Any]]
Observations = dict[str, Recordings]  # one recording each, by the name of a session or subject


@dataclass(eq=False)
class Cohort:
    """`subjects` is empty unless every session has one, and there are several."""

    rows: list[Row]
    names: dict[str, Any]  # the naming columns that its rows share
    sessions: Observations
    subjects: Observations

    @property
    def first(self) -> Row:
        return self.rows[0]

    def mean(self, observations: Observations) -> pd.DataFrame | None:
        if not observations:
            return None
        means = together(observations).mean(
            self.first.study.seed,
            is_testable=not any(row.confound for row in self.rows),
            two_sided=getattr(self.first.analysis.example, "two_sided", False) is True,
        )
        return None if means is None else prefixed(as_reported(self.first, means), self.names)


def together(observations: Observations, names: list[str] | None = None) -> Recordings:
    some = [observations[name] for name in names or observations]
    summaries, sizes = [one.summaries[0] for one in some], [one.n_trials[0] for one in some]
    return Recordings(summaries, sizes, some[0].facts)


def as_reported(row: Row, summary: pd.DataFrame) -> pd.DataFrame:
    """Without a corrected p if each of the spec's windows is a row, since nothing corrects it."""
    is_one_of_the_windows = "dataset.window" in row.varied and summary["metric"].is_unique
    if is_one_of_the_windows and {"p", "p_corrected"} <= set(summary):
        return summary.assign(p_corrected=float("nan"))
    return summary


def cohorts_of(
    findings: dict[Row, Findings], sessions: Sessions, naming: Naming, facts: Facts
) -> list[Cohort]:
    found = []
    for rows in _alike(list(findings), sessions):
        own = facts[rows[0].analysis.label]
        by_session = {
            row.study.source.recording: Recordings([findings[row].summary], [row.n_trials], own)
            for row in rows
        }
        first = naming[rows[0]] | {"dataset": sessions.family[rows[0].study]}
        names = {
            name: value
            for name, value in first.items()
            if name == "dataset" or all(naming[row].get(name) == value for row in rows)
        }
        found.append(Cohort(rows, names, by_session, _by_subject(rows, by_session)))
    return found


def cohort_tables(cohorts: list[Cohort], naming: Naming) -> dict[str, list[pd.DataFrame]]:
    tables = defaultdict(list)
    for cohort in cohorts:
        if (means := cohort.mean(cohort.sessions)) is None:
            continue
        tables["group"].append(means)
        members = [
            naming[row] | {"mean_in": cohort.names["dataset"], "subject": row.study.trials.subject}
            for row in cohort.rows
        ]
        tables["sessions"].append(pd.DataFrame(members))
        if (means := cohort.mean(cohort.subjects)) is not None:
            tables["subject_group"].append(means)
            each = [prefixed(r.summaries[0], {"subject": s}) for s, r in cohort.subjects.items()]
            tables["subjects"].append(prefixed(stacked(each), cohort.names))
    return tables


def _by_subject(rows: list[Row], sessions: Observations) -> Observations:
    owned = defaultdict(list)
    for row in rows:
        owned[row.study.trials.subject].append(row.study.source.recording)
    if None in owned or len(owned) < 2:
        return {}
    merged: dict = {subject: together(sessions, names).merged() for subject, names in owned.items()}
    return merged if all(merged.values()) else {}


def _alike(rows: list[Row], sessions: Sessions) -> list[list[Row]]:
    """An analysis drops a recording that only some of its rows ran on, to keep means comparable.

    One that an alternative's own filters leave empty is only missing from that alternative.
    """
    loaded = defaultdict(set)
    for study, family in sessions.family.items():
        if study not in sessions.repeats:
            loaded[family, study.source.asked(study.varied)].add(study.source.recording)
    alike: dict[tuple, dict[tuple, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row.study not in sessions.repeats:
            asked = canonical(row.pipeline.columns), row.study.source.asked(row.varied)
            alike[row.analysis.label, sessions.family[row.study]][asked].append(row)
    found = []
    for (_, family), groups in alike.items():
        lost, are_distinct = set(), True
        for group in groups.values():
            study, ran = group[0].study, {row.study.source.recording for row in group}
            lost |= loaded[family, study.source.asked(study.varied)] - ran
            are_distinct &= len(ran) == len(group)
        for group in groups.values() if are_distinct else ():
            found.append([row for row in group if row.study.source.recording not in lost])
    return [kept for kept in found if len(kept) > 1]
