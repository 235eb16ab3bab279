"""Public helpers for an analysis's figures, in the look of the report."""

from decodekit.core.analysis.significance import ALPHA
from decodekit.report.rows import shown, split
from decodekit.report.style import (
    PALETTE,
    class_colours,
    clipped,
    colour_bar,
    diverging,
    first_panels,
    line_style,
    name_ticks,
    panels,
    swept_axis,
)

__all__ = [
    "ALPHA",
    "PALETTE",
    "class_colours",
    "clipped",
    "colour_bar",
    "diverging",
    "first_panels",
    "line_style",
    "name_ticks",
    "panels",
    "shown",
    "split",
    "swept_axis",
]
