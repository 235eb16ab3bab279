"""The Miller lab's xds layout."""

from functools import partial

import numpy as np
import pandas as pd

from decodekit import Spikes
from decodekit.plugins._formats.mat import Struct
from decodekit.plugins.datasets._layout import (
    event_variable,
    misfit,
    numbers,
    series_in,
    spike_times,
    texts,
)

EVENTS = {"start": "trial_start_time", "go": "trial_gocue_time", "end": "trial_end_time"}


def read_xds(file: Struct, align: str, only_rewarded: bool) -> Spikes:
    xds = file.need("xds")
    if not isinstance(xds, Struct):
        raise misfit("xds is not a struct")
    results = list("".join(result or " " for result in texts(xds, "trial_result")))
    table = pd.DataFrame({"result": results})
    table["direction"] = _per_trial(xds, "trial_target_dir", len(table)).round(3) % 360
    for name in dict.fromkeys([EVENTS["start"], EVENTS["end"], event_variable(align, EVENTS)]):
        table[name] = _per_trial(xds, name, len(table))
    unfinished = table[[EVENTS["start"], EVENTS["end"]]].isna().any(axis=1)
    unrewarded = ~unfinished & (table["result"] != "R") & only_rewarded
    excluded = [("trial", id_, "no start or end time") for id_ in table.index[unfinished]]
    excluded += [
        ("trial", id_, "not rewarded; `trials` may name `result`")
        for id_ in table.index[unrewarded]
    ]
    table = table[~(unfinished | unrewarded)]

    names, cells = texts(xds, "unit_names"), np.ravel(xds.need("spikes"))
    if len(names) != len(cells):
        raise misfit(f"unit_names has {len(names)} names for {len(cells)} spike trains")
    clock, dt = numbers(xds, "time_frame", None), numbers(xds, "bin_width", 1)[0]
    return Spikes(
        trains=[spike_times(cell, "spikes") for cell in cells],
        observed=[np.array([[clock.min() - dt, clock.max() + dt]])] * len(cells),
        events=table[EVENTS[align]].to_numpy(),
        labels=table["direction"].to_numpy(),
        period=360.0,
        table=table,
        channels=pd.DataFrame(index=names),
        behaviour=partial(series_in, xds, clock),
        window=(-0.5, 1.0),
        bin=0.05,
        excluded=excluded,
    )


def _per_trial(xds: Struct, name: str, count: int) -> np.ndarray:
    """A trial column, or the first of several, such as the go cues of a sequence of reaches."""
    shape = np.shape(xds.need(name))
    if shape == (1, 1) and count > 1:
        raise misfit(f"this task has no {name}")
    return numbers(xds, name, count) if 1 in shape else numbers(xds, name, count, None)[:, 0]
