"""Willett et al.'s attempted handwriting of single characters."""

from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from decodekit import Dataset, Request, Trials, plugin
from decodekit.plugins._formats.mat import Struct, read_mat
from decodekit.plugins.datasets._layout import (
    has_variables,
    misfit,
    numbers,
    positions,
    texts,
    without_rest,
)

DT, START = 0.01, -0.5


@plugin
class Handwriting(Dataset):
    """Threshold crossings in motor cortex while a participant attempts to write characters.

    Time 0 is the go cue. Trial columns are `character` (the label) and `block`; the channel
    column is `array`.

    path: one day's singleLetters.mat.
    rest: keep the doNothing trials as a class.
    normalize: subtract the file's block means and divide by its SDs, as the authors do. These use
        no labels, but cover the whole recording, test trials included.
    """

    citation: ClassVar[str] = "Willett et al. 2021, doi:10.5061/dryad.wh70rxwmv"

    recording_keys = ("path",)

    path: Path
    rest: bool = False
    normalize: bool = False

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return has_variables(path, "characterCues", "goPeriodOnsetTimeBin", "blockNumsTimeSeries")

    def load(self, request: Request) -> Trials:
        file = read_mat(self.path)
        cues, blocks = texts(file, "characterCues"), numbers(file, "blockNumsTimeSeries", None)
        go_bins = numbers(file, "goPeriodOnsetTimeBin", len(cues))
        go_bins = positions(go_bins, "goPeriodOnsetTimeBin", len(blocks))
        table = pd.DataFrame({"character": cues, "block": blocks[go_bins].astype(int)})
        table, excluded = (table, []) if self.rest else without_rest(table, "character")
        data = _in_time_order(file, cues[table.index])
        if self.normalize:
            data = _normalized(data, file, table["block"].to_numpy())
        lateral = np.arange(data.shape[1]) < data.shape[1] / 2
        return Trials(
            data,
            cues[table.index],
            bin=DT,
            start=START,
            kind="continuous" if self.normalize else "counts",
            table=table,
            channels={"array": np.where(lateral, "lateral", "medial")},
            onsets=DT * go_bins[table.index],
            ordered=True,
            excluded=excluded,
        )


def _in_time_order(file: Struct, cues: np.ndarray) -> np.ndarray:
    """Row j of a character's cube is the j-th trial with that cue."""
    if not len(cues):
        raise misfit("characterCues names no character")
    _, n_bins, n_channels = numbers(file, f"neuralActivityCube_{cues[0]}", None, None, None).shape
    data = np.empty((len(cues), n_channels, n_bins), np.float32)
    for cue, repeats in zip(*np.unique(cues, return_counts=True), strict=True):
        cube = numbers(file, f"neuralActivityCube_{cue}", repeats, n_bins, n_channels)
        data[cues == cue] = cube.swapaxes(1, 2)
    return data


def _normalized(data: np.ndarray, file: Struct, blocks: np.ndarray) -> np.ndarray:
    listed = numbers(file, "blockList", None)
    matches = blocks[:, None] == listed
    if not matches.any(axis=1).all():
        raise misfit(f"blockList lacks block {blocks[~matches.any(axis=1)][0]}")
    means = numbers(file, "meansPerBlock", len(listed), data.shape[1])
    sd = numbers(file, "stdAcrossAllData", data.shape[1])
    data -= means[matches.argmax(axis=1), :, None]
    data /= np.where(sd > 0, sd, np.inf)[:, None]
    return data
