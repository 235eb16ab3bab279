"""A score against a number that the spec sweeps with `each`."""

from collections.abc import Iterator

import numpy as np

from decodekit.core.registry.choice import SEEDS
from decodekit.core.results.plot import Plot
from decodekit.core.results.results import NAME_COLUMNS
from decodekit.report.figures.view import View
from decodekit.report.rows import over, split
from decodekit.report.style import draw_chance, line_style, panels, swept_axis

K = "selector.k"
FEWEST_VALUES = 3  # of any other number


def draw(view: View) -> Iterator[Plot]:
    for column in view.results.record["each"]:
        values = view.table.get(column)
        if values is None or values.dtype.kind not in "if" or column.split(".")[-1] in SEEDS:
            continue
        if values.nunique() >= (2 if column == K else FEWEST_VALUES):
            yield _curves(view, column)


def _curves(view: View, column: str) -> Plot:
    figure, (axes,) = panels(1, (7.0, 3.6))
    kind = column.partition(".")[0]
    lines = view.varying([column]) or [kind if kind in NAME_COLUMNS else "decoder"]
    chance_varies = view.chance_varies([column])
    for position, (name, part) in enumerate(split(view.table, lines)):
        style = line_style(position)
        if part[column].notna().any():
            part = part.sort_values(column)
            axes.errorbar(
                part[column],
                part["mean"],
                part["sd"],
                marker="o",
                ms=4,
                capsize=2,
                label=name,
                **style,
            )
            if chance_varies:
                axes.plot(part[column], part["chance"], ":", color=style["color"], linewidth=1)
        elif kind in part and (part[kind] == "none").all():  # the row without that stage
            without = "all channels" if column == K else f"no {kind}"
            name = without if name == "none" else f"{name}, {without}"
            axes.axhline(part["mean"].iloc[0], label=name, lw=1, color=style["color"], ls="--")
    draw_chance(axes, [] if chance_varies else view.chance_levels)
    swept_axis(axes, view.table[column], "Channels kept" if column == K else column)
    axes.set_ylabel(view.metric.label)
    if view.limits:
        axes.set_ylim(view.limits[0], view.limits[1] + 0.02 * np.ptp(view.limits))
    figure.legend(loc="outside right upper")
    spread = " and SD" * bool(view.table["sd"].notna().any())
    if view.results.primary_metric(view.analysis):
        spread += f" over {over(view.table)} and draws"
    caption = f"{view.analysis}: mean{spread}."
    prefix = "channels-kept" if column == K else f"by-{column}"
    caption += view.on_chance([column])
    return Plot(f"{prefix}-{view.name}", caption, figure)
