"""Centre-out reaching, in three published layouts."""

from pathlib import Path
from typing import ClassVar, Literal

from decodekit import Dataset, DecodekitError, Request, Signal, Spikes, plugin
from decodekit.plugins._formats.mat import read_mat
from decodekit.plugins.datasets._dream import DREAM_VARIABLES, read_dream
from decodekit.plugins.datasets._layout import has_variables
from decodekit.plugins.datasets._sundiang import is_sundiang, read_sundiang
from decodekit.plugins.datasets._xds import read_xds
from decodekit.tools import listing

PICKLE_SUFFIXES = (".pkl", ".pickle")


@plugin
class CenterOut(Dataset):
    """Motor cortex during centre-out reaches: Miller lab xds, Sundiang's pickles or DREAM files.

    The label is `direction`, in degrees. Bins are 50 ms unless given. Of an xds file, only rewarded
    trials are kept unless `trials` names `result`. A `target` may name a series of the file, such
    as DREAM's `handVel` or `handPos`.

    path: a MAT file or a pickle. A pickle may hold only NumPy arrays and plain containers.
    align: the event at time 0. By default go for xds (window -0.5 to 1 s), and start for Sundiang
        (0 to 1.5 s) and DREAM (0 to 1 s).
    """

    citation: ClassVar[str] = "Ma et al. 2023; Sundiang et al. 2023; Stevenson et al. 2011"

    recording_keys = ("path",)

    path: Path
    align: Literal["start", "instruction", "go", "end"] | None = None

    @classmethod
    def recognises(cls, path: Path) -> bool:
        if path.suffix.lower() in PICKLE_SUFFIXES:
            return is_sundiang(path)
        return has_variables(path, "xds") or has_variables(path, *DREAM_VARIABLES)

    def load(self, request: Request) -> Spikes | Signal:
        if self.path.suffix.lower() in PICKLE_SUFFIXES:
            return read_sundiang(self.path, self.align or "start")
        file = read_mat(self.path)
        if "xds" in file:
            return read_xds(file, self.align or "go", only_rewarded="result" not in request.trials)
        if any(name in file for name in DREAM_VARIABLES):
            return read_dream(file, self.align or "start")
        raise DecodekitError(
            f"{self.path.name} has neither the variable xds nor DREAM's "
            f"{listing(DREAM_VARIABLES)}; it holds {listing(file)}",
            key="path",
        )
