"""Which trials train and which test."""

from functools import cached_property

import numpy as np

from decodekit.core.evaluation import folds as deal
from decodekit.core.evaluation.folds import CALIBRATION, UNUSED, Fold, Split
from decodekit.core.evaluation.grouping import group_labels, grouping
from decodekit.core.pipeline import derived_seed
from decodekit.core.spec.cv import Cv
from decodekit.core.trials import Trials
from decodekit.errors import DecodekitError, listing
from decodekit.numerics.classes import codes_of

INNER_FOLDS = 5
SHARE_TOLERANCE = 1.1  # how much more of one class than of another a fold may leave for training


class Splitter:
    """Cross-validation of a dataset, or of its trials `rows`. The same for every pipeline.

    Methods take the labels as `codes`, because permutation tests call them with other labels.
    """

    def __init__(
        self, trials: Trials, codes: np.ndarray, cv: Cv, seed: int, rows: np.ndarray | None = None
    ) -> None:
        self.codes, self.cv, self.seed = codes, cv, seed
        self.classes, self.simultaneous = np.unique(trials.labels), trials.simultaneous
        self.onsets, self.span = trials.onsets, trials.stop - trials.start
        self.rows = self.order = np.arange(len(codes)) if rows is None else rows
        if trials.onsets is not None:
            self.order = self.rows[np.argsort(trials.onsets[self.rows], kind="stable")]
        self.grouping = grouping(trials, codes, cv, self.order)
        self.groups = self.grouping.groups
        self.is_contiguous = self.grouping.in_runs or cv.shuffle is False
        # Labels are never permuted from one side to another.
        self.sides = np.isin(np.arange(len(codes)), self.rows).astype(int)

    @cached_property
    def wanted(self) -> np.ndarray:
        """Which classes every training set must hold."""
        return self._sizes(self.rows, self.codes) > 0

    @cached_property
    def splits(self) -> list[Split]:
        """Every repeat that differs from the earlier ones, checked for missing classes."""
        self.check_sizes()
        splits: dict[str, Split] = {}
        for repeat in range(self.cv.repeats):
            split = self.split(self.codes, repeat)
            splits.setdefault(split.partition if self.simultaneous else split.identity, split)
            for fold in split.folds:
                self._check_classes(fold.train, f"fold {fold.index + 1}")
                for inner in fold.adapt:
                    self._check_classes(inner.train, "a fold for refitting the offsets")
            if split.calibration is not None:
                self._check_classes(split.calibration, "the calibration share")
        return list(splits.values())

    def split(self, codes: np.ndarray, repeat: int) -> Split:
        fold_of = np.full(len(codes), UNUSED)
        rows = self.order if self.is_contiguous else self.rows
        calibration, rows = self.calibration_and_rest(rows, codes, repeat, fold_of)
        fold_of[rows] = self.assign(rows, codes, self._n_folds(rows, codes), repeat)
        return Split(self.folds(fold_of, codes, repeat), fold_of, calibration, repeat)

    def inner(self, train: np.ndarray, codes: np.ndarray) -> tuple[Fold, ...]:
        """Folds within a training set, for tuning."""
        rows, fold_of = self.order[np.isin(self.order, train)], np.full(len(codes), UNUSED)
        fold_of[rows] = self.assign(rows, codes, self.fitting(INNER_FOLDS, rows, codes))
        folds = tuple(f for f in self.folds(fold_of, codes) if len(np.unique(codes[f.train])) > 1)
        if not folds:
            raise DecodekitError("too few training trials or groups to tune by cross-validation")
        return folds

    def calibration_and_rest(
        self, rows: np.ndarray, codes: np.ndarray, repeat: int, fold_of: np.ndarray
    ) -> tuple[np.ndarray | None, np.ndarray]:
        """Apply `per_class` and `calibration` to `rows`, and mark the calibration in `fold_of`."""
        if self.cv.per_class:
            rows = deal.subsample(
                rows, codes, self.cv.per_class, derived_seed(self.seed, repeat, 6)
            )
        if not self.cv.calibration:
            return None, rows
        calibration, rows = self.set_aside(rows, codes, self.cv.calibration, repeat)
        fold_of[calibration] = CALIBRATION
        return calibration, rows

    def set_aside(
        self, rows: np.ndarray, codes: np.ndarray, share: float, repeat: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """A stratified `share` of `rows` that touches none of the rest, and the rest."""
        units = np.arange(len(rows)) if self.groups is None else codes_of(self.groups[rows])
        strata = group_labels(codes[rows], units)
        strata = np.zeros(units.max() + 1, int) if strata is None else strata
        rng = np.random.default_rng(derived_seed(self.seed, repeat, 3))
        taken = []
        for stratum in np.unique(strata):
            members = np.flatnonzero(strata == stratum)
            members = members if self.is_contiguous else rng.permutation(members)
            taken.append(members[: max(1, round(share * len(members)))])
        aside = np.isin(units, np.concatenate(taken))
        if aside.all():
            raise DecodekitError("setting a share of the trials aside leaves none to evaluate")
        return self.apart(rows[aside], rows[~aside]), rows[~aside]

    def fitting(self, n_folds: int, rows: np.ndarray, codes: np.ndarray) -> int:
        """`n_folds`, or as many fewer as it takes for each fold to test every class."""
        units = self.labels_of_groups(rows, codes)
        fewest = np.unique(codes[rows] if units is None else units, return_counts=True)[1].min()
        return int(np.clip(fewest, 2, n_folds))

    def labels_of_groups(self, rows: np.ndarray, codes: np.ndarray) -> np.ndarray | None:
        """Each group's class, if there are groups and each has one."""
        return (
            None if self.groups is None else group_labels(codes[rows], codes_of(self.groups[rows]))
        )

    def assign(self, rows: np.ndarray, codes: np.ndarray, n: int, repeat: int = 0) -> np.ndarray:
        """The fold of each of `rows`, which must be in time order if folds are contiguous."""
        seed = (
            None if self.is_contiguous else derived_seed(self.seed, repeat) if repeat else self.seed
        )
        if self.groups is not None and np.ptp(self.groups[rows]):
            return deal.grouped(codes[rows], self.groups[rows], n, seed)
        return np.arange(len(rows)) if n >= len(rows) else deal.stratified(codes[rows], n, seed)

    def folds(self, fold_of: np.ndarray, codes: np.ndarray, repeat: int = 0) -> tuple[Fold, ...]:
        pool = np.flatnonzero(fold_of >= 0)
        return tuple(
            self.fold(pool, fold_of[pool] != i, np.flatnonzero(fold_of == i), codes, (repeat, i))
            for i in range(fold_of.max() + 1)
        )

    def fold(
        self,
        pool: np.ndarray,
        trains: np.ndarray,
        test: np.ndarray,
        codes: np.ndarray,
        position: tuple[int, int],
    ) -> Fold:
        """`trains` marks the rows of `pool` that may train; `position` is (repeat, fold)."""
        train = self.apart(pool[trains], test)
        if self.labels_of_groups(pool, codes) is not None:
            # A held-out group leaves its class in the minority, so the prior would vote against it.
            everyone = self._sizes(pool, codes)
            kept = self._sizes(train, codes)[everyone > 0] / everyone[everyone > 0]
            if kept.max() > SHARE_TOLERANCE * kept.min() > 0:
                counts = np.ceil(kept.min() * everyone - 1e-9).astype(int)
                train = deal.subsample(train, codes, counts, derived_seed(self.seed, *position, 7))
        return Fold(self.balanced(train, codes, *position), test, position[1])

    def balanced(self, train: np.ndarray, codes: np.ndarray, *position: int) -> np.ndarray:
        """With `cv.balance`, equally many training trials of each class."""
        if not (self.cv.balance and len(train)):
            return train
        fewest = np.unique(codes[train], return_counts=True)[1].min()
        return deal.subsample(train, codes, fewest, derived_seed(self.seed, *position, 4))

    def apart(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """The training trials whose window overlaps no test trial's in the recording."""
        if self.onsets is None or not self.span:
            return train
        tested, reach = np.sort(self.onsets[test]), self.span * (1 - 1e-6)
        before = np.searchsorted(tested, self.onsets[train] - reach)
        return train[np.searchsorted(tested, self.onsets[train] + reach, side="right") == before]

    @cached_property
    def notes(self) -> list[str]:
        """What a reader of the results should know about the folds."""
        split, notes = self.splits[0], []
        if self.grouping.in_runs:
            notes.append(
                "Labels come in runs, so folds are contiguous in time rather than shuffled. "
                "Name the blocks with `cv.group_by`, or force shuffling with `cv.shuffle: true`."
            )
        if self.grouping.confounded:
            notes.append(f"{self.confound()}.")
        if self.groups is not None and 1 < len(split.folds) != self.cv.folds:
            unit = "runs" if self.grouping.in_runs else "groups"
            notes.append(f"Whole {unit} are held out, in {len(split.folds)} folds.")
        if len(self.splits) < self.cv.repeats:
            notes.append(
                f"Only {len(self.splits)} of the repeats differ in their folds, and were run."
            )
        others = [(np.setdiff1d(self.rows, fold.test), fold.test) for fold in split.folds[:20]]
        if lost := np.mean([len(rest) - len(self.apart(rest, test)) for rest, test in others]):
            notes.append(
                "Training trials whose window overlaps a test trial's are left out of that fold "
                f"({lost:.1f} per fold on average)."
            )
        return notes

    def confound(self) -> str:
        return (
            f"Class {listing(self.classes[self.grouping.confounded])} was recorded in one single "
            "run, so slow drift cannot be told from it"
        )

    def check_sizes(self) -> None:
        folds, sizes = self.cv.folds, self._sizes(self.rows, self.codes)[self.wanted]
        if self.cv.per_class and sizes.min() < self.cv.per_class:
            message = f"some classes have fewer than {self.cv.per_class} trials. {self._counts()}"
            raise DecodekitError(message, key="per_class")
        if self.cv.group_by is not None and self.groups is not None:
            n_groups = len(np.unique(self.groups[self.rows]))
            if n_groups < (folds if self._folds_are_given and folds != "loo" else 2):
                message = f"`group_by` gives {n_groups} groups, too few for {folds} folds"
                raise DecodekitError(message, key="folds")
            return
        rest = self.calibration_and_rest(self.rows, self.codes, 0, np.empty(len(self.codes)))[1]
        if folds != "loo" and folds > self._sizes(rest, self.codes)[self.wanted].min():
            raise DecodekitError(
                f"{folds} folds are more than the smallest class has trials. {self._counts(rest)}. "
                "Lower `cv.folds`, use `folds: loo`, or drop rare classes with `dataset.trials`",
                key="folds",
            )

    @property
    def _folds_are_given(self) -> bool:
        return "folds" in self.cv.model_fields_set

    def _n_folds(self, rows: np.ndarray, codes: np.ndarray) -> int:
        if self.cv.folds == "loo":
            return len(rows)
        is_free = self.grouping.in_runs or not self._folds_are_given
        if is_free and self.labels_of_groups(rows, codes) is not None:
            return self.fitting(self.cv.folds, rows, codes)
        return self.cv.folds

    def _sizes(self, rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return np.bincount(codes[rows], minlength=len(self.classes))

    def _counts(self, rows: np.ndarray | None = None) -> str:
        sizes = self._sizes(self.rows if rows is None else rows, self.codes)
        smallest_first = [i for i in np.argsort(sizes, kind="stable") if self.wanted[i]]
        return "Trials per class: " + listing(
            f"{self.classes[i]} ({sizes[i]})" for i in smallest_first
        )

    def _check_classes(self, train: np.ndarray, where: str) -> None:
        if len(missing := self.classes[self.wanted & (self._sizes(train, self.codes) == 0)]):
            cause = (
                "Each class must occur in at least two groups of `group_by`"
                if self.cv.group_by
                else f"The class is too rare, or trials' windows ({self.span:g} seconds) overlap"
            )
            raise DecodekitError(
                f"{where} has no training trial of class {listing(missing)}. "
                f"{cause}. {self._counts()}"
            )
