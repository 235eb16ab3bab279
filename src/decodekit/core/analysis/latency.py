"""When a time course rises above chance, and when it peaks."""

import numpy as np
import pandas as pd

from decodekit.core.analysis.significance import ALPHA
from decodekit.core.evaluation.scoring import Scorer


def latency(summary: pd.DataFrame, scorer: Scorer, *, by_p: bool) -> pd.DataFrame:
    """By the primary metric. The onset begins the unbroken run of good windows round the peak."""
    (sign,), is_primary = scorer.primary_alone.signs, summary["metric"].to_numpy() == scorer.primary

    def course(name: str) -> np.ndarray:
        return summary[name].to_numpy()[is_primary]

    def beats_chance(name: str) -> np.ndarray:
        return sign * course(name) > sign * course("chance")

    worse_limit = "ci_low" if sign > 0 else "ci_high"
    is_good = course("p_corrected") <= ALPHA if by_p else beats_chance(worse_limit)
    is_good &= beats_chance("mean")
    times, peak = course("t_stop"), int(np.fmax(sign * course("mean"), -np.inf).argmax())
    onset = times[np.flatnonzero(~is_good[:peak]).max(initial=-1) + 1] if is_good[peak] else np.nan
    found = {"onset": onset, "time_to_peak": times[peak], "peak": course("mean")[peak]}
    return pd.DataFrame({"metric": [scorer.primary]} | found)
