"""The contract of an analysis plugin: it plans tasks, and turns their outputs into tables."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from decodekit.core.basics.fingerprint import canonical
from decodekit.core.basics.frames import with_text
from decodekit.core.data.info import TargetKind
from decodekit.core.evaluation.pipeline import Pipeline
from decodekit.core.evaluation.study import Study
from decodekit.core.results.plot import Plot
from decodekit.errors import DecodekitError, listing

_TABLE_NAME = re.compile(r'[^\x00-\x1f/\\:*?"<>|]{1,100}')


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

    def checked(self) -> "Findings":
        """With columns named by text. Raises an error if it could not be written and read back."""
        tables = {name: _checked(table, name) for name, table in self.tables.items()}
        if odd := [name for name in tables if not _TABLE_NAME.fullmatch(str(name))]:
            raise DecodekitError(f"the table name {odd[0]!r} cannot be the name of a file")
        summary = _checked(self.summary, "summary")
        if not {"metric", "mean"} <= set(summary):
            raise DecodekitError(f"a summary needs `metric` and `mean`, but has {listing(summary)}")
        if summary["mean"].dtype.kind not in "biuf":
            raise DecodekitError(f"a summary's `mean` must be numbers: {listing(summary['mean'])}")
        scores = None if self.scores is None else _checked(self.scores, "scores")
        predictions = (
            None if self.predictions is None else _checked(self.predictions, "predictions")
        )
        return Findings(summary, scores, predictions, {str(k): v for k, v in tables.items()})


def _checked(table: Any, name: str) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        raise DecodekitError(f"the table {name} is a {type(table).__name__}, not a DataFrame")
    names = table.columns.tolist()
    if len(set(map(str, names))) < len(names):
        raise DecodekitError(f"the table {name} has two columns of one name: {listing(names)}")
    if not all(isinstance(one, str) for one in names):
        table = table.set_axis(list(map(str, names)), axis=1)
    return with_text(table)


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
    def fit_identity(self) -> str:
        """Equal for tasks that fit the same stages before the decoder, and so can share them."""
        return self.identity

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
    # The kinds of target that it works with, of "classes", "values" and "series".
    targets: ClassVar[tuple[TargetKind, ...]] = ("classes",)
    citation: ClassVar[str] = ""
    # Its summary's own columns along which results are drawn, each with its label. The columns of
    # `study.time_columns` are known already.
    axes: ClassVar[dict[str, str]] = {}
    # Whether the report draws what follows from the axes, besides `figures`.
    generic_figures: ClassVar[bool] = True
    # By name, for metrics of its own that have a `chance`. Others are tested in both directions.
    greater_is_better: ClassVar[dict[str, bool]] = {}

    def check(self, study: Study, pipeline: Pipeline) -> None:
        """Raise `Unsuitable` to skip this row before anything is fitted."""
        pipeline.check(study.info(study.whole))

    def notes(self, study: Study, pipeline: Pipeline) -> list[str]:
        """What a reader of this row's results should know."""
        return []

    def memory(self, study: Study, pipeline: Pipeline) -> int:
        """About the most bytes that `run` takes, besides the study and the fits of the stages."""
        return 2 * study.size(study.whole).bytes

    def own_stages(self) -> list[tuple[str, str]]:
        """The kind and name of each stage that it fits besides the row's, so that edits count."""
        return []

    def own_decoder(self) -> Any:
        """An unfitted decoder to end every pipeline, where it does not use the spec's."""
        return None

    def run(self, study: Study, pipeline: Pipeline) -> Findings:
        raise NotImplementedError

    def plan(self, study: Study, pipeline: Pipeline) -> list[Task]:
        return [WholeAnalysis(self)]

    def summarise(
        self, study: Study, pipeline: Pipeline, outputs: list[tuple[Any, Any]]
    ) -> Findings:
        """`outputs` pairs each planned task with what it returned, in the plan's order."""
        return Findings(**outputs[0][1])

    @classmethod
    def figures(cls, results: Any) -> Iterable[Plot]:
        """Its own figures, from `dk.Results` that hold only the lines of this type of analysis."""
        return ()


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
