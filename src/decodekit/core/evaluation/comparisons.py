"""Statistics across rows: paired differences within a dataset, and tests across recordings."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from decodekit.core.analysis import Findings
from decodekit.core.evaluation.metrics import LOWER_IS_BETTER
from decodekit.core.evaluation.significance import CONFIDENCE, standard_error
from decodekit.core.fingerprint import canonical
from decodekit.core.frames import prefixed, stacked
from decodekit.core.results import STATISTICS

if TYPE_CHECKING:
    from decodekit.core.running.plan import Row

Naming = dict["Row", dict[str, Any]]
ALL = "all"
SIGN_FLIPS = 4096
ALL_PAIRS_UP_TO = 8  # with more alternatives, each is compared with the first alone


def across_rows(findings: dict["Row", Findings], naming: Naming) -> dict[str, list[pd.DataFrame]]:
    """The tables `comparisons` and `group`."""
    pairs = list(_pairs(list(findings)))
    comparisons = [
        prefixed(table, naming[row] | against)
        for row, other, against in pairs
        if (table := _over_folds(findings[row], findings[other])) is not None
    ]
    cohorts = _cohorts(list(findings))
    group = [
        prefixed(table, _common(rows, naming))
        for rows in dict.fromkeys(cohorts.values())
        if (table := _group_mean([findings[row].summary for row in rows], rows[0].case.study.seed))
        is not None
    ]
    for row, other, against in pairs:
        rows, others = cohorts.get(row, ()), cohorts.get(other, ())
        if rows and row is rows[0] and [r.case for r in rows] == [r.case for r in others]:
            table = _over_recordings(
                *([findings[r].summary for r in side] for side in (rows, others))
            )
            if table is not None:
                comparisons.append(prefixed(table, _common(rows, naming) | against))
    if comparisons:
        table = stacked(comparisons)
        families = table.groupby(["analysis", "dataset", "metric"])["p"]
        comparisons = [table.assign(p_corrected=families.transform(_holm))]
    return {"comparisons": comparisons, "group": group}


def _pairs(rows: list["Row"]) -> Iterator[tuple["Row", "Row", dict[str, str]]]:
    """Rows on the same folds that differ in one stage: the later, the earlier, and its name."""
    for kind in ("selector", "preprocess", "denoiser", "decoder"):
        alike = defaultdict(list)
        for row in rows:
            rest = [
                getattr(row.pipeline, k)
                for k in ("selector", "preprocess", "denoiser", "decoder")
                if k != kind
            ]
            alike[row.case, row.analysis, *rest].append(row)
        for group in alike.values():
            for other, row in combinations(group, 2):
                if len(group) <= ALL_PAIRS_UP_TO or other is group[0]:
                    varied = [f"{k}={v}" for k, v in other.varied.items() if k.startswith(kind)]
                    name = " ".join(filter(None, [other.names.get(kind), *varied]))
                    yield row, other, {"differs_in": kind, "against": name}


def _cohorts(rows: list["Row"]) -> dict["Row", tuple["Row", ...]]:
    """For each row, the rows that ask the same of different recordings."""
    alike = defaultdict(list)
    for row in rows:
        source = row.case.loaded.source
        asked = {
            k: v
            for k, v in source.varied.items()
            if k.removeprefix("dataset.").split(".")[0] in type(source.request).model_fields
        }
        alike[
            row.case.setting,
            row.analysis,
            row.pipeline.identity,
            canonical([row.pipeline.columns, row.pipeline.all_varied, asked]),
        ].append(row)
    return {
        row: tuple(group)
        for group in alike.values()
        if len({row.case.loaded.recording for row in group}) == len(group) > 1
        for row in group
    }


def _common(rows: tuple["Row", ...], naming: Naming) -> dict[str, Any]:
    shared = {k: v for k, v in naming[rows[0]].items() if all(naming[r].get(k) == v for r in rows)}
    return {"analysis": shared["analysis"], "dataset": ALL} | shared | {"dataset": ALL}


def _axes(summary: pd.DataFrame) -> list[str]:
    return [name for name in summary if name not in STATISTICS]


def _aligned(summaries: list[pd.DataFrame], column: str = "mean") -> pd.DataFrame:
    """Results x recordings, of the results that all recordings have."""
    series = [summary.set_index(_axes(summary))[column] for summary in summaries]
    if any(s.index.names != series[0].index.names or not s.index.is_unique for s in series):
        return pd.DataFrame()
    return pd.concat(series, axis=1, join="inner", ignore_index=True)


def _t_test(mean: Any, error: Any, n: int) -> dict[str, Any]:
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(abs(mean) < 1e-12, 0, mean / error)
    half = stdtrit(n - 1, (1 + CONFIDENCE) / 2) * error
    return {
        "difference": mean,
        "ci_low": mean - half,
        "ci_high": mean + half,
        "p": 2 * stdtr(n - 1, -abs(t)),
    }


def _over_folds(found: Findings, other: Findings) -> pd.DataFrame | None:
    """The corrected resampled t test of the per-fold differences."""
    if found.scores is None or other.scores is None or "fold" not in found.scores:
        return None
    axes = [name for name in found.scores if name not in ("repeat", "draw", "fold", "score")]
    within = [name for name in ("repeat", "fold") if name in found.scores]
    ours, theirs = (
        scores.groupby([*axes, *within], sort=False, dropna=False)["score"].mean()
        for scores in (found.scores, other.scores)
    )
    stats = (ours - theirs).groupby(axes, sort=False, dropna=False).agg(["mean", "std", "count"])
    n_scores = int(stats["count"].max())
    error = standard_error(stats["std"], found.scores["fold"].nunique(), max(1, n_scores))
    return pd.DataFrame(_t_test(stats["mean"], error, n_scores)).reset_index()


def _over_recordings(ours: list[pd.DataFrame], theirs: list[pd.DataFrame]) -> pd.DataFrame | None:
    """The paired t test, with each recording as one observation."""
    means = _aligned([*ours, *theirs])
    if means.empty:
        return None
    differences = means.iloc[:, : len(ours)] - means.iloc[:, len(ours) :].to_numpy()
    test = _t_test(differences.mean(axis=1), differences.sem(axis=1), differences.count(axis=1))
    return pd.DataFrame(test).reset_index()


def _group_mean(summaries: list[pd.DataFrame], seed: int) -> pd.DataFrame | None:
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
    if not all("chance" in summary for summary in summaries):
        return table.reset_index()
    chance = _aligned(summaries, "chance")
    table = table.assign(chance=chance.mean(axis=1), p_corrected=np.nan).reset_index()
    for metric, part in table.groupby("metric"):
        above = (means - chance).to_numpy()[part.index].T * (-1 if metric in LOWER_IS_BETTER else 1)
        if np.isfinite(above).all():
            shape = [part["t_stop"].nunique(), -1] if "test_t_stop" in part else [-1]
            table.loc[part.index, "p_corrected"] = _cluster_p(
                above.reshape(len(above), *shape), seed
            ).ravel()
    return table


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


def _holm(p: pd.Series) -> pd.Series:
    ordered = p.sort_values()
    return (ordered * (p.count() - np.arange(len(p)))).cummax().clip(upper=1)
