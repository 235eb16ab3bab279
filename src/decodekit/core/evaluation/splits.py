"""Which trials train and which test, and which relabelings are fair under the null."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from decodekit.core.data.columns import column
from decodekit.core.evaluation import folds as deal
from decodekit.core.fingerprint import digest
from decodekit.core.pipeline import derived_seed
from decodekit.core.spec.cv import Cv
from decodekit.core.trials import Trials
from decodekit.errors import DecodekitError, listing
from decodekit.numerics.classes import codes_of, permutations_within

INNER_FOLDS = 5
# Values of `Split.fold_of` for trials that are never tested.
NEVER_TESTED, CALIBRATION, UNUSED = -1, -2, -3


@dataclass(frozen=True, eq=False)
class Fold:
    """Row numbers. `adapt` holds folds within `test`, on which only class offsets are refitted."""

    train: np.ndarray
    test: np.ndarray
    index: int = 0
    adapt: tuple["Fold", ...] = ()


@dataclass(frozen=True, eq=False)
class Split:
    """One repeat of the cross-validation."""

    folds: tuple[Fold, ...]
    fold_of: np.ndarray  # the fold in which each trial is scored
    calibration: np.ndarray | None = None
    repeat: int = 0

    @cached_property
    def tested(self) -> np.ndarray:
        """The tested rows, in the order of the folds."""
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def identity(self) -> str:
        parts = [rows for f in self.folds for g in (f, *f.adapt) for rows in (g.train, g.test)]
        return digest(self.repeat, self.calibration, *parts)


class Splitter:
    """Cross-validation of one dataset. The same in every row."""

    def __init__(self, trials: Trials, codes: np.ndarray, cv: Cv, seed: int) -> None:
        self.codes, self.cv, self.seed = codes, cv, seed
        self.classes = np.unique(trials.labels)
        self.onsets, self.span = trials.onsets, trials.stop - trials.start
        self.order = np.arange(len(codes))
        if trials.onsets is not None:
            self.order = np.argsort(trials.onsets, kind="stable")
        self.groups = _named_groups(trials.table, cv.group_by)
        knows_order = trials.ordered or trials.onsets is not None
        self.in_runs = bool(
            self.groups is None
            and knows_order
            and not cv.shuffle
            and deal.comes_in_runs(codes[self.order])
        )
        if self.in_runs:
            runs = deal.runs_of(codes[self.order])[np.argsort(self.order)]
            # With too few runs a class would vanish from training: cut within each class instead.
            runs_per_class = np.bincount(deal.group_labels(codes, runs))  # type: ignore[arg-type]
            self.groups = runs if runs_per_class.min() > 1 else None

    @cached_property
    def splits(self) -> list[Split]:
        """Every repeat, each checked for classes that training would lack."""
        self._check_sizes()
        splits = [self.split(self.codes, repeat) for repeat in range(self.cv.repeats)]
        for split in splits:
            for fold in split.folds:
                self._check_classes(fold.train, f"fold {fold.index + 1}")
            if split.calibration is not None:
                self._check_classes(split.calibration, "the calibration share")
        return splits

    def split(self, codes: np.ndarray, repeat: int) -> Split:
        rows, fold_of = self.order, np.full(len(codes), UNUSED)
        if not (self.in_runs or self.cv.shuffle is False):
            rows = np.arange(len(codes))
        rows, calibration = self.drawn(rows, codes, repeat), None
        if self.cv.calibration:
            calibration, rows = self.set_aside(rows, codes, self.cv.calibration, repeat)
            fold_of[calibration] = CALIBRATION
        fold_of[rows] = self.assign(rows, codes, self.n_folds(rows, codes), repeat)
        return Split(self.folds(fold_of, codes, repeat), fold_of, calibration, repeat)

    def inner(self, train: np.ndarray, codes: np.ndarray) -> tuple[Fold, ...]:
        """Folds within a training set, for tuning."""
        rows = self.order[np.isin(self.order, train)]
        sizes = np.bincount(codes[rows])
        fold_of = np.full(len(codes), UNUSED)
        n_folds = int(np.clip(sizes[sizes > 0].min(), 2, INNER_FOLDS))
        fold_of[rows] = self.assign(rows, codes, n_folds)
        folds = tuple(f for f in self.folds(fold_of, codes) if len(np.unique(codes[f.train])) > 1)
        if not folds:
            raise DecodekitError("too few training trials or groups to tune by cross-validation")
        return folds

    def null(self, count: int) -> Iterator[tuple[Split, np.ndarray]]:
        """`count` permuted labelings of the first repeat, gathered by the split that suits them."""
        split, rng = self.splits[0], np.random.default_rng(derived_seed(self.seed, 2))
        side = split.fold_of.clip(max=0)
        groups = None if self.groups is None else codes_of(4 * self.groups + side)
        labels = None if groups is None else deal.group_labels(self.codes, groups)
        if groups is not None and labels is not None:
            side_of_group = side[np.unique(groups, return_index=True)[1]]
            labelings = labels[permutations_within(side_of_group, count, rng)][:, groups]
        else:
            # Within folds, so that they are as well stratified for the permuted labels as for the
            # true ones. Otherwise the null would fall below chance, and p would be too small.
            leaves_one_out = np.bincount(split.fold_of[split.fold_of >= 0]).max() == 1
            cells = groups if groups is not None else side if leaves_one_out else split.fold_of
            labelings = self.codes[permutations_within(cells, count, rng)]
        if labels is None and not self.cv.balance:
            yield split, labelings
            return
        batches: dict[str, tuple[Split, list]] = {}
        for labeling in labelings:
            anew = self.split(labeling, 0)
            batches.setdefault(anew.identity, (anew, []))[1].append(labeling)
        yield from ((anew, np.array(batch)) for anew, batch in batches.values())

    def set_aside(
        self, rows: np.ndarray, codes: np.ndarray, share: float, repeat: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """A stratified `share` of `rows` that touches none of the rest, and the rest."""
        units = np.arange(len(rows)) if self.groups is None else codes_of(self.groups[rows])
        strata = deal.group_labels(codes[rows], units)
        strata = np.zeros(units.max() + 1, int) if strata is None else strata
        rng = np.random.default_rng(derived_seed(self.seed, repeat, 3))
        taken = []
        for stratum in np.unique(strata):
            members = np.flatnonzero(strata == stratum)
            members = members if self._seed(repeat) is None else rng.permutation(members)
            taken.append(members[: max(1, round(share * len(members)))])
        aside = np.isin(units, np.concatenate(taken))
        if aside.all():
            raise DecodekitError("setting a share of the trials aside leaves none to evaluate")
        return self.apart(rows[aside], rows[~aside]), rows[~aside]

    def n_folds(self, rows: np.ndarray, codes: np.ndarray) -> int:
        if self.cv.folds == "loo":
            return len(rows)
        sizes = np.bincount(codes[rows])
        if (
            self.cv.group_by is None
            and self.cv.folds > sizes[sizes > 0].min()
            and codes is self.codes
        ):
            raise DecodekitError(
                f"{self.cv.folds} folds are more than the smallest class has trials. "
                f"Trials per class: {self._counts(rows)}. Lower `cv.folds`, use `folds: loo`, "
                "or leave rare classes out with `dataset.trials`",
                key="folds",
            )
        return self.cv.folds

    def assign(self, rows: np.ndarray, codes: np.ndarray, n: int, repeat: int = 0) -> np.ndarray:
        """The fold of each of `rows`, which must be in time order if folds are contiguous."""
        if self.groups is None:
            if n >= len(rows):
                return np.arange(len(rows))
            return deal.stratified(codes[rows], n, self._seed(repeat))
        if self.in_runs:
            return deal.stretches(codes_of(self.groups[rows]), n)
        fold_of = deal.grouped(codes[rows], self.groups[rows], n, self._seed(repeat))
        return pd.factorize(fold_of)[0]

    def folds(self, fold_of: np.ndarray, codes: np.ndarray, repeat: int = 0) -> tuple[Fold, ...]:
        usable = fold_of >= NEVER_TESTED
        return tuple(
            self.fold(
                np.flatnonzero(usable & (fold_of != i)),
                np.flatnonzero(fold_of == i),
                codes,
                i,
                repeat,
            )
            for i in range(fold_of.max() + 1)
        )

    def fold(
        self, train: np.ndarray, test: np.ndarray, codes: np.ndarray, index: int, repeat: int
    ) -> Fold:
        return Fold(self.balanced(self.apart(train, test), codes, repeat, index), test, index)

    def balanced(self, train: np.ndarray, codes: np.ndarray, *seeds: int) -> np.ndarray:
        """With `cv.balance`, equally many training trials of each class."""
        if not (self.cv.balance and len(train)):
            return train
        sizes = np.bincount(codes[train])
        return _subsample(train, codes, sizes[sizes > 0].min(), derived_seed(self.seed, *seeds, 4))

    def drawn(self, rows: np.ndarray, codes: np.ndarray, repeat: int) -> np.ndarray:
        """With `cv.per_class`, this repeat's trials."""
        if not self.cv.per_class:
            return rows
        if (
            codes is self.codes
            and np.unique(codes[rows], return_counts=True)[1].min() < self.cv.per_class
        ):
            message = (
                f"some classes have fewer than {self.cv.per_class} trials: {self._counts(rows)}"
            )
            raise DecodekitError(message, key="per_class")
        return _subsample(rows, codes, self.cv.per_class, derived_seed(self.seed, repeat, 6))

    def apart(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """The training trials whose window overlaps no test trial's in the recording."""
        if self.onsets is None or not self.span:
            return train
        tested, reach = np.sort(self.onsets[test]), self.span * (1 - 1e-6)
        before = np.searchsorted(tested, self.onsets[train] - reach)
        return train[np.searchsorted(tested, self.onsets[train] + reach, side="right") == before]

    def notes(self) -> list[str]:
        """What a reader of the results should know about the folds."""
        split, notes = self.splits[0], []
        if self.in_runs:
            notes.append(
                "Labels come in runs, so folds are contiguous in time rather than shuffled. "
                "Name the blocks with `cv.group_by`, or force shuffling with `cv.shuffle: true`."
            )
        if self.groups is not None and len(split.folds) != self.cv.folds:
            unit = "runs" if self.in_runs else "groups"
            notes.append(f"Whole {unit} are held out, in {len(split.folds)} folds.")
        others = [np.setdiff1d(split.tested, fold.test) for fold in split.folds[:20]]
        lost = [
            len(o) - len(self.apart(o, f.test)) for o, f in zip(others, split.folds, strict=False)
        ]
        if any(lost):
            notes.append(
                f"Training trials whose window overlaps a test trial's are left out of that fold "
                f"({np.mean(lost):.1f} per fold on average)."
            )
        return notes

    def _seed(self, repeat: int) -> int | None:
        if self.in_runs or self.cv.shuffle is False:
            return None
        return derived_seed(self.seed, repeat) if repeat else self.seed

    def _counts(self, rows: np.ndarray) -> str:
        sizes = np.bincount(self.codes[rows], minlength=len(self.classes))
        return listing(f"{self.classes[i]} ({sizes[i]})" for i in np.argsort(sizes, kind="stable"))

    def _check_sizes(self) -> None:
        if self.cv.group_by is None or self.groups is None:
            return
        n_groups = self.groups.max() + 1
        asked = self.cv.folds if "folds" in self.cv.model_fields_set else "loo"
        if n_groups < (2 if asked == "loo" else asked):
            raise DecodekitError(
                f"`group_by` gives {n_groups} groups, too few for {self.cv.folds} folds",
                key="folds",
            )

    def _check_classes(self, train: np.ndarray, where: str) -> None:
        present = np.bincount(self.codes[train], minlength=len(self.classes)) > 0
        if missing := [
            c for c, has in zip(self.classes, self.wanted & ~present, strict=True) if has
        ]:
            cause = (
                "Each class must occur in at least two groups of `group_by`"
                if self.cv.group_by
                else "The class is too rare, or its windows overlap the test trials'"
            )
            raise DecodekitError(
                f"{where} has no training trial of class {listing(missing)}. {cause}. "
                f"Trials per class: {self._counts(self.order)}"
            )

    @property
    def wanted(self) -> np.ndarray:
        """Which classes every training set must hold."""
        return np.ones(len(self.classes), bool)


def _subsample(rows: np.ndarray, codes: np.ndarray, count: int, seed: int) -> np.ndarray:
    """`count` of each class's rows at random, in their order."""
    rng = np.random.default_rng(seed)
    kept = [rng.permutation(rows[codes[rows] == code])[:count] for code in np.unique(codes[rows])]
    return rows[np.isin(rows, np.concatenate(kept))]


def _named_groups(table: pd.DataFrame, names: str | list[str] | None) -> np.ndarray | None:
    if names is None:
        return None
    groups = np.zeros(len(table), int)
    for name in [names] if isinstance(names, str) else names:
        values, distinct = pd.factorize(column(table, name, "group_by"))
        if (values < 0).any():
            message = f"column {name!r} is blank in {(values < 0).sum()} trials; filter them out"
            raise DecodekitError(message, key="group_by")
        groups = codes_of(groups * len(distinct) + values)
    return groups
