"""Counts the trials of each class, to refuse folds that cannot work."""

import numpy as np

from decodekit.core.data.targets import Target
from decodekit.core.splitting.folds import Split
from decodekit.errors import TooFew, listing

FEWEST_TO_TRAIN = 3


class Census:
    """Of the trials `rows`. Its errors list the counts."""

    def __init__(self, target: Target, rows: np.ndarray, n_copies: int) -> None:
        self.target, self.n_copies = target, n_copies
        self.strata, self.names, self.rows = target.strata, target.stratum_names, rows
        self.is_present = self._sizes(rows) > 0

    def require_per_class(self, count: int) -> None:
        if self._sizes(self.rows)[self.is_present].min() < count:
            message = f"some classes have fewer than {count} trials. {self._listed(self.rows)}"
            raise TooFew(message, key="per_class")

    def require_one_per_fold(self, rows: np.ndarray, n_folds: int) -> None:
        if n_folds > self._sizes(rows)[self.is_present].min():
            raise TooFew(
                f"{n_folds} folds are more than the smallest class has trials. "
                f"{self._listed(rows)}. Lower `cv.folds`, use `folds: loo`, or drop rare classes "
                "with `dataset.trials`",
                key="folds",
            )

    def require_cells(self, rows: np.ndarray, least: int, where: str = "") -> None:
        """With contexts, so many trials of every class in each one that `rows` have."""
        target = self.target
        if target.contexts is None:
            return
        sizes = np.zeros((len(target.context_names), len(self.names)), int)
        np.add.at(sizes, (target.contexts[rows], self.strata[rows]), 1)
        is_short = (sizes < least) & self.is_present & sizes.any(axis=1, keepdims=True)
        if is_short.any():
            short = listing(
                f"class {self.names[stratum]} with {target.context_names[context]} "
                f"({sizes[context, stratum]})"
                for context, stratum in np.argwhere(is_short)
            )
            raise TooFew(
                f"to count equally, every cell needs {least} or more trials{where}, unlike "
                f"{short}. Filter such conditions out, or make coarser ones with `dataset.define`",
                key="balance",
            )

    def require_all_classes(self, split: Split, cause: str) -> None:
        """In everything that is trained on."""
        trained = []
        for fold in split.folds:
            trained.append((fold.train, f"fold {fold.index + 1}"))
            trained += [(inner.train, "a fold for refitting the offsets") for inner in fold.adapt]
        if split.calibration is not None:
            trained.append((split.calibration, "the calibration share"))
        for rows, where in trained:
            if len(missing := self.names[self.is_present & (self._sizes(rows) == 0)]):
                raise TooFew(
                    f"{where} has no training trial of class {listing(missing)}. "
                    f"{cause}. {self._listed(self.rows)}"
                )

    def _sizes(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.strata[rows], minlength=len(self.names))

    def _listed(self, rows: np.ndarray) -> str:
        sizes = self._sizes(rows)
        smallest_first = [i for i in np.argsort(sizes, kind="stable") if self.is_present[i]]
        counts = listing(f"{self.names[i]} ({sizes[i]})" for i in smallest_first)
        copies = f", without {self.n_copies} that are copies of others" * bool(self.n_copies)
        return f"Trials per class{copies}: {counts}"


class Headcount(Census):
    """For a continuous target. Its strata only even out the folds, and need not be in each."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows

    def require_cells(self, rows: np.ndarray, least: int, where: str = "") -> None:
        """It has none."""

    def require_one_per_fold(self, rows: np.ndarray, n_folds: int) -> None:
        if n_folds > len(rows):
            message = f"{n_folds} folds are more than the {len(rows)} values of the target"
            raise TooFew(message, key="folds")

    def require_all_classes(self, split: Split, cause: str) -> None:
        for fold in split.folds:
            if len(fold.train) < FEWEST_TO_TRAIN:
                raise TooFew(
                    f"fold {fold.index + 1} has only {len(fold.train)} of the target's "
                    f"{len(self.rows)} values to train on. Use more `folds` or a shorter `gap`"
                )
