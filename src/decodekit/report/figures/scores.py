"""Each row's score against chance."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from decodekit.core.results.plot import Plot
from decodekit.report.figures.view import View
from decodekit.report.rows import row_label
from decodekit.report.style import GREY, PALETTE, clipped, panels

ROWS_PER_FIGURE = 60


def draw(view: View) -> Iterator[Plot]:
    caption = f"{view.analysis}: mean{view.spread}."
    caption += " The grey mark is chance." * bool(len(view.chance_levels))
    caption += " Small dots are single sessions." * view.has_sessions
    if view.table["uses_test_labels"].any():
        caption += " Open circles are controls that use test labels, not decoders."
    table = view.table.sort_values("uses_test_labels", kind="stable")
    for first in range(0, min(len(table), 3 * ROWS_PER_FIGURE), ROWS_PER_FIGURE):
        yield Plot(view.name, caption, _dots(view, table[first : first + ROWS_PER_FIGURE]))


def _dots(view: View, table: pd.DataFrame) -> Figure:
    columns = view.varying() or ["dataset" if (table["decoder"] == "none").all() else "decoder"]
    figure, (axes,) = panels(1, (7.0, 0.9 + 0.22 * len(table)))
    y = np.arange(len(table))
    axes.hlines(y, table["low"], table["high"], color=PALETTE[0])
    if view.has_sessions:
        own = view.sessions(table)
        axes.scatter(own["mean"], own["line"] + 0.22, s=7, color=PALETTE[0], alpha=0.45, lw=0)
    fill = np.where(table["uses_test_labels"], "white", PALETTE[0])
    axes.scatter(table["mean"], y, c=fill, edgecolors=PALETTE[0], zorder=3, clip_on=False)
    axes.scatter(table["chance"], y, marker="|", s=120, color=GREY)
    axes.set_yticks(y, [clipped(row_label(row), 60) for row in table[columns].to_dict("records")])
    axes.set(xlim=view.limits, ylim=(len(table) - 0.4, -0.6), xlabel=view.metric.label)
    axes.grid(axis="x", color="#eeeeee")
    return figure
