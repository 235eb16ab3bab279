"""One dataset, ready to be analysed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from decodekit.core.basics.fingerprint import canonical
from decodekit.core.basics.seeds import Purpose, derived_seed
from decodekit.core.basics.units import tidy, whole_bins
from decodekit.core.data.columns import UnknownColumn, with_label
from decodekit.core.data.filters import Filters, matching
from decodekit.core.data.identity import fingerprint_of
from decodekit.core.data.info import Info, TargetKind
from decodekit.core.data.recording import Bins
from decodekit.core.data.size import Size
from decodekit.core.data.targets import Classes, Target
from decodekit.core.data.trials import Trials
from decodekit.core.data.values import Values
from decodekit.core.data.view import TrialView
from decodekit.core.evaluation.pairing import paired_anew
from decodekit.core.evaluation.pipeline import Pipeline, Seeds
from decodekit.core.evaluation.problem import Problem
from decodekit.core.evaluation.scoring import Metrics
from decodekit.core.registry.expansion import Varied
from decodekit.core.registry.source import Source
from decodekit.core.splitting.basis import Basis
from decodekit.core.splitting.cv import Cv
from decodekit.core.splitting.grouping import conditions_of, crossed, in_words
from decodekit.core.splitting.holding_out import HoldOutSplitter
from decodekit.core.splitting.splitter import Splitter
from decodekit.core.splitting.transfer import TransferSplitter
from decodekit.errors import DecodekitError, Unsuitable, listing
from decodekit.numerics.classes import codes_of

Window = tuple[int, int]  # the first bin, and the one after the last


@dataclass(frozen=True)
class HeldOut:
    """Trials before and after a pipeline's stages, none of which saw their labels."""

    rows: np.ndarray  # positions in the study's trials
    before: np.ndarray  # of the selected channels, if there is a selector
    after: np.ndarray
    channels: pd.Index  # the ids of those in `before`
    info: Info  # describes `after`
    times: np.ndarray | None  # 0 for the first that was recorded, and so on; None without an order


@dataclass(eq=False)
class Study:
    """One dataset's labelled trials, under one `seed` and `cv`."""

    trials: Trials
    source: Source
    metrics: Metrics
    cv: Cv
    seed: int
    varied: Varied  # the alternatives of `each` that it took, those of its dataset too
    device: str = "cpu"
    labelled_by: Sequence[str] = ()  # the columns of its label
    needs_null: bool = False  # its scores will be tested across sessions against what drift gives

    def __post_init__(self) -> None:
        self.target = _target_of(self.trials)
        self.whole: Window = 0, self.trials.data.shape[2]

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets the trials, and need not have the plugin that read them."""
        return vars(self) | {"source": None}

    @cached_property
    def identity(self) -> str:
        """Equal for studies in which a pipeline gives the same predictions."""
        folds_are_fixed = bool(self.cv.group_by and self.cv.has_given_folds)
        settings = [self.seed, self.cv, self.device, folds_are_fixed, self.trials.ordered]
        return canonical([self.fingerprint, *settings])

    @cached_property
    def splitter(self) -> Splitter:
        return Splitter(self._basis)

    @cached_property
    def _basis(self) -> Basis:
        with self._explaining_lost_columns():
            return Basis.of(self.trials, self.target, self.cv, self.seed, self.labelled_by)

    @property
    def target_kind(self) -> TargetKind:
        if isinstance(self.trials, Bins):
            return "series"
        return "values" if self.target.is_continuous else "classes"

    def problem(
        self,
        *,
        within: Filters | None = None,
        train: Filters | None = None,
        test: Filters | None = None,
        adapt: bool = False,
    ) -> Problem:
        """Cross-validation of all trials, or `within` some; or from `train` trials to `test` ones.

        adapt: refit the class offsets, cross-validated within the test trials.
        """
        if within:
            if train or test or adapt:
                message = "`within` cannot go with `train`, `test` or `adapt`"
                raise DecodekitError(message, key="within")
            if not len(rows := np.flatnonzero(self.matching(within, "within"))):
                raise Unsuitable("no trial passes `within`")
            return Problem(Splitter(self._basis, rows))
        if train and test:
            trains, tests = self.matching(train, "train"), self.matching(test, "test")
            return Problem(TransferSplitter(self._basis, trains=trains, tests=tests, adapt=adapt))
        if train or test or adapt:
            raise DecodekitError("give both `train` and `test`")
        return Problem(self.splitter)

    def balanced_problem(
        self, conditions: pd.DataFrame, labels: np.ndarray | None = None, *, hold_out: bool = False
    ) -> Problem:
        """Cross-validation in which all cells of label x `conditions` count equally.

        labels: one for each trial, in place of the dataset's.
        hold_out: test each condition in turn, after training on the others.
        """
        names = in_words(conditions)
        target: Any = self._basis.target if labels is None else self._relabelled(labels, names)
        basis = replace(self._basis, target=target.within(names))
        return Problem(HoldOutSplitter(basis, codes_of(names)) if hold_out else Splitter(basis))

    def _relabelled(self, labels: np.ndarray, conditions: np.ndarray) -> Classes:
        """Balanced for those columns of `cv.balance` that a label and condition leave open."""
        columns = self.conditions(self.cv.balanced_columns, "balance")
        cells = crossed(labels, conditions)
        is_open = columns.groupby(cells).nunique().max() > 1
        target = Classes(*np.unique(labels, return_inverse=True))
        return target.within(in_words(columns.loc[:, is_open])) if is_open.any() else target

    def conditions(self, columns: Sequence[str], key: str) -> pd.DataFrame:
        """Trial columns that have one value in every trial; errors point at `key`."""
        with self._explaining_lost_columns():
            return conditions_of(self._table, columns, key)

    def with_target(self, target: Target) -> Self:
        """The same trials and folds, as a problem labels and weighs them."""
        if target is self.target:
            return self
        study, trials = copy(self), copy(self.trials)
        trials.labels, trials.period = target.values, target.period
        study.trials, study.target = trials, target
        study.splitter = self.splitter
        return study

    def of_channels(self, positions: np.ndarray) -> Self:
        """The same trials and folds, with only these channels."""
        study, trials = copy(self), self.trials
        some = {"data": trials.data[:, positions], "channels": trials.channels.iloc[positions]}
        study.trials, study.splitter = replace(trials, **some), self.splitter
        return study

    def among(self, rows: np.ndarray) -> Self:
        """The study of these trials alone."""
        return replace(self, trials=self.trials.among(rows))

    def seed_for(self, *purpose: int) -> int:
        """A seed that follows from the spec's, and differs with these numbers."""
        return derived_seed(self.seed, *purpose)

    @property
    def bin(self) -> float:
        """The width of a bin. Raises `Unsuitable` if the data has no time axis."""
        if self.trials.bin is None:
            raise Unsuitable("the data has no time axis; give it a bin width (`dt`, or `bin=`)")
        return self.trials.bin

    def n_bins(self, duration: float, key: str) -> int:
        """How many bins `duration` spans. If no whole number does, an error points at `key`."""
        return whole_bins(duration, self.bin, key)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.trials)

    def info(self, window: Window, rows: np.ndarray | None = None) -> Info:
        """What stages are told about these bins of these trials."""
        groups = self.splitter.grouping.groups if rows is not None else None
        return replace(
            self.trials.info(slice(*window)),
            groups=None if groups is None else groups[rows],
            device=self.device,
            classes=self.target.classes,
            n_outputs=self.target.n_varying,
        )

    def size(self, window: Window) -> Size:
        """Of all trials in these bins, as stages get them."""
        n_trials, n_channels, _ = self.trials.data.shape
        itemsize = np.result_type(self.trials.data.dtype, np.float32).itemsize
        return Size(
            n_trials,
            n_channels,
            window[1] - window[0],
            self.target.n_outputs,
            itemsize,
            bin=self.trials.bin,
        )

    def matching(self, filters: Filters, key: str) -> np.ndarray:
        """Which trials pass filters written as under `dataset.trials`; errors point at `key`."""
        with self._explaining_lost_columns():
            return matching(self._table, filters, key)

    @property
    def _table(self) -> pd.DataFrame:
        labels = None if self.target.is_continuous else self.trials.labels
        return with_label(self.trials.table, labels)

    @contextmanager
    def _explaining_lost_columns(self) -> Iterator[None]:
        try:
            yield
        except UnknownColumn as error:
            if self.trials.simultaneous:
                raise
            hint = "A pseudo-population keeps only the columns that it is paired on: see `match`"
            raise DecodekitError(f"{error}. {hint}", key=error.key) from None

    def time_columns(self, windows: list[Window], prefix: str = "") -> dict[str, Any]:
        """`t_start` and `t_stop` of each window; nothing where the data has no time axis."""
        if self.trials.bin is None or self.target_kind == "series":
            return {}
        edges = tidy(self.trials.start + self.trials.bin * np.array(windows))
        return {f"{prefix}t_start": edges[:, 0], f"{prefix}t_stop": edges[:, 1]}

    def data(self, repeat: int, kinds: np.ndarray | None = None) -> np.ndarray:
        """The array for one repeat. Each repeat pairs up a pseudo-population's trials anew.

        kinds: of each trial, where more than its label must stay true of it.
        """
        if self.trials.simultaneous or repeat == 0 or self.target_kind == "series":
            return self.trials.data
        own = np.unique(self.target.encoded, axis=0, return_inverse=True)[1].ravel()
        alike = own if kinds is None else crossed(own, kinds)
        return paired_anew(self.trials, alike, self.seed_for(repeat, Purpose.PAIRING))

    def held_out_rows(self, pipeline: Pipeline) -> tuple[np.ndarray, np.ndarray]:
        """For analyses without a decoder: the trials to fit stages on, and those to measure.

        Stages that learn from labels get the calibration share, by default half of the trials.
        """
        rows = fitted = self.splitter.rows
        learners = [c.example for c in pipeline.upstream if not c.example.resamples]
        if self.cv.calibration or any(stage.uses_labels for stage in learners):
            share = self.cv.calibration or 0.5
            fitted, rows = self.splitter.set_aside(share, self.splitter.order, self.target.strata)
        return fitted, np.sort(rows)

    def held_out_size(self, pipeline: Pipeline) -> Size:
        """Of the trials that `held_out` gives, after the stages."""
        info, n_trials = pipeline.check(self.info(self.whole)), len(self.held_out_rows(pipeline)[1])
        whole = self.size(self.whole)
        return replace(whole, trials=n_trials, channels=info.n_channels, bins=info.n_bins)

    def held_out(self, pipeline: Pipeline, draw: int = 0) -> HeldOut:
        """Fit the pipeline's stages, and pass the other trials through them."""
        fitted, rows = self.held_out_rows(pipeline)
        labels = self.target.for_stages(self.target.values)
        chain, _ = pipeline.fit_upstream(
            TrialView(self.trials.data, fitted),
            labels[fitted],
            self.info(self.whole, fitted),
            Seeds(self.seed, draw),
        )
        X = TrialView(self.trials.data, rows)
        before, ids = X, self.trials.channels.index
        if pipeline.selector:
            selector: Any = chain.stages[0]
            before, ids = selector.transform(X), ids[selector.selected]
        after = chain.transform_training(X, labels[rows])[:]
        info = chain.for_groups(self.info(self.whole, rows).groups).info
        times = np.argsort(np.searchsorted(rows, self.splitter.timeline.in_order(rows)))
        has_order = self.splitter.follows_time
        return HeldOut(rows, before[:], after, ids, info, times if has_order else None)


def _target_of(trials: Trials) -> Target:
    if trials.target is not None:
        return Values.of(trials.target, trials.outputs, trials.period)
    if isinstance(trials, Bins):
        raise DecodekitError("a recording needs a `target` to decode")
    if trials.labels is None:
        raise DecodekitError(
            f"`label` is required, or `target` for numbers. Columns: {listing(trials.table)}"
        )
    return Classes.of(trials.labels, trials.period)
