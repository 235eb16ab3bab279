"""One dataset, ready to be analysed."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.data.columns import matching
from decodekit.core.evaluation.splits import Splitter
from decodekit.core.fingerprint import data_fingerprint
from decodekit.core.info import Info
from decodekit.core.pipeline import Chain, Pipeline, Seeds, derived_seed
from decodekit.core.size import Size
from decodekit.core.spec.cv import Cv
from decodekit.core.trials import Trials
from decodekit.core.units import tidy
from decodekit.core.view import TrialView
from decodekit.errors import DecodekitError, listing
from decodekit.numerics.classes import codes_of, shuffle_within

Window = tuple[int, int]  # the first bin, and the one after the last


@dataclass(frozen=True)
class HeldOut:
    """Trials before and after a pipeline's stages, none of which saw their labels."""

    rows: np.ndarray  # positions in the study's trials
    before: np.ndarray  # of the selected channels, if there is a selector
    after: np.ndarray
    chain: Chain  # `chain.info` describes `after`


@dataclass(eq=False)
class Study:
    """Labelled trials, with the spec's `cv` and `seed`."""

    trials: Trials
    cv: Cv = field(default_factory=Cv)
    seed: int = 0
    device: str = "cpu"

    def __post_init__(self) -> None:
        if self.trials.labels is None:
            raise DecodekitError(f"`label` is required. Columns: {listing(self.trials.table)}")
        self.classes, codes = np.unique(self.trials.labels, return_inverse=True)
        self.codes = codes.astype(np.int16 if len(self.classes) < 2**15 else np.int32)
        if len(self.classes) < 2:
            raise DecodekitError(f"every trial has the label {self.classes[0]}", key="label")
        self.whole: Window = 0, self.trials.data.shape[2]

    @cached_property
    def splitter(self) -> Splitter:
        return Splitter(self.trials, self.codes, self.cv, self.seed)

    @cached_property
    def fingerprint(self) -> str:
        return data_fingerprint(self.trials)

    def info(self, window: Window, rows: np.ndarray | None = None) -> Info:
        """What stages are told about these bins of these trials."""
        groups = self.splitter.groups if rows is not None else None
        return replace(
            self.trials.info(slice(*window)),
            groups=None if groups is None else groups[rows],
            device=self.device,
        )

    def size(self, window: Window) -> Size:
        """Of all trials in these bins, as stages get them."""
        n_trials, n_channels, _ = self.trials.data.shape
        itemsize = np.result_type(self.trials.data.dtype, np.float32).itemsize
        return Size(n_trials, n_channels, window[1] - window[0], len(self.classes), itemsize)

    def matching(self, filters: dict[str, Any], key: str) -> np.ndarray:
        """Which trials pass filters written as under `dataset.trials`; errors point at `key`."""
        table = self.trials.table
        return matching(
            table if "label" in table else table.assign(label=self.trials.labels), filters, key
        )

    def time_columns(self, windows: list[Window], prefix: str = "") -> dict[str, Any]:
        """`t_start` and `t_stop` of each window; nothing where the data has no time axis."""
        if self.trials.bin is None:
            return {}
        edges = tidy(self.trials.start + self.trials.bin * np.array(windows))
        return {f"{prefix}t_start": edges[:, 0], f"{prefix}t_stop": edges[:, 1]}

    def data(self, repeat: int) -> np.ndarray:
        """The array for one repeat. Each repeat pairs up a pseudo-population's trials anew."""
        if self.trials.simultaneous or repeat == 0:
            return self.trials.data
        conditions = self.trials.table.astype(str).assign(**{" label": self.codes})
        alike = codes_of(pd.util.hash_pandas_object(conditions, index=False).to_numpy())
        rng = np.random.default_rng(derived_seed(self.seed, repeat, 5))
        return shuffle_within(self.trials.data, alike, rng)

    def held_out_rows(self, pipeline: Pipeline) -> tuple[np.ndarray, np.ndarray]:
        """For analyses without a decoder: the trials to fit stages on, and those to measure.

        Stages that learn from labels get the calibration share, by default half of the trials.
        """
        rows = fitted = np.arange(len(self.trials))
        learners = [c.example for c in pipeline.upstream if not getattr(c.example, "resamples", 0)]
        if self.cv.calibration or any(stage.uses_labels for stage in learners):
            share = self.cv.calibration or 0.5
            fitted, rows = self.splitter.set_aside(self.splitter.order, self.codes, share)
        return fitted, np.sort(rows)

    def held_out_size(self, pipeline: Pipeline) -> Size:
        """Of the trials that `held_out` gives, after the stages."""
        info, n_trials = pipeline.check(self.info(self.whole)), len(self.held_out_rows(pipeline)[1])
        whole = self.size(self.whole)
        return replace(whole, trials=n_trials, channels=info.n_channels, bins=info.n_bins)

    def held_out(self, pipeline: Pipeline, draw: int = 0) -> HeldOut:
        """Fit the pipeline's stages, and pass the other trials through them."""
        fitted, rows = self.held_out_rows(pipeline)
        labels = self.trials.labels
        chain, _ = pipeline.fit_upstream(
            TrialView(self.trials.data, fitted),
            labels[fitted],
            self.info(self.whole, fitted),
            Seeds(self.seed, draw),
        )
        X = TrialView(self.trials.data, rows)
        before = chain.stages[0].transform(X) if pipeline.selector else X
        return HeldOut(rows, before[:], chain.transform_training(X, labels[rows])[:], chain)
