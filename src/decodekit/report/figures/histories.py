"""How losses, and any learnt loss weights, change in training."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from decodekit.core.results.plot import Plot
from decodekit.core.results.results import Results
from decodekit.report.style import first_panels, line_style, panels

FIT = ["repeat", "draw", "t_start", "t_stop", "fold"]
LOSSES = ["loss", "validation_loss"]
MOST_FITS = 20


def draw(results: Results) -> Iterator[Plot]:
    if (table := results.cores_table("history")) is None:
        return
    columns = results.naming(table) + [name for name in FIT if name in table]
    table = table.assign(fit=table.groupby(columns, sort=False, dropna=False).ngroup())
    is_loss, is_weight = table["series"].isin(LOSSES), table["series"].str.contains("weight")
    yield from _plot(table[is_loss], "history-loss", "Loss", "Training and validation loss.")
    yield from _plot(table[~is_loss & ~is_weight], "history-terms", "Value", "The loss's terms.")
    yield from _plot(table[is_weight], "history-weights", "Weight", "The loss terms' weights.")


def _plot(table: pd.DataFrame, name: str, quantity: str, caption: str) -> Iterator[Plot]:
    if table.empty:
        return
    stages, note = first_panels(table.groupby("stage", sort=False))
    figure, all_axes = panels(len(stages), (5.0, 3.2) if len(stages) == 1 else (3.4, 2.8))
    for axes, (stage, part) in zip(all_axes, stages, strict=True):
        fits = part["fit"].unique()
        part = part[part["fit"].isin(fits[:: 1 + (len(fits) - 1) // MOST_FITS])]
        keys = []
        for position, (series, values) in enumerate(part.groupby("series", sort=False)):
            # Fits stop at different epochs, so their mean would jump wherever one ends.
            lines = [one[["epoch", "value"]].to_numpy(float) for _, one in values.groupby("fit")]
            style = line_style(position)
            axes.add_collection(LineCollection(lines, linewidth=0.8, alpha=0.6, **style))
            keys.append(Line2D([], [], label=str(series).replace("_", " "), **style))
        axes.autoscale()
        axes.locator_params("x", integer=True)
        axes.set(title=stage, xlabel="Epoch", ylabel=quantity)
        axes.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2)
    caption += f" Each line is one fit; at most {MOST_FITS}, spread over rows, windows and folds."
    yield Plot(name, caption + note, figure)
