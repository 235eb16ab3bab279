"""Cuts a row's windows, folds and permutations into blocks.

The cuts depend on the data and the row alone, never on `--jobs`, so results do not either.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil
from typing import Any

from decodekit.core.evaluation.block import Block, fits_per_problem, kept_per_problem
from decodekit.core.evaluation.folds import Split
from decodekit.core.evaluation.permutations import permuted
from decodekit.core.evaluation.splits import Splitter
from decodekit.core.pipeline import Pipeline
from decodekit.core.spec.expansion import refuse_too_many_jobs
from decodekit.core.study import Study, Window
from decodekit.io.limits import require

STACK_VALUES = 2**21  # of features in one stack: enough to hide Python's overhead, and no more
SCORE_VALUES = 2**25  # of targets and scores in one block of permutations
WIDE_STACK = 16  # windows that are worth testing on all other windows at once
PLAIN_WINDOWS = 8  # in one block that is fitted window by window
FOLD_BLOCKS = 20  # leave-one-out need not write a file per trial
LABELINGS = 250  # in one block, so that one window's permutations use several cores
REFITS = 200  # in one block of permutations that are refitted one by one
KEPT_BYTES = 2**27  # of the stages that such a block has fitted
BYTES_TO_PERMUTE = 26  # for each trial of each permutation, while they are drawn


def observed_blocks(
    study: Study, pipeline: Pipeline, splitter: Splitter, windows: list[Window], **options: Any
) -> Iterator[Block]:
    """Blocks with the true labels. `options` are fields of `Block`."""
    chunks = list(_window_chunks(study, pipeline, windows, bool(options.get("test_windows"))))
    passes = len(splitter.splits) * pipeline.draws
    for split in splitter.splits:
        for first, chunk in chunks:
            size = _folds_per_block(study, pipeline, split, chunk[0])
            refuse_too_many_jobs(passes * len(chunks) * ceil(len(split.folds) / size))
            for draw in range(pipeline.draws):
                for _, folds in _chunks(split.folds, size):
                    yield _block(
                        pipeline, chunk, split, folds, draw=draw, position=(first, 0), **options
                    )


def null_blocks(
    study: Study,
    pipeline: Pipeline,
    splitter: Splitter,
    windows: list[Window],
    count: int,
    test_windows: tuple[Window, ...],
) -> Iterator[Block]:
    """Blocks with `count` permutations of the labels, the same in every window."""
    n_trials, done = len(study.trials), 0
    at_once = pipeline.stacks_labelings and not pipeline.is_tuned
    require(BYTES_TO_PERMUTE * count * n_trials, f"drawing {count:,} permutations", "Use fewer")
    for split, labelings in permuted(splitter, count):
        for first, chunk in _window_chunks(study, pipeline, windows, False, len(labelings)):
            size = REFITS // (len(split.folds) * len(chunk) * fits_per_problem(pipeline))
            if pipeline.upstream_uses_labels:
                kept = len(split.folds) * len(chunk) * kept_per_problem(study, pipeline, chunk[0])
                size = min(size, KEPT_BYTES // max(1, kept))
            if at_once:
                tested = len(test_windows) * max(len(fold.test) for fold in split.folds)
                rows = max(n_trials, tested, _n_features(study, pipeline, chunk[0]))
                size = min(SCORE_VALUES // (len(chunk) * rows * len(study.classes)), LABELINGS)
            refuse_too_many_jobs(count // max(1, size) * (len(windows) // len(chunk)))
            for offset, batch in _chunks(labelings, size):
                yield _block(
                    pipeline,
                    chunk,
                    split,
                    split.folds,
                    labelings=batch,
                    position=(first, done + offset),
                    test_windows=test_windows,
                )
        done += len(labelings)


def _block(pipeline: Pipeline, windows: Any, split: Split, folds: Any, **options: Any) -> Block:
    fits = len(windows) * len(folds) * len(options.get("labelings", [None]))
    return Block(
        windows=tuple(windows),
        split=split,
        folds=folds,
        fits=fits * fits_per_problem(pipeline),
        threadsafe=pipeline.is_stacked,
        **options,
    )


def _chunks(items: Any, most: int) -> Iterator[tuple[int, Any]]:
    """Nearly equal pieces of at most `most` items (at least one), each with its position."""
    size = ceil(len(items) / ceil(len(items) / max(1, most)))
    return ((first, items[first : first + size]) for first in range(0, len(items), size))


def _n_values(study: Study, window: Window) -> int:
    return study.trials.data.shape[1] * (window[1] - window[0])


def _n_features(study: Study, pipeline: Pipeline, window: Window) -> int:
    info = pipeline.check(study.info(window))
    assert pipeline.decoder
    return info.n_channels * (
        1 if getattr(pipeline.decoder.example, "sums_window", 0) else info.n_bins
    )


def _window_chunks(
    study: Study, pipeline: Pipeline, windows: list[Window], across: bool, n_labelings: int = 1
) -> Iterator[tuple[int, Sequence[Window]]]:
    done = 0
    for _, group in groupby(windows, key=lambda window: window[1] - window[0]):
        alike = list(group)
        # Rows that fit a stage in common must be cut alike, whatever their decoders.
        deciding = [pipeline.first_fitted] if pipeline.first_fitted else pipeline.choices
        size = 1 if any(choice.example.costly for choice in deciding) else PLAIN_WINDOWS
        if pipeline.is_stacked:
            columns = max(_n_values(study, alike[0]), n_labelings * len(study.classes))
            size = STACK_VALUES // (len(study.trials) * columns)
            size = max(size, min(WIDE_STACK, len(alike) // 4)) if across else size
        yield from ((done + first, chunk) for first, chunk in _chunks(alike, size))
        done += len(alike)


def _folds_per_block(study: Study, pipeline: Pipeline, split: Split, window: Window) -> int:
    """All folds together where they share work; otherwise apart, to run side by side."""
    n_trials = len(study.trials)
    shares_totals = (
        pipeline.is_stacked
        and not pipeline.is_tuned
        and (
            n_trials * _n_values(study, window) <= STACK_VALUES
            or _n_features(study, pipeline, window) <= n_trials
        )
    )
    if shares_totals or (split.calibration is not None and pipeline.first_fitted):
        return len(split.folds)
    return ceil(len(split.folds) / FOLD_BLOCKS)
