"""Noise and signal correlations as matrices and as distributions, before and after denoising."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps

from decodekit import Plot, Results
from decodekit.drawing import PALETTE, first_panels, panels, split
from decodekit.plugins.analyses._figures.lines import by_analysis

KINDS = {"noise": PALETTE[1], "signal": PALETTE[0]}
COLOURS = colormaps["RdBu_r"].with_extremes(bad="#dddddd")


def draw(results: Results) -> Iterator[Plot]:
    for label, table in by_analysis(results, "correlations"):
        histograms = results.tables["correlation_histogram"]
        histograms = histograms[histograms["analysis"] == label]
        columns = results.varying(histograms)
        parts, note = first_panels(
            zip(split(table, columns), split(histograms, columns), strict=True), most=4
        )
        for (name, pairs), (_, counts) in parts:
            title = ", ".join(filter(None, [label, name]))
            caption = f"{title}: pairwise correlations. Grey cells are undefined or the diagonal."
            if pairs["stage"].nunique() > 1:
                caption += " Before and after denoising are the same trials, on the same scales."
            if len(pairs) < counts["noise"].sum():
                caption += " The matrices show evenly spaced channels; the histograms, all pairs."
            yield Plot(f"correlations-{title}", caption + note, _figure(pairs, counts))


def _figure(pairs: pd.DataFrame, counts: pd.DataFrame) -> Any:
    stages = pairs["stage"].unique()
    figure, all_axes = panels(3 * len(stages), (3.2, 2.7))
    grid = np.reshape(all_axes, (-1, 3))
    for row, stage in zip(grid, stages, strict=True):
        suffix = f", {stage}" if len(stages) > 1 else ""
        for axes, kind in zip(row, KINDS, strict=False):
            values = pairs.loc[pairs["stage"] == stage, kind].to_numpy(float)
            reach = np.fmax(pairs[kind].abs().quantile(0.99), 0.1)
            image = axes.imshow(
                _matrix(values), COLOURS, vmin=-reach, vmax=reach, interpolation="none"
            )
            axes.set(title=f"{kind.capitalize()}{suffix}", xlabel="Channel", ylabel="Channel")
            axes.set(xticks=[], yticks=[])
            figure.colorbar(image, ax=axes, shrink=0.8)
        _distributions(row[2], counts[counts["stage"] == stage])
        row[2].set_title(f"All pairs{suffix}")
    return figure


def _matrix(upper: np.ndarray) -> np.ndarray:
    size = int(np.sqrt(2 * len(upper))) + 1
    matrix, (first, second) = np.full((size, size), np.nan), np.triu_indices(size, 1)
    matrix[first, second] = matrix[second, first] = upper
    return matrix


def _distributions(axes: Any, counts: pd.DataFrame) -> None:
    edges = [*counts["low"], counts["high"].iloc[-1]]
    for kind, colour in KINDS.items():
        axes.stairs(counts[kind], edges, fill=True, alpha=0.55, color=colour, label=kind)
    axes.axvline(0, color="grey", linestyle=":", linewidth=1)
    axes.set(xlabel="Correlation", ylabel="Pairs", xlim=(-1, 1))
    axes.legend()
