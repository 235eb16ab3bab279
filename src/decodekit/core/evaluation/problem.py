"""One thing that an analysis asks a decoder."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from decodekit.core.data.targets import Target
from decodekit.core.splitting.splitter import Splitter


@dataclass(frozen=True, eq=False)
class Problem:
    """A target in some folds. Made by `Study.problem` or `Study.balanced_problem`.

    names: columns that tell it from the analysis's other problems.
    rows: if given, only these trials are trained on and tested, each in the fold that it had.
    channels: if given, draws x positions: each draw decodes from these channels alone.
    rivals: more sets of as many channels, which are only scored, as for a null.
    keeps_selectivity: if it holds conditions out, as in the `Turning` of its null.
    """

    splitter: Splitter
    names: dict[str, Any] = field(default_factory=dict)
    rows: np.ndarray | None = None
    channels: np.ndarray | None = None
    rivals: np.ndarray | None = None
    keeps_selectivity: bool = False

    @property
    def target(self) -> Target:
        return self.splitter.target

    @property
    def classes(self) -> np.ndarray:
        """Marks the target's classes that its folds hold."""
        return self.splitter.census.is_present

    def levels(self, chance: Any, null_mean: Any, signs: Any = 1) -> dict[str, Any]:
        """The summary's `chance` and `null_mean`. `signs` is -1 where lower scores are better."""
        if null_mean is None:
            return {"chance": chance}
        if self.splitter.schedule.is_clustered:
            chance = signs * np.fmax(signs * chance, signs * null_mean)
        return {"chance": chance, "null_mean": null_mean}

    def named(self, **names: Any) -> Self:
        return replace(self, names=names)

    def of_channels(self, channels: np.ndarray, rivals: np.ndarray | None = None) -> Self:
        return replace(self, channels=channels, rivals=rivals)

    def among(self, is_kept: np.ndarray) -> Self:
        """Of the marked trials alone, such as those of two classes."""
        return replace(self, rows=np.flatnonzero(is_kept))
