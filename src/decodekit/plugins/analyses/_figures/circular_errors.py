"""How far estimates of an angle fall from the truth."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from decodekit import Plot, Results
from decodekit.drawing import PALETTE, first_panels, panels, split
from decodekit.plugins.analyses._figures.lines import by_analysis
from decodekit.tools import circular_difference

# The axis spans the errors of this share of the worst row's trials.
SHOWN = 0.995
FEWEST_STEPS = 4


def draw(results: Results) -> Iterator[Plot]:
    periods = {dataset["dataset"]: dataset["period"] for dataset in results.record["datasets"]}
    for label, table in by_analysis(results, "confusion"):
        period = table.get("dataset.period", table["dataset"].map(periods))
        table = table.assign(period=pd.to_numeric(period, errors="coerce")).dropna(subset="period")
        if table.empty:
            continue
        columns = results.varying(table, ["dataset", "dataset.period"]) or ["decoder"]
        parts, note = first_panels(
            split(table, columns + ["period"] * (table["period"].nunique() > 1))
        )
        size = (4.6, 3.0) if len(parts) == 1 else (3.0, 2.4)
        figure, all_axes = panels(len(parts), size, sharex=True, sharey=True)
        reach = max(_histogram(axes, *part) for axes, part in zip(all_axes, parts, strict=True))
        all_axes[0].set_xlim(-reach, reach)
        figure.supxlabel("Predicted minus true angle", fontsize="medium")
        figure.supylabel("Share of trials", fontsize="medium")
        pooled = ", pooled over datasets" if table["dataset"].nunique() > 1 else ""
        caption = f"{label}: out-of-fold errors{pooled}. The axis spans {SHOWN:.1%} or more.{note}"
        yield Plot(f"circular-errors-{label}", caption, figure)


def _histogram(axes: Any, title: str, confusion: pd.DataFrame) -> float:
    """Draw one panel, and return how far its axis must reach."""
    period, first = confusion["period"].iloc[0], confusion["dataset"].iloc[0]
    predicted, true = confusion[["predicted", "label"]].to_numpy(float).T
    errors = circular_difference(predicted, true, period)
    shares = confusion["count"].to_numpy() / confusion["count"].sum()
    # One bar per usual step between angles, so that uneven angles leave no gaps.
    angles = np.unique(true[confusion["dataset"] == first])
    step = period / round(period / np.median(np.diff(angles)))
    steps = np.round(errors / step)
    # Half a turn has no sign, so it is shared between the two ends.
    mirrored = np.where(np.isclose(abs(steps) * step, period / 2), -steps, steps)
    bars = pd.Series(np.tile(shares / 2, 2)).groupby(np.concatenate([steps, mirrored])).sum()
    axes.bar(bars.index * step, bars, 0.9 * step, color=PALETTE[0])
    axes.set_title(f"{title}\nmean absolute error {shares @ abs(errors):.3g}")
    most = np.quantile(abs(errors), SHOWN, weights=shares, method="inverted_cdf")
    return min(max(most, FEWEST_STEPS * step), period / 2) + step / 2
