"""A score along two axes, such as training time and test time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from decodekit.core.analysis.significance import ALPHA
from decodekit.core.results.plot import Plot
from decodekit.report.figures.view import View
from decodekit.report.rows import split
from decodekit.report.style import colour_bar, diverging, first_panels, panels

LEAST_REACH = 0.05  # of the colours from chance, as a share of the metric's range


def draw(view: View) -> Iterator[Plot]:
    (down, y_label), (across, x_label) = view.axes.items()
    is_over_time = across == "test_t_stop"
    bounds, label = view.bounds, view.metric.label
    if view.chance_varies(list(view.axes)):  # no one colour could stand for it
        table, bounds = view.table, (-np.inf, np.inf)
        view = replace(view, table=table.assign(mean=table["mean"] - table["chance"], chance=0.0))
        label = f"{view.metric.title} minus chance"
    parts, note = first_panels(split(view.table, view.varying()))
    figure, all_axes = panels(len(parts), (4.6, 3.8) if len(parts) == 1 else (3.4, 3.1))
    colours = _colours(view)
    for axes, (title, part) in zip(all_axes, parts, strict=True):
        grid = part.groupby([down, across])["mean"].mean().unstack()
        image = axes.pcolormesh(grid.columns, grid.index, grid, rasterized=True, **colours)
        marked = part[part["p_corrected"] <= ALPHA]
        axes.plot(marked[across], marked[down], "k.", ms=min(6, 60 / len(grid)), mew=0)
        axes.set(title=title, xlabel=x_label, ylabel=y_label)
        if is_over_time:
            axes.set(ylabel="End of training window (s)", aspect=1)
    bar = colour_bar(image, all_axes, label)
    bar.ax.set_ylim(*np.clip([colours["vmin"], colours["vmax"]], *bounds))
    what = "each window's decoder tested in every window" if is_over_time else view.metric.words
    caption = f"{view.analysis}: {what}."
    caption += " White is chance, and red is better." * bool(len(view.chance_levels))
    if (view.table["p_corrected"] <= ALPHA).any():
        caption += f" Dots mark corrected p ≤ {ALPHA}."
    yield Plot(view.name, caption + note, figure)


def _colours(view: View) -> dict[str, Any]:
    means, chance = view.table["mean"], view.table["chance"].mean()
    if np.isnan(chance):
        return {"cmap": "viridis", "vmin": means.min(), "vmax": means.max()}
    reach = max((means - chance).abs().max(), LEAST_REACH * np.ptp(view.limits or 0))
    return diverging(chance, reach, view.metric.sign)
