"""Which channels a selector keeps, how reliably, and where they look."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from decodekit import Plot, Results
from decodekit.drawing import PALETTE, colour_bar, first_panels, name_ticks, panels, split
from decodekit.plugins.analyses._figures.lines import by_analysis

FIT = ["repeat", "draw", "fold"]
SHARE = "Share of folds that keep it"


def draw(results: Results) -> Iterator[Plot]:
    # A random draw is the same in every fold, so its stability says nothing.
    drawn = [m["label"] for m in results.record["methods"] if m["type"] in ("random", "rf_random")]
    for label, table in by_analysis(results, "channels"):
        table = table[~table["selector"].isin(drawn)]
        if table.empty:
            continue
        later = [n for n in results.naming(table) if n.startswith(("denoiser", "decoder"))]
        names = [n for n in results.varying(table, later) if n != "selector"]
        parts, note = first_panels(split(table, ["selector", *names]))
        kept = [_kept(results, part) for _, part in parts]
        is_mapped = all(len(channels.dropna()) for channels in kept)
        size = (4.6, 3.6) if len(parts) == 1 else (3.2, 3.0)
        columns = 2 if len(parts) == 4 else 3
        figure, all_axes = panels(len(parts), size, columns, sharex=is_mapped, sharey=True)
        for axes, (title, _), channels in zip(all_axes, parts, kept, strict=True):
            axes.set_title(title)
            dots = (_draw_map if is_mapped else _draw_bars)(axes, channels)
        caption = f"{label}: how often each channel is kept; those never kept are left out."
        if is_mapped:
            colour_bar(dots, all_axes, SHARE, most_inches=2.5)
            caption += " Each dot is the centre of a known receptive field."
        yield Plot(f"electrodes-{label}", caption + note, figure)


def _kept(results: Results, table: pd.DataFrame) -> pd.DataFrame:
    """By channel id, from the most often kept: its `share` of the fits, and its field's centre."""
    fits = table.groupby(results.naming(table) + FIT, dropna=False).ngroups
    centres = table.reindex(columns=["rf_x", "rf_y"]).apply(pd.to_numeric, errors="coerce")
    by_channel = centres.groupby(table["channel"].astype(str), sort=False)
    channels = by_channel.first().assign(share=by_channel.size() / fits)
    return channels.sort_values("share", ascending=False, kind="stable")


def _draw_map(axes: Any, channels: pd.DataFrame) -> Any:
    axes.set(xlabel="Receptive field x", ylabel="Receptive field y", aspect="equal")
    look = {"s": 20, "vmin": 0, "vmax": 1, "cmap": "Blues", "edgecolors": "grey", "linewidths": 0.3}
    return axes.scatter("rf_x", "rf_y", c="share", data=channels[::-1], **look)


def _draw_bars(axes: Any, channels: pd.DataFrame) -> Any:
    axes.set(xlabel="Channel", ylabel=SHARE, ylim=(0, 1.02))
    name_ticks(axes.xaxis, list(channels.index), rotation=90, fontsize=7)
    edges = np.arange(len(channels) + 1) - 0.5
    return axes.stairs(channels["share"], edges, fill=True, color=PALETTE[0])
