"""The contract of an analysis plugin: it plans tasks, and turns their outputs into tables."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from decodekit.core.fingerprint import canonical
from decodekit.core.pipeline import Pipeline
from decodekit.core.spec.choice import Choice
from decodekit.core.study import Study


@dataclass
class Findings:
    """One row's results. The run adds the columns that name the row.

    summary: the analysis's own axes, `metric` and `mean`; optionally `sd`, `chance` and more.
    scores: the axes, `repeat`, `fold`, `metric` and `score`.
    """

    summary: pd.DataFrame
    scores: pd.DataFrame | None = None
    predictions: pd.DataFrame | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


class Task:
    """A piece of one row's work. Its output (arrays, tables, numbers and text, in dicts and
    lists) is saved, so a rerun does not repeat it."""

    fits: int = 1
    # Runs in a thread, since its time goes to NumPy and it draws on no global random state.
    threadsafe: bool = False

    @property
    def identity(self) -> str:
        """Equal for tasks that give the same output for the same study and pipeline."""
        raise NotImplementedError

    @property
    def size_key(self) -> Hashable:
        """Equal for a row's tasks that need about the same memory."""
        return type(self).__name__

    def memory(self, study: Study, pipeline: Pipeline) -> int:
        """About the most bytes that it takes while it runs."""
        return pipeline.memory(study.size(study.whole), study.info(study.whole))

    def output_memory(self, study: Study) -> int:
        """About the bytes that its output takes until the run ends, with the tables made of it."""
        return 0

    def run(self, study: Study, pipeline: Pipeline, shared: dict) -> Any:
        """`shared` is handed on to the same task of other rows that have a stage in common."""
        raise NotImplementedError


class Analysis:
    """Write `run` for an analysis that is one job per row, or `plan` and `summarise` for many."""

    # If false, the analysis has one row per selector and denoiser, and `pipeline.decoder` is None.
    uses_decoder: ClassVar[bool] = False
    citation: ClassVar[str] = ""

    def check(self, study: Study, pipeline: Pipeline) -> None:
        """Raise `Unsuitable` to skip this row before anything is fitted."""
        pipeline.check(study.info(study.whole))

    def notes(self, study: Study, pipeline: Pipeline) -> list[str]:
        """What a reader of this row's results should know."""
        return []

    def memory(self, study: Study, pipeline: Pipeline) -> int:
        """About the most bytes that `run` takes, besides the study and the fits of the stages."""
        return 2 * study.size(study.whole).bytes

    def own_stages(self) -> list[Choice]:
        """The stages that its parameters name, and that it fits besides the row's."""
        return []

    def run(self, study: Study, pipeline: Pipeline) -> Findings:
        raise NotImplementedError

    def plan(self, study: Study, pipeline: Pipeline) -> list[Task]:
        return [WholeAnalysis(self)]

    def summarise(
        self, study: Study, pipeline: Pipeline, outputs: list[tuple[Any, Any]]
    ) -> Findings:
        """`outputs` pairs each planned task with what it returned, in the plan's order."""
        return Findings(**outputs[0][1])


@dataclass
class WholeAnalysis(Task):
    analysis: Analysis

    @property
    def identity(self) -> str:
        cls = type(self.analysis)
        return canonical([cls.__module__, cls.__qualname__, vars(self.analysis)])

    def memory(self, study: Study, pipeline: Pipeline) -> int:
        return max(super().memory(study, pipeline), self.analysis.memory(study, pipeline))

    def run(self, study: Study, pipeline: Pipeline, shared: dict) -> Any:
        return vars(self.analysis.run(study, pipeline))
