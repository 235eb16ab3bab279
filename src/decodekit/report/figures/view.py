"""What a generic figure draws: one metric of one analysis, along the axes that its summary has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from decodekit.core.results.metric_facts import MetricFacts
from decodekit.core.results.results import STATISTICS, Results
from decodekit.report.rows import NOT_NAMES, over

TIME_AXES = {"t_stop": "End of window (s)", "test_t_stop": "End of test window (s)"}
NOT_AXES = (*NOT_NAMES, "t_start", "test_t_start")
MOST_METRICS = 6


@dataclass(frozen=True)
class View:
    results: Results
    analysis: str
    metric: MetricFacts
    name: str  # for the figure's file
    table: pd.DataFrame  # `at_a_glance`, with `low` and `high` for the spread
    axes: dict[str, str]  # columns, with their labels
    others: list[str]  # further columns of the analysis that tell lines apart
    spread: str  # what `low` and `high` are, to follow the word "mean"

    def varying(self, without: Sequence[str] = ()) -> list[str]:
        """The columns that tell lines or panels apart."""
        return self.results.varying(self.table, without) + self.others

    def sessions(self, lines: pd.DataFrame) -> pd.DataFrame:
        """The single sessions behind these lines of the table, with the `line` of each."""
        names = *self.results.naming(lines), *self.others, *self.axes
        keys = [name for name in names if lines[name].notna().any()]
        return self._sessions.merge(lines[keys].assign(line=range(len(lines))), on=keys)

    @cached_property
    def _sessions(self) -> pd.DataFrame:
        lines = self.results.of_sessions(self.analysis)
        return lines[lines["metric"] == self.metric.name]

    @property
    def has_sessions(self) -> bool:
        return bool(len(self._sessions))

    @property
    def chance_levels(self) -> np.ndarray:
        return self.table["chance"].dropna().round(3).unique()

    def chance_varies(self, along: Sequence[str]) -> bool:
        """Whether it differs within a line along these columns, as the level of drift does."""
        names = self.varying(along)
        lines = self.table.groupby(names, dropna=False) if names else [("", self.table)]
        return any(line["chance"].round(3).nunique() > 1 for _, line in lines)

    def on_chance(self, along: Sequence[str]) -> str:
        """For the caption of lines along these columns."""
        if self.chance_varies(along):
            return " Each dotted line is chance for its colour."
        return " The dotted line is chance." * bool(len(self.chance_levels))

    @property
    def bounds(self) -> tuple[float, float]:
        return self.metric.bounds_of(self.table["mean"])

    @property
    def limits(self) -> tuple[float, float] | None:
        """The bounds, if there are both."""
        return self.bounds if np.isfinite(self.bounds).all() else None


def views_of(results: Results, analysis: str, declared: dict[str, str]) -> Iterator[View]:
    """The primary metric and those that the spec lists; of other analyses, the first few."""
    glance, primary = results.at_a_glance(analysis), results.primary_metric(analysis)
    metrics = glance["metric"].unique()[:MOST_METRICS]
    if primary:
        known = results.record["metrics"][analysis]
        metrics = dict.fromkeys([primary, *known["listed"], *known.get("own", ())])
    for position, metric in enumerate(metrics):
        table = glance[glance["metric"] == metric]
        if table["mean"].notna().any():
            name = f"{analysis}-{metric}" if position else analysis
            axes, others = _axes(results, table, declared)
            table, spread = _with_spread(table)
            yield View(
                results,
                analysis,
                results.metric(analysis, metric),
                name,
                table,
                axes,
                others,
                spread,
            )


def _axes(
    results: Results, table: pd.DataFrame, declared: dict[str, str]
) -> tuple[dict[str, str], list[str]]:
    """Time and the declared columns are axes. Failing those, any numbers that vary in a row."""
    names = results.naming(table)
    own = [c for c in table if c not in (*names, *NOT_AXES) and table[c].notna().all()]
    numeric = [name for name in own if table[name].dtype.kind in "iuf"]
    axes = {name: label for name, label in (TIME_AXES | declared).items() if name in numeric}
    if not table.duplicated(names).any():  # one window is a score, not a course
        return {}, [name for name in own if name not in numeric]
    axes = {name: label for name, label in axes.items() if table[name].nunique() > 1 or declared}
    own = [name for name in own if name in axes or name not in TIME_AXES]
    others: list[str] = []
    for name in sorted(own, key=lambda name: name not in numeric):
        known = [*names, *axes, *others]
        if name in known or table.duplicated(known).sum() == table.duplicated([*known, name]).sum():
            continue
        if name in numeric and not declared and len(axes) < 2 and not axes.keys() & TIME_AXES:
            axes[name] = name.replace("_", " ").capitalize()
        else:
            others.append(name)
    return axes, others


def _with_spread(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    table = table.reindex(columns=table.columns.union(STATISTICS, sort=False))
    if table["ci_low"].notna().any():
        words = f" and 95% confidence interval over {over(table)}"
        return table.assign(low=table["ci_low"], high=table["ci_high"]), words
    low, high = table["mean"] - table["sd"], table["mean"] + table["sd"]
    return table.assign(low=low, high=high), " and SD" * bool(low.notna().any())
