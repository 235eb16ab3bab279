"""Which metrics score a row, which of them is primary, and how they are applied."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Self, get_args

import numpy as np

from decodekit.core.basics.fingerprint import digest
from decodekit.core.data.prediction import Output, Prediction
from decodekit.core.data.targets import Target
from decodekit.core.registry.choice import Choice
from decodekit.core.registry.discovery import Registry, installed
from decodekit.core.splitting.folds import Split
from decodekit.core.stages.metric import Metric
from decodekit.errors import Unsuitable

STACK_VALUES = 2**20  # of predictions that are scored at once against other labels
COPIES = 20  # of a trial of the largest cell, so that whole copies match the weights to 2.5%
SHUFFLES = 24  # whose luck adds a twentieth to the variance of a score minus their mean


@dataclass(frozen=True)
class Metrics:
    """A spec's: the defaults, and those that it lists, which may repeat a default."""

    defaults: tuple[Choice, ...]
    listed: tuple[Choice, ...] = ()

    @classmethod
    def with_defaults(cls, listed: Sequence[Choice] = ()) -> Self:
        return cls(_defaults(installed()), tuple(listed))

    @cached_property
    def by_label(self) -> dict[str, Choice]:
        return {choice.label: choice for choice in (*self.defaults, *self.listed)}

    @classmethod
    def only(cls, label: str, metric: type[Metric]) -> Self:
        return cls((), (Choice(installed().stand_in("metric", metric), metric, label, {}),))

    def scorer(
        self, target: Target, given: Collection[Output], splits: Sequence[Split]
    ) -> "Scorer":
        """For a decoder with the outputs `given`. Raises `Unsuitable` if the primary one fails."""
        left_out = {
            label: reason
            for label, choice in self.by_label.items()
            if (reason := _objection(choice.example, target, given, splits))
        }
        usable = {label: one for label, one in self.by_label.items() if label not in left_out}
        if self.listed:
            primary = self.listed[0].label
            if primary in left_out:
                raise Unsuitable(f"the primary metric, {primary}, {left_out[primary]}")
        else:
            sides = [target.take(rows) for split in splits for rows in split.sides]
            fair = (n for n, one in usable.items() if not any(map(one.example.misleads, sides)))
            primary = next(fair)
        notes = [
            f"Some rows lack {choice.label}, which {left_out[choice.label]}."
            for choice in self.listed
            if choice.label in left_out
        ]
        return Scorer(usable, primary, notes)


@lru_cache(maxsize=1)
def _defaults(registry: Registry) -> tuple[Choice, ...]:
    chosen = (Choice.of("metric", name, {}) for name in registry.default_names("metric"))
    return tuple(replace(one, label=one.plugin.name) for one in chosen)


def _objection(
    metric: Metric, target: Target, given: Collection[Output], splits: Sequence[Split]
) -> str:
    if metric.only_for == ("classes" if target.is_continuous else "numbers"):
        return "needs classes" if target.is_continuous else "needs a continuous `target`"
    if metric.needs not in (None, "values", *given):
        return f"needs a decoder that gives {metric.needs}"
    if reason := _refusal(metric, target):
        return reason
    for split in splits if metric.by_fold else ():
        folds = (np.flatnonzero(split.fold_of == fold) for fold in range(split.fold_of.max() + 1))
        reasons = (_refusal(metric, target.take(rows)) for rows in folds)
        if (first := next(reasons)) and all(reasons):
            return f"is averaged over folds, and {first} in a fold: use fewer `folds`"
    return ""


def _refusal(metric: Metric, target: Target) -> str:
    try:
        metric.check(target)
    except Unsuitable as reason:
        return str(reason)
    return ""


@dataclass(frozen=True, eq=False)
class Scorer:
    """A row's metrics. Scores have them as their last axis."""

    choices: dict[str, Choice]
    primary: str
    notes: list[str] = field(default_factory=list)

    @cached_property
    def metrics(self) -> list[Metric]:
        return [choice.example for choice in self.choices.values()]

    @cached_property
    def identity(self) -> str:
        return digest([choice.identity for choice in self.choices.values()])

    @cached_property
    def primary_alone(self) -> "Scorer":
        return Scorer({self.primary: self.choices[self.primary]}, self.primary)

    @property
    def signs(self) -> np.ndarray:
        """Scores times these are better when they are greater."""
        return np.array([1 if metric.greater_is_better else -1 for metric in self.metrics])

    @property
    def outputs(self) -> frozenset[Output]:
        """What the metrics may read besides the values."""
        reads_more = any(metric.needs != "values" for metric in self.metrics)
        return frozenset(get_args(Output) if reads_more else ())

    def score(
        self, truth: np.ndarray, prediction: Prediction, target: Target, per_fold: Any = None
    ) -> np.ndarray:
        """As `Metric.score_stack`, of trials from several folds.

        `per_fold` may hold each fold's `score_fold`, which is then not computed again.
        """

        def whole(position: int, metric: Metric) -> np.ndarray:
            if not metric.by_fold:
                return _weighed(metric, truth, prediction, target)
            if per_fold is not None:
                return mean_of_defined([scores[..., position] for scores in per_fold])
            folds = prediction.by_fold()
            return mean_of_defined(
                [_weighed(metric, truth[:, at], p, target) for _, at, p in folds]
            )

        return np.stack([whole(*numbered) for numbered in enumerate(self.metrics)], axis=-1)

    def score_fold(
        self, truth: np.ndarray, prediction: Prediction, target: Target, whole: np.ndarray
    ) -> np.ndarray:
        scores = [
            metric.score_part(truth, prediction, target, whole)
            if target.contexts is None
            else _weighed(metric, truth, prediction, target)
            for metric in self.metrics
        ]
        return np.stack(scores, axis=-1)

    def against(self, truths: np.ndarray, prediction: Prediction, target: Target) -> np.ndarray:
        """Of one stack, windows x test windows x trials: its score against each labeling."""
        step = max(1, STACK_VALUES // max(array.size for array in prediction.arrays.values()))
        pieces = (truths[first : first + step] for first in range(0, len(truths), step))
        scores = [self.score(some, prediction.for_labelings(len(some)), target) for some in pieces]
        return np.concatenate(scores, axis=2)

    def mean_against(
        self, truths: np.ndarray, prediction: Prediction, target: Target
    ) -> np.ndarray:
        return mean_of_defined(np.moveaxis(self.against(truths, prediction, target), 2, 0))

    def by_luck(
        self, truth: np.ndarray, prediction: Prediction, target: Target, seed: int
    ) -> np.ndarray:
        """What such a stack scores whichever trial has which label: by how often it says each."""
        orders = np.tile(np.arange(len(truth)), (SHUFFLES, 1))
        shuffled = truth[np.random.default_rng(seed).permuted(orders, axis=1)]
        return self.mean_against(shuffled, prediction, target)

    def chance(self, tested: Prediction, target: Target) -> np.ndarray:
        """For the trials of `tested`."""
        if target.contexts is not None:  # one trial stands for each cell
            cells = target.cells(target.strata)[tested.rows]
            tested = tested.of_trials(np.unique(cells, return_index=True)[1])
        truth, levels = target.encoded[tested.rows], []
        guesses = replace(target.guesses(truth), rows=tested.rows, folds=tested.folds)
        for metric, sign in zip(self.metrics, self.signs, strict=True):
            level = (
                metric.chance(target.decode(truth)) if callable(metric.chance) else metric.chance
            )
            if level is None:
                scores = metric.score_stack(truth[None], guesses, target)
                level = sign * np.fmax.reduce(sign * scores, axis=None)
            levels.append(level)
        return np.array(levels, float)


def _weighed(metric: Metric, truth: np.ndarray, prediction: Prediction, target: Target) -> Any:
    """Its `score_stack`, with all cells counting equally if the target has contexts."""
    if target.contexts is None:
        return metric.score_stack(truth, prediction, target)
    if metric.weighs_cells:
        scores = metric.score_stack(truth, prediction, target)
    else:
        parts = []
        for i, weights in enumerate(target.equal_weights(truth, prediction.rows)):
            copies = np.rint(COPIES * weights / weights.min()).astype(int)
            at = np.arange(len(copies)).repeat(copies // np.gcd.reduce(copies))
            one = prediction[(slice(None),) * (prediction.values.ndim - 2) + (slice(i, i + 1),)]
            parts.append(metric.score_stack(truth[i : i + 1, at], one.of_trials(at), target))
        scores = np.concatenate(parts, axis=-1)
    if not metric.by_fold:
        return scores
    # A fold that lacks a cell would bring the confound back.
    n_cells = len(np.unique(target.contexts[prediction.rows])) * len(np.unique(truth))
    has_all = [len(np.unique(cells)) == n_cells for cells in target.cells(truth, prediction.rows)]
    return np.where(has_all, scores, np.nan)


def mean_of_defined(values: Any) -> np.ndarray:
    """Over the first axis, without NaN; NaN where that leaves nothing."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / np.count_nonzero(~np.isnan(values), axis=0)
