"""The base of analyses that score a decoder by the spec's metrics."""

from collections import defaultdict
from functools import cache, cached_property, partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from decodekit.core.analysis.analysis import Findings, Task
from decodekit.core.analysis.assembly import by_problem, out_of_fold
from decodekit.core.analysis.block import Demands
from decodekit.core.analysis.cross_validated import CrossValidated
from decodekit.core.analysis.details import detail_tables
from decodekit.core.analysis.latency import latency
from decodekit.core.analysis.scored import Scored, tested_together
from decodekit.core.analysis.significance import ALPHA
from decodekit.core.analysis.tabulation import Tabulation
from decodekit.core.basics.frames import prefixed, stacked
from decodekit.core.basics.parameters import plugin
from decodekit.core.data.info import TargetKind
from decodekit.core.evaluation.pipeline import Pipeline
from decodekit.core.evaluation.problem import Problem
from decodekit.core.evaluation.scoring import Metrics, Scorer
from decodekit.core.evaluation.study import Study
from decodekit.core.splitting.holding_out import HoldOutSplitter
from decodekit.core.splitting.notes import notes_on_null
from decodekit.core.stages.metric import Metric
from decodekit.errors import Unsuitable


@plugin
class Decoding(CrossValidated):
    """Scores in each window, with a permutation test on request.

    permutations: how many times to permute the labels, or to shift a smooth target in time;
        0 gives no p values.
    correction: for testing many windows: `max` by the maximum statistic, `cluster` by cluster mass.
    two_sided: a score below chance can be significant too, as on error trials.
    evidence: save each trial's out-of-fold class scores and probabilities, in every window.
    """

    permutations: Annotated[int, Field(ge=0, le=100_000)] = 0
    correction: Literal["max", "cluster"] = "max"
    two_sided: bool = False
    evidence: bool = False

    targets: ClassVar[tuple[TargetKind, ...]] = ("classes", "values")
    # Its windows follow each other in time, so it gets the table `latency`.
    finds_onset: ClassVar[bool] = False
    # It gets the tables `predictions` and `confusion`.
    lists_predictions: ClassVar[bool] = True
    # A name and a `Metric` to score by, in place of the spec's.
    own_metric: ClassVar[tuple[str, type[Metric]] | None] = None
    weighs_cells: ClassVar[bool] = True

    def keeps_weights(self, study: Study) -> bool:
        """Whether linear decoders give the tables `weights` and `patterns`."""
        return False

    def scorer(self, study: Study, pipeline: Pipeline) -> Scorer:
        return self._scorer(study, pipeline, self._own_metrics or study.metrics)

    def nulls_in_words(self) -> list[str]:
        """A sentence for the methods on each of its nulls. An empty one stands for the usual."""
        return [""] * bool(self.permutations)

    def conclude(self, study: Study, findings: Findings, problems: list[Scored]) -> Findings:
        """A chance to add to a row's findings, from all of its problems."""
        return findings

    def check(self, study: Study, pipeline: Pipeline) -> None:
        super().check(study, pipeline)
        for splitter in self.splitters(study) if self.permutations else ():
            if splitter.confound and splitter.timeline.is_certain and not splitter.pace:
                raise Unsuitable(
                    f"{splitter.confound}, so slow drift cannot be told from the label, and no "
                    "permutation test is valid. If the order of the trials does not matter, set "
                    "`dataset.ordered: false`",
                    key="permutations",
                )

    def notes(self, study: Study, pipeline: Pipeline) -> list[str]:
        notes = super().notes(study, pipeline) + self.scorer(study, pipeline).notes
        if self.permutations and (1 + self.two_sided) / (self.permutations + 1) > ALPHA:
            notes.append(f"With {self.permutations} permutations, p cannot reach {ALPHA}.")
        for problem in filter(self._is_tested, self.posed(study)):
            notes += notes_on_null(problem.splitter, self.permutations)
        if self.evidence and not self._demands(study, pipeline).evidence:
            decoder = pipeline.columns["decoder"]
            notes.append(f"There is no evidence of {decoder}, which gives no class scores.")
        return notes

    def plan(self, study: Study, pipeline: Pipeline) -> list[Task]:
        blocking, problems = self._blocking(study, pipeline), self.posed(study)
        tasks = blocking.observed(problems)
        for number, problem in enumerate(problems):
            if self._is_tested(problem):
                holds_out = isinstance(problem.splitter, HoldOutSplitter)
                null = blocking.turned if holds_out else blocking.permuted
                tasks += null(number, problem, self.permutations)
            if problem.rivals is not None:
                tasks += blocking.rivalled(number, problem)
        return tasks

    def summarise(self, study: Study, pipeline: Pipeline, outputs: list) -> Findings:
        problems, demands = self.posed(study), self._demands(study, pipeline)
        windows, parts = self.windows(study), by_problem(outputs, len(problems))
        found = [
            Tabulation(
                study.with_target(one.target), out_of_fold(own, one.target), windows, demands
            )
            for one, own in zip(problems, parts, strict=True)
        ]
        scored = list(map(Scored.of, problems, found, parts))
        test = cache(
            partial(tested_together, scored, demands.scorer.signs, two_sided=self.two_sided)
        )
        tables: dict[str, list] = defaultdict(list)
        stage_tables: dict[str, list] = defaultdict(list)
        for i, (problem, own) in enumerate(zip(problems, parts, strict=True)):
            fitted = [(block, block.details_in(out)) for block, out in own if block.has_details]
            details, of_stages = detail_tables(found[i].study, fitted)
            details |= self._tables(problem, found[i], demands, test(self.correction)[i])
            if self.finds_onset:
                by_maximum = (
                    test("max")[i, 1].ravel() if scored[i].nulls else _why_untested(problem)
                )
                details["latency"] = latency(
                    details["summary"], demands.scorer, by_maximum, two_sided=self.two_sided
                )
            for gathered, new in ((tables, details), (stage_tables, of_stages)):
                for name, table in new.items():
                    gathered[name].append(prefixed(table, problem.names))
        whole = {name: stacked(some) for name, some in tables.items()}
        main = whole.pop("summary"), whole.pop("scores"), whole.pop("predictions", None)
        for name, some in stage_tables.items():
            whole[f"stage_{name}" if name in whole else name] = stacked(some)
        return self.conclude(study, Findings(*main, whole), scored)

    def _tables(
        self, problem: Problem, found: Tabulation, demands: Demands, p: np.ndarray
    ) -> dict[str, pd.DataFrame]:
        study, score = found.study, partial(demands.scorer.mean_against, target=problem.target)
        null_mean = self.null_mean(study, problem, found.predictions, score)
        further: dict[str, Any] = found.levels(problem, null_mean)
        if self.permutations:
            further |= {"p": p[0], "p_corrected": p[1]}
        tables = {"summary": found.summary(further), "scores": found.scores()}
        if self.lists_predictions and not demands.test_windows:
            tables["predictions"] = found.predicted()
        if demands.evidence:
            tables["evidence"] = found.evidence()
        is_one_window = self.windows(study) == [study.whole]
        if self.lists_predictions and is_one_window and not study.target.is_continuous:
            tables["confusion"] = found.confusion()
        return tables

    @cached_property
    def _own_metrics(self) -> Metrics | None:
        return self.own_metric and Metrics.only(*self.own_metric)

    @property
    def _wants_null_mean(self) -> bool:
        return self.two_sided  # a decoder that guesses may well score below `chance`

    def _is_tested(self, problem: Problem) -> bool:
        return self.permutations > 0 and not problem.splitter.confound

    def _demands(self, study: Study, pipeline: Pipeline) -> Demands:
        scorer, given = self.scorer(study, pipeline), self._given_outputs(study, pipeline)
        evidence = self.evidence and "scores" in given
        outputs = given if evidence else given & scorer.outputs
        test_windows = tuple(self.test_windows(study))
        return Demands(scorer, test_windows, outputs, self.keeps_weights(study), evidence)


def _why_untested(problem: Problem) -> str:
    return "drift may explain it" if problem.splitter.confound else "needs `permutations`"
