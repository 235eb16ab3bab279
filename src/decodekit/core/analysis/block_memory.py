"""The bytes that a block takes. `block` is a `Block`."""

from dataclasses import replace
from typing import Any

from decodekit.core.evaluation.pipeline import Pipeline
from decodekit.core.evaluation.study import Study, Window
from decodekit.core.splitting.splitter import INNER_FOLDS

# Of a line in a results table, a prediction that gets no line, and a permutation's scores.
BYTES_PER_LINE, BYTES_PER_TEST, BYTES_PER_NULL_SCORE = 120, 6, 80
BYTES_PER_KEPT_SCORE = 16  # with the copy that joining makes


def while_running(block: Any, study: Study, pipeline: Pipeline) -> int:
    window, n_test_windows = block.windows[0], len(block.demands.test_windows)
    whole = study.size(window)
    trained = replace(
        whole,
        trials=max(len(fold.train) for fold in block.folds),
        windows=len(block.windows) if pipeline.is_stacked else 1,
        labelings=block.n_labelings if pipeline.stacks_labelings else 1,
    )
    tested = replace(trained, trials=max(len(fold.test) for fold in block.folds))
    n_scores = tested.windows * tested.labelings * tested.trials * tested.classes
    n_scores *= max(1, n_test_windows)
    needed = pipeline.memory(trained, study.info(window)) + 2 * tested.bytes
    needed += n_test_windows * whole.bytes + 8 * n_scores
    if block.labelings is not None and block.demands.scorer.outputs:  # all folds' scores are held
        needed += n_scores * (8 * len(block.folds) + 48)
    n_fits = len(block.windows) * (len(block.folds) if block.split.calibration is None else 1)
    n_fits *= block.n_labelings if pipeline.upstream_uses_labels else 1
    needed += (n_fits - 1) * kept_per_fold(study, pipeline, window)
    if trained.windows > 1:  # the allocator holds on to part of the block before
        needed += trained.bytes
    if block.split.repeat and not study.trials.simultaneous:  # it is paired anew
        needed += study.trials.data.nbytes
    return needed


def of_output(block: Any, study: Study) -> int:
    demands, n_classes = block.demands, study.target.n_outputs
    n_sites = len(block.windows) * max(1, len(demands.test_windows))
    if block.labelings is not None:
        return BYTES_PER_NULL_SCORE * n_sites * block.n_labelings
    per_trial = BYTES_PER_TEST if demands.test_windows else BYTES_PER_LINE
    if study.target.is_continuous:
        per_trial = len(study.target.outputs) * (per_trial + BYTES_PER_KEPT_SCORE)
    per_trial += n_classes * BYTES_PER_KEPT_SCORE * bool(demands.outputs)
    per_trial += n_classes * BYTES_PER_LINE * demands.evidence
    n_tested = sum(len(fold.test) for fold in block.folds)
    needed = n_sites * (per_trial * n_tested + 3 * BYTES_PER_LINE * len(block.folds))
    if demands.weights:
        values = len(block.windows) * n_classes * study.size(block.windows[0]).features
        share_of_tables = len(block.folds) / len(block.split.folds)
        needed += int(values * (16 + BYTES_PER_LINE * share_of_tables))
    return needed


def kept_per_fold(study: Study, pipeline: Pipeline, window: Window) -> int:
    """Of the fitted stages that a block keeps for other rows, for one window and labeling."""
    if not pipeline.first_fitted:
        return 0
    held = pipeline.fitted_memory(study.size(window), study.info(window))
    return held * (1 + INNER_FOLDS * pipeline.is_tuned)
