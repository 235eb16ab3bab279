"""Which classes are mistaken for which."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from decodekit import Plot, Results
from decodekit.drawing import colour_bar, first_panels, panels, shown, split
from decodekit.plugins.analyses._figures.grids import name_sides
from decodekit.plugins.analyses._figures.lines import by_analysis

MOST_ANNOTATED = 6


def draw(results: Results) -> Iterator[Plot]:
    for label, table in by_analysis(results, "confusion"):
        parts, note = first_panels(split(table, results.varying(table)), most=6)
        figure, all_axes = panels(len(parts), (4.2, 3.4) if len(parts) == 1 else (3.1, 3.0))
        darkest = max(_shares(part).max() for _, part in parts)
        for axes, (title, part) in zip(all_axes, parts, strict=True):
            names = [shown(name) for name in part["label"].unique()]
            shares = _shares(part)
            image = axes.imshow(shares, vmin=0, vmax=darkest, cmap="Blues", interpolation="none")
            name_sides(axes, names, fontsize=8)
            axes.set(title=title, xlabel="Predicted", ylabel="True")
            if len(names) <= MOST_ANNOTATED:
                for (row, column), count in np.ndenumerate(
                    part["count"].to_numpy().reshape(shares.shape)
                ):
                    colour = "white" if shares[row, column] > 0.6 * darkest else "black"
                    axes.text(
                        column, row, count, ha="center", va="center", color=colour, fontsize=8
                    )
        colour_bar(image, all_axes, "Share of the true class", most_inches=2.5)
        yield Plot(
            f"confusion-{label}",
            f"{label}: out-of-fold predictions for each true class.{note}",
            figure,
        )


def _shares(table: pd.DataFrame) -> np.ndarray:
    counts = table["count"].to_numpy().reshape(table["label"].nunique(), -1)
    return counts / counts.sum(axis=1, keepdims=True).clip(min=1)
