"""The binned centre-out layout of Stevenson et al. 2011, from the DREAM database."""

from functools import partial

import numpy as np
import pandas as pd

from decodekit import Signal
from decodekit.plugins._formats.mat import Struct
from decodekit.plugins.datasets._layout import event_variable, numbers, positions, series_in

DREAM_VARIABLES = ("spikes", "startBins", "targets", "timeBase")
TARGET_SPACING = 45


def read_dream(file: Struct, align: str) -> Signal:
    counts, dt = numbers(file, "spikes", None, None), numbers(file, "timeBase", 1)[0]
    name = event_variable(align, {"start": "startBins"})
    first_bins = positions(numbers(file, name, None), name, counts.shape[1])
    x, y = numbers(file, "targets", None, len(first_bins))[:2]
    # The workspace's centre is slightly off the origin.
    directions = np.round(np.degrees(np.arctan2(y, x)) / TARGET_SPACING) * TARGET_SPACING % 360
    return Signal(
        read=lambda first, stop: counts[:, first:stop],
        n_samples=counts.shape[1],
        dt=float(dt),
        kind="counts",
        events=dt * first_bins,
        labels=directions,
        period=360.0,
        table=pd.DataFrame({"direction": directions, "target_x": x, "target_y": y}),
        channels=pd.DataFrame(index=range(len(counts))),
        behaviour=partial(series_in, file, dt * (np.arange(counts.shape[1]) + 0.5)),
        window=(0.0, 1.0),
    )
