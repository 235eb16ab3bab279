"""Which classes are mistaken for which."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from decodekit import Plot, Results
from decodekit.drawing import first_panels, name_ticks, panels, shown, split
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
            crowded = max(map(len, names)) * len(names) > 28
            name_ticks(axes.xaxis, names, rotation=90 if crowded else 0, fontsize=8)
            name_ticks(axes.yaxis, names, fontsize=8)
            axes.set(title=title, xlabel="Predicted", ylabel="True")
            if len(names) <= MOST_ANNOTATED:
                for (row, column), count in np.ndenumerate(
                    part["count"].to_numpy().reshape(shares.shape)
                ):
                    colour = "white" if shares[row, column] > 0.6 * darkest else "black"
                    axes.text(
                        column, row, count, ha="center", va="center", color=colour, fontsize=8
                    )
        figure.colorbar(
            image,
            ax=all_axes,
            label="Share of the true class",
            shrink=min(0.85, 2.5 / figure.get_figheight()),
        )
        yield Plot(
            f"confusion-{label}",
            f"{label}: out-of-fold predictions for each true class.{note}",
            figure,
        )


def _shares(table: pd.DataFrame) -> np.ndarray:
    counts = table["count"].to_numpy().reshape(table["label"].nunique(), -1)
    return counts / counts.sum(axis=1, keepdims=True).clip(min=1)
