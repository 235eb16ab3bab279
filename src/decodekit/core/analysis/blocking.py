"""Cuts a row's windows, folds and permutations into blocks.

The cuts depend on the data and the row alone, never on `--jobs`, so results do not either.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, product
from math import ceil
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from decodekit.core.analysis.analysis import Task
from decodekit.core.analysis.block import Batch, Block, Demands
from decodekit.core.analysis.block_memory import kept_per_fold
from decodekit.core.analysis.null_blocks import RivalsBlock, TurnedBlock
from decodekit.core.evaluation.pipeline import Pipeline
from decodekit.core.evaluation.problem import Problem
from decodekit.core.evaluation.study import Study, Window
from decodekit.core.evaluation.tuning import fits_per_fold
from decodekit.core.registry.expansion import refuse_too_many_jobs
from decodekit.core.splitting.folds import Split
from decodekit.core.splitting.holding_out import HoldOutSplitter
from decodekit.core.splitting.nulls import is_thinned, null_orders
from decodekit.core.splitting.splitter import Splitter
from decodekit.errors import Unsuitable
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
BLOCKS_PER_BATCH = 12  # of problems among a few trials

Null = list[tuple[Split, np.ndarray]]
_drawn: WeakKeyDictionary[Splitter, dict[int, Null]] = WeakKeyDictionary()


@dataclass
class Blocking:
    """The tasks of one row."""

    study: Study
    pipeline: Pipeline
    windows: list[Window]
    demands: Demands

    def observed(self, problems: list[Problem]) -> list[Task]:
        """With the true labels."""
        tasks: list[Task] = []
        small: dict[tuple[Split, int], list[Block]] = defaultdict(list)
        for number, problem in enumerate(problems):
            if problem.rows is None:
                tasks += self._of_all_trials(number, problem)
                continue
            for block in self._among_rows(number, problem):
                small[block.split, block.draw].append(block)
        for blocks in small.values():
            tasks += [Batch(some) for _, some in _pieces(blocks, BLOCKS_PER_BATCH)]
        return tasks

    def permuted(self, number: int, problem: Problem, count: int) -> Iterator[Block]:
        """With `count` permutations of the labels, the same in every window."""
        if problem.rows is not None:
            raise Unsuitable("a problem among some trials cannot be permuted")
        needed = count * (
            BYTES_TO_PERMUTE * len(self.study.trials) + self.study.target.encoded.nbytes
        )
        require(needed, f"drawing {count:,} permutations", "Use fewer")
        done, is_centred = 0, is_thinned(problem.splitter, count)
        for split, labelings in _null(problem.splitter, count):
            for first, windows in self._window_pieces(len(labelings)):
                size = self._labelings_per_block(split, windows)
                refuse_too_many_jobs(count // max(1, size) * (len(self.windows) // len(windows)))
                for offset, some in _pieces(labelings, size):
                    place = self._of_null(number, problem, first, done + offset, some)
                    yield self._block(split, split.folds, windows, is_centred=is_centred, **place)
            done += len(labelings)

    def turned(self, number: int, problem: Problem, count: int) -> Iterator[Block]:
        """With `count` draws of the geometric null, the same in every window."""
        splitter = problem.splitter
        assert isinstance(splitter, HoldOutSplitter)
        split, truth = splitter.splits[0], _truth(problem, count)
        for offset, some in _pieces(truth, LABELINGS):
            for first, windows in self._window_pieces(len(some)):
                place = self._of_null(number, problem, first, offset, some)
                place["conditions"] = splitter.conditions
                place["keeps_selectivity"] = problem.keeps_selectivity
                yield self._block(split, split.folds, windows, TurnedBlock, **place)

    def rivalled(self, number: int, problem: Problem) -> Iterator[Block]:
        """With each of the problem's rival sets of channels."""
        assert problem.rivals is not None
        split, (_, n_channels) = problem.splitter.splits[0], problem.rivals.shape
        for first, window in enumerate(self.windows):
            size = replace(self.study.size(window), channels=n_channels)
            most = STACK_VALUES // (size.trials * size.features)
            most = most if self.pipeline.is_stacked else REFITS // len(split.folds)
            refuse_too_many_jobs(len(problem.rivals) // max(1, most) * len(self.windows))
            for offset, some in _pieces(problem.rivals, most):
                place = self._of_null(number, problem, first, offset, _truth(problem, len(some)))
                place |= {"rivals": some, "channels": None}
                yield self._block(split, split.folds, [window], RivalsBlock, **place)

    def _of(self, number: int, problem: Problem, draw: int = 0) -> dict[str, Any]:
        """What a block must know of its problem."""
        channels = problem.channels
        return {
            "problem": number,
            "draw": draw,
            "rows": problem.rows,
            "target": None if problem.target is self.study.target else problem.target,
            "channels": None if channels is None else channels[draw % len(channels)],
        }

    def _of_null(
        self, number: int, problem: Problem, window: int, labeling: int, labelings: np.ndarray
    ) -> dict[str, Any]:
        """With the block's labelings, and the positions of its first window and labeling."""
        own = {"labelings": labelings, "first_window": window, "first_labeling": labeling}
        return self._of(number, problem) | own

    def _draws(self, problem: Problem) -> range:
        return range(
            max(self.pipeline.draws, 1 if problem.channels is None else len(problem.channels))
        )

    def _of_all_trials(self, number: int, problem: Problem) -> Iterator[Block]:
        splits = problem.splitter.splits
        pieces, draws = list(self._window_pieces()), self._draws(problem)
        for split, (first, windows) in product(splits, pieces):
            folds = list(_pieces(split.folds, self._folds_per_block(split, windows[0])))
            refuse_too_many_jobs(len(splits) * len(pieces) * len(draws) * len(folds))
            for draw, (_, some) in product(draws, folds):
                place = self._of(number, problem, draw)
                yield self._block(split, some, windows, first_window=first, **place)

    def _among_rows(self, number: int, problem: Problem) -> Iterator[Block]:
        for split, draw, (first, windows) in product(
            problem.splitter.splits, self._draws(problem), self._window_pieces()
        ):
            place = self._of(number, problem, draw)
            yield self._block(split, split.folds, windows, first_window=first, **place)

    def _block(
        self, split: Split, folds: Any, windows: Any, kind: type[Block] = Block, **fields: Any
    ) -> Block:
        block = kind(
            demands=self.demands, split=split, folds=folds, windows=tuple(windows), **fields
        )
        block.fits = len(windows) * len(folds) * block.n_labelings * self._fits_per_fold
        block.is_tuned, block.threadsafe = self.pipeline.is_tuned, self.pipeline.is_threadsafe
        return block

    def _window_pieces(self, n_labelings: int = 0) -> Iterator[tuple[int, Sequence[Window]]]:
        """Runs of equally wide windows, each with its position. No labelings: the true labels."""
        done = 0
        for _, group in groupby(self.windows, key=lambda window: window[1] - window[0]):
            alike = list(group)
            for first, piece in _pieces(alike, self._windows_per_block(alike, n_labelings)):
                yield done + first, piece
            done += len(alike)

    # How many of each go into one block.

    def _windows_per_block(self, alike: list[Window], n_labelings: int) -> int:
        pipeline, size = self.pipeline, self.study.size(alike[0])
        if not pipeline.is_stacked:
            # Rows that fit a stage in common must be cut alike, whatever their decoders.
            deciding = [pipeline.first_fitted] if pipeline.first_fitted else pipeline.choices
            return 1 if any(choice.example.costly for choice in deciding) else PLAIN_WINDOWS
        columns = max(size.features, max(1, n_labelings) * size.classes)
        fitting_in = STACK_VALUES // (size.trials * columns)
        if self.demands.test_windows and not n_labelings:  # each block prepares all test windows
            return max(fitting_in, min(WIDE_STACK, len(alike) // 4))
        return fitting_in

    def _folds_per_block(self, split: Split, window: Window) -> int:
        """All together where they share work; otherwise apart, to run side by side."""
        pipeline, size = self.pipeline, self.study.size(window)
        if split.calibration is not None and pipeline.first_fitted:  # they share that fit
            return len(split.folds)
        if pipeline.is_stacked and not pipeline.is_tuned:  # they may share the Gram matrix
            is_small = size.trials * size.features <= STACK_VALUES
            if is_small or self._n_features(window) <= size.trials:
                return len(split.folds)
        return ceil(len(split.folds) / FOLD_BLOCKS)

    def _labelings_per_block(self, split: Split, windows: Sequence[Window]) -> int:
        if self.pipeline.stacks_labelings and not self.pipeline.is_tuned:
            return self._labelings_per_stack(split, windows)
        n_sites = len(split.folds) * len(windows)
        by_time = REFITS // (n_sites * self._fits_per_fold)
        if not self.pipeline.upstream_uses_labels:  # all labelings share the fitted stages
            return by_time
        kept = n_sites * kept_per_fold(self.study, self.pipeline, windows[0])
        return min(by_time, KEPT_BYTES // max(1, kept))

    def _labelings_per_stack(self, split: Split, windows: Sequence[Window]) -> int:
        """A labeling has a column for each class in its targets, its weights and its scores."""
        n_tested = len(self.demands.test_windows) * max(len(fold.test) for fold in split.folds)
        if self.demands.scorer.outputs:  # the scores of all folds are held together
            n_tested *= len(split.folds)
        longest = max(len(self.study.trials), n_tested, self._n_features(windows[0]))
        per_labeling = len(windows) * longest * self.study.target.n_outputs
        return min(SCORE_VALUES // per_labeling, LABELINGS)

    @cached_property
    def _fits_per_fold(self) -> int:
        return fits_per_fold(self.pipeline)

    def _n_features(self, window: Window) -> int:
        assert self.pipeline.decoder
        info = self.pipeline.check(self.study.info(window))
        return self.pipeline.decoder.example.n_features(info.n_channels, info.n_bins)


def _pieces(items: Any, most: int) -> Iterator[tuple[int, Any]]:
    """Nearly equal pieces of at most `most` items (at least one), each with its position."""
    size = ceil(len(items) / ceil(len(items) / max(1, most)))
    return ((first, items[first : first + size]) for first in range(0, len(items), size))


def _truth(problem: Problem, count: int) -> np.ndarray:
    return np.broadcast_to(problem.target.encoded, (count, *problem.target.encoded.shape))


def _null(splitter: Splitter, count: int) -> Null:
    """Permuted targets with their splits. They are drawn once, for all rows."""
    known, target = _drawn.setdefault(splitter, {}), splitter.target
    if count not in known:
        known[count] = [(s, target.permuted(orders)) for s, orders in null_orders(splitter, count)]
    return known[count]
