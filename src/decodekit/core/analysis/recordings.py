"""Statistics with each recording as one observation. Arguments hold one summary each."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from scipy.stats import permutation_test

from decodekit.core.analysis.paired import t_test
from decodekit.core.analysis.significance import CONFIDENCE
from decodekit.core.results.metric_facts import MetricFacts
from decodekit.core.results.results import STATISTICS

SIGN_FLIPS = 1024


def over_recordings(ours: list[pd.DataFrame], theirs: list[pd.DataFrame]) -> pd.DataFrame | None:
    """The paired t test, with each recording as one observation."""
    means = _aligned([*ours, *theirs])
    if means.empty:
        return None
    differences = means.iloc[:, : len(ours)] - means.iloc[:, len(ours) :].to_numpy()
    test = t_test(differences.mean(axis=1), differences.sem(axis=1), differences.count(axis=1))
    return pd.DataFrame(test).reset_index()


def group_mean(
    summaries: list[pd.DataFrame], facts: Mapping[str, MetricFacts], seed: int
) -> pd.DataFrame | None:
    """The mean of each result, tested against chance where there is one.

    A metric is tested in its own direction, or in both if that is not known.
    """
    means = _aligned(summaries)
    if means.empty:
        return None
    table = pd.DataFrame(
        {"mean": means.mean(axis=1), "sem": means.sem(axis=1), "n": means.count(axis=1)}
    )
    half = stdtrit(table["n"] - 1, (1 + CONFIDENCE) / 2) * table["sem"]
    table = table.assign(
        sd=means.std(axis=1), ci_low=table["mean"] - half, ci_high=table["mean"] + half
    )
    metrics = table.index.get_level_values("metric")
    for metric in metrics.unique():
        lines, limits = metrics == metric, ["ci_low", "ci_high"]
        bounds = facts[metric].bounds_of(means[lines].to_numpy())
        table.loc[lines, limits] = table.loc[lines, limits].clip(*bounds)
    if not all("chance" in summary for summary in summaries):
        return table.reset_index()
    chance = _aligned(summaries, "chance")
    table = table.assign(chance=chance.mean(axis=1), p_corrected=np.nan).reset_index()
    for metric, part in table.groupby("metric"):
        above = (means - chance).to_numpy()[part.index].T
        if np.isfinite(above).all():
            shape = [part["t_stop"].nunique(), -1] if "test_t_stop" in part else [-1]
            test = _cluster_p if len(part) > 1 else _sign_flip_p
            signs = {True: [1], False: [-1], None: [1, -1]}[facts[metric].greater_is_better]
            sided = [test(sign * above.reshape(len(above), *shape), seed) for sign in signs]
            p = np.minimum(len(signs) * np.min(sided, axis=0), 1)
            table.loc[part.index, "p_corrected"] = p.ravel()
    return table


def _sign_flip_p(above_chance: np.ndarray, seed: int) -> np.ndarray:
    """The same test where there is only one window, and so no cluster."""
    options = {"permutation_type": "samples", "alternative": "greater", "n_resamples": SIGN_FLIPS}
    return permutation_test([above_chance], np.mean, rng=seed, **options).pvalue


def _cluster_p(above_chance: np.ndarray, seed: int) -> np.ndarray:
    """MNE's one-sided sign-flip cluster test of recordings x windows; 1 outside every cluster."""
    from mne.stats import permutation_cluster_1samp_test, ttest_1samp_no_p

    def statistic(values: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.nan_to_num(ttest_1samp_no_p(values), posinf=1e6, neginf=-1e6)

    threshold = stdtrit(len(above_chance) - 1, CONFIDENCE)
    p = np.ones(above_chance.shape[1:])
    if (statistic(above_chance) > threshold).any():
        _, clusters, cluster_p, _ = permutation_cluster_1samp_test(
            above_chance,
            threshold,
            SIGN_FLIPS,
            tail=1,
            stat_fun=statistic,
            rng=seed,
            verbose="error",
        )
        for cluster, value in zip(clusters, cluster_p, strict=True):
            p[cluster] = value
    return p


def _aligned(summaries: list[pd.DataFrame], column: str = "mean") -> pd.DataFrame:
    """Results x recordings, of the results that all recordings have."""
    series = [summary.set_index(_axes(summary))[column] for summary in summaries]
    if any(s.index.names != series[0].index.names or not s.index.is_unique for s in series):
        return pd.DataFrame()
    return pd.concat(series, axis=1, join="inner", ignore_index=True)


def _axes(summary: pd.DataFrame) -> list[str]:
    return [name for name in summary if name not in STATISTICS]
