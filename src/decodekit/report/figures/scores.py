"""Each row's accuracy against chance."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from decodekit.core.results import Results
from decodekit.report.rows import featured, over, row_label, varying
from decodekit.report.style import GREY, PALETTE, Plot, clipped, metric_label, panels

ORDER = 10
ROWS_PER_FIGURE = 60


def draw(results: Results) -> Iterator[Plot]:
    for label, table in featured(results, "score", "transfer"):
        spread = f"95% confidence interval over {over(table)}"
        caption = f"{label}: mean and {spread}. The grey mark is chance."
        if table["uses_test_labels"].any():
            caption += " Open circles are controls that use test labels, not decoders."
        columns = varying(results, table) or ["decoder"]
        table = table.sort_values("uses_test_labels", kind="stable")
        for first in range(0, min(len(table), 3 * ROWS_PER_FIGURE), ROWS_PER_FIGURE):
            yield Plot(label, caption, _dots(table[first : first + ROWS_PER_FIGURE], columns))


def _dots(table: pd.DataFrame, columns: list[str]) -> Figure:
    figure, (axes,) = panels(1, (7.0, 0.9 + 0.22 * len(table)))
    y = np.arange(len(table))
    axes.hlines(y, table["ci_low"], table["ci_high"], color=PALETTE[0])
    fill = np.where(table["uses_test_labels"], "white", PALETTE[0])
    axes.scatter(table["mean"], y, c=fill, edgecolors=PALETTE[0], zorder=3, clip_on=False)
    axes.scatter(table["chance"], y, marker="|", s=120, color=GREY)
    axes.set_yticks(y, [clipped(row_label(row), 60) for row in table[columns].to_dict("records")])
    axes.set(
        xlim=(0, 1), ylim=(len(table) - 0.4, -0.6), xlabel=metric_label(table["metric"].iloc[0])
    )
    axes.grid(axis="x", color="#eeeeee")
    return figure
