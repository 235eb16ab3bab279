"""Statistics with each recording as one observation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from decodekit.core.analysis.paired import t_test
from decodekit.core.analysis.sign_flips import sign_flip_test
from decodekit.core.analysis.significance import CONFIDENCE, TIE, binomial_interval
from decodekit.core.results.metric_facts import MetricFacts
from decodekit.core.results.results import STATISTICS


@dataclass
class Recordings:
    """What one row of a spec found in each of several recordings, which have `n_trials`."""

    summaries: list[pd.DataFrame]
    n_trials: list[int]
    facts: Mapping[str, MetricFacts]

    def minus(self, others: Self) -> pd.DataFrame | None:
        """The paired t test."""
        (means,), count = _aligned([*self.summaries, *others.summaries]), len(self.summaries)
        if means.empty:
            return None
        differences = means.iloc[:, :count] - means.iloc[:, count:].to_numpy()
        n, error = differences.count(axis=1), differences.sem(axis=1)
        # A few recordings can agree by luck, but each is no surer than the trials behind it.
        sizes = differences.abs().mul(self._are_shares(means), axis=0)
        least = np.sqrt((sizes * (1 - sizes) / self.n_trials).clip(lower=0).sum(axis=1)) / n
        error = np.maximum(error, least)
        table = pd.DataFrame(t_test(differences.mean(axis=1), error, n))
        # With no spread at all, only the signs are evidence.
        is_bare = (error < TIE) & (table["difference"].abs() > TIE)
        table.loc[is_bare, "p"], table.loc[is_bare, ["ci_low", "ci_high"]] = 2.0 ** (1 - n), np.nan
        return table.reset_index()

    def mean(self, seed: int, *, is_testable: bool) -> pd.DataFrame | None:
        """The mean of each result, tested against chance where there is one."""
        names = [n for n in ("chance", "null_mean") if all(n in one for one in self.summaries)]
        means, *found = _aligned(self.summaries, ["mean", *names])
        if means.empty:
            return None
        table = pd.DataFrame(
            {"mean": means.mean(axis=1), "sem": means.sem(axis=1), "n": means.count(axis=1)}
        )
        table = table.assign(sd=means.std(axis=1), **self._interval(table, means))
        levels = dict(zip(names, found, strict=True))
        if "chance" not in levels:
            return table.reset_index()
        table = table.assign(**{name: level.mean(axis=1) for name, level in levels.items()})
        table = table.assign(p=np.nan, p_corrected=np.nan).reset_index()
        for metric, part in table.groupby("metric") if is_testable else ():
            shape = [part["t_stop"].nunique(), -1] if "test_t_stop" in part else [-1]
            above = [
                (means.to_numpy() - level.to_numpy())[part.index].T for level in levels.values()
            ]
            if np.isfinite(above).all():
                direction = self.facts[metric].greater_is_better
                tests = [_against(one.reshape(len(one), *shape), direction, seed) for one in above]
                table.loc[part.index, ["p", "p_corrected"]] = np.max(tests, axis=0).reshape(2, -1).T
        return table

    def _interval(self, table: pd.DataFrame, means: pd.DataFrame) -> dict[str, np.ndarray]:
        mean, is_share = table["mean"].to_numpy(), self._are_shares(means)
        half = (stdtrit(table["n"] - 1, (1 + CONFIDENCE) / 2) * table["sem"]).to_numpy()
        low, high = mean - half, mean + half
        least, most = binomial_interval(mean[is_share], sum(self.n_trials))
        low[is_share], high[is_share] = np.fmin(low[is_share], least), np.fmax(high[is_share], most)
        metrics = table.index.get_level_values("metric")
        for metric in metrics.unique():
            lines = metrics == metric
            bounds = self.facts[metric].bounds_of(means[lines].to_numpy())
            low[lines], high[lines] = low[lines].clip(*bounds), high[lines].clip(*bounds)
        return {"ci_low": low, "ci_high": high}

    def _are_shares(self, means: pd.DataFrame) -> np.ndarray:
        """Which lines are shares of the trials."""
        shares = [name for name, facts in self.facts.items() if facts.is_share]
        are_within = ((means >= 0) & (means <= 1)).all(axis=1).to_numpy()
        return means.index.get_level_values("metric").isin(shares) & are_within


def _against(above: np.ndarray, greater_is_better: bool | None, seed: int) -> np.ndarray:
    """In the metric's own direction, or in both if that is not known."""
    signs = {True: [1], False: [-1], None: [1, -1]}[greater_is_better]
    sided = [sign_flip_test(sign * above, seed) for sign in signs]
    return np.minimum(len(signs) * np.min(sided, axis=0), 1)


def _aligned(
    summaries: list[pd.DataFrame], columns: Sequence[str] = ("mean",)
) -> list[pd.DataFrame]:
    """For each column, results x recordings, of the results that all recordings have."""
    axes = _axes(summaries[0])
    if any(_axes(summary) != axes for summary in summaries):
        return [pd.DataFrame() for _ in columns]
    whole = pd.concat(summaries, ignore_index=True)
    result = whole.groupby(axes, sort=False, dropna=False).ngroup().to_numpy()
    recording = np.repeat(np.arange(len(summaries)), list(map(len, summaries)))
    lines = np.full((result.max(initial=-1) + 1, len(summaries)), -1)
    lines[result, recording] = np.arange(len(whole))
    if np.count_nonzero(lines >= 0) < len(whole):  # the axes do not tell some lines apart
        return [pd.DataFrame() for _ in columns]
    lines = lines[(lines >= 0).all(axis=1)]
    index = whole[axes].take(lines[:, 0]).set_index(axes).index
    return [pd.DataFrame(whole[name].to_numpy(float)[lines], index) for name in columns]


def _axes(summary: pd.DataFrame) -> list[str]:
    return [name for name in summary if name not in STATISTICS]
