"""A score along one axis, such as time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from decodekit.core.analysis.significance import ALPHA
from decodekit.core.results.plot import Plot
from decodekit.report.figures.view import TIME_AXES, View
from decodekit.report.rows import split
from decodekit.report.style import GREY, draw_chance, first_panels, line_style, panels

MOST_LINES = 7
FEW_POINTS = 12


def draw(view: View) -> Iterator[Plot]:
    table, lines, facets = view.table, view.varying(), []
    while len(lines) > 1 and len(table[lines].drop_duplicates()) > MOST_LINES:
        fewest = min(lines, key=lambda name: table[name].nunique(dropna=False))
        facets.append(lines.pop(lines.index(fewest)))
    parts, note = first_panels(split(table, facets))
    size = (7.0, 3.4) if len(parts) == 1 else (4.4, 3.0)
    figure, all_axes = panels(len(parts), size, 2, sharey=True)
    styles = {name: line_style(i) for i, (name, _) in enumerate(split(table, lines))}
    handles: dict[str, Any] = {}
    for axes, (title, part) in zip(all_axes, parts, strict=True):
        handles |= _courses(axes, replace(view, table=part), lines, styles, _range(view))
        axes.set_title(title)
    if lines:
        columns = min(4, len(handles))
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=columns)
    caption = f"{view.analysis}: mean{view.spread}"
    caption += ", at the end of each window." if "t_stop" in view.axes else "."
    caption += " Thin lines are single sessions." * view.has_sessions
    caption += view.on_chance(list(view.axes))
    if table["p_corrected"].notna().any():
        caption += f" Squares mark corrected p ≤ {ALPHA}."
    yield Plot(view.name, caption + note, figure)


def _range(view: View) -> tuple[float, float]:
    """Of the metric, or else of all that is drawn."""
    drawn = view.table[["mean", "low", "high", "chance"]].to_numpy(float)
    return view.limits or (np.nanmin(drawn), np.nanmax(drawn))


def _courses(
    axes: Any, view: View, lines: list[str], styles: dict, span: tuple[float, float]
) -> dict[str, Any]:
    ((column, label),), handles = view.axes.items(), {}
    chance_varies = view.chance_varies([column])
    for position, (name, course) in enumerate(split(view.table, lines)):
        course, colour = course.sort_values(column), styles[name]["color"]
        x, marker = course[column], "o" if len(course) < FEW_POINTS else None
        control = " (control: uses test labels)" if course["uses_test_labels"].any() else ""
        (handles[name + control],) = axes.plot(
            x, course["mean"], marker=marker, ms=3, **styles[name]
        )
        axes.fill_between(x, course["low"], course["high"], color=colour, alpha=0.13, lw=0)
        for _, one in view.sessions(course).groupby("session") if view.has_sessions else ():
            one = one.sort_values(column)
            axes.plot(one[column], one["mean"], color=colour, alpha=0.3, linewidth=0.5, zorder=1)
        if chance_varies:
            axes.plot(x, course["chance"], ":", color=colour, linewidth=1)
        if course["p_corrected"].notna().any():
            significant = x[course["p_corrected"] <= ALPHA]
            height = span[1] + (0.04 + 0.025 * position) * (span[1] - span[0])
            axes.plot(significant, [height] * len(significant), "s", ms=2.5, color=colour)
    draw_chance(axes, [] if chance_varies else view.chance_levels)
    if column in TIME_AXES and view.table[column].min() <= 0 <= view.table[column].max():
        axes.axvline(0, color=GREY, linewidth=0.6)
    if view.limits:
        axes.set_yticks(np.linspace(*view.limits, 5))
    axes.set(xlabel=label, ylabel=view.metric.label)
    return handles
