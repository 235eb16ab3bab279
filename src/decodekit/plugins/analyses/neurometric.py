"""The population neurometric function."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat

from decodekit import (
    Findings,
    Pipeline,
    Plot,
    Prediction,
    Problem,
    Results,
    Study,
    Unsuitable,
    plugin,
)
from decodekit.plugins._citations import GRAF
from decodekit.plugins._numerics.neurometric import (
    Contests,
    fit_curve,
    nearness,
    separations,
    wins_of,
)
from decodekit.plugins.analyses._conditions import AcrossConditions
from decodekit.tools import fold_interval, widened_by_draws

# With more folds than this, as under leave-one-out, one fold's curve is too rough to fit.
MOST_FOLDS_TO_FIT = 20


@plugin
class Neurometric(AcrossConditions):
    """Accuracy of telling two angles apart against their difference, and the threshold.

    A trial counts as correct if its own angle outscores the other, or, for a point estimator, if
    the estimate is nearer to it. The threshold comes from a Weibull fit, in the labels' unit.

    refit: Train the whole pipeline on each pair of angles, rather than once on all angles.
    max_delta: The largest difference to test. By default all.
    criterion: The accuracy that defines the threshold.
    within: A trial filter, as under `dataset.trials`, to cross-validate within. It puts one
        condition's own curve beside those from `train` and `test`.
    """

    citation = GRAF
    generic_figures = False

    refit: bool = False
    max_delta: PositiveFloat | None = None
    criterion: Annotated[float, Field(gt=0.5, lt=1)] = 0.75
    within: Annotated[dict[str, Any], Field(min_length=1)] | None = None

    def outputs(self) -> tuple[str, ...]:
        return () if self.refit else ("scores", "angles")

    def problems(self, study: Study) -> list[Problem]:
        if not study.trials.period:
            raise Unsuitable("needs labels that are angles: give the dataset a `period`")
        whole = self.problem(study, self.within)
        contests = self._contests(study, whole.classes)
        if not contests.is_held.any():
            raise Unsuitable(f"no two angles are within `max_delta`, {self.max_delta}")
        if not self.refit:
            return [whole]
        codes, pairs = study.target.encoded, contests.pairs
        return [whole.among((codes == first) | (codes == second)) for first, second in pairs]

    def check(self, study: Study, pipeline: Pipeline) -> None:
        super().check(study, pipeline)
        if not (self.refit or pipeline.given_outputs & {"scores", "angles"}):
            raise Unsuitable(
                f"{pipeline.columns['decoder']} gives neither class scores nor angles: "
                "use `refit: true`"
            )

    def tabulate(
        self, study: Study, pipeline: Pipeline, predictions: list[list[Prediction]]
    ) -> Findings:
        contests = self._contests(study, self.posed(study)[0].classes)
        by_pair, curves, scores = [], [], []
        for of_problems in zip(*predictions, strict=True):  # each repeat and draw
            rows, folds, wins = (_wins_of_pairs if self.refit else _wins)(study, *of_problems)
            truth = study.target.encoded[rows]
            by_pair.append(contests.by_pair(wins, truth))
            curves.append(contests.curves(wins, truth, 0 * folds)[0])
            scores.append(
                _fold_scores(contests.curves(wins, truth, folds), contests, of_problems[0])
            )
        all_scores = pd.concat(scores, ignore_index=True)
        draws = [one.draw for one in predictions[0]]
        by_draw = pd.DataFrame(curves).groupby(np.array(draws)).mean().to_numpy()
        null = self._null_by_pair(study, contests, predictions)
        null_curve = None if null is None else contests.by_delta(null).clip(0, 1)
        levels = self.posed(study)[0].levels(0.5, null_curve)
        accuracy = _accuracy_rows(by_draw, all_scores, len(curves)).assign(**levels)
        threshold, weibull = self._threshold(by_draw, all_scores, contests.counts(truth))
        first, second = contests.pairs.T
        pairs = {
            "label_1": study.target.classes[first],
            "label_2": study.target.classes[second],
            "delta": contests.separations[first, second],
            "accuracy": np.mean(by_pair, axis=0)[first, second],
        }
        tables = {"weibull": weibull, "pair_accuracy": pd.DataFrame(pairs)}
        summary = (
            pd.concat([accuracy, threshold], ignore_index=True) if len(accuracy) > 1 else accuracy
        )
        return Findings(summary, all_scores, tables=tables)

    def _contests(self, study: Study, is_tested: np.ndarray) -> Contests:
        assert study.trials.period
        apart = separations(study.target.classes, study.trials.period)
        is_near = (apart > 0) & (apart <= (self.max_delta or np.inf))
        return Contests(apart, is_near & np.outer(is_tested, is_tested))

    def _null_by_pair(
        self, study: Study, contests: Contests, predictions: list[list[Prediction]]
    ) -> np.ndarray | None:
        """K x K accuracies that drift alone would give, where it could matter."""
        problems = self.posed(study)
        if not self.refit:
            score = partial(_accuracy_by_pair, study, contests)
            return self.null_mean(study, problems[0], predictions[0], score)
        nulls = np.full(contests.is_held.shape, np.nan)
        for (first, second), problem, own in zip(
            contests.pairs, problems, predictions, strict=True
        ):
            if (null := self.null_mean(study, problem, own, _accuracy_of_pair)) is None:
                return None
            nulls[first, second] = nulls[second, first] = null
        return nulls

    def _threshold(
        self, by_draw: np.ndarray, scores: pd.DataFrame, counts: np.ndarray
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Its line of the summary, and the fitted parameters."""
        deltas = np.unique(scores["delta"])
        fit = fit_curve(deltas, by_draw.mean(axis=0), counts)
        mean, sd = fit.threshold(self.criterion), np.nan
        folds = (
            scores.groupby(["fold", "delta"])["score"].mean().to_numpy().reshape(-1, len(deltas))
        )
        if np.isfinite(mean) and np.isfinite(folds).all() and 1 < len(folds) <= MOST_FOLDS_TO_FIT:
            fits = (fit_curve(deltas, curve, counts / len(folds)) for curve in folds)
            sd = float(np.std([one.threshold(self.criterion) for one in fits], ddof=1))
        limits = fold_interval(np.array(mean), np.array(sd), len(folds), len(folds))
        drawn = list(by_draw) if len(by_draw) > 1 and np.isfinite(sd) else []
        of_draws = [fit_curve(deltas, curve, counts).threshold(self.criterion) for curve in drawn]
        low, high = widened_by_draws(limits, mean, of_draws)
        line = {
            "metric": "threshold",
            "mean": mean,
            "sd": sd,
            "ci_low": low.clip(0),
            "ci_high": high,
        }
        fitted = asdict(fit) | {"criterion": self.criterion, "threshold": mean}
        return pd.DataFrame([line]), pd.DataFrame([fitted | {"extrapolated": mean < deltas[0]}])

    @classmethod
    def figures(cls, results: Results) -> Iterator[Plot]:
        from decodekit.plugins.analyses._figures import neurometric

        yield from neurometric.draw(results)


def _class_scores(study: Study, prediction: Prediction) -> np.ndarray:
    assert study.trials.period
    one = prediction[0, 0]
    if one.scores is None:
        return nearness(one.angles, study.target.classes, study.trials.period)
    return one.scores


def _wins(study: Study, prediction: Prediction) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The tested trials, their folds, and for trials x rival classes whether the trial won."""
    wins = wins_of(_class_scores(study, prediction), study.target.encoded[prediction.rows])
    return prediction.rows, prediction.folds, wins


def _wins_of_pairs(study: Study, *pairs: Prediction) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same, from a prediction for each pair of classes."""
    codes = study.target.encoded
    wins, folds = np.zeros((len(codes), study.target.n_outputs)), np.full(len(codes), -1)
    for pair in pairs:
        truth = codes[pair.rows]
        rival = np.where(truth == truth.min(), truth.max(), truth.min())
        wins[pair.rows, rival], folds[pair.rows] = pair.values[0, 0] == truth, pair.folds
    rows = np.flatnonzero(folds >= 0)
    return rows, folds[rows], wins[rows]


def _accuracy_by_pair(
    study: Study, contests: Contests, truths: np.ndarray, prediction: Prediction
) -> np.ndarray:
    scores = _class_scores(study, prediction)
    return np.mean([contests.by_pair(wins_of(scores, truth), truth) for truth in truths], axis=0)


def _accuracy_of_pair(truths: np.ndarray, prediction: Prediction) -> np.ndarray:
    is_right = prediction.values[0, 0] == truths
    return np.mean([is_right[truths == code].mean() for code in (truths.min(), truths.max())])


def _fold_scores(curves: np.ndarray, contests: Contests, of: Prediction) -> pd.DataFrame:
    folds, deltas = np.indices(curves.shape).reshape(2, -1)
    place = {"delta": contests.deltas[deltas], "repeat": of.repeat, "draw": of.draw, "fold": folds}
    return pd.DataFrame(place | {"metric": "accuracy", "score": curves.ravel()})


def _accuracy_rows(by_draw: np.ndarray, scores: pd.DataFrame, n_passes: int) -> pd.DataFrame:
    folds = scores.groupby("delta")["score"].agg(["std", "count"])
    sd, n_scores = folds["std"].to_numpy(), int(folds["count"].min())
    mean = by_draw.mean(axis=0)
    limits = fold_interval(mean, sd, n_scores // n_passes, n_scores // len(by_draw))
    low, high = widened_by_draws(limits, mean, by_draw).clip(0, 1)
    columns = {"mean": mean, "sd": sd, "chance": 0.5, "ci_low": low, "ci_high": high}
    return pd.DataFrame({"delta": folds.index, "metric": "accuracy"} | columns)
