from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from decodekit import DecodekitError, Findings, Plot, Problem, Results, Scored, Study, plugin
from decodekit.plugins._citations import BERNARDI
from decodekit.plugins.analyses._dichotomies import Columns, Dichotomies
from decodekit.tools import long_table

QUANTILES = {"low": 0.025, "median": 0.5, "high": 0.975}


@plugin
class Ccgp(Dichotomies):
    """Cross-condition generalisation: trains on all conditions but one, and tests on that.

    Every condition, and every class in it, counts equally. With `permutations`, a score must beat
    both a random geometry and permuted labels.

    across: the trial column, or the columns to cross, whose values are held out in turn.
    conditions: in place of `across` and the label, columns to cross and to halve in every way.
    keep_selectivity: a stricter random geometry, in which each channel stays as selective as it is.
    """

    across: str | Columns | None = None
    conditions: Columns | None = None
    keep_selectivity: bool = False

    citation = BERNARDI

    def problems(self, study: Study) -> list[Problem]:
        if bool(self.across) == bool(self.conditions):
            raise DecodekitError("give `across`, or else `conditions`")
        if self.conditions:
            problems = self.halvings(study, self.conditions, hold_out=True)
        else:
            columns = [self.across] if isinstance(self.across, str) else self.across or []
            problems = [study.balanced_problem(study.conditions(columns, "across"), hold_out=True)]
        return [replace(one, keeps_selectivity=self.keep_selectivity) for one in problems]

    def nulls_in_words(self) -> list[str]:
        return [
            "CCGP had to exceed each of its nulls, in which the held-out condition's class means "
            "were given a random direction, its labels were permuted or, if there were at least "
            "1,000 ways to, its classes were renamed. Nothing was refitted, and the nulls' "
            "variance was doubled because conditions train each other's decoders."
        ]

    def conclude(self, study: Study, findings: Findings, problems: list[Scored]) -> Findings:
        times = study.time_columns(self.windows(study))
        held_out = [_by_condition(one, times).assign(**one.problem.names) for one in problems]
        findings.tables["ccgp"] = pd.concat(held_out, ignore_index=True)
        nulls = [
            _spread(null[:, 0, :, one.primary], times).assign(
                **one.problem.names, null=name, metric=one.metrics[one.primary]
            )
            for one in problems
            for name, null in one.nulls.items()
        ]
        if nulls:
            findings.tables["ccgp_nulls"] = pd.concat(nulls, ignore_index=True)
        return self.with_sides(study, self.conditions, findings) if self.conditions else findings

    @classmethod
    def figures(cls, results: Results) -> Iterator[Plot]:
        from decodekit.plugins.analyses._figures import ccgp

        yield from ccgp.draw(results)


def _by_condition(scored: Scored, times: dict) -> pd.DataFrame:
    target, accuracies = scored.problem.target, []
    for one in scored.predictions:
        truth, contexts = target.encoded[None, one.rows], target.contexts[one.rows]
        right = (one.values[:, 0] == truth) * target.equal_weights(truth, one.rows)
        present = np.unique(contexts)
        accuracies.append(len(present) * right @ (contexts[:, None] == present))
    held_out = {"held_out": target.context_names[present]}
    return long_table([times, held_out], {"accuracy": np.mean(accuracies, axis=0)})


def _spread(null: np.ndarray, times: dict) -> pd.DataFrame:
    quantiles = np.quantile(null, list(QUANTILES.values()), axis=1)
    return long_table([times], dict(zip(QUANTILES, quantiles, strict=True)))
