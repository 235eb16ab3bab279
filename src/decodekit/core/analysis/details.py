"""What fitted pipelines reveal besides predictions: channels, choices, weights and patterns."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.basics.frames import long_table, prefixed, stacked
from decodekit.core.evaluation.fitting import Fitted
from decodekit.core.evaluation.pipeline import Pipeline
from decodekit.core.evaluation.study import Study, Window
from decodekit.core.splitting.folds import Fold

PLACE_COLUMNS = ("area", "rf_x", "rf_y", "rf_size")  # of the channel table, for drawing selections
ROUNDING = 1e-4  # of scores in single precision, as a share of their largest component


class Details:
    """Gathers one block's tables fold by fold, so that no fitted stage has to be kept."""

    def __init__(self, study: Study, pipeline: Pipeline, data: np.ndarray) -> None:
        self.study, self.pipeline, self.data = study, pipeline, data
        self.tables: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self.stage_tables: dict[str, list[pd.DataFrame]] = defaultdict(list)
        # By name and window: classes x channels x bins, summed over folds.
        self.maps: dict[tuple[str, Window], np.ndarray] = {}

    def add(self, fold: Fold, window: Window, fitted: Fitted) -> None:
        if self.pipeline.selector:
            self.tables["channels"].append(self._table(fold, window, self._selection(fitted)))
        stages = [*fitted.chain.stages, fitted.decoder]
        for choice, stage in zip(self.pipeline.choices, stages, strict=True):
            for name, columns in (stage.tables() if stage is not None else {}).items():
                table = self._table(fold, window, {"stage": choice.label} | columns)
                self.stage_tables[name].append(table)
        if fitted.posterior and fold.index == 0:
            self.tables["posterior"].append(self._table(fold, window, fitted.posterior()))
        if fitted.weights is not None:
            self._add_map("weight", window, self._in_channels(fitted))
            self._add_map("pattern", window, self._pattern(fitted, fold, window))

    def add_tuned(self, fold: Fold, window: Window, values: dict[str, str]) -> None:
        columns = {"parameter": list(values), "value": list(values.values())}
        self.tables["tuning"].append(self._table(fold, window, columns))

    def output(self) -> tuple[dict, dict, dict]:
        """What `detail_tables` takes."""
        return _each_stacked(self.tables), _each_stacked(self.stage_tables), self.maps

    def _table(self, fold: Fold, window: Window, columns: dict[str, Any]) -> pd.DataFrame:
        times = {key: edges[0] for key, edges in self.study.time_columns([window]).items()}
        return pd.DataFrame(times | {"fold": fold.index} | columns)

    def _selection(self, fitted: Fitted) -> dict[str, Any]:
        selector: Any = fitted.chain.stages[0]
        chosen = self.study.trials.channels.iloc[selector.ranking_[: selector.k]]
        places = {name: chosen[name].to_numpy() for name in PLACE_COLUMNS if name in chosen}
        return {"rank": range(1, len(chosen) + 1), "channel": chosen.index} | places

    def _add_map(self, name: str, window: Window, values: np.ndarray | None) -> None:
        if values is not None:
            self.maps[name, window] = self.maps.get((name, window), 0) + values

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
        """Haufe's pattern: the regression of each recorded channel and bin on the class scores."""
        assert fitted.training_scores is not None
        scores = fitted.training_scores.astype(float)
        scores -= scores.mean(axis=1, keepdims=True)
        scores -= scores.mean(axis=0)
        inverse = np.linalg.pinv(scores.T @ scores, rcond=ROUNDING**2, hermitian=True) @ scores.T
        if len(inverse) == 2:  # they are one score and its negative, which would share the slope
            inverse *= 2
        X = np.ascontiguousarray(self.data[fold.train, :, slice(*window)])
        slopes = inverse.astype(np.result_type(X.dtype, np.float32)) @ X.reshape(len(X), -1)
        return slopes.reshape(-1, *X.shape[1:])


def detail_tables(
    study: Study, outputs: list[tuple[Any, Any]]
) -> tuple[dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
    """From blocks and their details: core's tables, with maps averaged over folds; the stages'."""
    tables: dict[str, list] = defaultdict(list)
    stage_tables: dict[str, list] = defaultdict(list)
    maps = defaultdict(list)
    n_fits: Counter[Window] = Counter()
    for block, (own, of_stages, sums) in outputs:
        fit = {"repeat": block.split.repeat, "draw": block.draw}
        for gathered, found in ((tables, own), (stage_tables, of_stages)):
            for name, table in found.items():
                gathered[name].append(prefixed(table, fit))
        for key, values in sums.items():
            maps[key].append(values)
        n_fits.update(dict.fromkeys(block.windows, len(block.folds)))
    for (name, window), parts in maps.items():
        if len({part.shape for part in parts}) == 1:
            mean = np.sum(parts, axis=0) / n_fits[window]
            tables[f"{name}s"].append(_map_table(study, name, window, mean))
    return _each_stacked(tables), _each_stacked(stage_tables)


def _map_table(study: Study, name: str, window: Window, values: np.ndarray) -> pd.DataFrame:
    # A weight on the whole window stands at the window's start.
    times = {"time": study.trials.times[window[0] : window[0] + values.shape[2]]}
    axes = [study.time_columns([window]), {"label": study.target.classes}]
    channels = {"channel": study.trials.channels.index}
    return long_table([*axes, channels, times], {name: values[None]})


def _each_stacked(tables: dict[str, list[pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    return {name: stacked(parts) for name, parts in tables.items()}
