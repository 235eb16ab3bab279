"""CCGP against its nulls, with the score in each held-out condition."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from decodekit import Plot, Results
from decodekit.drawing import PALETTE, clipped, first_panels, panels, split
from decodekit.plugins.analyses._figures.lines import by_analysis

# Each with its words, its colour and the width of its bar.
NULLS = {
    "classes": ("renamed classes", "#dddddd", 13),
    "geometry": ("random geometry", "#aaaaaa", 8),
    "labels": ("permuted labels", "#555555", 3),
}
MOST_DICHOTOMIES = 40


def draw(results: Results) -> Iterator[Plot]:
    for label, _ in by_analysis(results, "ccgp_nulls"):
        own = results.of(str(label))
        summary, nulls, held_out = own.summary, own.tables["ccgp_nulls"], own.tables["ccgp"]
        keys = [n for n in (*own.naming(nulls), "dichotomy", "t_stop", "metric") if n in nulls]
        table = nulls.merge(summary[[*keys, "mean"]], on=keys)
        is_over_time = (
            "t_stop" in table
            and table.groupby(own.naming(table), dropna=False)["t_stop"].nunique().max() > 1
        )
        by = own.varying(table) + ["dichotomy"] * bool(is_over_time and "dichotomy" in table)
        parts, note = first_panels(split(table, by), most=12 if is_over_time else 6)
        each = dict(split(held_out, by))
        count = min(MOST_DICHOTOMIES, table["dichotomy"].nunique()) if "dichotomy" in table else 1
        size = (4.6, 2.9) if is_over_time else (7.5, 1.6 + 0.24 * count)
        figure, all_axes = panels(len(parts), size, 2 if is_over_time else 1, sharex=True)
        metric = own.metric(str(label), table["metric"].iloc[0])
        for axes, (title, part) in zip(all_axes, parts, strict=True):
            if is_over_time:
                _over_time(axes, part)
            else:
                _side_by_side(axes, part, each[title] if metric.is_share else None)
            (axes.yaxis if is_over_time else axes.xaxis).set_label_text(f"CCGP: {metric.words}")
            axes.set_title(title)
        figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
        caption = f"{label}: the score in held-out conditions, against the middle 95% of each null."
        if not is_over_time and "dichotomy" in table and table["dichotomy"].nunique() > count:
            caption += f" The best {count} dichotomies are drawn."
        yield Plot(f"ccgp-nulls-{label}", caption + note, figure)


def _nulls(part: pd.DataFrame) -> list[tuple[pd.DataFrame, str, str, int]]:
    return [(own, *look) for name, look in NULLS.items() if len(own := part[part["null"] == name])]


def _over_time(axes: Any, part: pd.DataFrame) -> None:
    for null, words, colour, _ in _nulls(part):
        axes.fill_between(
            null["t_stop"], null["low"], null["high"], color=colour, alpha=0.5, lw=0, label=words
        )
    axes.plot(null["t_stop"], null["mean"], color=PALETTE[0], label="CCGP")
    axes.set_xlabel("End of window (s)")


def _side_by_side(axes: Any, part: pd.DataFrame, held_out: pd.DataFrame | None) -> None:
    part = part.assign(dichotomy=part.get("dichotomy", "label"))
    best = part.groupby("dichotomy")["mean"].first().nlargest(MOST_DICHOTOMIES)
    place = pd.Series(range(len(best)), best.index)
    for lines, words, colour, width in _nulls(part):
        null = lines.set_index("dichotomy").loc[best.index]
        axes.hlines(place, null["low"], null["high"], color=colour, linewidth=width, label=words)
    if held_out is not None:
        y = held_out.assign(dichotomy=held_out.get("dichotomy", "label"))["dichotomy"].map(place)
        axes.plot(held_out["accuracy"], y, "|", color=PALETTE[1], label="each held-out condition")
    axes.plot(best, place, "o", color=PALETTE[0], label="CCGP")
    axes.set_yticks(place, [clipped(str(name), 44) for name in best.index])
    axes.set_ylim(len(best) - 0.4, -0.6)
