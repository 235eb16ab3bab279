"""Square images with the same names along both sides."""

from typing import Any

from decodekit.drawing import name_ticks

MOST_LETTERS = 28  # that fit side by side under a panel


def name_sides(axes: Any, names: list[str], **ticks: Any) -> None:
    is_crowded = max(map(len, names)) * len(names) > MOST_LETTERS
    name_ticks(axes.xaxis, names, rotation=90 if is_crowded else 0, **ticks)
    name_ticks(axes.yaxis, names, **ticks)
