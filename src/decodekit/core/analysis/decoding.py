"""The base of analyses that score a decoder by the spec's metrics."""

from collections import defaultdict
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from decodekit.core.analysis.analysis import Findings, Task
from decodekit.core.analysis.assembly import Outputs, by_problem, null_scores, out_of_fold
from decodekit.core.analysis.block import Demands
from decodekit.core.analysis.cross_validated import CrossValidated
from decodekit.core.analysis.details import detail_tables
from decodekit.core.analysis.latency import latency
from decodekit.core.analysis.significance import ALPHA
from decodekit.core.analysis.tabulation import Tabulation
from decodekit.core.basics.frames import prefixed, stacked
from decodekit.core.basics.parameters import plugin
from decodekit.core.data.info import TargetKind
from decodekit.core.evaluation.pipeline import Pipeline
from decodekit.core.evaluation.problem import Problem
from decodekit.core.evaluation.scoring import Scorer
from decodekit.core.evaluation.study import Study
from decodekit.core.splitting.notes import notes_on_null
from decodekit.core.splitting.nulls import is_thinned
from decodekit.errors import Unsuitable


@plugin
class Decoding(CrossValidated):
    """Scores in each window, with a permutation test on request.

    permutations: how many times to permute the labels, or to shift a smooth target in time;
        0 gives no p values.
    correction: for testing many windows: `max` by the maximum statistic, `cluster` by cluster mass.
    evidence: save each trial's out-of-fold class scores and probabilities, in every window.
    """

    permutations: Annotated[int, Field(ge=0, le=100_000)] = 0
    correction: Literal["max", "cluster"] = "max"
    evidence: bool = False

    targets: ClassVar[tuple[TargetKind, ...]] = ("classes", "values")
    # Its windows follow each other in time, so it gets the table `latency`.
    finds_onset: ClassVar[bool] = False

    def keeps_weights(self, study: Study) -> bool:
        """Whether linear decoders give the tables `weights` and `patterns`."""
        return False

    def scorer(self, study: Study, pipeline: Pipeline) -> Scorer:
        return self._scorer(study, pipeline, study.metrics)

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
        if self.permutations and 1 / (self.permutations + 1) > ALPHA:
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
                tasks += blocking.permuted(number, problem, self.permutations)
        return tasks

    def summarise(self, study: Study, pipeline: Pipeline, outputs: list) -> Findings:
        problems, demands = self.posed(study), self._demands(study, pipeline)
        tables = defaultdict(list)
        stage_tables = defaultdict(list)
        for problem, own in zip(problems, by_problem(outputs, len(problems)), strict=True):
            fitted = [(block, block.details_in(out)) for block, out in own if block.has_details]
            details, of_stages = detail_tables(study, fitted)
            for name, table in (self._tables(study, problem, demands, own) | details).items():
                tables[name].append(prefixed(table, problem.names))
            for name, table in of_stages.items():
                stage_tables[name].append(prefixed(table, problem.names))
        whole = {name: stacked(parts) for name, parts in tables.items()}
        main = whole.pop("summary"), whole.pop("scores"), whole.pop("predictions", None)
        for name, parts in stage_tables.items():
            whole[f"stage_{name}" if name in whole else name] = stacked(parts)
        return Findings(*main, whole)

    def _tables(
        self, study: Study, problem: Problem, demands: Demands, outputs: Outputs
    ) -> dict[str, pd.DataFrame]:
        windows, null = self.windows(study), None
        scored = Tabulation(study, out_of_fold(outputs, study.target), windows, demands)
        score = partial(demands.scorer.mean_against, target=study.target)
        null_mean = self.null_mean(study, problem, scored.predictions, score)
        further: dict[str, Any] = scored.levels(problem, null_mean)
        if self._is_tested(problem):
            n_windows, n_tested, n_metrics = scored.mean.shape
            null = null_scores(outputs, (n_windows, n_tested, self.permutations, n_metrics))
            if is_thinned(problem.splitter, self.permutations):
                null += scored.by_luck()[:, :, None]
            further |= scored.tests(null, self.correction)
        elif self.permutations:
            further |= {"p": np.nan, "p_corrected": np.nan}
        tables = {"summary": scored.summary(further), "scores": scored.scores()}
        if not demands.test_windows:
            tables["predictions"] = scored.predicted()
        if demands.evidence:
            tables["evidence"] = scored.evidence()
        if windows == [study.whole] and not study.target.is_continuous:
            tables["confusion"] = scored.confusion()
        if self.finds_onset:
            why_not = (
                "drift may explain it" if problem.splitter.confound else "needs `permutations`"
            )
            p = why_not if null is None else scored.tests(null, "max")["p_corrected"].ravel()
            tables["latency"] = latency(tables["summary"], demands.scorer, p)
        return tables

    def _is_tested(self, problem: Problem) -> bool:
        return self.permutations > 0 and not problem.splitter.confound

    def _demands(self, study: Study, pipeline: Pipeline) -> Demands:
        scorer, given = self.scorer(study, pipeline), self._given_outputs(study, pipeline)
        evidence = self.evidence and "scores" in given
        outputs = given if evidence else given & scorer.outputs
        test_windows = tuple(self.test_windows(study))
        return Demands(scorer, test_windows, outputs, self.keeps_weights(study), evidence)
