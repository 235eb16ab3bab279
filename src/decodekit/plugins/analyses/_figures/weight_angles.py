"""How far apart decoders' pooling weights point."""

from collections.abc import Iterator

import numpy as np

from decodekit import Plot, Results
from decodekit.drawing import first_panels, line_style, panels, split
from decodekit.plugins.analyses._figures.lines import by_analysis

DEGREES_PER_BAR = 3


def draw(results: Results) -> Iterator[Plot]:
    for label, table in by_analysis(results, "weight_angles"):
        parts, note = first_panels(split(table, results.varying(table, ["dataset"])))
        figure, all_axes = panels(len(parts), (4.6, 3.0), columns=2)
        edges = np.arange(0, np.fmax(table["angle"].max(), 90) + DEGREES_PER_BAR, DEGREES_PER_BAR)
        for axes, (title, part) in zip(all_axes, parts, strict=True):
            for position, (pair, angles) in enumerate(part.groupby("pair", sort=False)["angle"]):
                style = line_style(position) | {"histtype": "stepfilled", "alpha": 0.5}
                axes.hist(angles.dropna(), edges, label=pair, **style)
            axes.set(title=title, xlabel="Angle between weights (degrees)", ylabel="Classes")
        figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
        caption = (
            f"{label}: the angle between two decoders' weights for each class of each dataset. "
            f"0 is the same readout, and 90 an unrelated one.{note}"
        )
        yield Plot(f"weight-angles-{label}", caption, figure)
