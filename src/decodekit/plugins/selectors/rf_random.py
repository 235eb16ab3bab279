"""Random electrodes among those whose receptive field sees the stimulus."""

from typing import Annotated, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from decodekit import Info, Unsuitable, plugin
from decodekit.plugins.selectors.random import Random
from decodekit.tools import listing

FIELD_COLUMNS = ["rf_x", "rf_y", "rf_size"]
STRIPS = 512

Point = tuple[float, float]


@plugin
class RfRandom(Random):
    """Channels drawn at random from those whose receptive field overlaps the stimulus.

    The overlap is the channel column `rf_overlap`. With `region` it is instead the share of each
    circular field inside that rectangle, from the columns `rf_x`, `rf_y` and `rf_size` (the
    diameter). A channel whose field is missing is never drawn.

    threshold: the overlap must be above this.
    region: two opposite corners of the stimulus, `[[x, y], [x, y]]`, in the fields' unit.
    """

    citation: ClassVar[str] = "Hadorn et al. 2022"

    threshold: Annotated[float, Field(ge=0, lt=1)] = 0.2
    region: tuple[Point, Point] | None = None

    def check(self, info: Info) -> None:
        super().check(info)
        if self.k > (count := len(self.candidates(info))):
            raise Unsuitable(
                f"k is {self.k}, but only {count} channels overlap the stimulus "
                f"by more than {self.threshold:g}"
            )

    def candidates(self, info: Info) -> np.ndarray:
        if self.region is None:
            (overlap,) = _columns(info.channels, ["rf_overlap"])
            if (overlap > 1 + 1e-6).any():
                raise Unsuitable(f"rf_overlap is a share, but reaches {np.nanmax(overlap):g}")
        else:
            overlap = share_inside(_columns(info.channels, FIELD_COLUMNS), self.region)
        return np.flatnonzero(overlap > self.threshold)


def share_inside(fields: np.ndarray, corners: tuple[Point, Point]) -> np.ndarray:
    """The share of each disc (`fields` is x, y and diameter) that lies inside a rectangle."""
    x, y, size = fields[:, :, None]
    (left, bottom), (right, top) = np.sort(corners, axis=0)
    # Vertical strips of a disc of diameter 1, in which the rectangle's edges are placed.
    across = (np.arange(STRIPS) + 0.5) / STRIPS - 0.5
    reach = np.sqrt(0.25 - across**2)
    size = np.maximum(size, 1e-100)
    heights = np.minimum(reach, (top - y) / size) - np.maximum(-reach, (bottom - y) / size)
    within = ((left - x) / size <= across) & (across <= (right - x) / size)
    return (heights.clip(min=0) * within).sum(axis=1) / (2 * reach).sum()


def _columns(channels: pd.DataFrame, names: list[str]) -> np.ndarray:
    if not set(names) <= set(channels):
        raise Unsuitable(
            f"needs the channel column rf_overlap, or {listing(FIELD_COLUMNS)} with `region`; "
            f"add them with `channel_table`. The channel columns are: {listing(channels)}"
        )
    try:
        return channels[names].astype(float).to_numpy().T
    except ValueError as error:
        raise Unsuitable(f"{listing(names)} must hold numbers: {error}") from None
