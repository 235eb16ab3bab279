"""The base of analyses that cross-validate a decoder."""

from collections.abc import Hashable
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from decodekit.core.analysis.analysis import Analysis, Findings, Task
from decodekit.core.analysis.assembly import by_problem, out_of_fold
from decodekit.core.analysis.block import Demands
from decodekit.core.analysis.blocking import Blocking
from decodekit.core.analysis.drift_level import Score, against_neighbours
from decodekit.core.data.prediction import Output, Prediction
from decodekit.core.evaluation.pipeline import Pipeline
from decodekit.core.evaluation.problem import Problem
from decodekit.core.evaluation.scoring import Metrics, Scorer
from decodekit.core.evaluation.study import Study, Window
from decodekit.core.splitting.folds import Split
from decodekit.core.splitting.notes import notes_on
from decodekit.core.splitting.nulls import exchange_for
from decodekit.core.splitting.rotation import Rotation
from decodekit.core.splitting.splitter import Splitter
from decodekit.errors import Unsuitable


class CrossValidated(Analysis):
    """Plans the fits. A subclass says what is decoded and where, and writes `tabulate`."""

    uses_decoder = True
    # Its scores heed the contexts of `problem.target`. If not, `cv.balance` with columns skips it.
    weighs_cells: ClassVar[bool] = False

    def problems(self, study: Study) -> list[Problem]:
        """What to decode, and in which folds."""
        return [study.problem()]

    def windows(self, study: Study) -> list[Window]:
        """The windows to train in."""
        return [study.whole]

    def test_windows(self, study: Study) -> list[Window]:
        """The windows to test every decoder in; none means its own."""
        return []

    def outputs(self) -> tuple[str, ...]:
        """Which of `scores`, `probabilities` and `angles` to keep, where the decoder gives them."""
        return ()

    def tabulate(
        self, study: Study, pipeline: Pipeline, predictions: list[list[Prediction]]
    ) -> Findings:
        """For each problem, a stack for each repeat and draw: windows x test windows x trials."""
        raise NotImplementedError

    def check(self, study: Study, pipeline: Pipeline) -> None:
        for window in {stop - start: (start, stop) for start, stop in self.windows(study)}.values():
            pipeline.check(study.info(window))
        assert pipeline.decoder
        if study.cv.balanced_columns and not self.weighs_cells:
            raise Unsuitable("its scores cannot count the cells of `cv.balance` equally")
        folds = [fold for split in self._first_splits(study) for fold in split.folds]
        if any(fold.adapt for fold in folds) and not pipeline.decoder.example.gives_scores:
            raise Unsuitable(f"{pipeline.decoder.label} has no class offsets to refit")
        if pipeline.uses_test_labels:
            sizes = np.concatenate([np.bincount(study.target.strata[f.test]) for f in folds])
            if np.median(sizes[sizes > 0]) < 2:
                raise Unsuitable(
                    "a test fold has one trial of a class, so shuffling it would change nothing; "
                    "use fewer folds"
                )

    def notes(self, study: Study, pipeline: Pipeline) -> list[str]:
        return [note for splitter in self.splitters(study) for note in notes_on(splitter)]

    def plan(self, study: Study, pipeline: Pipeline) -> list[Task]:
        return self._blocking(study, pipeline).observed(self.posed(study))

    def summarise(self, study: Study, pipeline: Pipeline, outputs: list) -> Findings:
        problems = self.posed(study)
        parts = zip(by_problem(outputs, len(problems)), problems, strict=True)
        predictions = [out_of_fold(part, problem.target) for part, problem in parts]
        if "probabilities" in self.outputs():
            predictions = [[one.with_probabilities() for one in some] for some in predictions]
        return self.tabulate(study, pipeline, predictions)

    def splitters(self, study: Study) -> list[Splitter]:
        """Of its problems, each once."""
        return list(dict.fromkeys(problem.splitter for problem in self.posed(study)))

    def posed(self, study: Study) -> list[Problem]:
        """`problems`, the same for all rows, so that their folds and permutations are made once."""
        if study not in self._made:
            self._made[study] = self.problems(study)
        return self._made[study]

    def null_mean(
        self, study: Study, problem: Problem, predictions: list[Prediction], score: Score
    ) -> np.ndarray | None:
        """What drift alone scores; None where it cannot matter."""
        splitter = problem.splitter
        may_matter = splitter.schedule.is_clustered or study.needs_null or self._wants_null_mean
        if splitter.confound or not may_matter:
            return None
        if splitter not in self._made:
            null_for: Any = Rotation.of if splitter.shifts else partial(exchange_for, count=1)
            self._made[splitter] = {s.repeat: null_for(splitter, s) for s in splitter.splits}
        exchanges = self._made[splitter]
        if problem.rows is not None:
            exchanges = {repeat: one.among(problem.rows) for repeat, one in exchanges.items()}
        return against_neighbours(predictions, score, problem.target, exchanges)

    @property
    def _wants_null_mean(self) -> bool:
        return False

    @cached_property
    def _made(self) -> dict[Hashable, Any]:
        return {}

    def _first_splits(self, study: Study) -> list[Split]:
        return [splitter.splits[0] for splitter in self.splitters(study)]

    def _given_outputs(self, study: Study, pipeline: Pipeline) -> frozenset[Output]:
        assert pipeline.decoder
        adapts = any(split.folds[0].adapt for split in self._first_splits(study))
        if adapts and not pipeline.decoder.example.is_likelihood:  # its own would ignore offsets
            return pipeline.given_outputs - {"probabilities"}
        return pipeline.given_outputs

    def _scorer(self, study: Study, pipeline: Pipeline, metrics: Metrics) -> Scorer:
        given = self._given_outputs(study, pipeline)
        if (key := (study, given, metrics)) not in self._made:
            target, splitters = self.posed(study)[0].target, self.splitters(study)
            alike = [s for s in splitters if np.array_equal(s.target.strata, target.strata)]
            self._made[key] = metrics.scorer(target, given, [one.splits[0] for one in alike])
        return self._made[key]

    def _demands(self, study: Study, pipeline: Pipeline) -> Demands:
        """It scores for itself, so the spec's metrics serve only to tune."""
        metrics = study.metrics if pipeline.is_tuned else Metrics(study.metrics.defaults)
        outputs = self._given_outputs(study, pipeline) & set(self.outputs())
        if "probabilities" in outputs:  # a likelihood's are made from its scores
            outputs |= {"scores"}
        scorer = self._scorer(study, pipeline, metrics)
        return Demands(scorer, tuple(self.test_windows(study)), outputs)

    def _blocking(self, study: Study, pipeline: Pipeline) -> Blocking:
        return Blocking(study, pipeline, self.windows(study), self._demands(study, pipeline))
