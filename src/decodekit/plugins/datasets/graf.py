"""Graf et al.'s array recordings from macaque V1."""

from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from decodekit import Dataset, DecodekitError, Request, Spikes, plugin
from decodekit.plugins._formats.mat import read_mat
from decodekit.plugins.datasets._layout import has_variables, misfit, numbers, spike_times

STIMULUS, TRIAL = 1.28, 2.56
# Spike times restart with each trial, so trials are laid this far apart on a made-up clock.
SPACING = 16.0


@plugin
class Graf(Dataset):
    """Spike times of macaque V1 units under gratings that drift in 72 directions.

    Time 0 is stimulus onset. Unless given, the window is the 1.28 s stimulus and is one bin. The
    label is `direction`.

    path: one of array_1.mat to array_5.mat.
    """

    citation: ClassVar[str] = "Graf et al. 2011, doi:10.1038/nn.2733"

    path: Path

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return has_variables(path, "spk_times", "ori")

    def load(self, request: Request) -> Spikes:
        start, stop = request.window or (0.0, STIMULUS)
        if start < 0 or stop > TRIAL:
            raise DecodekitError(f"window: a trial spans only 0 to {TRIAL} s", key="window")
        file = read_mat(self.path)
        directions, cells = numbers(file, "ori", None), file.need("spk_times")
        if np.shape(cells)[1:] != directions.shape:
            raise misfit(f"spk_times is {np.shape(cells)}, not units x {len(directions)} trials")
        events = SPACING * np.arange(len(directions))
        channels = pd.DataFrame(index=range(len(cells)))
        if "neur_param" in file:
            parameters = numbers(file, "neur_param", len(cells), None)
            channels = pd.DataFrame(parameters).rename(columns=lambda i: f"neur_param_{i + 1}")
        return Spikes(
            trains=[_joined(unit, events) for unit in cells],
            events=events,
            shared_clock=False,
            labels=directions,
            period=360.0,
            table=pd.DataFrame({"direction": directions}),
            channels=channels,
            window=(start, stop),
            bin=stop - start,
        )


def _joined(cells: np.ndarray, events: np.ndarray) -> np.ndarray:
    """One unit's trials as a train in seconds."""
    trials = [spike_times(cell, "spk_times") for cell in cells]
    seconds = np.concatenate(trials, dtype=float) / 1000
    if (np.abs(seconds) > SPACING / 2).any():
        raise misfit(f"spk_times reaches {1000 * np.nanmax(seconds):g} ms within a trial")
    return seconds + np.repeat(events, [len(trial) for trial in trials])
