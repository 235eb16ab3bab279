"""What the analyses of noise structure share."""

from typing import Any

import numpy as np
import pandas as pd

from decodekit import Analysis, Findings, HeldOut, Pipeline, Study, Unsuitable
from decodekit.tools import widened_by_draws

STATISTICS = ("mean", "sd", "chance", "ci_low", "ci_high")


class NoiseAnalysis(Analysis):
    """Measures simultaneous trials whose labels no stage has seen, once per random draw."""

    generic_figures = False

    def check(self, study: Study, pipeline: Pipeline) -> None:
        if not study.trials.simultaneous:
            raise Unsuitable(
                "noise correlations need simultaneously recorded channels, not a pseudo-population"
            )
        super().check(study, pipeline)

    def measure(self, study: Study, pipeline: Pipeline, held: HeldOut) -> Findings:
        raise NotImplementedError

    def run(self, study: Study, pipeline: Pipeline) -> Findings:
        """With a random selector, the summary is over its draws; tables show the first."""
        draws = (
            self.measure(study, pipeline, study.held_out(pipeline, d))
            for d in range(pipeline.draws)
        )
        found = next(draws)
        if pipeline.draws > 1:
            summary = pd.concat([found.summary, *(other.summary for other in draws)])
            axes = [name for name in summary if name not in STATISTICS]
            groups = summary.groupby(axes, sort=False, dropna=False)
            found.summary = groups.mean().assign(sd=groups["mean"].std()).reset_index()
            if "ci_low" in summary:
                limits = found.summary[["ci_low", "ci_high"]].to_numpy()
                found.summary[["ci_low", "ci_high"]] = [
                    widened_by_draws(own, means.mean(), means.dropna())
                    for own, (_, means) in zip(limits, groups["mean"], strict=True)
                ]
        return found


def result(metric: str, values: Any, **more: Any) -> dict[str, Any]:
    """A summary row: the mean and SD of the values that are not NaN."""
    values = pd.Series(np.ravel(values), dtype=float).dropna()
    sd = values.std() if len(values) > 1 else np.nan
    return more | {"metric": metric, "mean": values.mean(), "sd": sd}


def stacked_by(column: str, tables: dict[Any, pd.DataFrame]) -> pd.DataFrame:
    """One table, with the keys as its first column."""
    return pd.concat(tables, names=[column]).reset_index(column).reset_index(drop=True)
