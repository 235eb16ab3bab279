"""Tests of differences between two rows on the same folds."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from decodekit.core.analysis.significance import CONFIDENCE, standard_error


def t_test(mean: Any, error: Any, n: Any) -> dict[str, Any]:
    """Two-sided, of a mean difference with its standard error over n observations."""
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(abs(mean) < 1e-12, 0, mean / error)
    half = stdtrit(n - 1, (1 + CONFIDENCE) / 2) * error
    limits = {"ci_low": mean - half, "ci_high": mean + half}
    return {"difference": mean, **limits, "p": 2 * stdtr(n - 1, -abs(t))}


def over_folds(
    ours: pd.DataFrame, theirs: pd.DataFrame, n_trials: int, shares: Collection[str]
) -> pd.DataFrame:
    """The corrected resampled t test, of two rows' per-fold scores in the metrics of both.

    `shares` names the metrics that are shares of the `n_trials` trials.
    """
    ours, theirs = (
        scores[scores["metric"].isin(other["metric"].unique())]
        for scores, other in ((ours, theirs), (theirs, ours))
    )
    within = [name for name in ("repeat", "fold") if name in ours]
    axes = [name for name in ours if name not in (*within, "draw", "score")]
    first, second = (
        scores.groupby([*axes, *within], sort=False, dropna=False)["score"].mean()
        for scores in (ours, theirs)
    )
    stats = (first - second).groupby(axes, sort=False, dropna=False).agg(["mean", "std", "count"])
    n_scores = stats["count"].clip(lower=1)
    error = standard_error(stats["std"], ours["fold"].nunique(), n_scores)
    # Folds can agree by luck, but a difference in accuracy is no surer than the trials behind it.
    share = stats["mean"].abs() * stats.index.get_level_values("metric").isin(shares)
    error = np.maximum(error, np.sqrt((share * (1 - share)).clip(lower=0) / n_trials))
    for scores in (ours, theirs):  # a mean of a few random draws has its own error
        if "draw" in scores and scores["draw"].nunique() > 1:
            by_draw = scores.groupby([*axes, "draw"], sort=False, dropna=False)["score"].mean()
            luck = by_draw.groupby(axes, sort=False, dropna=False).sem()
            error = np.hypot(error, luck.reindex(error.index))
    return pd.DataFrame(t_test(stats["mean"], error, n_scores)).reset_index()


def holm(p: pd.Series) -> pd.Series:
    """Corrected for all of `p`."""
    ordered = p.sort_values()
    return (ordered * (p.count() - np.arange(len(p)))).cummax().clip(upper=1)
