"""Puts blocks' outputs back together: one pass over the tested trials per repeat and draw."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from decodekit.core.evaluation.block import Block
from decodekit.core.evaluation.folds import Split

Outputs = list[tuple[Block, Any]]


@dataclass
class Pass:
    """Out-of-fold outputs for the trials `split.tested`, in W windows tested on V windows."""

    split: Split
    draw: int
    predicted: np.ndarray  # W x V x trials
    scores: np.ndarray | None = None  # W x V x trials x classes, if kept and the decoder has them
    angles: np.ndarray | None = None  # W x V x trials, likewise


def passes(outputs: Outputs) -> list[Pass]:
    pieces: dict[tuple[Split, int], dict[int, list]] = defaultdict(lambda: defaultdict(list))
    for block, output in outputs:
        if block.labelings is None:
            pieces[block.split, block.draw][block.position[0]].append(output)

    def whole(by_window: dict[int, list], name: str) -> Any:
        if name not in by_window[0][0]:
            return None
        return np.concatenate(
            [np.concatenate([fold[name] for fold in folds], axis=2) for folds in by_window.values()]
        )

    return [
        Pass(split, draw, *(whole(by_window, name) for name in ("predicted", "scores", "angles")))
        for (split, draw), by_window in pieces.items()
    ]


def null_scores(outputs: Outputs, shape: tuple[int, int, int, int]) -> np.ndarray:
    """W x V x permutations x metrics."""
    null = np.full(shape, np.nan)
    for block, output in outputs:
        if block.labelings is not None:
            (window, labeling), part = block.position, output["null"]
            null[window : window + len(part), :, labeling : labeling + part.shape[2]] = part
    return null
