"""What a cross-validation consists of. Trials are named by their rows in the dataset."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decodekit.core.basics.fingerprint import digest

# Values of `Split.fold_of` for trials that are never tested.
NEVER_TESTED, CALIBRATION, UNUSED = -1, -2, -3


@dataclass(frozen=True, eq=False)
class Fold:
    """`adapt` holds folds within `test`, on which only class offsets are refitted."""

    train: np.ndarray
    test: np.ndarray
    index: int = 0
    adapt: tuple["Fold", ...] = ()
    is_subsampled: bool = False  # by `cv.balance`, and so for these labels only


@dataclass(frozen=True, eq=False)
class Split:
    """One repeat of the cross-validation."""

    folds: tuple[Fold, ...]
    fold_of: np.ndarray  # the fold in which each trial is scored
    calibration: np.ndarray | None = None
    repeat: int = 0
    stretch_of: np.ndarray | None = None  # of each tested trial, if folds follow the order of time
    kinds: np.ndarray | None = None  # of each trial: a pseudo-population is paired within these

    @cached_property
    def tested(self) -> np.ndarray:
        """The tested rows, in the order of the folds."""
        return np.concatenate([fold.test for fold in self.folds])

    @property
    def sides(self) -> list[np.ndarray]:
        """The tested rows and, if there are any, those that are only trained on."""
        trained = np.flatnonzero(self.fold_of == NEVER_TESTED)
        return [self.tested, trained] if len(trained) else [self.tested]

    @cached_property
    def partition(self) -> str:
        """Equal for splits that have the same folds, in any order."""
        folds = (inner for fold in self.folds for inner in (fold, *fold.adapt))
        return digest(self.calibration, sorted(digest(fold.train, fold.test) for fold in folds))

    @cached_property
    def identity(self) -> str:
        return digest(self.partition, self.repeat, self.fold_of)

    def among(self, rows: np.ndarray) -> "Split":
        """The same split of the sorted `rows` alone, numbered among themselves."""

        def renumbered(some: np.ndarray) -> np.ndarray:
            return np.flatnonzero(np.isin(rows, some))

        def narrowed(folds: tuple[Fold, ...]) -> tuple[Fold, ...]:
            return tuple(
                Fold(renumbered(fold.train), test, fold.index, narrowed(fold.adapt))
                for fold in folds
                if len(test := renumbered(fold.test))
            )

        calibration = None if self.calibration is None else renumbered(self.calibration)
        kinds = None if self.kinds is None else self.kinds[rows]
        return Split(
            narrowed(self.folds), self.fold_of[rows], calibration, self.repeat, kinds=kinds
        )
