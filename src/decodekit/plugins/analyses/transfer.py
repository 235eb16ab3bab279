from collections.abc import Iterator
from itertools import product

from decodekit import DecodekitError, Decoding, Plot, Problem, Results, Study, Unsuitable, plugin
from decodekit.plugins.analyses._conditions import AcrossConditions
from decodekit.tools import spelled

MOST_CONDITIONS = 30


@plugin
class Transfer(AcrossConditions, Decoding):
    """Trains on some trials and tests on others: across contrast, position or day.

    across: in place of `train` and `test`, a trial column. Each of its values is trained on, and
        tested on every other; on itself it is cross-validated.
    """

    across: str | None = None

    targets = ("classes", "values", "series")

    def problems(self, study: Study) -> list[Problem]:
        if bool(self.across) == bool(self.train or self.test):
            raise DecodekitError("give `train` and `test`, or else `across`")
        if not self.across:
            return super().problems(study)
        values = sorted(study.conditions([self.across], "across")[self.across].unique().tolist())
        if not 1 < len(values) <= MOST_CONDITIONS:
            raise Unsuitable(
                f"`across` needs 2 to {MOST_CONDITIONS} values, and {self.across} has {len(values)}"
            )
        return [
            self._between(study, train, test).named(train=spelled(train), test=spelled(test))
            for train, test in product(values, repeat=2)
        ]

    def _between(self, study: Study, train: object, test: object) -> Problem:
        trained, tested = ({str(self.across): value} for value in (train, test))
        if train == test:
            return study.problem(within=trained)
        return study.problem(train=trained, test=tested, adapt=self.adapt == "offset")

    @classmethod
    def figures(cls, results: Results) -> Iterator[Plot]:
        from decodekit.plugins.analyses._figures import (
            circular_errors,
            confusion,
            estimates,
            transfer_matrix,
        )

        labels = results.summary.groupby("analysis", sort=False)
        whole = [
            label for label, lines in labels if "train" in lines and lines["train"].notna().any()
        ]
        yield from transfer_matrix.draw(results, whole)
        if single := [label for label, _ in labels if label not in whole]:
            for module in (estimates, circular_errors, confusion):
                yield from module.draw(results.of(*single))
