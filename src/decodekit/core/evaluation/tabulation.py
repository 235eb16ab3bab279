"""The tables of a decoding analysis."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.evaluation import significance
from decodekit.core.evaluation.metrics import LOWER_IS_BETTER, Scorer
from decodekit.core.evaluation.passes import Outputs, Pass
from decodekit.core.frames import long_table, prefixed, stacked, taken
from decodekit.core.study import Study, Window


class Tabulation:
    """One row's passes, scored. Arrays are windows x test windows x ... x metrics."""

    def __init__(
        self,
        study: Study,
        passes: list[Pass],
        windows: list[Window],
        test_windows: tuple[Window, ...],
    ) -> None:
        self.study, self.passes, self.windows = study, passes, windows
        self.scorer = Scorer(study.classes, study.trials.period)
        tested_on = study.time_columns(list(test_windows), "test_") if test_windows else {}
        self.axes = [study.time_columns(windows), tested_on]
        self.mean = np.mean([self._score(one, slice(None)) for one in passes], axis=0)
        folds = [(one, fold) for one in passes for fold in range(one.split.fold_of.max() + 1)]
        self.per_fold = np.stack(
            [self._score(one, one.split.fold_of[one.split.tested] == i) for one, i in folds], axis=2
        )
        self.fold_names = self._pass_names([one for one, _ in folds]) | {
            "fold": [i for _, i in folds]
        }

    def summary(self, null: np.ndarray | None, correction: str) -> pd.DataFrame:
        n_scores, tested = self.per_fold.shape[2], self.passes[0].split.tested
        sd = self.per_fold.std(axis=2, ddof=1) if n_scores > 1 else np.full_like(self.mean, np.nan)
        values = {
            "mean": self.mean,
            "sd": sd,
            "chance": self.scorer.chance(self.study.codes[tested]),
        }
        if null is not None:
            sign = np.array([-1 if name in LOWER_IS_BETTER else 1 for name in self.scorer.names])
            observed, null = self.mean * sign, (null * sign).swapaxes(2, 3)
            correct = {
                "max": significance.corrected_by_maximum,
                "cluster": significance.corrected_by_clusters,
            }[correction]
            values["p"] = significance.p_values(observed, null)
            values["p_corrected"] = np.stack(
                [correct(observed[:, :, i], null[:, :, i]) for i in range(len(sign))], axis=-1
            )
        splits = {one.split for one in self.passes}  # further draws add no new test trials
        n_folds = n_scores // len(self.passes)
        low, high = significance.interval(self.mean, sd, n_folds, n_folds * len(splits))
        least, most = significance.binomial_interval(self.mean[..., :2], len(tested))
        low[..., :2], high[..., :2] = (
            np.fmin(low[..., :2], least),
            np.fmax(high[..., :2], most).clip(max=1),
        )
        values |= {"ci_low": low.clip(min=0), "ci_high": high}
        return long_table([*self.axes, {"metric": self.scorer.names}], values)

    def scores(self) -> pd.DataFrame:
        axes = [*self.axes, self.fold_names, {"metric": self.scorer.names}]
        return long_table(axes, {"score": self.per_fold})

    def predictions(self) -> pd.DataFrame:
        tables = []
        for one in self.passes:
            order = np.argsort(one.split.tested)
            rows = one.split.tested[order]
            names = {name: values * len(rows) for name, values in self._pass_names([one]).items()}
            trials = names | {
                "fold": one.split.fold_of[rows],
                "trial": self.study.trials.table.index[rows],
                "label": self.study.trials.labels[rows],
            }
            table = long_table([self.axes[0], trials], {"predicted": one.predicted[:, 0, order]})
            table["predicted"] = taken(self.study.classes, table["predicted"].to_numpy())
            tables.append(table)
        return stacked(tables)

    def confusion(self) -> pd.DataFrame:
        """Of the first window, summed over repeats and draws."""
        classes = self.study.classes
        counts = np.zeros((len(classes), len(classes)), int)
        for one in self.passes:
            np.add.at(counts, (self.study.codes[one.split.tested], one.predicted[0, 0]), 1)
        return long_table([{"label": classes}, {"predicted": classes}], {"count": counts})

    def details(self, outputs: Outputs) -> dict[str, pd.DataFrame]:
        """The stages' own tables, and weights and patterns averaged over folds."""
        tables, maps = defaultdict(list), defaultdict(list)
        for block, output in outputs:
            for name, table in output.get("tables", {}).items():
                tables[name].append(
                    prefixed(table, {"repeat": block.split.repeat, "draw": block.draw})
                )
            for name, by_window in output.get("maps", {}).items():
                for window, values in by_window.items():
                    maps[name, window].append(values)
        n_fits = sum(len(one.split.folds) for one in self.passes)
        for name in ("weights", "patterns"):
            for window in self.windows:
                parts = maps.get((name, str(window)))
                if parts and len({part.shape for part in parts}) == 1:
                    tables[name].append(
                        self._map_table(name[:-1], window, np.sum(parts, axis=0) / n_fits)
                    )
        return {name: stacked(parts) for name, parts in tables.items()}

    def _map_table(self, name: str, window: Window, values: np.ndarray) -> pd.DataFrame:
        trials = self.study.trials
        # A weight on the whole window stands at the window's start.
        times = {"time": trials.times[window[0] : window[0] + values.shape[2]]}
        axes = [self.study.time_columns([window]), {"label": self.study.classes}]
        return long_table([*axes, {"channel": trials.channels.index}, times], {name: values[None]})

    def _score(self, one: Pass, trials: Any) -> np.ndarray:
        truth = self.study.codes[one.split.tested][trials]
        return self.scorer.score(one.predicted[:, :, None, trials], truth[None])[:, :, 0]

    def _pass_names(self, passes: list[Pass]) -> dict[str, list[int]]:
        return {
            "repeat": [one.split.repeat for one in passes],
            "draw": [one.draw for one in passes],
        }
