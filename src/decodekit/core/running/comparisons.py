"""Decides which rows are compared with which, and by which test."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import combinations, islice
from typing import Any, TypeVar

import pandas as pd

from decodekit.core.analysis.analysis import Findings
from decodekit.core.analysis.paired import holm, on_its_own, over_folds, welch_test
from decodekit.core.basics.frames import prefixed, stacked
from decodekit.core.registry.choice import SEEDS
from decodekit.core.registry.document import STAGE_KEYS
from decodekit.core.running.cohorts import Cohort, Naming, Observations, together
from decodekit.core.running.metric_record import Facts
from decodekit.core.running.plan import Row
from decodekit.core.running.sessions import Sessions

GROUP = "dataset"  # what named groups of sessions differ in
ALL_PAIRS_UP_TO = 8  # with more alternatives, each is compared with the first alone
Item = TypeVar("Item", Row, Cohort)


def comparisons(
    findings: dict[Row, Findings],
    cohorts: list[Cohort],
    sessions: Sessions,
    naming: Naming,
    facts: Facts,
) -> dict[str, list[pd.DataFrame]]:
    """The tables `comparisons`, over folds and sessions, and `subject_comparisons`."""
    tables = defaultdict(list)

    def add(name: str, tests: pd.DataFrame | None, columns: dict[str, Any]) -> None:
        if tests is not None and len(tests):
            tables[name].append(prefixed(tests, columns))

    for row, other, key in _pairs({row: _place(row, _recording(row)) for row in findings}):
        shares = [name for name, one in facts[row.analysis.label].items() if one.is_share]
        tests = _over_folds(row, other, findings, shares)
        add("comparisons", tests, naming[row] | _against(other, key, "") | {"over": "folds"})
    places = {one: _place(one.first, _family(one, sessions)) for one in cohorts}
    for ours, theirs, key in _pairs(places):
        columns = ours.names | _against(theirs.first, key, theirs.names["dataset"])
        for name, over in (("comparisons", "sessions"), ("subject_comparisons", "subjects")):
            tests = _between(getattr(ours, over), getattr(theirs, over))
            add(name, tests, columns | {"over": over})
    return {name: [_corrected(stacked(parts))] for name, parts in tables.items()}


def _corrected(table: pd.DataFrame) -> pd.DataFrame:
    question = table["differs_in"].mask(table["differs_in"].isin(STAGE_KEYS), "a stage")
    dataset = table["dataset"].mask(question == GROUP, "")
    families = table["p"].groupby([table["analysis"], dataset, table["metric"], question])
    return table.assign(p_corrected=families.transform(holm))


# Which pairs are compared.


def _place(row: Row, data: dict[str, Hashable]) -> dict[str, Hashable]:
    """All that tells a row from others. Keys that start with a space are never compared."""
    place: dict[str, Hashable] = {kind: getattr(row.pipeline, kind) for kind in STAGE_KEYS}
    for key, value in (row.study.varied | row.analysis.varied).items():
        if not row.study.source.varies_recording(key):
            place[" " * (key.split(".")[-1] in SEEDS) + key] = value
    return place | data | {" analysis": row.analysis.label}


def _recording(row: Row) -> dict[str, Hashable]:
    source = row.study.source
    return {" recording": (source.location, source.label, source.recording)}


def _family(cohort: Cohort, sessions: Sessions) -> dict[str, Hashable]:
    """Named groups are contrasted, if their scores have the same chance."""
    name, study = cohort.names["dataset"], cohort.first.study
    if name not in sessions.groups:
        return {" family": name}
    return {GROUP: name, " decoded": (study.target_kind, study.target.n_outputs)}


def _pairs(places: dict[Item, dict[str, Hashable]]) -> Iterator[tuple[Item, Item, str]]:
    """Those that differ in one key: the later, the earlier, and the key."""
    keys = dict.fromkeys(key for place in places.values() for key in place if key[0] != " ")
    for key in keys:
        alike = defaultdict(list)
        for item, place in places.items():
            if key in place:
                alike[frozenset((k, v) for k, v in place.items() if k != key)].append(item)
        for group in alike.values():
            pairs = islice(
                combinations(group, 2), None if len(group) <= ALL_PAIRS_UP_TO else len(group) - 1
            )
            yield from ((item, other, key) for other, item in pairs)


def _against(other: Row, key: str, family: str) -> dict[str, str]:
    if key in STAGE_KEYS:
        varied = [f"{k}={v}" for k, v in other.varied.items() if k.startswith(key)]
        name = " ".join(filter(None, [other.names.get(key), *varied]))
    else:
        name = family if key == GROUP else f"{key}={other.varied[key]}"
    return {"differs_in": key, "against": name}


# By which test.


def _over_folds(
    row: Row, other: Row, findings: dict[Row, Findings], shares: list[str]
) -> pd.DataFrame | None:
    ours, theirs = findings[row].scores, findings[other].scores
    if ours is None or theirs is None or not {"fold", "metric", "score"} <= set(ours):
        return None
    ours, theirs = _comparable([ours, theirs])
    if list(ours) != list(theirs):
        return None
    if row.has_folds_of(other):
        tests = over_folds(ours, theirs, row.n_trials, shares)
        return tests.dropna(subset="difference").assign(paired=True)
    sides = on_its_own(ours, row.n_trials, shares), on_its_own(theirs, other.n_trials, shares)
    return welch_test(*sides).assign(paired=False)


def _between(ours: Observations, theirs: Observations) -> pd.DataFrame | None:
    """Paired if they have two or more in common, and otherwise of those that they do not share."""
    common = [name for name in ours if name in theirs]
    is_paired = len(common) > 1
    names = [common if is_paired else [n for n in one if n not in common] for one in (ours, theirs)]
    if min(map(len, names)) < 2:
        return None
    first, second = together(ours, names[0]), together(theirs, names[1])
    summaries, count = _comparable([*first.summaries, *second.summaries]), len(names[0])
    first = replace(first, summaries=summaries[:count])
    second = replace(second, summaries=summaries[count:])
    tests = first.minus(second) if is_paired else first.apart_from(second)
    return None if tests is None else tests.assign(paired=is_paired)


def _comparable(tables: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Windows that differ are matched by their ends, and single ones with each other."""
    unlike = []
    for name in ("t_start", "t_stop", "test_t_start", "test_t_stop"):
        times = [frozenset(table[name].unique()) for table in tables if name in table]
        if len(set(times)) > 1 and (name.endswith("start") or max(map(len, times)) == 1):
            unlike.append(name)
    return [table.drop(columns=unlike, errors="ignore") for table in tables] if unlike else tables
