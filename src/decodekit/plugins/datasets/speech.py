"""Willett et al.'s attempted phonemes, words and orofacial movements."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from decodekit import Dataset, Request, Signal, plugin
from decodekit.plugins._formats.mat import read_mat
from decodekit.plugins.datasets._layout import (
    has_variables,
    numbers,
    positions,
    texts,
    without_rest,
)

DT, N_ELECTRODES = 0.02, 256
SUPERIOR = np.r_[32:96, 160:224]
# The file joins blocks end to end. A made-up pause keeps a window from running into the next one.
PAUSE = 60.0

Feature = Literal["tx1", "tx2", "tx3", "tx4", "spikePow"]


@plugin
class Speech(Dataset):
    """Motor cortex while a participant attempts phonemes, words or orofacial movements.

    The window is 0 to 1 s unless given. Trial columns are `cue` (the label) and `block`; channel
    columns are `area` (6v or 44), `array` (superior or inferior), `feature` and `electrode`.

    path: a file of the tuning tasks or the diagnostic blocks.
    features: threshold crossings (tx1 to tx4) or spike-band power; a list stacks them as channels.
    align: time 0 is the start of this period.
    rest: keep the do-nothing trials as a class.
    normalize: subtract each block's mean, as the authors do. It uses no labels, but covers the
        whole block, test trials included.
    """

    citation: ClassVar[str] = "Willett et al. 2023, doi:10.5061/dryad.x69p8czpq"

    recording_keys = ("path",)

    path: Path
    features: Feature | Annotated[list[Feature], Field(min_length=1)] = "tx2"
    align: Literal["go", "delay"] = "go"
    rest: bool = False
    normalize: bool = False

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return has_variables(path, "goTrialEpochs", "trialCues", "cueList")

    def load(self, request: Request) -> Signal:
        file = read_mat(self.path)
        features = [self.features] if isinstance(self.features, str) else self.features
        blocks, names = numbers(file, "blockNum", None), texts(file, "cueList")
        cues = names[positions(numbers(file, "trialCues", None), "trialCues", len(names))]
        epochs = f"{self.align}TrialEpochs"
        first_bins = positions(numbers(file, epochs, len(cues), 2)[:, 0], epochs, len(blocks))
        table = pd.DataFrame({"cue": cues, "block": blocks[first_bins].astype(int)})
        table, excluded = (table, []) if self.rest else without_rest(table, "cue")

        parts = [numbers(file, name, len(blocks), N_ELECTRODES) for name in features]
        samples = np.concatenate(parts, axis=1, dtype=np.float32)
        if self.normalize:
            for block in np.unique(blocks):
                samples[blocks == block] -= samples[blocks == block].mean(axis=0, dtype=float)
        pauses = np.cumsum(np.diff(blocks, prepend=blocks[0]) != 0)
        timestamps = DT * np.arange(len(blocks)) + PAUSE * pauses
        return Signal(
            read=lambda first, stop: samples[first:stop].T,
            n_samples=len(samples),
            dt=DT,
            timestamps=timestamps,
            kind="continuous" if self.normalize or "spikePow" in features else "counts",
            events=timestamps[first_bins[table.index]],
            labels=cues[table.index],
            table=table,
            channels=_channels(features),
            window=(0.0, 1.0),
            excluded=excluded,
        )


def _channels(features: list[Feature]) -> pd.DataFrame:
    electrodes = np.tile(np.arange(N_ELECTRODES), len(features))
    return pd.DataFrame(
        {
            "area": np.where(electrodes < N_ELECTRODES / 2, "6v", "44"),
            "array": np.where(np.isin(electrodes, SUPERIOR), "superior", "inferior"),
            "feature": np.repeat(features, N_ELECTRODES),
            "electrode": electrodes,
        }
    )
