"""The score of each condition's decoder in every condition."""

from collections.abc import Iterator

import numpy as np

from decodekit import Plot, Results
from decodekit.drawing import ALPHA, colour_bar, diverging, first_panels, panels, split
from decodekit.plugins.analyses._figures.grids import name_sides

MOST_ANNOTATED = 8


def draw(results: Results, labels: list[str]) -> Iterator[Plot]:
    for label in labels:
        table = results.at_a_glance(label)
        metric = results.metric(label, str(results.primary_metric(label)))
        table = table[table["metric"] == metric.name].reindex(
            columns=table.columns.union(["p_corrected"])
        )
        columns = {e["across"] for e in results.record["entries"]["analysis"] if e["name"] == label}
        column = columns.pop() if len(columns) == 1 else "condition"
        chance = table["chance"].mean()
        reach = max((table["mean"] - chance).abs().max(), 0.05)
        look = diverging(chance, reach, metric.sign)
        parts, note = first_panels(split(table, results.varying(table)))
        figure, all_axes = panels(len(parts), (5.4, 3.7) if len(parts) == 1 else (3.9, 3.2))
        for axes, (title, part) in zip(all_axes, parts, strict=True):
            names = part["train"].unique().tolist()
            means, p = (
                part.pivot(index="train", columns="test", values=name)
                .loc[names, names]
                .to_numpy(float)
                for name in ("mean", "p_corrected")
            )
            image = axes.imshow(means, interpolation="none", **look)
            for (row, at), mean in np.ndenumerate(means):
                text = f"{mean:.2f}" if len(names) <= MOST_ANNOTATED else ""
                text += "*" if p[row, at] <= ALPHA else ""
                colour = "white" if abs(mean - chance) > 0.6 * reach else "black"
                axes.text(at, row, text, ha="center", va="center", color=colour, fontsize=8)
            name_sides(axes, names)
            axes.set(title=title, xlabel=f"Tested on {column}", ylabel=f"Trained on {column}")
        bar = colour_bar(image, all_axes, metric.label)
        bar.ax.set_ylim(*np.clip([look["vmin"], look["vmax"]], *metric.bounds_of(table["mean"])))
        caption = f"{label}: each row's decoder tested in every column. "
        caption += "The diagonal is cross-validated. White is chance."
        if table["p_corrected"].notna().any():
            caption += f" A star marks corrected p ≤ {ALPHA}."
        yield Plot(f"transfer-matrix-{label}", caption + note, figure)
