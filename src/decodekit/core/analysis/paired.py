"""Tests of differences between two rows."""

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
    ours: pd.DataFrame, theirs: pd.DataFrame, n_trials: float, shares: Collection[str]
) -> pd.DataFrame:
    """The corrected resampled t test, of two rows' per-fold scores in the metrics of both.

    `shares` names the metrics that are shares of the `n_trials` trials.
    """
    ours, theirs = (
        scores[scores["metric"].isin(other["metric"].unique())]
        for scores, other in ((ours, theirs), (theirs, ours))
    )
    differences = (_by_fold(ours) - _by_fold(theirs)).groupby(_axes(ours), sort=False, dropna=False)
    stats = differences.agg(["mean", "std", "count"])
    error = _error(stats, [ours, theirs], n_trials, shares)
    return pd.DataFrame(t_test(stats["mean"], error, stats["count"].clip(lower=1))).reset_index()


def welch_test(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Of independent means. Each table has `mean`, its standard `error` and `n`, by result."""
    first, second = first.align(second, "inner", axis=0)
    error = np.hypot(first["error"], second["error"])
    freedom = error**4 / sum(one["error"] ** 4 / (one["n"] - 1) for one in (first, second))
    return pd.DataFrame(t_test(first["mean"] - second["mean"], error, freedom + 1)).reset_index()


def on_its_own(scores: pd.DataFrame, n_trials: float, shares: Collection[str]) -> pd.DataFrame:
    """For `welch_test`, of a row's per-fold scores."""
    stats = (
        _by_fold(scores)
        .groupby(_axes(scores), sort=False, dropna=False)
        .agg(["mean", "std", "count"])
    )
    error = _error(stats, [scores], n_trials, shares)
    return pd.DataFrame({"mean": stats["mean"], "error": error, "n": stats["count"]})


def _axes(scores: pd.DataFrame) -> list[str]:
    return [name for name in scores if name not in ("repeat", "fold", "draw", "score")]


def _by_fold(scores: pd.DataFrame) -> pd.Series:
    within = [name for name in ("repeat", "fold") if name in scores]
    return scores.groupby([*_axes(scores), *within], sort=False, dropna=False)["score"].mean()


def _error(
    stats: pd.DataFrame, rows: list[pd.DataFrame], n_trials: float, shares: Collection[str]
) -> pd.Series:
    """Of the mean over folds of one row's scores, or of two rows' differences."""
    error = standard_error(stats["std"], rows[0]["fold"].nunique(), stats["count"])
    # Folds can agree by luck, but a share of the trials is no surer than the trials behind it.
    share = stats["mean"].abs() * stats.index.get_level_values("metric").isin(shares)
    error = np.maximum(error, np.sqrt((share * (1 - share)).clip(lower=0) / n_trials))
    for scores in rows:  # a mean of a few random draws has its own error
        if "draw" in scores and scores["draw"].nunique() > 1:
            axes = _axes(scores)
            by_draw = scores.groupby([*axes, "draw"], sort=False, dropna=False)["score"].mean()
            luck = by_draw.groupby(axes, sort=False, dropna=False).sem()
            error = np.hypot(error, luck.reindex(error.index))
    return error


def holm(p: pd.Series) -> pd.Series:
    """Corrected for all of `p`."""
    ordered = p.sort_values()
    return (ordered * (p.count() - np.arange(len(p)))).cummax().clip(upper=1)
