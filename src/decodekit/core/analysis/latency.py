"""When a time course rises above chance, and when it peaks."""

import numpy as np
import pandas as pd

from decodekit.core.analysis.significance import ALPHA
from decodekit.core.evaluation.scoring import Scorer


def latency(
    summary: pd.DataFrame, scorer: Scorer, p_by_maximum: np.ndarray | str, *, two_sided: bool
) -> pd.DataFrame:
    """By the primary metric. The onset begins the unbroken run of good windows round the peak.

    `p_by_maximum` has a value for each line of the summary, or says why there is none. Only that
    correction vouches for a single window: a cluster's edge is no onset.
    """
    (sign,), is_primary = scorer.primary_alone.signs, summary["metric"].to_numpy() == scorer.primary

    def course(name: str) -> np.ndarray:
        return summary[name].to_numpy()[is_primary]

    excess = course("mean") - course("chance")
    merits = abs(excess) if two_sided else sign * course("mean")
    times, peak = course("t_stop"), int(np.fmax(merits, -np.inf).argmax())
    sign = np.sign(excess[peak]) if two_sided else sign
    onset, note = np.nan, "not significant"
    if isinstance(p_by_maximum, str):
        note = p_by_maximum
    else:
        is_good = np.maximum(p_by_maximum[is_primary], course("p_corrected")) <= ALPHA
        is_good &= sign * excess > 0
        if is_good[peak]:
            onset, note = times[np.flatnonzero(~is_good[:peak]).max(initial=-1) + 1], ""
    found = {"onset": onset, "time_to_peak": times[peak], "peak": course("mean")[peak]}
    return pd.DataFrame({"metric": [scorer.primary]} | found | {"onset_note": note or np.nan})
