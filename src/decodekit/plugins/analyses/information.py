"""Linear Fisher information, and its growth with the population."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from decodekit import (
    DecodekitError,
    Findings,
    HeldOut,
    Pipeline,
    Plot,
    Results,
    Study,
    Unsuitable,
    plugin,
)
from decodekit.plugins._numerics import fisher
from decodekit.plugins.analyses._noise import NoiseAnalysis, result
from decodekit.tools import circular_difference

Pair = tuple[int, int]  # positions among the classes

FEWEST_TRIALS = 4
FEWEST_ORDERS_PER_PAIR = 10
FEWEST_CHANNELS_TO_FIT = 5
ORDERS_TO_FIT = 200  # whatever `orders` is
# A gap between the last angle and the first that is wider than this many usual gaps stays open.
WIDEST_CLOSING_GAP = 1.5


@plugin
class Information(NoiseAnalysis):
    """Bias-corrected linear Fisher information, and how it scales with the number of channels.

    It reads each channel's total over the window. For angles it is averaged over neighbouring
    pairs, per squared radian; for other labels over all pairs, as the squared discriminability.

    steps: for angles, how many classes apart the pairs are. Each step gives its own results.
    orders: how many random orders of the channels make the scaling curve, shared among the pairs.
        The summary does not depend on it.
    criterion: the proportion correct that defines the threshold.
    """

    citation = "Kafashan et al. 2021, Nat Commun 12:473"

    steps: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (1,)
    orders: Annotated[int, Field(gt=0, le=100_000)] = 200
    criterion: Annotated[float, Field(gt=0.5, lt=1)] = 0.8

    def check(self, study: Study, pipeline: Pipeline) -> None:
        super().check(study, pipeline)
        for step in self.steps:
            if not _pairs(study, step):
                what = (
                    f"{len(study.target.classes)} angles" if study.trials.period else "no `period`"
                )
                raise DecodekitError(f"steps: no pair is {step} apart with {what}", key="steps")
        sizes = _class_sizes(study, pipeline)
        if sizes.min() < FEWEST_TRIALS:
            raise Unsuitable(
                f"information needs {FEWEST_TRIALS} trials per class, but {sizes.min()} of class "
                f"{study.target.classes[sizes.argmin()]} are left to measure"
            )

    def notes(self, study: Study, pipeline: Pipeline) -> list[str]:
        fewest = _class_sizes(study, pipeline).min()
        size = fisher.largest_population(fewest)
        count = pipeline.check(study.info(study.whole)).n_channels
        note = (
            f"Fisher information is that of random subsets of {size} of the {count} channels: "
            f"{fewest} trials in the smallest class support no more."
        )
        return [note] if size < count else []

    def memory(self, study: Study, pipeline: Pipeline) -> int:
        size = study.held_out_size(pipeline)
        n_curves = max(self.orders, ORDERS_TO_FIT, FEWEST_ORDERS_PER_PAIR * len(_pairs(study, 1)))
        curves = 32 * n_curves * min(size.channels, size.trials)
        return 2 * size.bytes + 32 * size.trials * size.channels + 40 * size.channels**2 + curves

    def measure(self, study: Study, pipeline: Pipeline, held: HeldOut) -> Findings:
        totals, codes = held.after.sum(axis=2, dtype=float), study.target.encoded[held.rows]
        responses = [totals[codes == code] for code in range(len(study.target.classes))]
        size = min(totals.shape[1], fisher.largest_population(min(map(len, responses))))
        parts = defaultdict(list)
        for step in dict.fromkeys(self.steps):
            pairs, curves = self._discriminate(study, responses, step, size)
            fitted, drawn = (_first(curves, count) for count in (ORDERS_TO_FIT, self.orders))
            fits = fisher.fit_scaling(fitted) if size >= FEWEST_CHANNELS_TO_FIT else None
            axis = {"delta": round(pairs["difference"].mean(), 6)} if study.trials.period else {}
            rows = [*self._results(study, pairs), result("n_channels", size)]
            rows += _fit_results(fits, size, _error_of_mean(pairs))
            found = {"summary": pd.DataFrame(rows), "information": pairs}
            found["information_scaling"] = _scaling_table(drawn, fits)
            for name, table in found.items():
                parts[name].append(pd.DataFrame(axis | dict(table)))
        tables = {name: pd.concat(some, ignore_index=True) for name, some in parts.items()}
        return Findings(tables.pop("summary"), tables=tables)

    def _discriminate(
        self, study: Study, responses: list[np.ndarray], step: int, size: int
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """A row per pair, and the information as pairs x orders x sizes."""
        pairs, period = _pairs(study, step), study.trials.period
        n_orders = _per_pair(max(self.orders, ORDERS_TO_FIT), len(pairs))
        n_channels, rows, curves = responses[0].shape[1], [], []
        for i, j in pairs:
            row = {"label_1": study.target.classes[i], "label_2": study.target.classes[j]}
            distance = 1.0
            if period:
                row["difference"] = abs(circular_difference(row["label_1"], row["label_2"], period))
                distance = row["difference"] * _radians_per_unit(period)
            n_trials = min(len(responses[i]), len(responses[j]))
            task = fisher.Discrimination(responses[i][:n_trials], responses[j][:n_trials], distance)
            rng = np.random.default_rng(study.seed_for(step, i, j))
            curves.append(
                [task.growth(rng.permutation(n_channels)[:size]) for _ in range(n_orders)]
            )
            information = np.mean(curves[-1][: _per_pair(ORDERS_TO_FIT, len(pairs))], axis=0)[-1]
            row |= {
                "trials": n_trials,
                "information": information,
                "standard_error": task.standard_error(information, size),
                "proportion_correct": fisher.proportion_correct(information, distance),
            }
            rows.append(row)
        return pd.DataFrame(rows), np.array(curves)

    def _results(self, study: Study, pairs: pd.DataFrame) -> list[dict[str, Any]]:
        rows = [result(name, pairs[name]) for name in ("information", "proportion_correct")]
        if period := study.trials.period:
            radians = fisher.threshold(pairs["information"].mean(), self.criterion)
            rows.append(result("threshold", radians / _radians_per_unit(period)))
        return rows

    @classmethod
    def figures(cls, results: Results) -> Iterator[Plot]:
        from decodekit.plugins.analyses._figures import information

        yield from information.draw(results)


def _class_sizes(study: Study, pipeline: Pipeline) -> np.ndarray:
    rows = study.held_out_rows(pipeline)[1]
    return np.bincount(study.target.encoded[rows], minlength=len(study.target.classes))


def _pairs(study: Study, step: int) -> list[Pair]:
    """Angles `step` apart, round the circle if they fill it; every pair of other labels."""
    count, period = len(study.target.classes), study.trials.period
    if not period:
        return list(combinations(range(count), 2)) if step == 1 else []
    gaps = np.diff(study.target.classes, append=study.target.classes[0] + period)
    order = np.roll(np.arange(count), -1 - gaps.argmax())  # so that the widest gap comes last
    is_closed = gaps.max() <= WIDEST_CLOSING_GAP * np.sort(gaps)[-2]
    if is_closed and 2 * step < count:
        return list(zip(order, np.roll(order, -step), strict=True))
    if is_closed and 2 * step > count:
        return []
    return list(zip(order, order[step:], strict=False))


def _radians_per_unit(period: float) -> float:
    """Orientations repeat after half a turn; any other period is a whole one."""
    is_half_turn = period == 180 or abs(period - np.pi) < 0.01
    return (np.pi if is_half_turn else 2 * np.pi) / period


def _per_pair(n_orders: int, n_pairs: int) -> int:
    return max(FEWEST_ORDERS_PER_PAIR, n_orders // n_pairs)


def _first(curves: np.ndarray, n_orders: int) -> np.ndarray:
    """Of pairs x orders x sizes, that many orders in all, as curves x sizes."""
    return np.concatenate(curves[:, : _per_pair(n_orders, len(curves))])


def _error_of_mean(pairs: pd.DataFrame) -> float:
    """Of the pairs' information. Two that share a class have half of their trials in common."""
    errors = np.tile(pairs["standard_error"], 2)
    classes = pd.factorize(pd.concat([pairs["label_1"], pairs["label_2"]]))[0]
    return float(np.linalg.norm(np.bincount(classes, errors)) / np.sqrt(2) / len(pairs))


def _fit_results(
    fits: tuple[fisher.Scaling, fisher.Scaling] | None, size: int, error: float
) -> list[dict[str, Any]]:
    """`error` is that of the information in `size` channels."""
    if fits is None:
        return []
    unlimited, limited = fits
    # Where the data show no saturation, the fitted limit is arbitrary.
    saturates = limited.aic < unlimited.aic
    spread = limited.limit_interval(size, error) if saturates else [np.nan] * 3
    of_limit = dict(zip(("sd", "ci_low", "ci_high"), spread, strict=True))
    return [
        result("information_per_channel", (limited if saturates else unlimited).slope),
        result("information_limit", limited.limit if saturates else np.nan) | of_limit,
        result("n95", limited.size_reaching(0.95) if saturates else np.nan),
        result("delta_aic", unlimited.aic - limited.aic),
    ]


def _scaling_table(
    curves: np.ndarray, fits: tuple[fisher.Scaling, fisher.Scaling] | None
) -> pd.DataFrame:
    sizes = np.arange(1, curves.shape[1] + 1)
    table = {"n_channels": sizes, "information": curves.mean(axis=0), "sd": curves.std(axis=0)}
    for position, name in enumerate(["unlimited", "limited"]):
        table[name] = fits[position].at(sizes) if fits else np.full(len(sizes), np.nan)
    return pd.DataFrame(table)
