"""How far estimates of an angle fall from the truth."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from decodekit.core.results import Results
from decodekit.numerics.circular import circular_difference
from decodekit.report.rows import of_analysis, shown, split, varying
from decodekit.report.style import PALETTE, Plot, first_panels, panels

ORDER = 30
# The axis spans the errors of this share of the worst row's trials.
SHOWN = 0.995
FEWEST_STEPS = 4


def draw(results: Results) -> Iterator[Plot]:
    for label, table in of_analysis(results, results.tables.get("confusion"), "score", "transfer"):
        rows = split(table, varying(results, table) or ["decoder"])
        angular = (
            (name, part, period) for name, part in rows if (period := _period(results, part))
        )
        parts, note = first_panels(angular)
        if not parts:
            continue
        figure, all_axes = panels(
            len(parts), (4.6, 3.0) if len(parts) == 1 else (3.0, 2.4), sharex=True, sharey=True
        )
        reach = 0.0
        for axes, (title, part, period) in zip(all_axes, parts, strict=True):
            errors = circular_difference(*part[["predicted", "label"]].to_numpy(float).T, period)
            shares = part["count"].to_numpy() / part["count"].sum()
            # One bar per usual step between angles, so that uneven angles leave no gaps.
            angles = np.unique(part["label"].to_numpy(float))
            step = min(np.median(np.diff(angles)), period / len(angles))
            bars = pd.Series(shares).groupby(np.round(errors / step)).sum()
            axes.bar(bars.index * step, bars, 0.9 * step, color=PALETTE[0])
            axes.set_title(f"{title}\nmean absolute error {shares @ abs(errors):.3g}")
            most = np.quantile(abs(errors), SHOWN, weights=shares, method="inverted_cdf")
            reach = max(reach, min(max(most, FEWEST_STEPS * step), period / 2) + step / 2)
        all_axes[0].set_xlim(-reach, reach)
        figure.supxlabel("Predicted minus true angle", fontsize="medium")
        figure.supylabel("Share of trials", fontsize="medium")
        caption = f"{label}: out-of-fold errors, of at least {SHOWN:.1%} of the trials.{note}"
        yield Plot(f"circular-errors-{label}", caption, figure)


def _period(results: Results, part: pd.DataFrame) -> float | None:
    """The period of the dataset that these lines are about."""
    row = part.iloc[0]
    periods = [d["period"] for d in results.record["datasets"] if d["dataset"] == row["dataset"]]
    if len(set(periods)) == 1:
        return periods[0]
    # The spec varies the period with `each`.
    return next(
        (period for period in periods if shown(period) == shown(row.get("dataset.period"))), None
    )
