"""The tables of one decoding problem, from its out-of-fold predictions."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from decodekit.core.analysis import significance
from decodekit.core.analysis.block import Demands
from decodekit.core.basics.frames import long_table, stacked, taken
from decodekit.core.basics.seeds import Purpose
from decodekit.core.data.prediction import Prediction
from decodekit.core.data.recording import Bins
from decodekit.core.evaluation.problem import Problem
from decodekit.core.evaluation.scoring import mean_of_defined
from decodekit.core.evaluation.study import Study, Window


class Tabulation:
    """Arrays are windows x test windows x ... x metrics."""

    def __init__(
        self, study: Study, predictions: list[Prediction], windows: list[Window], demands: Demands
    ) -> None:
        self.study, self.target, self.predictions = study, study.target, predictions
        self.scorer, tested_on = demands.scorer, list(demands.test_windows)
        self.axes = [
            study.time_columns(windows),
            study.time_columns(tested_on, "test_") if tested_on else {},
        ]
        self.metric_axis = {"metric": list(self.scorer.choices)}
        self.fold_axis: dict[str, list[int]] = defaultdict(list)
        means, per_fold = [], []
        for prediction in predictions:
            # The true labels are a stack of one labeling.
            truth, stack = self.target.encoded[None, prediction.rows], prediction[:, :, None]
            own = []
            for fold, positions, part in stack.by_fold():
                own.append(self.scorer.score_fold(truth[:, positions], part, self.target, truth))
                for name, value in (_which(part) | {"fold": fold}).items():
                    self.fold_axis[name].append(value)
            means.append(self.scorer.score(truth, stack, self.target, own)[:, :, 0])
            per_fold += own
        self.mean, self.per_fold = np.mean(means, axis=0), np.concatenate(per_fold, axis=2)
        draws = np.array([one.draw for one in predictions])
        self.by_draw = [np.mean(np.compress(draws == d, means, 0), axis=0) for d in set(draws)]

    def levels(self, problem: Problem, null_mean: np.ndarray | None) -> dict[str, np.ndarray]:
        chance = self.scorer.chance(self.predictions[0], self.target)
        bounded = None if null_mean is None else np.clip(null_mean, *self.bounds)
        return problem.levels(chance, bounded, self.scorer.signs)

    @property
    def bounds(self) -> np.ndarray:
        return np.transpose([metric.bounds for metric in self.scorer.metrics])

    def by_luck(self) -> np.ndarray:
        seed, target = self.study.seed_for(Purpose.CHANCE), self.target
        return mean_of_defined(
            [self.scorer.by_luck(target.encoded[p.rows], p, target, seed) for p in self.predictions]
        )

    def summary(self, further: dict[str, Any]) -> pd.DataFrame:
        """With `further` columns, of levels and tests."""
        n_scores = np.count_nonzero(~np.isnan(self.per_fold), axis=2)
        with np.errstate(divide="ignore", invalid="ignore"):
            deviations = (
                self.per_fold - mean_of_defined(np.moveaxis(self.per_fold, 2, 0))[:, :, None]
            )
            sd = np.sqrt(np.nansum(deviations**2, axis=2) / (n_scores - 1).clip(min=0))
        values = {"mean": self.mean, "sd": sd} | further | self._interval(sd, n_scores)
        return long_table([*self.axes, self.metric_axis], values)

    def _interval(self, sd: np.ndarray, n_scores: np.ndarray) -> dict[str, np.ndarray]:
        n_folds = n_scores / len(self.predictions)
        n_repeats = len({one.repeat for one in self.predictions})  # draws add no new test trials
        low, high = significance.fold_interval(self.mean, sd, n_folds, n_folds * n_repeats)
        shares = [metric.is_share for metric in self.scorer.metrics]
        n_trials = self.target.n_effective(self.predictions[0].rows)
        least, most = significance.binomial_interval(self.mean[..., shares], n_trials)
        low[..., shares] = np.fmin(low[..., shares], least)
        high[..., shares] = np.fmax(high[..., shares], most)
        low, high = significance.widened_by_draws([low, high], self.mean, self.by_draw)
        lowest, highest = self.bounds
        return {"ci_low": low.clip(min=lowest), "ci_high": high.clip(max=highest)}

    def scores(self) -> pd.DataFrame:
        return long_table([*self.axes, self.fold_axis, self.metric_axis], {"score": self.per_fold})

    def predicted(self) -> pd.DataFrame:
        """Of windows that are tested on themselves."""
        tables = []
        for one, trials in self._in_trial_order():
            if self.target.is_continuous:
                values = {"target": self.target.encoded[one.rows], "predicted": one.values[:, 0]}
                outputs = {"output": self.target.outputs}
                tables.append(long_table([self.axes[0], trials, outputs], values))
                continue
            table = long_table([self.axes[0], trials], {"predicted": one.values[:, 0]})
            table["predicted"] = taken(self.target.classes, table["predicted"].to_numpy())
            tables.append(table)
        return stacked(tables)

    def evidence(self) -> pd.DataFrame:
        """Each trial's score for each class, and its probability if the decoder gives one."""
        tables = []
        for one, trials in self._in_trial_order():
            scores = one.scores.astype(float)
            values = {"score": log_softmax(scores, axis=-1) if one.is_likelihood else scores}
            if (probabilities := one.with_probabilities().probabilities) is not None:
                values["probability"] = probabilities
            tables.append(long_table([*self.axes, trials, {"class": self.target.classes}], values))
        return stacked(tables)

    def confusion(self) -> pd.DataFrame:
        """Of the first window, summed over repeats and draws."""
        classes = self.target.classes
        counts = np.zeros((len(classes), len(classes)), int)
        for one in self.predictions:
            np.add.at(counts, (self.target.encoded[one.rows], one.values[0, 0]), 1)
        return long_table([{"label": classes}, {"predicted": classes}], {"count": counts})

    def _in_trial_order(self) -> Iterator[tuple[Prediction, dict[str, Any]]]:
        """Each repeat and draw, with the columns that name its trials."""
        for prediction in self.predictions:
            one = prediction.of_trials(np.argsort(prediction.rows))
            columns = {name: np.full(len(one.rows), value) for name, value in _which(one).items()}
            yield one, columns | {"fold": one.folds} | self._names(one.rows)

    def _names(self, rows: np.ndarray) -> dict[str, Any]:
        trials = self.study.trials
        if isinstance(trials, Bins):
            return {name: column[rows] for name, column in trials.names.items()}
        labels = {} if self.target.is_continuous else {"label": trials.labels[rows]}
        return {"trial": trials.table.index[rows]} | labels


def _which(prediction: Prediction) -> dict[str, int]:
    return {"repeat": prediction.repeat, "draw": prediction.draw}
