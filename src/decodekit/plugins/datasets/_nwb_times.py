"""Tells times on the session's clock from offsets within a trial."""

import numpy as np


def holds_offsets(times: np.ndarray, origin: np.ndarray) -> bool | None:
    """Whether `times` count from `origin`; None if the columns cannot tell.

    Offsets vary less than their difference from the origin, and absolute times vary more.
    """
    known = np.isfinite(times) & np.isfinite(origin)
    if known.sum() < 2:
        return None
    alone, apart = (_spread(values[known]) for values in (times, times - origin))
    return None if alone == apart else alone < apart


def _spread(values: np.ndarray) -> float:
    return float(np.ptp(np.percentile(values, [25, 75])))
