"""Loads the data, crosses the spec into rows, checks each, and lists the jobs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import psutil

from decodekit.core.analysis import Task
from decodekit.core.decoding import CrossValidated
from decodekit.core.fingerprint import canonical, digest
from decodekit.core.pipeline import Pipeline
from decodekit.core.registry import Plugin
from decodekit.core.running.loading import Loaded, load_sources
from decodekit.core.spec.choice import Choice
from decodekit.core.spec.model import Setting, Spec
from decodekit.core.study import Study
from decodekit.errors import DecodekitError, Unsuitable


@dataclass(eq=False)
class Case:
    """One dataset under one `seed` and `cv`."""

    loaded: Loaded
    setting: Setting
    study: Study
    notes: list[str] = field(default_factory=list)  # from its analyses

    @property
    def varied(self) -> dict[str, Any]:
        return self.loaded.source.varied | self.setting.varied

    @cached_property
    def identity(self) -> str:
        study = self.study
        # With groups, the default number of folds adapts to them and a given one does not.
        given = (
            [study.cv.folds] if study.cv.group_by and "folds" in study.cv.model_fields_set else []
        )
        return canonical([study.fingerprint, study.seed, study.cv, study.device, *given])


@dataclass(eq=False)
class Row:
    case: Case
    pipeline: Pipeline
    analysis: Choice
    jobs: list["Job"] = field(default_factory=list)

    @cached_property
    def names(self) -> dict[str, Any]:
        return {
            "analysis": self.analysis.label,
            "dataset": self.case.loaded.label,
        } | self.pipeline.columns

    @cached_property
    def varied(self) -> dict[str, Any]:
        return self.case.varied | self.pipeline.all_varied | self.analysis.varied

    @cached_property
    def identity(self) -> str:
        return digest(self.case.identity, self.pipeline.identity, self.analysis.identity)

    @cached_property
    def plugins(self) -> tuple[Plugin, ...]:
        """Those whose code its jobs run."""
        nested = self.analysis.example.own_stages()
        return tuple(choice.plugin for choice in (*self.pipeline.choices, self.analysis, *nested))

    def __str__(self) -> str:
        named = [str(name) for name in self.names.values() if name != "none"]
        return " / ".join(named + [f"{key}={value}" for key, value in self.varied.items()])


@dataclass(eq=False)
class Job:
    """One task of one row."""

    key: str
    row: Row
    task: Task


class Plan:
    """Everything that a run will do. Making it fits nothing."""

    def __init__(self, spec: Spec, data: Any = None, device: str = "cpu") -> None:
        self.spec = spec
        self.cases = list(_cases(spec, data, device))
        self.rows: list[Row] = []
        self.skipped: list[tuple[Row, Unsuitable]] = []
        for analysis in spec.analyses:
            for case, pipeline in product(self.cases, self._pipelines(analysis)):
                self._add(Row(case, pipeline, analysis))
        self._refuse_unused_entries()

    @cached_property
    def jobs(self) -> list[Job]:
        """Without the repeats that arise when two rows need the same fits."""
        return list({job.key: job for row in self.rows for job in row.jobs}.values())

    @property
    def identities(self) -> set[str]:
        return {row.identity for row in self.rows}

    @property
    def versions(self) -> dict[str, str]:
        """Of the packages that its plugins come from."""
        plugins = [plugin for row in self.rows for plugin in row.plugins]
        plugins += [source.choice.plugin for source in self.spec.sources if source.choice]
        return {plugin.package: plugin.version for plugin in plugins}

    @cached_property
    def peak_memory(self) -> int:
        return max(job.task.memory(job.row.case.study, job.row.pipeline) for job in self.jobs)

    def _pipelines(self, analysis: Choice) -> list[Pipeline]:
        if analysis.example.uses_decoder:
            pipelines = [pipeline for pipeline in self.spec.pipelines if pipeline.decoder]
            with self.spec.document.at(("decoder",)):
                if len(pipelines) < len(self.spec.pipelines):
                    raise DecodekitError(
                        f"`{analysis.label}` needs a decoder, such as `decoder: auto`"
                    )
            return pipelines
        first = self.spec.pipelines[0].decoder
        return [replace(p, decoder=None) for p in self.spec.pipelines if p.decoder is first]

    def _add(self, row: Row) -> None:
        study, analysis = row.case.study, row.analysis.example
        with self.spec.document.at(row.analysis.location, self._which(row.case)):
            try:
                if isinstance(analysis, CrossValidated):
                    splitter = analysis.splitter(study)
                    with self.spec.document.at(("cv",), self._which(row.case)):
                        splitter.splits  # noqa: B018 - so that a fault in the folds points at `cv`
                if row.pipeline.is_tuned and not analysis.uses_decoder:
                    raise Unsuitable("`tune` needs an analysis with a decoder")
                analysis.check(study, row.pipeline)
                tasks = analysis.plan(study, row.pipeline)
            except Unsuitable as reason:
                self.skipped.append((row, reason))
                return
            _refuse_too_large(row, max(task.memory(study, row.pipeline) for task in tasks))
        prefix = row.case.identity, row.pipeline.identity, row.analysis.plugin.version
        row.jobs = [Job(digest(*prefix, task.identity), row, task) for task in tasks]
        row.case.notes += analysis.notes(study, row.pipeline)
        self.rows.append(row)

    def _which(self, case: Case) -> str:
        return case.loaded.label if len(self.cases) > 1 else ""

    def _refuse_unused_entries(self) -> None:
        def entries(row: Row) -> list[tuple]:
            chosen: list = [*row.pipeline.choices[::-1], row.analysis, row.case.loaded.source]
            return [entry.location for entry in chosen]

        used = {location for row in self.rows for location in entries(row)}
        reasons = defaultdict(list)
        for row, reason in self.skipped:
            for location in entries(row):
                if location not in used:
                    reasons[location].append(reason)
        # Point at the stage that gave the reason, if it is among the unused entries.
        for location in sorted(
            reasons, key=lambda at: at != getattr(reasons[at][0], "location", None)
        ):
            with self.spec.document.at(location):
                why = "; ".join(dict.fromkeys(map(str, reasons[location])))
                raise DecodekitError(f"no row of this entry can run: {why}")


def _cases(spec: Spec, data: Any, device: str) -> Iterator[Case]:
    loads: dict[int, list[Loaded]] = {}
    for setting in spec.settings:
        if setting.seed not in loads:
            loads[setting.seed] = list(load_sources(spec, data, setting.seed))
        for loaded in loads[setting.seed]:
            with spec.document.at(loaded.source.location):
                study = Study(loaded.trials, setting.cv, setting.seed, device)
            with spec.document.at(("cv",)):
                study.splitter  # noqa: B018 - checks `group_by`
            yield Case(loaded, setting, study)


def _refuse_too_large(row: Row, needed: int) -> None:
    if needed > (available := psutil.virtual_memory().total):
        raise DecodekitError(
            f"{row} needs about {needed / 1e9:.0f} GB, but this machine has "
            f"{available / 1e9:.0f} GB. Use a wider `bin`, a shorter `window`, or fewer `channels`"
        )
