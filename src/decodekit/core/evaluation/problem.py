"""One thing that an analysis asks a decoder."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from decodekit.core.splitting.splitter import Splitter


@dataclass(frozen=True, eq=False)
class Problem:
    """The study's target in some folds. Made by `Study.problem`.

    names: columns that tell it from the analysis's other problems.
    rows: if given, only these trials are trained on and tested, each in the fold that it had.
    """

    splitter: Splitter
    names: dict[str, Any] = field(default_factory=dict)
    rows: np.ndarray | None = None

    @property
    def classes(self) -> np.ndarray:
        """Marks the target's classes that its folds hold."""
        return self.splitter.census.is_present

    @property
    def is_clustered(self) -> bool:
        """Whether a trial's neighbours in time give away its label."""
        return self.splitter.schedule.is_clustered

    def named(self, **names: Any) -> Self:
        return replace(self, names=names)

    def among(self, is_kept: np.ndarray) -> Self:
        """Of the marked trials alone, such as those of two classes."""
        return replace(self, rows=np.flatnonzero(is_kept))
