"""Puts the outputs of a row's blocks back together."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from decodekit.core.analysis.block import Batch, Block
from decodekit.core.data.prediction import Prediction, side_by_side
from decodekit.core.data.targets import Target

Outputs = list[tuple[Block, Any]]


def by_problem(outputs: list[tuple[Any, Any]], n_problems: int) -> list[Outputs]:
    parts: list[Outputs] = [[] for _ in range(n_problems)]
    for task, output in outputs:
        is_batch = isinstance(task, Batch)
        for block, own in zip(task.blocks, output, strict=True) if is_batch else [(task, output)]:
            parts[block.problem].append((block, own))
    return parts


def out_of_fold(outputs: Outputs, target: Target) -> list[Prediction]:
    """For each repeat and draw, windows x test windows x all tested trials."""
    pieces: dict[tuple[int, int], dict[int, list]] = defaultdict(lambda: defaultdict(list))
    for block, output in outputs:
        if block.labelings is None:
            by_window = pieces[block.split.repeat, block.draw]
            by_window[block.first_window].append(block.prediction_in(output, target))
    return [
        side_by_side([_of_all_folds(folds) for folds in by_window.values()], axis=0)
        for by_window in pieces.values()
    ]


def _of_all_folds(parts: list[Prediction]) -> Prediction:
    rows = np.concatenate([part.rows for part in parts])
    folds = np.concatenate([part.folds for part in parts])
    return replace(side_by_side(parts, axis=2), rows=rows, folds=folds)


def null_scores(outputs: Outputs, name: str, n_windows: int) -> np.ndarray | None:
    """Of the null with this name, if it was drawn: windows x test windows x draws x metrics."""
    own = [(b, scores) for b, scores in outputs if b.labelings is not None and b.null == name]
    if not own:
        return None
    count = max(block.first_labeling + block.n_labelings for block, _ in own)
    _, n_tested, _, n_metrics = own[0][1].shape
    null = np.full((n_windows, n_tested, count, n_metrics), np.nan)
    for block, scores in own:
        windows = slice(block.first_window, block.first_window + len(block.windows))
        labelings = slice(block.first_labeling, block.first_labeling + block.n_labelings)
        null[windows, :, labelings] = scores
    return null
