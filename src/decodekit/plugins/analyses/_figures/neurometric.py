"""Neurometric functions, their thresholds, and the accuracy of neighbouring angles."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from decodekit import Plot, Results
from decodekit.drawing import first_panels, line_style, panels, split, swept_axis
from decodekit.plugins._numerics.neurometric import Weibull
from decodekit.plugins.analyses._figures.lines import by_analysis

K = "selector.k"
ACCURACY = "Accuracy (fraction correct)"
MOST_LINES = 10
# Curves are drawn until all that rise have come this near to their peaks.
PLATEAU = 0.01


def draw(results: Results) -> Iterator[Plot]:
    summary = results.summary
    curves = summary[summary["metric"] == "accuracy"]
    columns = results.varying(curves) or ["decoder"]
    n_deltas = curves.groupby(columns, dropna=False)["delta"].transform("size")
    if (n_deltas > 1).any():
        yield _curves(results, curves[n_deltas > 1], columns)
    for label, table in summary.groupby("analysis", sort=False):
        if K in table and table[K].nunique() > 1 and table[K].dtype.kind in "if":
            yield from _population_size(results, label)
    for label, pairs in by_analysis(results, "pair_accuracy"):
        if pairs["delta"].max() < 1.5 * pairs["delta"].min():
            yield _neighbours(results, label, pairs)


def _curves(results: Results, table: pd.DataFrame, columns: list[str]) -> Plot:
    # A panel per dataset; then, while there are too many lines for one, per further column.
    outer = [name for name in columns if name == "dataset"]
    for name in (name for name in columns if name not in ("dataset", K)):
        if (
            max(len(part[columns].drop_duplicates()) for _, part in split(table, outer))
            > MOST_LINES
        ):
            outer.append(name)
    inner = [name for name in columns if name not in outer] or ["decoder"]
    parts, note = first_panels(split(table, outer))
    figure, all_axes = panels(
        len(parts), (7.0, 3.6) if len(parts) == 1 else (3.8, 3.0), sharey=True
    )
    names = [name for name, _ in split(table, inner)]
    fits, lines = results.tables["weibull"], {}
    for axes, (title, part) in zip(all_axes, parts, strict=True):
        ends = []
        for name, curve in split(part, inner):
            fit = fits.merge(curve[["analysis", *set(columns) - {"analysis"}]].head(1)).iloc[0]
            lines[name] = _curve(axes, curve, fit, line_style(names.index(name)))
            ends.append(curve["delta"][curve["mean"] >= curve["mean"].max() - PLATEAU].iloc[0])
        end = min(max(*ends, 4 * part["delta"].min()), part["delta"].max())
        axes.set(title=title, xlabel="Angle difference", xlim=(0, 1.04 * end))
        axes.set(ylim=(min(0.5, *(shown["mean"].min() for _, shown in parts)) - 0.02, 1.01))
    all_axes[0].set_ylabel(ACCURACY)
    figure.legend(lines.values(), lines, loc="outside right upper")
    caption = (
        "Discrimination accuracy, averaged over pairs of angles, with Weibull fits. Triangles mark "
        "the thresholds, where the fits cross the dotted line; open ones lie below the smallest "
        "difference tested, and are extrapolated."
    )
    if table["uses_test_labels"].any():
        caption += " Open circles are controls that use test labels, not decoders."
    return Plot("neurometric", caption + note, figure)


def _curve(axes: Any, curve: pd.DataFrame, fit: pd.Series, style: dict[str, Any]) -> Any:
    colour = style["color"]
    fill = "white" if curve["uses_test_labels"].any() else colour
    weibull = Weibull(*fit[[field.name for field in fields(Weibull)]])
    deltas = np.linspace(0, weibull.last_delta, 400)
    (line,) = axes.plot(deltas, weibull(deltas), linewidth=1.2, **style)
    (dots,) = axes.plot(curve["delta"], curve["mean"], "o", ms=3.5, color=colour, mfc=fill)
    axes.axhline(fit["criterion"], color="grey", linestyle=":", linewidth=1)
    mark = {"color": colour, "mfc": "white" if fit["extrapolated"] else colour}
    axes.plot(fit["threshold"], 0.02, "v", transform=axes.get_xaxis_transform(), **mark)
    return line, dots


def _population_size(results: Results, label: str) -> Iterator[Plot]:
    table = results.at_a_glance(label)
    table = table[table["metric"] == "threshold"].dropna(subset=[K, "mean"])
    if table.empty:
        return
    figure, (axes,) = panels(1, (7.0, 3.6))
    for position, (name, part) in enumerate(
        split(table, results.varying(table, [K]) or ["decoder"])
    ):
        part = part.sort_values(K)
        style = line_style(position) | {"marker": "o", "ms": 4, "capsize": 2}
        axes.errorbar(part[K], part["mean"], part["sd"], label=name, **style)
    swept_axis(axes, table[K], "Channels kept")
    axes.set(ylabel="Threshold (angle)", ylim=(0, None))
    figure.legend(loc="outside right upper")
    spread = "datasets" if "n" in table else "folds"
    caption = (
        f"{label}: the threshold of the curve averaged over draws, and its SD over {spread}. "
        "Sizes whose curve shows no threshold are left out."
    )
    yield Plot(f"threshold-{label}", caption, figure)


def _neighbours(results: Results, label: str, pairs: pd.DataFrame) -> Plot:
    parts, note = first_panels(split(pairs, results.varying(pairs, ["dataset"]) or ["decoder"]))
    figure, all_axes = panels(len(parts), (2.8, 2.2), sharex=True, sharey=True)
    edges = np.arange(np.floor(20 * pairs["accuracy"].min()) - 0.5, 21) / 20
    for position, (axes, (title, part)) in enumerate(zip(all_axes, parts, strict=True)):
        axes.hist(part["accuracy"], edges, color=line_style(position)["color"])
        axes.axvline(0.5, color="grey", linestyle=":", linewidth=1)
        axes.set(title=f"{title}: mean {part['accuracy'].mean():.3f}")
    figure.supxlabel(ACCURACY, fontsize="medium")
    figure.supylabel("Pairs of angles", fontsize="medium")
    caption = f"{label}: discrimination of neighbouring angles. The dotted line is guessing.{note}"
    return Plot(f"neighbours-{label}", caption, figure)
