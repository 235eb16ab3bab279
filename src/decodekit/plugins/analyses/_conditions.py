"""The keys of analyses that may train on one condition and test on another."""

from typing import Any, Literal

from decodekit import CrossValidated, Problem, Study, plugin


@plugin
class AcrossConditions(CrossValidated):
    """Cross-validates as usual, unless `train` and `test` are given.

    train, test: trial filters, as under `dataset.trials`, that share no trial.
    adapt: `offset` refits the class offsets, cross-validated within the test trials.
    """

    train: dict[str, Any] | None = None
    test: dict[str, Any] | None = None
    adapt: Literal["none", "offset"] = "none"

    def problem(self, study: Study, within: dict[str, Any] | None = None) -> Problem:
        adapt = self.adapt == "offset"
        return study.problem(within=within, train=self.train, test=self.test, adapt=adapt)

    def problems(self, study: Study) -> list[Problem]:
        return [self.problem(study)]
