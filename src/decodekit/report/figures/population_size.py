"""Accuracy against the number of selected channels."""

from collections.abc import Iterator

from decodekit.core.results import Results
from decodekit.report.rows import (
    featured,
    over,
    row_label,
    split,
    varying,
)
from decodekit.report.style import GREY, Plot, channels_kept_axis, line_style, metric_label, panels

ORDER = 15
K = "selector.k"


def draw(results: Results) -> Iterator[Plot]:
    for label, table in featured(results, "score", "transfer"):
        if K not in table or table[K].nunique() < 2 or table[K].dtype.kind not in "if":
            continue
        figure, (axes,) = panels(1, (7.0, 3.6))
        for position, (name, part) in enumerate(split(table, varying(results, table, [K]))):
            name, style = (
                name or row_label({"selector": part["selector"].iloc[0]}),
                line_style(position),
            )
            if part[K].isna().all() and (part["selector"] != "none").any():
                continue  # its k was not varied, so it has no place on this axis
            if part[K].isna().all():
                name = "all channels" if name == "none" else f"{name}, all channels"
                axes.axhline(
                    part["mean"].iloc[0],
                    label=name,
                    linewidth=1,
                    color=style["color"],
                    linestyle="--",
                )
            else:
                part = part.sort_values(K)
                axes.errorbar(
                    part[K],
                    part["mean"],
                    part["sd"],
                    marker="o",
                    ms=4,
                    capsize=2,
                    label=name,
                    **style,
                )
        axes.axhline(table["chance"].mean(), color=GREY, linestyle=":", linewidth=1)
        channels_kept_axis(axes, table[K])
        axes.set(ylabel=metric_label(table["metric"].iloc[0]), ylim=(0, 1.02))
        figure.legend(loc="outside right upper")
        spread = f"SD over {over(table)} and draws"
        yield Plot(
            f"channels-kept-{label}",
            f"{label}: mean and {spread}. The dotted line is chance.",
            figure,
        )
