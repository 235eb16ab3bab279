"""The best tuned channels' mean responses along a continuous target."""

from collections.abc import Iterator

from decodekit.core.results.plot import Plot
from decodekit.core.results.results import Results
from decodekit.report.figures.responses import MOST_DATASETS
from decodekit.report.rows import split
from decodekit.report.style import PALETTE, clipped, panels


def draw(results: Results) -> Iterator[Plot]:
    if (table := results.cores_table("tuning_curves")) is None:
        return
    for name, dataset in list(split(table, results.varying(table)))[:MOST_DATASETS]:
        is_map = "y" in dataset and dataset["y"].notna().all()
        channels = dataset.groupby("channel", sort=False)
        size = (2.1, 1.7) if len(channels) > 2 else (3.4, 2.6)
        figure, all_axes = panels(len(channels), size, 4, sharex=True, sharey=is_map)
        for axes, (channel, curve) in zip(all_axes, channels, strict=True):
            if is_map:
                grid = curve.pivot(index="y", columns="x", values="response")
                figure.colorbar(axes.pcolormesh(grid.columns, grid.index, grid), pad=0.02)
            else:
                axes.plot(curve["x"], curve["response"], color=PALETTE[0], marker=".", markersize=3)
            axes.set_title(f"Channel {clipped(str(channel), 14)}")
        first = dataset.iloc[0]
        figure.supxlabel(first["x_output"], fontsize="medium")
        figure.supylabel(first["y_output"] if is_map else "Mean value per bin", fontsize="medium")
        caption = "Mean value per bin of the channels that vary most with the target, in all data."
        yield Plot(f"tuning-curves-{name}", f"{name}: {caption}" if name else caption, figure)
