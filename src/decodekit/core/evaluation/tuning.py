"""`{tune: [...]}`: picks a candidate by cross-validation within the training trials."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from decodekit.core.data.prediction import side_by_side
from decodekit.core.evaluation.fitting import Fitter
from decodekit.core.evaluation.pipeline import Pipeline
from decodekit.core.evaluation.scoring import Scorer
from decodekit.core.evaluation.study import Window
from decodekit.core.splitting.splitter import INNER_FOLDS
from decodekit.errors import DecodekitError


def best_candidates(
    fitter: Fitter,
    scorer: Scorer,
    pipeline: Pipeline,
    windows: Sequence[Window],
    train: np.ndarray,
    truth: np.ndarray,
) -> list[Pipeline]:
    """For each window, the candidate that is best by the primary metric; a tie goes to the first.

    `truth` is the encoded target of all trials, which may be permuted.
    """
    candidates, scorer, study = pipeline.candidates(), scorer.primary_alone, fitter.study
    inner = Fitter(
        study, fitter.data, fitter.seeds, fitter.shared, fitter.calibration, outputs=scorer.outputs
    )
    folds = study.splitter.inner(train, truth)
    rows = np.concatenate([fold.test for fold in folds])
    fold_of = np.concatenate([np.full(len(fold.test), fold.index) for fold in folds])
    merits = []
    for parts in zip(*inner.predictions(candidates, windows, folds, truth[None]), strict=True):
        prediction = replace(side_by_side(parts, axis=3), rows=rows, folds=fold_of)
        merits.append(scorer.signs * scorer.score(truth[None, rows], prediction, study.target))
    by_window = np.reshape(merits, (len(candidates), len(windows)))
    if np.isnan(by_window).all(axis=0).any():
        raise DecodekitError(f"`tune` cannot choose: {scorer.primary} is undefined in its folds")
    return [candidates[best] for best in np.nanargmax(by_window, axis=0)]


def tuned_values(pipeline: Pipeline, candidate: Pipeline) -> dict[str, str]:
    """What `candidate` took for each tuned parameter."""
    return {
        f"{choice.label}.{name}": str(taken.params[name])
        for choice, taken in zip(pipeline.choices, candidate.choices, strict=True)
        for name in choice.tuned
    }


def fits_per_fold(pipeline: Pipeline) -> int:
    """Decoder fits for one window and labeling."""
    return 1 + (INNER_FOLDS * len(pipeline.candidates()) if pipeline.is_tuned else 0)
