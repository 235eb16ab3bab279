from dataclasses import field
from typing import ClassVar

import numpy as np
import pandas as pd

from decodekit import Findings, Problem, Scored, Study, plugin
from decodekit.plugins._citations import BERNARDI
from decodekit.plugins.analyses._dichotomies import Columns, Dichotomies
from decodekit.tools import long_table

DIMENSIONALITY = "shattering_dimensionality"


@plugin
class Shattering(Dichotomies):
    """How well each half of the conditions can be told from the other, and the mean of that.

    conditions: the trial columns to cross. Every condition counts equally.
    """

    conditions: Columns = field()

    citation = BERNARDI
    greater_is_better: ClassVar[dict[str, bool]] = {DIMENSIONALITY: True}

    def problems(self, study: Study) -> list[Problem]:
        return self.halvings(study, self.conditions, hold_out=False)

    def conclude(self, study: Study, findings: Findings, problems: list[Scored]) -> Findings:
        summary = findings.summary
        lines = summary[summary["metric"] == "accuracy"]
        levels = [name for name in ("mean", "chance", "null_mean") if name in lines]
        means = {n: np.nanmean(lines[n].to_numpy().reshape(len(problems), -1), 0) for n in levels}
        overall = long_table([study.time_columns(self.windows(study))], means)
        overall = overall.assign(dichotomy="all", metric=DIMENSIONALITY)
        findings.summary = pd.concat([summary, overall], ignore_index=True)
        return self.with_sides(study, self.conditions, findings)
