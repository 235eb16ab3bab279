"""What fitted pipelines reveal besides predictions: channels, choices, weights and patterns."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.evaluation.fitting import Fitted
from decodekit.core.evaluation.folds import Fold
from decodekit.core.pipeline import Pipeline
from decodekit.core.study import Study, Window

PLACE_COLUMNS = ("area", "rf_x", "rf_y", "rf_size")  # of the channel table, for drawing selections


class Details:
    """Gathers one block's tables fold by fold, so that no fitted stage has to be kept."""

    def __init__(
        self, study: Study, pipeline: Pipeline, windows: Sequence[Window], data: np.ndarray
    ) -> None:
        self.study, self.pipeline, self.windows, self.data = study, pipeline, windows, data
        self.tables: dict[str, list[pd.DataFrame]] = defaultdict(list)
        # Per window, classes x channels x bins, summed over folds.
        self.maps: dict[str, dict[str, np.ndarray]] = {"weights": {}, "patterns": {}}

    def add(self, fold: Fold, fitted: list[Fitted | None]) -> None:
        for window, one in zip(self.windows, fitted, strict=True):
            if one is None:
                continue
            if self.pipeline.selector:
                selector: Any = one.chain.stages[0]
                chosen = self.study.trials.channels.iloc[selector.ranking_[: selector.k]]
                places = {name: chosen[name].to_numpy() for name in PLACE_COLUMNS if name in chosen}
                ranks = {"rank": range(1, len(chosen) + 1), "channel": chosen.index}
                self._add("channels", fold, window, ranks | places)
            for choice, stage in zip(
                self.pipeline.choices, [*one.chain.stages, one.decoder], strict=True
            ):
                for name, columns in (stage.tables() if stage is not None else {}).items():
                    self._add(name, fold, window, {"stage": choice.label} | columns)
            if one.weights is not None:
                self._add_map("weights", window, self._in_channels(one))
                self._add_map("patterns", window, self._pattern(one, fold, window))

    def add_tuned(self, fold: Fold, chosen: list[dict[str, str]]) -> None:
        for window, values in zip(self.windows, chosen, strict=True):
            self._add(
                "tuning", fold, window, {"parameter": list(values), "value": list(values.values())}
            )

    def output(self) -> dict[str, Any]:
        tables = {name: pd.concat(parts, ignore_index=True) for name, parts in self.tables.items()}
        return {"tables": tables, "maps": self.maps}

    def _add(self, name: str, fold: Fold, window: Window, columns: dict[str, Any]) -> None:
        times = {key: edges[0] for key, edges in self.study.time_columns([window]).items()}
        self.tables[name].append(pd.DataFrame(times | {"fold": fold.index} | columns))

    def _add_map(self, name: str, window: Window, values: np.ndarray | None) -> None:
        if values is not None:
            self.maps[name][str(window)] = self.maps[name].get(str(window), 0) + values

    def _in_channels(self, fitted: Fitted) -> np.ndarray | None:
        """The weights by recorded channel, unless a stage has replaced the channels."""
        assert fitted.weights is not None and fitted.chain.info.channels is not None
        ids, kept = self.study.trials.channels.index, fitted.chain.info.channels.index
        positions = np.arange(len(ids)) if kept.equals(ids) else ids.get_indexer(kept)
        if (positions < 0).any():
            return None
        weights = fitted.weights.T.reshape(fitted.weights.shape[1], len(positions), -1)
        placed = np.zeros((len(weights), len(ids), weights.shape[2]))
        placed[:, positions] = weights
        return placed

    def _pattern(self, fitted: Fitted, fold: Fold, window: Window) -> np.ndarray:
        """Haufe's pattern: the slope of each recorded channel and bin on each class's score."""
        assert fitted.training_scores is not None
        scores = fitted.training_scores - fitted.training_scores.mean(axis=1, keepdims=True)
        scores -= scores.mean(axis=0)
        squares = (scores**2).sum(axis=0)
        X = np.ascontiguousarray(self.data[fold.train, :, slice(*window)])
        slopes = (scores / np.where(squares > 0, squares, np.inf)).T @ X.reshape(len(X), -1)
        return slopes.reshape(-1, *X.shape[1:])
