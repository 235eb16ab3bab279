"""The map of single trials."""

from collections.abc import Iterator
from itertools import cycle

from matplotlib.lines import Line2D

from decodekit import Plot, Results
from decodekit.drawing import PALETTE, class_colours, clipped, first_panels, panels, shown, split
from decodekit.plugins.analyses._figures.lines import by_analysis

MOST_KEYS = 18  # in the legend
MARKERS = "o^s"


def draw(results: Results) -> Iterator[Plot]:
    for label, table in by_analysis(results, "embedding"):
        parts, note = first_panels(split(table, results.varying(table)))
        classes = sorted(table["label"].unique(), key=lambda name: (isinstance(name, str), name))
        if len(classes) <= MOST_KEYS:
            looks = [(colour, marker) for marker in MARKERS for colour in PALETTE]
        else:
            looks = list(zip(class_colours(len(classes)), cycle(MARKERS)))
        look_of = dict(zip(classes, looks, strict=False))
        figure, all_axes = panels(len(parts), (5.0, 4.0) if len(parts) == 1 else (3.3, 3.1))
        for axes, (title, part) in zip(all_axes, parts, strict=True):
            for name, points in part.groupby("label", sort=False):
                colour, marker = look_of[name]
                axes.plot(points["x"], points["y"], marker, color=colour, ms=3.5, mew=0, alpha=0.8)
            axes.set(title=title, xlabel="t-SNE 1", ylabel="t-SNE 2", xticks=[], yticks=[])
        keys = [
            Line2D([], [], color=colour, marker=marker, linestyle="", label=clipped(shown(name)))
            for name, (colour, marker) in look_of.items()
        ]
        figure.legend(handles=keys[:: 1 + (len(keys) - 1) // MOST_KEYS], loc="outside right upper")
        caption = (
            f"{label}: each point is a trial, placed without its label. "
            f"Distances between clusters have no meaning.{note}"
        )
        yield Plot(f"embedding-{label}", caption, figure)
