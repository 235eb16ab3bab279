from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.analysis import Findings
from decodekit.core.evaluation.significance import ALPHA
from decodekit.core.parameters import plugin
from decodekit.core.pipeline import Pipeline
from decodekit.core.study import Study
from decodekit.plugins.analyses._windows import MovingWindow


@plugin
class Sliding(MovingWindow):
    """Accuracy in a window that moves through the trial, with onset latency and time to peak.

    patterns: record linear decoders' weights and activation patterns in every window.
    """

    patterns: bool = False

    def block_options(self, study: Study) -> dict[str, Any]:
        return super().block_options(study) | {"keep_weights": self.patterns}

    def summarise(self, study: Study, pipeline: Pipeline, outputs: list) -> Findings:
        findings = super().summarise(study, pipeline, outputs)
        by_p = self.permutations > 0 and self.correction == "max"  # a cluster's edge is no onset
        findings.tables["latency"] = _latency(findings.summary, by_p)
        return findings


def _latency(summary: pd.DataFrame, by_p: bool) -> pd.DataFrame:
    """The onset is where the unbroken run of above-chance windows that holds the peak begins."""
    is_accuracy = summary["metric"].to_numpy() == "accuracy"

    def course(name: str) -> np.ndarray:
        return summary[name].to_numpy()[is_accuracy]

    above = course("p_corrected") <= ALPHA if by_p else course("ci_low") > course("chance")
    above &= course("mean") > course("chance")
    times, peak = course("t_stop"), int(course("mean").argmax())
    onset = times[np.flatnonzero(~above[:peak]).max(initial=-1) + 1] if above[peak] else np.nan
    return pd.DataFrame(
        {"onset": [onset], "time_to_peak": times[peak], "peak": course("mean")[peak]}
    )
