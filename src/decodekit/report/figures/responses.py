"""Class-average responses."""

from collections.abc import Iterator

from decodekit.core.results.plot import Plot
from decodekit.core.results.results import Results
from decodekit.report.rows import shown, split
from decodekit.report.style import MOST_TICKS, class_colours, clipped, panels

MOST_DATASETS = 3


def draw(results: Results) -> Iterator[Plot]:
    if (table := results.cores_table("responses")) is None:
        return
    for name, dataset in list(split(table, results.varying(table)))[:MOST_DATASETS]:
        figure, all_axes = panels(2, (4.0, 2.8))
        n_classes = dataset["label"].nunique()
        for axes, (channel, part) in zip(
            all_axes, dataset.groupby("channel", sort=False), strict=False
        ):
            for colour, (_, course) in zip(
                class_colours(n_classes), part.groupby("label", sort=False), strict=True
            ):
                axes.plot(course["time"], course["response"], color=colour, linewidth=1)
            title = "Mean of all channels" if channel == "mean" else f"Channel {channel}"
            axes.set(title=title, xlabel="Time (s)", ylabel="Mean value per bin")
        step = -(-n_classes // MOST_TICKS)
        names = [clipped(shown(label)) for label in dataset["label"].unique()]
        figure.legend(
            all_axes[0].lines[::step],
            names[::step],
            loc="outside right upper",
            ncols=1 + (len(names[::step]) > 10),
        )
        caption = (
            "Each class's average response; on the right, the channel whose classes differ most."
        )
        yield Plot(f"responses-{name}", f"{name}: {caption}" if name else caption, figure)
