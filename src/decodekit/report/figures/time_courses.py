"""Accuracy over time."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from decodekit.core.evaluation.significance import ALPHA
from decodekit.core.results import Results
from decodekit.report.rows import featured, over, split, varying
from decodekit.report.style import GREY, Plot, first_panels, line_style, metric_label, panels

ORDER = 20
MOST_LINES = 7


def draw(results: Results) -> Iterator[Plot]:
    for label, table in featured(results, "sliding", "cumulative"):
        lines, facets = varying(results, table), []
        while len(lines) > 1 and len(table[lines].drop_duplicates()) > MOST_LINES:
            fewest = min(lines, key=lambda name: table[name].nunique(dropna=False))
            facets.append(lines.pop(lines.index(fewest)))
        parts, note = first_panels(split(table, facets))
        figure, all_axes = panels(
            len(parts), (7.0, 3.4) if len(parts) == 1 else (4.4, 3.0), 2, sharey=True
        )
        styles = {name: line_style(i) for i, (name, _) in enumerate(split(table, lines))}
        handles: dict[str, Any] = {}
        for axes, (title, part) in zip(all_axes, parts, strict=True):
            handles |= _courses(axes, part, lines, styles)
            axes.set_title(title)
        if lines:
            figure.legend(
                handles.values(), handles, loc="outside lower center", ncols=min(4, len(handles))
            )
        spread = f"95% confidence interval over {over(table)}"
        caption = (
            f"{label}: mean and {spread}, at the end of each window. The dotted line is chance."
        )
        if "p_corrected" in table and table["p_corrected"].notna().any():
            caption += f" Squares mark windows with corrected p ≤ {ALPHA}."
        yield Plot(label, caption + note, figure)


def _courses(axes: Any, table: pd.DataFrame, lines: list[str], styles: dict) -> dict[str, Any]:
    handles = {}
    for position, (name, course) in enumerate(split(table, lines)):
        time, colour = course["t_stop"], styles[name]["color"]
        marker = "o" if len(course) < 12 else None
        control = " (control: uses test labels)" if course["uses_test_labels"].any() else ""
        (handles[name + control],) = axes.plot(
            time, course["mean"], marker=marker, ms=3, **styles[name]
        )
        axes.fill_between(time, course["ci_low"], course["ci_high"], color=colour, alpha=0.13, lw=0)
        if "p_corrected" in course:
            significant = time[course["p_corrected"] <= ALPHA]
            height = [1.04 + 0.025 * position] * len(significant)
            axes.plot(significant, height, "s", ms=2.5, color=colour)
    for chance in table["chance"].round(3).unique():
        axes.axhline(chance, color=GREY, linestyle=":", linewidth=1)
    if table["t_stop"].min() <= 0 <= table["t_stop"].max():
        axes.axvline(0, color=GREY, linewidth=0.6)
    axes.set_yticks([0, 0.25, 0.5, 0.75, 1])
    axes.set(xlabel="End of window (s)", ylabel=metric_label(table["metric"].iloc[0]))
    return handles
