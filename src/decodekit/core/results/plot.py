"""A figure, as an analysis hands it to the report."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass
class Plot:
    """`name` becomes its file's name."""

    name: str
    caption: str
    figure: "Figure"
