"""The base of analyses that cross-validate a decoder in one or more windows."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from decodekit.core.analysis import Analysis, Findings, Task
from decodekit.core.evaluation.blocking import null_blocks, observed_blocks
from decodekit.core.evaluation.passes import null_scores, passes
from decodekit.core.evaluation.significance import ALPHA
from decodekit.core.evaluation.splits import Splitter
from decodekit.core.evaluation.tabulation import Tabulation
from decodekit.core.parameters import plugin
from decodekit.core.pipeline import Pipeline
from decodekit.core.study import Study, Window
from decodekit.errors import Unsuitable


class CrossValidated(Analysis):
    """Plans the fits. A subclass says where, and summarises `passes(outputs)`."""

    uses_decoder = True
    # Keep each test trial's class scores and estimated angle, where the decoder gives them.
    keeps_scores: ClassVar[bool] = False

    def windows(self, study: Study) -> list[Window]:
        """The windows to train in."""
        return [study.whole]

    def test_windows(self, study: Study) -> tuple[Window, ...]:
        """The windows to test every decoder in; none means its own."""
        return ()

    def splitter(self, study: Study) -> Splitter:
        return study.splitter

    def block_options(self, study: Study) -> dict[str, Any]:
        return {"test_windows": self.test_windows(study), "keep_scores": self.keeps_scores}

    def check(self, study: Study, pipeline: Pipeline) -> None:
        for window in {stop - start: (start, stop) for start, stop in self.windows(study)}.values():
            pipeline.check(study.info(window))
        if pipeline.uses_test_labels:
            sizes = [np.bincount(study.codes[f.test]) for f in self.splitter(study).splits[0].folds]
            if np.median(np.concatenate([size[size > 0] for size in sizes])) < 2:
                raise Unsuitable(
                    "a test fold has one trial of a class, so shuffling it would change nothing; "
                    "use fewer folds"
                )

    def notes(self, study: Study, pipeline: Pipeline) -> list[str]:
        return self.splitter(study).notes

    def plan(self, study: Study, pipeline: Pipeline) -> list[Task]:
        where = study, pipeline, self.splitter(study), self.windows(study)
        return list(observed_blocks(*where, **self.block_options(study)))


@plugin
class Decoding(CrossValidated):
    """Accuracy, with a permutation test on request.

    permutations: how many times to permute the labels; 0 gives no p values.
    correction: for testing many windows: `max` by the maximum statistic, `cluster` by cluster mass.
    """

    permutations: Annotated[int, Field(ge=0, le=100_000)] = 0
    correction: Literal["max", "cluster"] = "max"

    def plan(self, study: Study, pipeline: Pipeline) -> list[Task]:
        tasks = super().plan(study, pipeline)
        if self.permutations:
            where = study, pipeline, self.splitter(study), self.windows(study)
            tasks += null_blocks(*where, self.permutations, self.test_windows(study))
        return tasks

    def notes(self, study: Study, pipeline: Pipeline) -> list[str]:
        notes = super().notes(study, pipeline)
        if self.permutations and 1 / (self.permutations + 1) > ALPHA:
            return [*notes, f"With {self.permutations} permutations, p cannot reach {ALPHA}."]
        return notes

    def summarise(self, study: Study, pipeline: Pipeline, outputs: list) -> Findings:
        windows, test_windows = self.windows(study), self.test_windows(study)
        scored, null = Tabulation(study, passes(outputs), windows, test_windows), None
        if self.permutations:
            n_windows, n_tested, n_metrics = scored.mean.shape
            null = null_scores(outputs, (n_windows, n_tested, self.permutations, n_metrics))
        findings = Findings(scored.summary(null, self.correction), scored.scores())
        findings.tables = scored.details(outputs)
        if not test_windows:
            findings.predictions = scored.predictions()
        if windows == [study.whole]:
            findings.tables["confusion"] = scored.confusion()
        return findings
