"""Loads the data, crosses the spec into rows, checks each, and lists the jobs."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, product
from typing import Any

from decodekit.core.analysis.analysis import Task
from decodekit.core.analysis.cross_validated import CrossValidated
from decodekit.core.basics.fingerprint import digest
from decodekit.core.data.filters import in_some_table
from decodekit.core.evaluation.pipeline import Pipeline, UnsuitableStage
from decodekit.core.evaluation.study import Study
from decodekit.core.registry.choice import Choice
from decodekit.core.registry.discovery import Plugin, installed, suggested_decoder
from decodekit.core.registry.document import LocatedError
from decodekit.core.registry.expansion import refuse_too_many_jobs
from decodekit.core.running.sessions import Sessions
from decodekit.core.spec.loading import Loader
from decodekit.core.spec.spec import Spec
from decodekit.core.splitting.splitter import Splitter
from decodekit.errors import DecodekitError, TooFew, Unsuitable
from decodekit.io.limits import require, room

# Bytes that any run takes: library code that is read in, the buffers of BLAS, and small tables.
BASE_MEMORY = 6 * 10**6
MOST_REASONS = 3
SMALLER = "Use a wider `bin`, a shorter `window`, fewer `channels` or trials, or another method"
TARGETS = {"classes": "a `label`", "values": "one `target` a trial", "series": "a series"}
FEWER = "Its results are too many: use fewer windows, `repeats`, `draws` or rows"


@dataclass(eq=False)
class Row:
    study: Study
    pipeline: Pipeline
    analysis: Choice
    jobs: list["Job"] = field(default_factory=list)

    @cached_property
    def names(self) -> dict[str, Any]:
        return {
            "analysis": self.analysis.label,
            "dataset": self.study.source.label,
        } | self.pipeline.columns

    @cached_property
    def varied(self) -> dict[str, Any]:
        return self.study.varied | self.pipeline.all_varied | self.analysis.varied

    @cached_property
    def identity(self) -> str:
        listed = [metric.identity for metric in self.metrics]
        return digest(self.study.identity, self.pipeline.identity, self.analysis.identity, listed)

    @property
    def metrics(self) -> tuple[Choice, ...]:
        """Those of the spec's list that may score or tune it."""
        return self.study.metrics.listed if self.analysis.example.uses_decoder else ()

    @cached_property
    def plugins(self) -> tuple[Plugin, ...]:
        """Those whose code its jobs run."""
        chosen = *self.pipeline.choices, self.analysis, *self.metrics
        nested = (installed().find(*named) for named in self.analysis.example.own_stages())
        return *(choice.plugin for choice in chosen), *nested

    @property
    def confound(self) -> str:
        """Why drift cannot be told from what it decodes; empty if it can."""
        return next((splitter.confound for splitter in self._splitters if splitter.confound), "")

    @cached_property
    def n_trials(self) -> float:
        """How many trials that count alike stand behind a score, at least."""
        splitters = self._splitters
        counts = [one.target.n_effective(one.splits[0].tested) for one in splitters]
        return min(counts, default=len(self.study.splitter.rows))

    def has_folds_of(self, other: "Row") -> bool:
        """Whether the two test the same trials in each fold."""
        if self.study is other.study and self.analysis is other.analysis:
            return True
        ours, theirs = (
            [s.fold_of for one in r._splitters for s in one.splits] for r in (self, other)
        )
        has_same_trials = self.study.trials.table.index.equals(other.study.trials.table.index)
        return has_same_trials and digest(*ours) == digest(*theirs)

    @property
    def _splitters(self) -> list[Splitter]:
        analysis = self.analysis.example
        return analysis.splitters(self.study) if isinstance(analysis, CrossValidated) else []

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
        loader = Loader(spec, data)
        self.studies = loader.studies(device)
        self.empty = {str(source): reason for source, reason, _ in loader.empty}
        self.sessions = Sessions(self.studies)
        self.notes = self.sessions.notes  # by study; the analyses add theirs
        self.rows: list[Row] = []
        self.skipped: list[tuple[Row, Unsuitable]] = []
        self.job_memory = 0  # bytes that the largest job takes
        self._output_memory = self._n_jobs = 0
        self._room = room().size
        rows = [
            Row(study, pipeline.for_target(study.target_kind), analysis)
            for analysis in spec.analyses
            for study, pipeline in product(self.studies, self._pipelines(analysis))
        ]
        with spec.document.at(()):  # before any folds are made, so that it is quick
            refuse_too_many_jobs(sum(r.study.cv.repeats * r.pipeline.draws for r in rows))
        for analysis, own in groupby(rows, key=lambda row: row.analysis):
            with spec.document.at(analysis.location), in_some_table():
                for row in own:
                    self._add(row)
        self._refuse_unused_entries()

    @cached_property
    def jobs(self) -> list[Job]:
        """Without the repeats that arise when two rows need the same fits."""
        return list({job.key: job for row in self.rows for job in row.jobs}.values())

    @property
    def left_out(self) -> list[tuple[str, str]]:
        """The sessions and rows that are skipped, each with the reason."""
        return [*self.empty.items(), *((str(row), str(reason)) for row, reason in self.skipped)]

    @property
    def identities(self) -> set[str]:
        return {row.identity for row in self.rows}

    @property
    def versions(self) -> dict[str, str]:
        """Of the packages that its plugins come from."""
        plugins = [plugin for row in self.rows for plugin in row.plugins]
        plugins += [source.choice.plugin for source in self.spec.sources if source.choice]
        return {plugin.package: plugin.version for plugin in plugins}

    @property
    def peak_memory(self) -> int:
        """Bytes of the largest job and of all results."""
        return self.job_memory + self._output_memory

    @property
    def data_memory(self) -> int:
        return sum(trials.data.nbytes for trials in {study.trials for study in self.studies})

    @property
    def memory(self) -> int:
        """Bytes at the peak of a run on one core: while loading, or with the data and one job."""
        loading = BASE_MEMORY + max(study.source.memory for study in self.studies)
        return max(loading, self.data_memory + self.peak_memory)

    def _pipelines(self, analysis: Choice) -> list[Pipeline]:
        if analysis.example.uses_decoder:
            pipelines = [pipeline for pipeline in self.spec.pipelines if pipeline.decoder]
            with self.spec.document.at(("decoder",)):
                if len(pipelines) < len(self.spec.pipelines):
                    raise DecodekitError(
                        f"`{analysis.label}` needs a decoder, such as `{suggested_decoder()}`"
                    )
            return pipelines
        first = self.spec.pipelines[0].decoder
        own = analysis.example.own_decoder()
        own = own and replace(Choice.of_estimator("decoder", own, {}), label="none")
        return [replace(p, decoder=own) for p in self.spec.pipelines if p.decoder is first]

    def _add(self, row: Row) -> None:
        study, analysis = row.study, row.analysis.example
        with self.spec.document.at(row.analysis.location, self._which(study)):
            try:
                if study.target_kind not in analysis.targets:
                    needed = " or ".join(TARGETS[kind] for kind in analysis.targets)
                    raise Unsuitable(f"`{row.analysis.label}` needs {needed}")
                if isinstance(analysis, CrossValidated):
                    self._check_folds(study, analysis)
                if row.pipeline.is_tuned and not analysis.uses_decoder:
                    raise Unsuitable("`tune` needs an analysis with a decoder")
                analysis.check(study, row.pipeline)
                tasks = analysis.plan(study, row.pipeline)
            except Unsuitable as reason:
                self.skipped.append((row, reason))
                return
            self._count(row, tasks)
        prefix = row.study.identity, row.pipeline.identity, row.analysis.plugin.version
        row.jobs = [Job(digest(*prefix, task.identity), row, task) for task in tasks]
        self.notes[study] += analysis.notes(study, row.pipeline)
        self.rows.append(row)

    def _check_folds(self, study: Study, analysis: CrossValidated) -> None:
        """A fault in them points at `cv`. One of several sessions may just have too few trials."""
        splitters = analysis.splitters(study)
        try:
            with self.spec.document.at(("cv",), self._which(study)):
                for splitter in splitters:
                    splitter.splits  # noqa: B018 - makes them
        except LocatedError as error:
            if isinstance(error.__cause__, TooFew) and self._is_one_of_several(study):
                raise Unsuitable(str(error.__cause__)) from error
            raise

    def _is_one_of_several(self, study: Study) -> bool:
        return any(
            other.source.location == study.source.location
            and other.source.recording != study.source.recording
            for other in self.studies
        )

    def _count(self, row: Row, tasks: list[Task]) -> None:
        """Add up the jobs and their memory, and refuse too much of either."""
        self._n_jobs += len(tasks)
        refuse_too_many_jobs(self._n_jobs)
        study, one_of_each_size = row.study, {task.size_key: task for task in tasks}.values()
        needed = max(task.memory(study, row.pipeline) for task in one_of_each_size)
        self.job_memory = max(self.job_memory, BASE_MEMORY + needed)
        self._output_memory += sum(task.output_memory(study) for task in tasks)
        if self.peak_memory > self._room:
            is_job = needed > self._output_memory
            what, cure = (str(row), SMALLER) if is_job else ("the run", FEWER)
            require(self.peak_memory, what, cure)

    def _which(self, study: Study) -> str:
        return study.source.label if len(self.studies) > 1 else ""

    def _refuse_unused_entries(self) -> None:
        def entries(row: Row) -> list[tuple]:
            chosen: list = [*row.pipeline.choices[::-1], row.analysis, row.study.source]
            return [entry.location for entry in chosen]

        used = {location for row in self.rows for location in entries(row)}
        reasons, blamed = defaultdict(list), set()
        for row, reason in self.skipped:
            for location in entries(row):
                if location not in used:
                    reasons[location].append(reason)
                    blamed.add(
                        reason.location
                        if isinstance(reason, UnsuitableStage)
                        else row.analysis.location
                    )
        # Point at the stage or analysis that gave the reason, if it is among the unused entries.
        for location in sorted(reasons, key=lambda at: at not in blamed):
            with self.spec.document.at(location):
                why = "; ".join(list(dict.fromkeys(map(str, reasons[location])))[:MOST_REASONS])
                raise DecodekitError(f"no row of this entry can run: {why}")
