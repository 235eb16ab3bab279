"""Estimates of a continuous target against the truth."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from decodekit import Plot, Results
from decodekit.drawing import PALETTE, clipped, first_panels, line_style, panels, split
from decodekit.tools import Cells, differences

EXCERPT_BINS = 600
MOST_ROWS, MOST_OUTPUTS, MOST_DATASETS, MOST_DOTS = 6, 3, 3, 3000
CELLS = {1: 20, 2: 10}  # along each output, by their number
ROWS_PER_CELL = 12
TRUTH = "#222222"


def draw(results: Results) -> Iterator[Plot]:
    if "target" not in results.predictions:
        return
    table = results.predictions.dropna(subset="target")
    which = [n for n in results.varying(table) if n.startswith(("analysis", "dataset"))]
    for name, own in list(split(table, which))[:MOST_DATASETS]:
        own = own[(own["repeat"] == 0) & (own["draw"] == 0)].dropna(axis=1, how="all")
        label = "-".join(dict.fromkeys(filter(None, [own["analysis"].iloc[0], name])))
        period = _period(results, own.iloc[0])
        rows, note = first_panels(split(own, results.varying(own) or ["decoder"]), MOST_ROWS)
        varies = own.groupby("output", sort=False)["target"].nunique() > 1
        outputs = list(varies.index[varies])[:MOST_OUTPUTS]
        if "time" in own:
            yield _traces(label, rows, outputs, period, note)
            yield from _posteriors(label, results, own, outputs, period)
        else:
            yield _scatter(label, rows, outputs, period, note)
        yield _errors(label, rows, outputs, period, note)


def _period(results: Results, line: pd.Series) -> float | None:
    """Of the dataset that this line is from, with the same alternatives of `each`."""

    def is_its(dataset: dict[str, Any]) -> bool:
        each = {name: value for name, value in dataset["each"].items() if name in line}
        is_same = (value == line[name] or str(value) == line[name] for name, value in each.items())
        return dataset["dataset"] == line["dataset"] and all(is_same)

    return next((one["period"] for one in filter(is_its, results.record["datasets"])), None)


def _traces(label: str, rows: list, outputs: list[str], period: Any, note: str) -> Plot:
    size = (8.0 / min(len(outputs), 2), 1.35 + 0.5 / len(rows))
    shown = outputs[:2]
    figure, all_axes = panels(len(rows) * len(shown), size, len(shown), sharex=True, sharey="col")
    cells = ((title, part, output) for title, part in rows for output in shown)
    for axes, (title, part, output) in zip(all_axes, cells, strict=True):
        excerpt = part[part["output"] == output].head(EXCERPT_BINS // len(shown))
        _trace(axes, excerpt, "target", period, color=TRUTH, linewidth=1.3)
        _trace(axes, excerpt, "predicted", period, color=PALETTE[1], linewidth=0.9)
        axes.set(title=title, ylabel=clipped(output, 18))
    figure.supxlabel(_time_label(excerpt), fontsize="medium")
    figure.legend(all_axes[0].lines, ["true", "decoded"], loc="outside upper right", ncols=2)
    return Plot(f"traces-{label}", f"{label}: the first tested bins, out of fold.{note}", figure)


def _clock(excerpt: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The centre of each bin, with breaks closed up, and the bins that come after a break."""
    times = excerpt["time"].to_numpy()
    steps = np.diff(times)
    bin = np.median(steps[steps > 0]) if (steps > 0).any() else 1.0
    breaks = np.flatnonzero(abs(steps / bin - 1) > 0.5) + 1
    return times[0] + bin * (np.arange(len(times)) + 0.5), breaks


def _time_label(excerpt: pd.DataFrame) -> str:
    return "Time, with breaks closed up (s)" if len(_clock(excerpt)[1]) else "Time (s)"


def _trace(axes: Any, excerpt: pd.DataFrame, column: str, period: Any, **look: Any) -> None:
    """No line crosses a break, or the whole figure where an angle wraps."""
    (times, breaks), values = _clock(excerpt), excerpt[column].to_numpy()
    if period:
        breaks = np.r_[breaks, np.flatnonzero(abs(np.diff(values)) > period / 2) + 1]
    axes.plot(np.insert(times, breaks, np.nan), np.insert(values, breaks, np.nan), **look)


def _posteriors(
    label: str, results: Results, own: pd.DataFrame, outputs: list[str], period: Any
) -> Iterator[Plot]:
    if (table := results.cores_table("posterior")) is None:
        return
    names = results.naming(own)
    table = table[(table["repeat"] == 0) & (table["draw"] == 0) & table["output"].isin(outputs[:2])]
    keys = [*names, "output", *(name for name in ("trial", "time") if name in own)]
    table = table.merge(own[[*keys, "target"]], on=keys)
    if table.empty:
        return
    parts, note = first_panels(split(table, [*results.varying(table), "output"]), MOST_ROWS)
    figure, all_axes = panels(len(parts), (8.0, 1.7 + 0.5 / len(parts)), 1, sharex=True)
    for axes, (_, part) in zip(all_axes, parts, strict=True):
        values = part["value"].unique()
        excerpt, grid = (
            part[:: len(values)],
            part["probability"].to_numpy().reshape(-1, len(values)),
        )
        look = {"cmap": "Blues", "vmin": 0, "vmax": 0.5, "rasterized": True}
        image = axes.pcolormesh(_clock(excerpt)[0], values, grid.T, **look)
        _trace(axes, excerpt, "target", period, color=PALETTE[1], linewidth=0.9)
        title = next(split(part, list(dict.fromkeys([*results.varying(table), "decoder"]))))[0]
        axes.set(title=title, ylabel=clipped(part["output"].iloc[0], 18))
    all_axes[-1].set_xlabel(_time_label(excerpt))
    figure.colorbar(image, ax=all_axes, label="Probability", extend="max", fraction=0.03, pad=0.01)
    caption = f"{label}: the posterior in the first tested bins. The line is the truth.{note}"
    yield Plot(f"posterior-{label}", caption, figure)


def _scatter(label: str, rows: list, outputs: list[str], period: Any, note: str) -> Plot:
    cells, more = first_panels((title, part, output) for title, part in rows for output in outputs)
    figure, all_axes = panels(len(cells), (3.0, 3.0), len(outputs) if len(outputs) > 1 else 3)
    for axes, (title, part, output) in zip(all_axes, cells, strict=True):
        dots = part[part["output"] == output]
        dots = dots[:: -(-len(dots) // MOST_DOTS)]
        nearest = dots["target"] + differences(dots["predicted"], dots["target"], period)
        axes.scatter(dots["target"], nearest, s=8, color=PALETTE[0], alpha=0.5, lw=0)
        ends = [dots["target"].min(), dots["target"].max()]
        axes.plot(ends, ends, color=TRUTH, linestyle=":", linewidth=1)
        axes.set(title=title, xlabel=f"True {clipped(output)}", ylabel="Decoded")
    return Plot(f"estimates-{label}", f"{label}: each trial, out of fold.{note}{more}", figure)


def _errors(label: str, rows: list, outputs: list[str], period: Any, note: str) -> Plot:
    outputs = outputs[:2]
    medians = [(title, *_median_errors(part, outputs, period)) for title, part in rows]
    if len(outputs) == 1:
        figure, (axes,) = panels(1, (6.0, 3.0))
        for position, (title, (centres,), errors) in enumerate(medians):
            axes.plot(centres, errors, marker=".", label=clipped(title, 40), **line_style(position))
        axes.set(xlabel=f"True {clipped(outputs[0])}", ylabel="Median error", ylim=(0, None))
        figure.legend(loc="outside right upper")
    else:
        figure, all_axes = panels(len(rows), (3.8, 3.1) if len(rows) == 1 else (3.0, 2.7))
        largest = np.nanquantile([errors for *_, errors in medians], 0.98)
        for axes, (title, centres, errors) in zip(all_axes, medians, strict=True):
            image = axes.pcolormesh(*centres, errors.T, cmap="magma_r", vmin=0, vmax=largest)
            axes.set(title=title, xlabel=clipped(outputs[0]), ylabel=clipped(outputs[1]))
        figure.colorbar(image, ax=all_axes, label="Median error", extend="max", shrink=0.8)
    caption = f"{label}: the distance of the estimates from the truth, by the true value.{note}"
    return Plot(f"errors-{label}", caption, figure)


def _median_errors(part: pd.DataFrame, outputs: list[str], period: Any) -> tuple[list, np.ndarray]:
    """The centres of a grid over the outputs, and the median error in each cell."""
    names = list(part["output"].unique())
    true, predicted = (part[n].to_numpy().reshape(-1, len(names)) for n in ("target", "predicted"))
    errors = np.linalg.norm(differences(predicted, true, period), axis=1)
    along = true[:, [names.index(output) for output in outputs]].T
    count = int(np.clip((len(errors) / ROWS_PER_CELL) ** (1 / len(along)), 2, CELLS[len(along)]))
    cells = Cells(along.T, count, period)
    medians = pd.Series(errors).groupby(cells.of_rows).median().reindex(range(len(cells.sizes)))
    return cells.axes, medians.to_numpy().reshape(cells.shape)
