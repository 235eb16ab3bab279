"""The keys of analyses that may train on one condition and test on another."""

from functools import cached_property
from typing import Any, Literal

from decodekit.core.decoding import CrossValidated
from decodekit.core.estimators import ScoringDecoder
from decodekit.core.evaluation.splits import Splitter
from decodekit.core.evaluation.transfer import TransferSplitter
from decodekit.core.parameters import plugin
from decodekit.core.pipeline import Pipeline
from decodekit.core.study import Study
from decodekit.errors import DecodekitError, Unsuitable


@plugin
class AcrossConditions(CrossValidated):
    """Cross-validates as usual, unless `train` and `test` are given.

    train, test: trial filters, as under `dataset.trials`, that share no trial.
    adapt: `offset` refits the class offsets, cross-validated within the test trials.
    """

    train: dict[str, Any] | None = None
    test: dict[str, Any] | None = None
    adapt: Literal["none", "offset"] = "none"

    @cached_property
    def _splitters(self) -> dict[Study, Splitter]:
        return {}

    def splitter(self, study: Study) -> Splitter:
        if self.train and self.test:
            if study not in self._splitters:
                adapts = self.adapt == "offset"
                self._splitters[study] = TransferSplitter(study, self.train, self.test, adapts)
            return self._splitters[study]
        if self.train or self.test or self.adapt != "none":
            raise DecodekitError("give both `train` and `test`")
        return study.splitter

    def check(self, study: Study, pipeline: Pipeline) -> None:
        super().check(study, pipeline)
        assert pipeline.decoder
        if self.adapt == "offset" and not isinstance(pipeline.decoder.example, ScoringDecoder):
            raise Unsuitable(f"{pipeline.decoder.label} has no class offsets to refit")
