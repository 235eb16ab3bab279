"""The task of every decoding analysis: some windows, some folds, some labelings."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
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

# Of a line in a results table, a prediction that gets no line, and a permutation's scores.
BYTES_PER_LINE, BYTES_PER_TEST, BYTES_PER_NULL_SCORE = 120, 6, 80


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

    @property
    def size_key(self) -> Hashable:
        width = self.windows[0][1] - self.windows[0][0]
        return width, len(self.windows), len(self.folds), self._n_labelings

    def memory(self, study: Study, pipeline: Pipeline) -> int:
        whole = study.size(self.windows[0])
        trained = replace(
            whole,
            trials=max(len(fold.train) for fold in self.folds),
            windows=len(self.windows) if pipeline.is_stacked else 1,
            labelings=self._n_labelings if pipeline.stacks_labelings else 1,
        )
        tested = replace(trained, trials=max(len(fold.test) for fold in self.folds))
        n_scores = tested.windows * tested.labelings * tested.trials * tested.classes
        needed = pipeline.memory(trained, study.info(self.windows[0])) + 2 * tested.bytes
        needed += len(self.test_windows) * whole.bytes
        needed += 8 * n_scores * max(1, len(self.test_windows))
        n_fits = len(self.windows) * (len(self.folds) if self.split.calibration is None else 1)
        n_fits *= self._n_labelings if pipeline.upstream_uses_labels else 1
        needed += (n_fits - 1) * kept_per_problem(study, pipeline, self.windows[0])
        if trained.windows > 1:  # the allocator holds on to part of the block before
            needed += trained.bytes
        if self.split.repeat and not study.trials.simultaneous:  # it is paired anew
            needed += study.trials.data.nbytes
        return needed

    def output_memory(self, study: Study) -> int:
        n_sites = len(self.windows) * max(1, len(self.test_windows))
        if self.labelings is not None:
            return BYTES_PER_NULL_SCORE * n_sites * len(self.labelings)
        n_classes, n_tested = len(study.classes), sum(len(fold.test) for fold in self.folds)
        per_trial = BYTES_PER_TEST if self.test_windows else BYTES_PER_LINE
        per_trial += 16 * n_classes * self.keep_scores
        needed = n_sites * (per_trial * n_tested + 3 * BYTES_PER_LINE * len(self.folds))
        if self.keep_weights:
            values = len(self.windows) * n_classes * study.size(self.windows[0]).features
            share_of_tables = len(self.folds) / len(self.split.folds)
            needed += int(values * (16 + BYTES_PER_LINE * share_of_tables))
        return needed

    @property
    def _n_labelings(self) -> int:
        return 1 if self.labelings is None else len(self.labelings)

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


def kept_per_problem(study: Study, pipeline: Pipeline, window: Window) -> int:
    """Bytes of the fitted stages that a block keeps for one fold, window and labeling."""
    if not pipeline.first_fitted:
        return 0
    held = pipeline.fitted_memory(study.size(window), study.info(window))
    return held * (1 + INNER_FOLDS * pipeline.is_tuned)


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
