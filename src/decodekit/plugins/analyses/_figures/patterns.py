"""Which channels carry each class."""

import re
from collections.abc import Iterator

import numpy as np

from decodekit import Plot, Results
from decodekit.drawing import name_ticks, panels, shown, split
from decodekit.plugins.analyses._figures.lines import by_analysis


def draw(results: Results) -> Iterator[Plot]:
    for label, table in by_analysis(results, "patterns"):
        name, first = next(split(table, results.varying(table) or ["decoder"]))
        grid = first.pivot_table(index="label", columns="channel", values="pattern", sort=False)
        # The ids of a pseudo-population differ at their ends.
        ids = [re.sub(r"^.{2,}(.{16})$", r"…\1", shown(channel)) for channel in grid.columns]
        height = min(4.5, 1.2 + 0.18 * len(grid)) + 0.06 * max(map(len, ids))
        figure, (axes,) = panels(1, (7.5, height))
        reach = np.abs(grid.to_numpy()).max() or 1.0
        image = axes.imshow(
            grid, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto", interpolation="none"
        )
        name_ticks(axes.xaxis, ids, rotation=90, fontsize=8)
        name_ticks(axes.yaxis, [shown(one) for one in grid.index], fontsize=8)
        axes.set(xlabel="Channel", ylabel="Class")
        figure.colorbar(image, label="Response per\nunit of score")
        caption = (
            f"{label}, {name}: activation patterns, averaged over bins and folds. Unlike weights, "
            "they show where the signal is. Other rows are in tables/patterns.csv."
        )
        yield Plot(f"patterns-{label}", caption, figure)
