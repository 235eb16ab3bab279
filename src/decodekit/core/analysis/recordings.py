"""Statistics with each recording as one observation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from decodekit.core.analysis.paired import t_test, welch_test
from decodekit.core.analysis.sign_flips import sign_flip_test
from decodekit.core.analysis.significance import CONFIDENCE, TIE, binomial_interval, of_tails
from decodekit.core.results.metric_facts import MetricFacts
from decodekit.core.results.results import STATISTICS


@dataclass
class Recordings:
    """What one row of a spec found in each of several recordings, which have `n_trials`."""

    summaries: list[pd.DataFrame]
    n_trials: list[float]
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

    def apart_from(self, others: Self) -> pd.DataFrame | None:
        """Welch's test, against other recordings."""
        sides = []
        for one in (self, others):
            (means,) = _aligned(one.summaries)
            if means.empty or _axes(one.summaries[0]) != _axes(self.summaries[0]):
                return None
            mean, is_share = means.mean(axis=1), one._are_shares(means)
            least = np.sqrt((mean * (1 - mean) * is_share).clip(lower=0) / sum(one.n_trials))
            error = np.maximum(means.sem(axis=1), least)
            sides.append(pd.DataFrame({"mean": mean, "error": error, "n": means.count(axis=1)}))
        return welch_test(*sides)

    def merged(self) -> "Recordings | None":
        """As one recording, with the mean of each result that all have."""
        names = ["mean", *self._levels]
        found = _aligned(self.summaries, names)
        if found[0].empty:
            return None
        means = {name: one.mean(axis=1) for name, one in zip(names, found, strict=True)}
        return Recordings([pd.DataFrame(means).reset_index()], [sum(self.n_trials)], self.facts)

    @property
    def _levels(self) -> list[str]:
        return [n for n in ("chance", "null_mean") if all(n in one for one in self.summaries)]

    def mean(self, seed: int, *, is_testable: bool, two_sided: bool = False) -> pd.DataFrame | None:
        """The mean of each result, tested against chance where there is one."""
        names = self._levels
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
            above = [
                (means.to_numpy() - level.to_numpy())[part.index].T.reshape(-1, *_layout(part))
                for name, level in levels.items()
                if name == "chance" or level.iloc[part.index].notna().any(axis=None)
            ]
            if np.isfinite(above).all():
                direction = None if two_sided else self.facts[metric].greater_is_better
                tests = _against(above, direction, seed)
                table.loc[part.index, ["p", "p_corrected"]] = tests.reshape(2, -1).T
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


def _layout(lines: pd.DataFrame) -> tuple[int, ...]:
    """The shape in which one metric's results are adjacent: problems x windows x test windows."""
    axes = lines[_axes(lines)].drop(columns=["n", "sem"])
    named = axes.select_dtypes(exclude="number").drop_duplicates()
    n_tested = max(1, axes["test_t_stop"].nunique()) if "test_t_stop" in axes else 1
    n_windows, rest = divmod(len(lines), len(named) * n_tested)
    return (len(lines), 1, 1) if rest else (len(named), n_windows, n_tested)


def _against(above: list[np.ndarray], greater_is_better: bool | None, seed: int) -> np.ndarray:
    """Beyond every level: in the metric's own direction, or in both if that is not known."""
    signs = {True: [1], False: [-1], None: [1, -1]}[greater_is_better]
    return of_tails([np.max([sign_flip_test(s * one, seed) for one in above], 0) for s in signs])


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
