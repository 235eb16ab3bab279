"""Every denoiser with every decoder, and its paired difference from no denoiser."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.analysis.significance import ALPHA
from decodekit.core.results.metric_facts import MetricFacts
from decodekit.core.results.plot import Plot
from decodekit.report.figures.view import View
from decodekit.report.rows import over, row_label, split
from decodekit.report.style import clipped, first_panels, panels


def draw(view: View) -> Iterator[Plot]:
    results, table = view.results, view.table
    if (comparisons := results.cores_table("comparisons")) is None or view.others:
        return
    against_none = comparisons[
        (comparisons["differs_in"] == "denoiser") & (comparisons["against"] == "none")
    ]
    keys = [n for n in results.naming(table) if n in against_none and table[n].notna().any()]
    tests = against_none[[*keys, "metric", "difference", "p_corrected"]]
    table = table.drop(columns="p_corrected").merge(tests, "left", [*keys, "metric"])
    if table["difference"].isna().all():
        return
    stages = [name for name in keys if name.startswith(("denoiser", "decoder"))]
    parts, note = first_panels(split(table, results.varying(table, stages)))
    cells = [_cells(part, stages) for _, part in parts]
    height, width = cells[0]["mean"].shape
    figure, all_axes = panels(len(parts), (2.4 + 1.25 * width, 0.8 + 0.32 * height), 1)
    reach = max(table["difference"].abs().max(), 0.05)
    for axes, (title, _), grid in zip(all_axes, parts, cells, strict=True):
        _draw_cells(axes, grid, reach, view.metric)
        axes.set_title(title)
    caption = (
        f"{view.analysis}: {view.metric.words}{' in percent' * view.metric.is_share}, with the "
        f"paired difference from no denoiser; blue is better. A star marks corrected p ≤ {ALPHA} "
        f"over {over(table)}.{note}"
    )
    yield Plot(f"denoisers-{view.name}", caption, figure)


def _cells(table: pd.DataFrame, stages: list[str]) -> dict[str, pd.DataFrame]:
    names = {
        kind: [
            row_label(row)
            for row in table[[s for s in stages if s.startswith(kind)]].to_dict("records")
        ]
        for kind in ("denoiser", "decoder")
    }
    controls = np.where(table["uses_test_labels"], " (control)", "")
    table = table.assign(down=np.char.add(names["denoiser"], controls), across=names["decoder"])
    order = {"index": table["down"].unique(), "columns": table["across"].unique()}
    return {
        name: table.pivot(index="down", columns="across", values=name).reindex(**order)
        for name in ("mean", "difference", "p_corrected")
    }


def _draw_cells(
    axes: Any, grid: dict[str, pd.DataFrame], reach: float, metric: MetricFacts
) -> None:
    # Twice the largest difference keeps the colours pale enough for black text.
    axes.imshow(
        metric.sign * grid["difference"].fillna(0),
        cmap="RdBu",
        vmin=-2 * reach,
        vmax=2 * reach,
        aspect="auto",
    )
    scale, style = (100, ".1f") if metric.is_share else (1, ".3f")
    for (row, column), mean in np.ndenumerate(grid["mean"].to_numpy()):
        change, p = (grid[name].iat[row, column] for name in ("difference", "p_corrected"))
        text = "skipped" if np.isnan(mean) else f"{scale * mean:{style}}"
        text += (
            "" if np.isnan(change) else f" ({scale * change:+{style}}{'*' if p <= ALPHA else ''})"
        )
        axes.text(column, row, text, ha="center", va="center")
    axes.set_xticks(range(grid["mean"].shape[1]), map(clipped, grid["mean"].columns))
    axes.set_yticks(range(len(grid["mean"])), [clipped(name, 40) for name in grid["mean"].index])
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
