"""Training time against test time."""

from collections.abc import Iterator

from decodekit.core.evaluation.significance import ALPHA
from decodekit.core.results import Results
from decodekit.report.rows import featured, split, varying
from decodekit.report.style import Plot, first_panels, metric_label, panels

ORDER = 25


def draw(results: Results) -> Iterator[Plot]:
    for label, table in featured(results, "time_generalization"):
        parts, note = first_panels(split(table, varying(results, table)))
        figure, all_axes = panels(len(parts), (4.6, 3.8) if len(parts) == 1 else (3.4, 3.1))
        chance = table["chance"].mean()
        reach = max((table["mean"] - chance).abs().max(), 0.05)
        for axes, (title, part) in zip(all_axes, parts, strict=True):
            grid = part.pivot(index="t_stop", columns="test_t_stop", values="mean")
            image = axes.pcolormesh(
                grid.columns,
                grid.index,
                grid,
                cmap="RdBu_r",
                vmin=chance - reach,
                vmax=chance + reach,
                rasterized=True,
            )
            if "p_corrected" in part and (marked := part["p_corrected"] <= ALPHA).any():
                size = min(6, 60 / len(grid))
                axes.plot(part["test_t_stop"][marked], part["t_stop"][marked], "k.", ms=size, mew=0)
                note = note if "Dots" in note else f" Dots mark corrected p ≤ {ALPHA}.{note}"
            axes.set(
                title=title,
                xlabel="End of test window (s)",
                ylabel="End of training window (s)",
                aspect=1,
            )
        bar = figure.colorbar(
            image,
            ax=all_axes,
            label=metric_label(table["metric"].iloc[0]),
            shrink=min(0.85, 3 / figure.get_figheight()),
        )
        bar.ax.set_ylim(max(0, chance - reach), min(1, chance + reach))
        yield Plot(
            label,
            f"{label}: each window's decoder tested in every window. White is chance.{note}",
            figure,
        )
