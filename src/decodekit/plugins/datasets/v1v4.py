"""Hadorn et al.'s multi-unit activity from macaque V1 and V4."""

from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from decodekit import Dataset, Request, Trials, plugin
from decodekit.plugins.datasets._layout import misfit, positions
from decodekit.plugins.datasets._stimuli import SHAPES
from decodekit.tools import reading

DATA_FILE, LABEL_FILE = "rec_neural_data.npy", "rec_labels.npy"
N_ELECTRODES, V4 = 1024, np.r_[32:96, 128:160, 224:256]
TRIALS_PER_DAY = (1545, 1221, 14)
DT, START = 0.001, -0.3


@plugin
class V1V4(Dataset):
    """Multi-unit activity of 1,024 electrodes in V1 and V4 while ten shapes are shown.

    Time 0 is stimulus onset. The data stays on disk. Trial columns are `shape` (the label) and
    `day`; the channel column is `area`. Add receptive fields with `channel_table`.

    path: rec_neural_data.npy, or the folder that holds it.
    labels: the file of classes, from the data's folder; by default rec_labels.npy.
    """

    citation: ClassVar[str] = "Hadorn et al. 2022; recordings by Chen et al. 2020"

    recording_keys = ("path",)

    path: Path
    labels: Path | None = None

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.name == DATA_FILE or (path / DATA_FILE).is_file()

    def load(self, request: Request) -> Trials:
        path = self.path / DATA_FILE if self.path.is_dir() else self.path
        data, classes = _mapped(path), _mapped(path.parent / (self.labels or LABEL_FILE))
        if data.ndim != 3 or data.shape[1] != N_ELECTRODES:
            raise misfit(f"{path.name} is {data.shape}, not trials x {N_ELECTRODES} x milliseconds")
        if classes.shape[:1] != data.shape[:1] or classes.dtype.kind not in "iuf":
            raise misfit(f"{len(data)} trials have labels of {classes.shape}, {classes.dtype}")
        classes = classes.reshape(len(data), -1)[:, 0]
        shapes = np.array(SHAPES)[positions(classes, "the labels' first column", len(SHAPES))]
        table, notes = pd.DataFrame({"shape": shapes}), []
        if len(data) == sum(TRIALS_PER_DAY):
            table["day"] = np.repeat([1, 2, 3], TRIALS_PER_DAY)
        else:
            notes.append(f"days are known only for the published {sum(TRIALS_PER_DAY)} trials")
        return Trials(
            data,
            shapes,
            bin=DT,
            start=START,
            kind="continuous",
            table=table,
            channels={"area": np.where(np.isin(np.arange(N_ELECTRODES), V4), "V4", "V1")},
            ordered=True,
            notes=tuple(notes),
        )


def _mapped(path: Path) -> np.ndarray:
    with reading(path, "a NumPy array of numbers", ValueError):
        return np.lib.format.open_memmap(path, mode="r")
