"""The task of every decoding analysis: some windows, some folds, some labelings."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from decodekit.core.analysis import Task
from decodekit.core.evaluation.details import Details
from decodekit.core.evaluation.fitting import Fitter, Outcome, best_classes, joined
from decodekit.core.evaluation.folds import Fold, Split
from decodekit.core.evaluation.metrics import Scorer
from decodekit.core.evaluation.splits import INNER_FOLDS
from decodekit.core.evaluation.tuning import best_candidates, tuned_values
from decodekit.core.fingerprint import digest
from decodekit.core.pipeline import Pipeline
from decodekit.core.study import Study, Window


@dataclass(eq=False, kw_only=True)
class Block(Task):
    """With the true labels it returns predictions; with permuted ones, pooled scores."""

    windows: tuple[Window, ...]
    split: Split
    folds: tuple[Fold, ...]
    draw: int = 0
    test_windows: tuple[Window, ...] = ()
    keep_scores: bool = False
    keep_weights: bool = False
    labelings: np.ndarray | None = None  # permuted class positions, P x trials
    position: tuple[int, int] = (0, 0)  # of its first window and first labeling in the analysis
    fits: int = 1
    threadsafe: bool = False

    @cached_property
    def identity(self) -> str:
        what = [self.windows, self.test_windows, [fold.index for fold in self.folds], self.draw]
        return digest(
            self.split.identity, what, self.keep_scores, self.keep_weights, self.labelings
        )

    @property
    def tested(self) -> np.ndarray:
        return np.concatenate([fold.test for fold in self.folds])

    def memory(self, study: Study, pipeline: Pipeline) -> int:
        n_trials, n_channels, _ = study.trials.data.shape
        values = n_channels * (self.windows[0][1] - self.windows[0][0])
        if all(choice.example.reads_lazily for choice in pipeline.choices):
            return 4 * n_trials * values
        at_once = len(self.windows) if pipeline.is_stacked else 1
        per_window = 6 * n_trials * values + 3 * min(n_trials, values) ** 2
        return 4 * (at_once * per_window + len(self.test_windows) * n_trials * values)

    def run(self, study: Study, pipeline: Pipeline, shared: dict) -> Any:
        adapts = bool(self.folds[0].adapt)
        fitter = Fitter(
            study,
            self.split.repeat,
            self.draw,
            shared,
            self.split.calibration,
            self.test_windows,
            self.keep_scores or adapts,
            self.keep_weights,
        )
        labelings = study.codes[None] if self.labelings is None else self.labelings
        details, parts = Details(study, pipeline, self.windows, fitter.data), []
        for fold, outcome in zip(
            self.folds, self._outcomes(fitter, pipeline, labelings, details), strict=True
        ):
            if adapts:
                _refit_offsets(outcome, fold, labelings)
            if self.labelings is None:
                details.add(fold, outcome.fitted)
            outcome.fitted = []
            parts.append(outcome)
        whole = joined(parts, axis=3)
        if self.labelings is not None:
            scorer = Scorer(study.classes, study.trials.period)
            return {"null": scorer.score(whole.predicted, labelings[:, self.tested])}
        arrays = {"predicted": whole.predicted}
        if self.keep_scores:
            arrays |= {"scores": whole.scores, "angles": whole.angles}  # type: ignore[dict-item]
        return {k: v[:, :, 0] for k, v in arrays.items() if v is not None} | details.output()

    def _outcomes(
        self, fitter: Fitter, pipeline: Pipeline, labelings: np.ndarray, details: Details
    ) -> Iterator[Outcome]:
        if not pipeline.is_tuned:
            yield from (
                o for (o,) in fitter.outcomes([pipeline], self.windows, self.folds, labelings)
            )
            return
        for fold in self.folds:
            parts = []
            for codes in labelings:
                chosen = best_candidates(fitter, pipeline, self.windows, fold.train, codes)
                per_window = [
                    next(fitter.outcomes([candidate], [window], [fold], codes[None]))[0]
                    for candidate, window in zip(chosen, self.windows, strict=True)
                ]
                parts.append(joined(per_window, axis=0))
            if self.labelings is None:
                details.add_tuned(fold, [tuned_values(pipeline, candidate) for candidate in chosen])
            yield joined(parts, axis=2)


def fits_per_problem(pipeline: Pipeline) -> int:
    """Decoder fits for one fold, window and labeling."""
    return 1 + (INNER_FOLDS * len(pipeline.candidates()) if pipeline.is_tuned else 0)


def _refit_offsets(outcome: Outcome, fold: Fold, labelings: np.ndarray) -> None:
    from decodekit.numerics.offsets import fit_offsets  # scipy.optimize is slow to import

    assert outcome.scores is not None
    for site in np.ndindex(outcome.predicted.shape[:3]):
        scores, codes = outcome.scores[site].astype(float), labelings[site[2]]
        for inner in fold.adapt:
            train, test = (
                np.searchsorted(fold.test, inner.train),
                np.searchsorted(fold.test, inner.test),
            )
            outcome.scores[site][test] = scores[test] + fit_offsets(
                scores[train], codes[inner.train]
            )
    outcome.predicted = best_classes(outcome.scores)
