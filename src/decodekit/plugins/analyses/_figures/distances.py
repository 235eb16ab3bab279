"""The distances between all classes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from decodekit import Plot, Results
from decodekit.drawing import colour_bar, diverging, first_panels, panels, shown, split
from decodekit.plugins.analyses._figures.grids import name_sides
from decodekit.plugins.analyses._figures.lines import by_analysis

MOST_WINDOWS = 6


def draw(results: Results) -> Iterator[Plot]:
    for label, table in by_analysis(results, "rdm"):
        rows, note = first_panels(split(table, results.varying(table)), most=6)
        count = table["t_stop"].nunique() if "t_stop" in table else 1
        parts = [
            (", ".join(filter(None, [name, times])), part)
            for name, row in rows
            for times, part in _windows(row, max(1, MOST_WINDOWS // len(rows)))
        ]
        figure, all_axes = panels(len(parts), (5.0, 4.2) if len(parts) == 1 else (3.5, 3.4))
        reach = max(part["distance"].abs().max() for _, part in parts)
        for axes, (title, part) in zip(all_axes, parts, strict=True):
            names = [shown(name) for name in part["label"].unique()]
            matrix = part["distance"].to_numpy().reshape(len(names), -1)
            image = axes.imshow(matrix, interpolation="none", **diverging(0, reach))
            name_sides(axes, names, most=24, fontsize=8 if len(names) < 12 else 6)
            axes.set_title(title)
        bar = colour_bar(image, all_axes, "Squared distance per feature")
        bar.ax.set_ylim(min(0, *(part["distance"].min() for _, part in parts)), reach)
        caption = f"{label}: cross-validated distances. White is 0, and luck can make one negative."
        caption += " The window with the largest mean is among those drawn." * (count > 1)
        yield Plot(f"distances-{label}", caption + note, figure)


def _windows(row: pd.DataFrame, most: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Evenly spaced ones, with the nearest moved to the peak."""
    if "t_stop" not in row or row["t_stop"].nunique() < 2:
        yield "", row
        return
    means = row.groupby("t_stop")["distance"].mean()
    chosen, peak = (
        np.unique(np.linspace(0, len(means) - 1, most).round().astype(int)),
        means.argmax(),
    )
    chosen[abs(chosen - peak).argmin()] = peak
    for stop in means.index[chosen]:
        part = row[row["t_stop"] == stop]
        yield f"{part['t_start'].iloc[0]:g} to {stop:g} s", part
