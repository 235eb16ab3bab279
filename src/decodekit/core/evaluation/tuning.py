"""`{tune: [...]}`: picks a candidate by cross-validation within the training trials."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from decodekit.core.evaluation.fitting import Fitter
from decodekit.core.pipeline import Pipeline
from decodekit.core.study import Window


def best_candidates(
    fitter: Fitter,
    pipeline: Pipeline,
    windows: Sequence[Window],
    train: np.ndarray,
    codes: np.ndarray,
) -> list[Pipeline]:
    """For each window, the candidate with the best inner accuracy; a tie goes to the first."""
    candidates = pipeline.candidates()
    inner = replace(fitter, test_windows=(), keep_scores=False, keep_weights=False)
    folds = fitter.study.splitter.inner(train, codes)
    hits = np.zeros((len(candidates), len(windows)))
    for fold, outcomes in zip(
        folds, inner.outcomes(candidates, windows, folds, codes[None]), strict=True
    ):
        hits += [
            (outcome.predicted[:, 0, 0] == codes[fold.test]).sum(axis=1) for outcome in outcomes
        ]
    return [candidates[best] for best in hits.argmax(axis=0)]


def tuned_values(pipeline: Pipeline, candidate: Pipeline) -> dict[str, str]:
    """What `candidate` took for each tuned parameter."""
    return {
        f"{choice.label}.{name}": str(taken.params[name])
        for choice, taken in zip(pipeline.choices, candidate.choices, strict=True)
        for name in choice.tuned
    }
