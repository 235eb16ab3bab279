"""Blocks whose null changes the data, and not the labels. Their labelings are all the true one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from decodekit.core.analysis.block import Block
from decodekit.core.basics.fingerprint import digest
from decodekit.core.evaluation.pipeline import Pipeline
from decodekit.core.evaluation.study import Study
from decodekit.core.evaluation.turning import CHUNK_VALUES, Turning


@dataclass(eq=False, kw_only=True)
class TurnedBlock(Block):
    """Each decoder is fitted once, and tested on its held-out condition in random directions."""

    null: ClassVar[str] = "geometry"

    conditions: np.ndarray
    keeps_selectivity: bool

    @cached_property
    def identity(self) -> str:
        return digest(super().identity, [self.first_labeling, self.keeps_selectivity])

    def memory(self, study: Study, pipeline: Pipeline) -> int:
        size = study.size(self.windows[0])
        shifts = 32 * self.n_labelings * size.classes * size.features * len(self.windows)
        one_fit = replace(self, labelings=None)
        return Block.memory(one_fit, study, pipeline) + shifts + 8 * CHUNK_VALUES

    def null_scores(
        self, labelings: np.ndarray, study: Study, pipeline: Pipeline, shared: dict
    ) -> np.ndarray:
        fitter = self._fitter(study, shared)
        draws = range(self.first_labeling, self.first_labeling + len(labelings))
        rows = np.sort(self.split.tested)
        fitter.turning = Turning(
            self.conditions, labelings[0], rows, draws, study.seed, self.keeps_selectivity
        )
        prediction = self._prediction(fitter, pipeline, labelings[:1])
        return self._scores(labelings[:1, prediction.rows], prediction, study).swapaxes(1, 2)


@dataclass(eq=False, kw_only=True)
class RivalsBlock(Block):
    """Each of several sets of channels is decoded from, in one window."""

    null: ClassVar[str] = "rivals"

    rivals: np.ndarray  # sets x positions

    @cached_property
    def fit_identity(self) -> str:
        return digest(super().fit_identity, self.rivals)

    def memory(self, study: Study, pipeline: Pipeline) -> int:
        one = replace(study.size(self.windows[0]), channels=self.rivals.shape[1])
        size = replace(one, windows=len(self.rivals) if pipeline.is_stacked else 1)
        return 2 * size.bytes + pipeline.memory(size, study.info(self.windows[0]))

    def null_scores(
        self, labelings: np.ndarray, study: Study, pipeline: Pipeline, shared: dict
    ) -> np.ndarray:
        if not pipeline.is_stacked:
            of_one = super().null_scores
            parts = [of_one(labelings[:1], study.of_channels(r), pipeline, {}) for r in self.rivals]
            return np.concatenate(parts, axis=2)
        # Laid end to end in time, the sets are windows of one stack.
        ((start, stop),), fitter = self.windows, self._fitter(study.of_channels(self.rivals[0]), {})
        sets = study.trials.data[:, self.rivals.T, start:stop]
        fitter.data, width = sets.reshape(*sets.shape[:2], -1), stop - start
        fitter.study.trials = replace(fitter.study.trials, data=fitter.data)
        windows = tuple((i * width, (i + 1) * width) for i in range(len(self.rivals)))
        prediction = replace(self, windows=windows)._prediction(fitter, pipeline, labelings[:1])
        return self._scores(labelings[:1, prediction.rows], prediction, study).swapaxes(0, 2)
