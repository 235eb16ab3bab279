"""Which datasets are sessions of one experiment, and so may be averaged."""

from collections import defaultdict
from typing import Any

import numpy as np

from decodekit.core.basics.fingerprint import canonical, digest
from decodekit.core.evaluation.study import Study
from decodekit.core.results.results import ALL_DATASETS

# Labels that are clustered by less than this many standard errors, over all sessions together, let
# drift lift their mean by too little to matter. Comparing with the null would only cost power.
POOLED_CLUSTERING = 1.0


class Sessions:
    """family: each study's, by name. repeats: the study whose data it holds once more.

    groups: the families that the spec names, and that are contrasted with each other.
    """

    def __init__(self, studies: list[Study]) -> None:
        self.family: dict[Study, str] = {}
        self.repeats: dict[Study, Study] = {}
        self.notes: dict[Study, list[str]] = defaultdict(list)
        named = {study.source.group for study in studies}
        self.groups = named - {""} if len(named) > 1 else set()
        alike = defaultdict(list)
        for study in studies:
            group = study.source.group if self.groups else ""
            alike[group or ALL_DATASETS, study.source.asked(study.varied)].append(study)
        for (name, _), some in alike.items():
            families = _families(some)
            for members in families:
                self._add(members, name + f" like {members[0].source.label}" * (len(families) > 1))
            if len(families) > 1:
                self.notes[some[0]].append(
                    "Datasets that differ in type, label or classes are not averaged as sessions"
                )

    def _add(self, members: list[Study], name: str) -> None:
        self.family |= dict.fromkeys(members, name)
        for study, first in _repeats(members).items():
            self.repeats[study] = first
            self.notes[study].append(
                f"The data of {study.source.label} are those of {first.source.label}, "
                "and count once across sessions"
            )
        distinct = [study for study in members if study not in self.repeats]
        pooled = sum(study.splitter.schedule.clustering for study in distinct)
        is_smooth = any(study.splitter.shifts for study in distinct)
        if len(distinct) > 1 and (is_smooth or pooled > POOLED_CLUSTERING * np.sqrt(len(distinct))):
            for study in distinct:
                study.needs_null = True


def _families(studies: list[Study]) -> list[list[Study]]:
    """The recordings of one entry belong together, and so do entries that decode the same."""
    entries: dict[tuple, list[Study]] = defaultdict(list)
    families: dict[str, list[Study]] = defaultdict(list)
    for study in studies:
        choice = study.source.choice
        entries[study.source.location, choice and choice.plugin.name].append(study)
    for (_, plugin), members in entries.items():
        request, target = members[0].source.request, members[0].target
        if target.is_continuous:
            decoded: Any = [members[0].target_kind, target.outputs, target.period]
        else:  # angles may be set a little differently in each session
            classes = {canonical(one) for study in members for one in study.target.classes}
            decoded = target.period or sorted(classes)
        families[canonical([plugin, request.label, decoded])] += members
    return list(families.values())


def _repeats(studies: list[Study]) -> dict[Study, Study]:
    """Each study that has the data and labels of an earlier recording, with that one."""
    suspects = defaultdict(list)
    for study in studies:
        suspects[digest(study.trials.data[:1], study.target.encoded)].append(study)
    repeats = {}
    for some in (some for some in suspects.values() if len(some) > 1):
        firsts: dict[str, Study] = {}
        for study in some:
            if (first := firsts.setdefault(digest(study.trials.data), study)) is not study:
                repeats[study] = first
    return repeats
