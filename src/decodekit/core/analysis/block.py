"""The task of every decoding analysis: some windows, some folds, some labelings."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from decodekit.core.analysis import block_memory
from decodekit.core.analysis.analysis import Task
from decodekit.core.analysis.details import Details
from decodekit.core.basics.fingerprint import digest
from decodekit.core.basics.seeds import Purpose
from decodekit.core.data.prediction import Output, Prediction, side_by_side
from decodekit.core.data.targets import Target
from decodekit.core.evaluation.adapting import refit_offsets
from decodekit.core.evaluation.fitting import Fitter
from decodekit.core.evaluation.pipeline import Pipeline, Seeds
from decodekit.core.evaluation.scoring import Scorer
from decodekit.core.evaluation.study import Study, Window
from decodekit.core.evaluation.tuning import best_candidates, tuned_values
from decodekit.core.splitting.folds import Fold, Split


@dataclass(frozen=True, eq=False)
class Demands:
    """What a row wants of all its blocks."""

    scorer: Scorer
    test_windows: tuple[Window, ...] = ()
    outputs: frozenset[Output] = frozenset()  # to keep of each prediction, besides its values
    weights: bool = False
    evidence: bool = False  # the outputs will be listed in a table


@dataclass(eq=False, kw_only=True)
class Block(Task):
    """With the true labels it returns a prediction; with permuted ones, the scores."""

    null: ClassVar[str] = "labels"  # what its labelings' scores are draws of

    demands: Demands
    split: Split
    folds: tuple[Fold, ...]
    windows: tuple[Window, ...]
    draw: int = 0
    labelings: np.ndarray | None = None  # the encoded target, permuted: P x trials
    # As in `Problem`. The target is None where it is the study's own.
    target: Target | None = None
    rows: np.ndarray | None = None
    channels: np.ndarray | None = None
    is_tuned: bool = False
    is_centred: bool = False  # its labelings' scores are less what each would score by luck
    # Its place in the analysis.
    problem: int = 0
    first_window: int = 0
    first_labeling: int = 0

    fits: int = 1
    threadsafe: bool = False

    @cached_property
    def fit_identity(self) -> str:
        where = [self.windows, [fold.index for fold in self.folds], self.draw]
        own = (self.target.encoded, self.target.contexts) if self.target else ()
        return digest(self.split.identity, where, self.labelings, self.rows, self.channels, *own)

    @cached_property
    def identity(self) -> str:
        demands, scorer = self.demands, self.demands.scorer
        kept = [sorted(demands.outputs), demands.weights]
        returned = kept if self.labelings is None else [scorer.identity, self.is_centred]
        tuned_by = self.is_tuned and scorer.primary_alone.identity
        return digest(self.fit_identity, [demands.test_windows, returned, tuned_by, self.null])

    @property
    def n_labelings(self) -> int:
        return 1 if self.labelings is None else len(self.labelings)

    @property
    def size_key(self) -> Hashable:
        width = self.windows[0][1] - self.windows[0][0]
        return width, len(self.windows), len(self.folds), self.n_labelings

    def memory(self, study: Study, pipeline: Pipeline) -> int:
        return block_memory.while_running(self, study, pipeline)

    def output_memory(self, study: Study) -> int:
        return block_memory.of_output(self, study)

    def run(self, study: Study, pipeline: Pipeline, shared: dict) -> Any:
        study = study.with_target(self.target) if self.target else study
        if self.channels is not None:
            study, shared = study.of_channels(self.channels), {}
        if self.rows is not None:
            return self._run_among(self.rows, study, pipeline, shared)
        if self.labelings is not None:
            return self.null_scores(self.labelings, study, pipeline, shared)
        fitter = self._fitter(study, shared)
        details = Details(study, pipeline, fitter.data)
        fitter.outputs, fitter.keeps_weights = self.demands.outputs, self.demands.weights
        fitter.on_fit = details.add
        prediction = self._prediction(fitter, pipeline, study.target.encoded[None], details)
        return _storable(prediction[:, :, 0]), details.output()

    def null_scores(
        self, labelings: np.ndarray, study: Study, pipeline: Pipeline, shared: dict
    ) -> np.ndarray:
        """Windows x test windows x labelings x metrics."""
        prediction = self._prediction(self._fitter(study, shared), pipeline, labelings)
        return self._scores(labelings[:, prediction.rows], prediction, study)

    def _fitter(self, study: Study, shared: dict) -> Fitter:
        split, demands = self.split, self.demands
        data = study.data(split.repeat, split.kinds)
        seeds = Seeds(study.seed, self.draw, split.repeat)
        return Fitter(
            study,
            data,
            seeds,
            shared,
            split.calibration,
            demands.test_windows,
            demands.scorer.outputs,
        )

    def prediction_in(self, output: Any, target: Target) -> Prediction:
        """What `run` returned for the true labels, as W x V x trials."""
        stored = Prediction(**output[0], repeat=self.split.repeat, draw=self.draw)
        return target.completed(replace(stored, folds=self.split.fold_of[stored.rows]))

    @property
    def has_details(self) -> bool:
        return self.labelings is None and self.rows is None

    def details_in(self, output: Any) -> Any:
        return output[1]

    def _scores(self, truths: np.ndarray, prediction: Prediction, study: Study) -> np.ndarray:
        scorer, seed = self.demands.scorer, study.seed_for(Purpose.CHANCE)
        scores = scorer.score(truths, prediction, study.target)
        for i, truth in enumerate(truths if self.is_centred else ()):
            scores[:, :, i] -= scorer.by_luck(truth, prediction[:, :, i], study.target, seed)
        return scores

    def _run_among(self, rows: np.ndarray, study: Study, pipeline: Pipeline, shared: dict) -> Any:
        split = self.split.among(rows)
        block = replace(self, split=split, folds=split.folds, target=None, rows=None, channels=None)
        fields, _ = block.run(study.among(rows), pipeline, shared.setdefault(digest(rows), {}))
        return fields | {"rows": rows[fields["rows"]]}, None

    def _prediction(
        self, fitter: Fitter, pipeline: Pipeline, labelings: np.ndarray, details: Any = None
    ) -> Prediction:
        if self.folds[0].adapt:
            fitter.outputs |= {"scores"}
        if self.is_tuned:
            parts = [self._tuned(fitter, pipeline, fold, labelings, details) for fold in self.folds]
        else:
            found = fitter.predictions([pipeline], self.windows, self.folds, labelings)
            parts = [part for (part,) in found]
        for fold, part in zip(self.folds, parts, strict=True):
            if fold.adapt:
                refit_offsets(part, fold, labelings, fitter.study.target)
        rows = np.concatenate([fold.test for fold in self.folds])
        return replace(side_by_side(parts, axis=3), rows=rows, folds=self.split.fold_of[rows])

    def _tuned(
        self, fitter: Fitter, pipeline: Pipeline, fold: Fold, labelings: np.ndarray, details: Any
    ) -> Prediction:
        """Each labeling and window has its own best candidate."""
        by_labeling = []
        for truth in labelings:
            scorer, by_window = self.demands.scorer, []
            chosen = best_candidates(fitter, scorer, pipeline, self.windows, fold.train, truth)
            for window, candidate in zip(self.windows, chosen, strict=True):
                by_window += next(fitter.predictions([candidate], [window], [fold], truth[None]))
                if details:
                    details.add_tuned(fold, window, tuned_values(pipeline, candidate))
            by_labeling.append(side_by_side(by_window, axis=0))
        return side_by_side(by_labeling, axis=2)


def _storable(prediction: Prediction) -> dict[str, Any]:
    """Without what the block itself knows."""
    known = ("folds", "repeat", "draw")
    return {name: value for name, value in vars(prediction).items() if name not in known}


@dataclass(eq=False)
class Batch(Task):
    """Blocks that are too small to be worth a job each."""

    blocks: Sequence[Block]

    def __post_init__(self) -> None:
        self.fits = sum(block.fits for block in self.blocks)
        self.threadsafe = self.blocks[0].threadsafe

    @property
    def identity(self) -> str:
        return digest([block.identity for block in self.blocks])

    @property
    def fit_identity(self) -> str:
        return digest([block.fit_identity for block in self.blocks])

    def run(self, study: Study, pipeline: Pipeline, shared: dict) -> Any:
        return [block.run(study, pipeline, shared) for block in self.blocks]
