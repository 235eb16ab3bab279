"""The population neurometric function."""

from collections.abc import Iterator
from dataclasses import asdict
from math import ceil
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat

from decodekit.core.analysis import Findings, Task
from decodekit.core.estimators import ScoringDecoder
from decodekit.core.evaluation.block import fits_per_problem
from decodekit.core.evaluation.folds import Split
from decodekit.core.evaluation.passes import passes
from decodekit.core.evaluation.significance import interval
from decodekit.core.evaluation.splits import Splitter
from decodekit.core.frames import long_table, stacked
from decodekit.core.parameters import plugin
from decodekit.core.pipeline import Pipeline
from decodekit.core.study import Study
from decodekit.errors import DecodekitError, Unsuitable
from decodekit.numerics.neurometric import Contests, fit_curve, nearness, separations, wins_of
from decodekit.plugins._citations import GRAF
from decodekit.plugins.analyses._conditions import AcrossConditions
from decodekit.plugins.analyses._pairwise import PairFits

PAIRS_PER_TASK = 12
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
    keeps_scores = True

    refit: bool = False
    max_delta: PositiveFloat | None = None
    criterion: Annotated[float, Field(gt=0.5, lt=1)] = 0.75
    within: Annotated[dict[str, Any], Field(min_length=1)] | None = None

    def splitter(self, study: Study) -> Splitter:
        if not self.within:
            return super().splitter(study)
        if self.train or self.test or self.adapt != "none":
            raise DecodekitError("`within` cannot go with `train`, `test` or `adapt`", key="within")
        rows = np.flatnonzero(study.matching(self.within, "within"))
        return Splitter(study.trials, study.codes, study.cv, study.seed, rows)

    def check(self, study: Study, pipeline: Pipeline) -> None:
        if not study.trials.period:
            raise Unsuitable("needs labels that are angles: give the dataset a `period`")
        super().check(study, pipeline)
        assert pipeline.decoder
        decoder = pipeline.decoder.example
        can_compare = isinstance(decoder, ScoringDecoder) or hasattr(decoder, "predict_angle")
        if not (self.refit or can_compare):
            raise Unsuitable(
                f"{pipeline.decoder.label} gives neither class scores nor angles: use `refit: true`"
            )
        if not self._contests(study).is_held.any():
            raise Unsuitable(f"no two angles are within `max_delta`, {self.max_delta}")

    def plan(self, study: Study, pipeline: Pipeline) -> list[Task]:
        if not self.refit:
            return super().plan(study, pipeline)
        pairs = np.argwhere(np.triu(self._contests(study).is_held))
        return [
            PairFits(
                pairs=some,
                split=split,
                draw=draw,
                fits=len(some) * len(split.folds) * fits_per_problem(pipeline),
                threadsafe=pipeline.is_stacked,
            )
            for split in self.splitter(study).splits
            for draw in range(pipeline.draws)
            for some in np.array_split(pairs, ceil(len(pairs) / PAIRS_PER_TASK))
        ]

    def summarise(self, study: Study, pipeline: Pipeline, outputs: list) -> Findings:
        contests, by_pair, curves, scores = self._contests(study), [], [], []
        deltas = {"delta": contests.deltas}
        for split, draw, wins in self._wins(study, outputs):
            truth, folds = study.codes[split.tested], split.fold_of[split.tested]
            by_pair.append(contests.by_pair(wins, truth))
            curves.append(contests.curves(wins, truth, 0 * folds)[0])
            per_fold = contests.curves(wins, truth, folds)
            table = long_table([{"fold": range(len(per_fold))}, deltas], {"score": per_fold})
            scores.append(table.assign(repeat=split.repeat, draw=draw, metric="accuracy"))
        all_scores = stacked(scores)[["delta", "repeat", "draw", "fold", "metric", "score"]]
        accuracy = _accuracy_rows(np.mean(curves, axis=0), all_scores, len(curves))
        threshold, weibull = self._threshold(accuracy, all_scores, contests.counts(truth))
        first, second = np.nonzero(np.triu(contests.is_held))
        pairs = {
            "label_1": study.classes[first],
            "label_2": study.classes[second],
            "delta": contests.separations[first, second],
            "accuracy": np.mean(by_pair, axis=0)[first, second],
        }
        tables = {"weibull": weibull, "pair_accuracy": pd.DataFrame(pairs)}
        summary = stacked([accuracy, threshold]) if len(accuracy) > 1 else accuracy
        return Findings(summary, all_scores, tables=tables)

    def _contests(self, study: Study) -> Contests:
        assert study.trials.period
        apart, tested = separations(study.classes, study.trials.period), self.splitter(study).wanted
        is_held = (apart > 0) & (apart <= (self.max_delta or np.inf)) & np.outer(tested, tested)
        return Contests(apart, is_held)

    def _wins(self, study: Study, outputs: list) -> Iterator[tuple[Split, int, np.ndarray]]:
        """For each repeat and draw, its tested trials x rival classes."""
        assert study.trials.period
        if self.refit:
            for split, draw in dict.fromkeys((task.split, task.draw) for task, _ in outputs):
                wins = np.zeros((len(split.tested), len(study.classes)))
                for task, output in outputs:
                    if (task.split, task.draw) == (split, draw):
                        task.record(output, study.codes, wins)
                yield split, draw, wins
            return
        for one in passes(outputs):
            scores = one.scores
            if scores is None:
                assert one.angles is not None
                scores = nearness(one.angles, study.classes, study.trials.period)
            yield one.split, one.draw, wins_of(scores[0, 0], study.codes[one.split.tested])

    def _threshold(
        self, accuracy: pd.DataFrame, scores: pd.DataFrame, counts: np.ndarray
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Its line of the summary, and the fitted parameters."""
        deltas = accuracy["delta"].to_numpy()
        fit = fit_curve(deltas, accuracy["mean"].to_numpy(), counts)
        mean, sd = fit.threshold(self.criterion), np.nan
        folds = (
            scores.groupby(["fold", "delta"])["score"].mean().to_numpy().reshape(-1, len(deltas))
        )
        if np.isfinite(mean) and np.isfinite(folds).all() and 1 < len(folds) <= MOST_FOLDS_TO_FIT:
            fits = (fit_curve(deltas, curve, counts / len(folds)) for curve in folds)
            sd = float(np.std([one.threshold(self.criterion) for one in fits], ddof=1))
        low, high = interval(np.array(mean), np.array(sd), len(folds), len(folds))
        line = {
            "metric": "threshold",
            "mean": mean,
            "sd": sd,
            "ci_low": low.clip(0),
            "ci_high": high,
        }
        fitted = asdict(fit) | {"criterion": self.criterion, "threshold": mean}
        return pd.DataFrame([line]), pd.DataFrame([fitted | {"extrapolated": mean < deltas[0]}])


def _accuracy_rows(mean: np.ndarray, scores: pd.DataFrame, n_passes: int) -> pd.DataFrame:
    folds = scores.groupby("delta")["score"].agg(["std", "count"])
    sd, n_scores = folds["std"].to_numpy(), int(folds["count"].min())
    low, high = interval(mean, sd, n_scores // n_passes, n_scores).clip(0, 1)
    columns = {"mean": mean, "sd": sd, "chance": 0.5, "ci_low": low, "ci_high": high}
    return pd.DataFrame({"delta": folds.index, "metric": "accuracy"} | columns)
