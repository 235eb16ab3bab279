"""One look for all figures: colour-blind safe, and legible with many classes or rows."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

# Okabe and Ito's palette, without the yellow that vanishes on white.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
GREY = "#777777"
DASHES = ["-", "--", "-.", ":"]
MOST_PANELS = 12
MOST_TICKS = 18
RC: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "text.parse_math": False,  # a label such as $5 is text
    "svg.fonttype": "none",
    "svg.hashsalt": "decodekit",
}


def panels(
    count: int, size: tuple[float, float] = (3.4, 3.0), columns: int = 3, **shared: Any
) -> tuple[Figure, list[Any]]:
    """A figure of `count` axes, each about `size` inches. `shared` goes to `Figure.subplots`."""
    columns = min(count, columns)
    rows = ceil(count / columns)
    figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def first_panels(parts: Any, most: int = MOST_PANELS) -> tuple[list, str]:
    """The first of `parts`, and a sentence for the caption if any were left out."""
    parts = list(parts)
    return parts[:most], f" The first {most} of {len(parts)} are drawn." * (len(parts) > most)


def line_style(position: int) -> dict[str, Any]:
    """Colours first, then dashes."""
    turn, colour = divmod(position, len(PALETTE))
    return {"color": PALETTE[colour], "linestyle": DASHES[turn % len(DASHES)]}


def class_colours(count: int) -> list:
    return (
        PALETTE[:count]
        if count <= len(PALETTE)
        else list(colormaps["viridis"](np.linspace(0, 0.95, count)))
    )


def name_ticks(axis: Any, names: list[str], most: int = MOST_TICKS, **text: Any) -> None:
    """Ticks at 0, 1, ..., thinned out where there are many."""
    step = ceil(len(names) / most)
    axis.set_ticks(range(0, len(names), step), [clipped(name) for name in names[::step]], **text)


def diverging(centre: float, reach: float, sign: int = 1) -> dict[str, Any]:
    """An image's colours: white at the centre, and red in the direction of `sign`."""
    name = "RdBu_r" if sign > 0 else "RdBu"
    return {"cmap": name, "vmin": centre - reach, "vmax": centre + reach}


def colour_bar(image: Any, all_axes: Any, label: str, most_inches: float = 3) -> Any:
    figure = all_axes[0].figure
    shrink = min(0.85, most_inches / figure.get_figheight())
    return figure.colorbar(image, ax=all_axes, label=label, shrink=shrink)


def draw_chance(axes: Any, levels: Any) -> None:
    for level in levels:
        axes.axhline(level, color=GREY, linestyle=":", linewidth=1)


def swept_axis(axes: Any, values: Any, label: str) -> None:
    """An x axis with a tick at each value; logarithmic if they are spaced more evenly so."""
    ticks = np.unique(values.dropna())
    if ticks[0] > 0 and len(ticks) > 2 and _unevenness(np.log(ticks)) < _unevenness(ticks):
        axes.set_xscale("log")
    step = ceil(len(ticks) / MOST_TICKS)
    axes.set_xticks(ticks[::step], [f"{value:g}" for value in ticks[::step]])
    axes.set_xlabel(label)
    axes.minorticks_off()


def _unevenness(ticks: np.ndarray) -> float:
    return np.diff(ticks).std() / np.diff(ticks).mean()


def clipped(text: str, most: int = 24) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
