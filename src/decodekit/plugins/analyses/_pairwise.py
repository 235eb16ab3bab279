"""Trains a pipeline on two classes at a time, in the folds of the whole study."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from decodekit.core.analysis import Task
from decodekit.core.evaluation.block import Block
from decodekit.core.evaluation.folds import Split
from decodekit.core.fingerprint import digest
from decodekit.core.pipeline import Pipeline
from decodekit.core.study import Study
from decodekit.plugins.analyses._subsets import narrowed, study_of


@dataclass(eq=False, kw_only=True)
class PairFits(Task):
    """Returns, for each pair, which of its trials were told from the other class, in row order."""

    pairs: np.ndarray  # pairs x 2 class positions
    split: Split
    draw: int
    fits: int = 1
    threadsafe: bool = False

    @cached_property
    def identity(self) -> str:
        return digest(self.split.identity, self.pairs, self.draw)

    def run(self, study: Study, pipeline: Pipeline, shared: dict) -> Any:
        correct = []
        for first, second in self.pairs:
            rows = np.flatnonzero((study.codes == first) | (study.codes == second))
            pair, split = study_of(study, rows), narrowed(self.split, rows)
            block = Block(windows=(pair.whole,), split=split, folds=split.folds, draw=self.draw)
            output = block.run(pair, pipeline, shared.setdefault((first, second), {}))
            is_correct = output["predicted"][0, 0] == pair.codes[split.tested]
            correct.append(is_correct[np.argsort(split.tested)])
        return {"correct": np.concatenate(correct)}

    def record(self, output: Any, codes: np.ndarray, wins: np.ndarray) -> None:
        """Enter `output` in `wins`, which is the split's tested trials x rival classes."""
        order = np.argsort(self.split.tested)
        truth = codes[self.split.tested[order]]
        which, trials = np.nonzero((truth == self.pairs[:, :1]) | (truth == self.pairs[:, 1:]))
        wins[order[trials], self.pairs[which].sum(axis=1) - truth[trials]] = output["correct"]
