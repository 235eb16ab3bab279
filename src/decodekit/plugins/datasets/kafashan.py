"""Kafashan et al.'s calcium imaging of mouse V1."""

from pathlib import Path
from typing import ClassVar

import numpy as np

from decodekit import Dataset, Request, Trials, plugin
from decodekit.plugins._formats.mat import Struct, read_mat
from decodekit.plugins.datasets._layout import numbers
from decodekit.tools import listing


@plugin
class Kafashan(Dataset):
    """Deconvolved calcium responses of mouse V1 to drifting gratings, one value per trial.

    Trial columns are `direction` (the label), `contrast` and, where it was recorded, `speed`.

    path: one session's file, such as m25_170512.mat; not one that ends in _F.mat.
    """

    citation: ClassVar[str] = "Kafashan et al. 2021, doi:10.6084/m9.figshare.13274951"

    path: Path

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.suffix.lower() == ".mat" and {"deResp", "visOri"} <= set(_session(path))

    def load(self, request: Request) -> Trials:
        session = _session(self.path)
        directions = numbers(session, "visOri", None)
        count = len(directions)
        table = {"direction": directions, "contrast": numbers(session, "visCon", count)}
        for name in ("mvSpd", "mvSpdActual"):
            if name in session and np.size(session[name]) == count:
                table["speed"] = numbers(session, name, count)
        contrasts, notes = np.unique(table["contrast"]), []
        if len(contrasts) > 1 and "contrast" not in request.trials:
            notes.append(
                "contrasts are pooled, so their difference counts as noise; to analyse each alone, "
                f"write trials: {{contrast: {{each: [{listing(f'{c:g}' for c in contrasts)}]}}}}"
            )
        return Trials(
            numbers(session, "deResp", count, None),
            directions,
            kind="continuous",
            table=table,
            period=360.0,
            ordered=True,
            notes=tuple(notes),
        )


def _session(path: Path) -> Struct:
    """The file's variables, or the fields of its only variable."""
    file = read_mat(path)
    only = file[next(iter(file))] if len(file) == 1 else None
    return only if isinstance(only, Struct) else file
