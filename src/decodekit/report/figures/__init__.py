"""The report's figures: those that follow from each analysis's axes, its own, and the run's."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from inspect import getattr_static
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from decodekit.core.analysis.analysis import Analysis
from decodekit.core.registry.discovery import installed
from decodekit.core.results.plot import Plot
from decodekit.core.results.results import Results
from decodekit.errors import DecodekitError, FigureWarning, listing, unknown
from decodekit.report.figures import (
    courses,
    denoiser_table,
    histories,
    matrices,
    responses,
    scores,
    sweeps,
    tuning_curves,
)
from decodekit.report.figures.view import views_of
from decodekit.report.style import RC

# By how many axes an analysis has.
GENERIC = {0: [scores, denoiser_table, sweeps], 1: [courses], 2: [matrices]}


def all_plots(results: Results) -> tuple[list[Plot], list[str]]:
    """Every figure, under distinct names that are safe for files; and why any are missing."""
    plots: list[Plot] = []
    undrawn = []
    with rc_context(RC):
        for name, labels in _labels_by_plugin(results).items():
            try:
                plots += _of_analyses(results, name, labels)
            except Exception as error:  # a stranger's code must not cost the whole report
                undrawn.append(
                    f"Figures of {listing(labels)} are missing: {type(error).__name__}: {error}"
                )
                warnings.warn(undrawn[-1], FigureWarning, stacklevel=2)
        plots += [*histories.draw(results), *responses.draw(results), *tuning_curves.draw(results)]
    taken: list[str] = []
    for plot in plots:
        stem = re.sub(r"[^\w.=-]+", "-", str(plot.name)).strip("-.").lower()[:80] or "figure"
        plot.name = f"{stem}-{taken.count(stem) + 1}" if stem in taken else stem
        taken.append(stem)
    return plots, undrawn


def figures_named(results: Results, prefix: str) -> list[Figure]:
    plots, _ = all_plots(results)
    figures = [plot.figure for plot in plots if plot.name.startswith(prefix.lower())]
    if prefix and not figures:
        raise DecodekitError(unknown("figure", prefix, [plot.name for plot in plots]))
    return figures


def _labels_by_plugin(results: Results) -> dict[str, list[str]]:
    labels = defaultdict(list)
    for method in results.record["methods"]:
        if method["kind"] == "analysis" and method["label"] in results.record["metrics"]:
            labels[f"{method.get('package', '')}:{method['type']}"].append(method["label"])
    return labels


def _of_analyses(results: Results, name: str, labels: list[str]) -> Iterator[Plot]:
    """Of all entries of one plugin. The generic figures do not need it to be installed."""
    try:
        analysis: Any = installed().find("analysis", name).load()
    except DecodekitError:
        yield from _generic(results, labels, {})
        raise
    if analysis.generic_figures:
        yield from _generic(results, labels, analysis.axes)
    if getattr_static(analysis, "figures") is vars(Analysis)["figures"]:
        return  # it has none of its own, so its lines need not be copied out
    for plot in analysis.figures(results.of(*labels)):
        if not (isinstance(plot, Plot) and isinstance(plot.figure, Figure)):
            raise TypeError("`figures` must yield dk.Plot(name, caption, matplotlib figure)")
        yield plot


def _generic(results: Results, labels: list[str], axes: dict[str, str]) -> Iterator[Plot]:
    for label in labels:
        for view in views_of(results, label, axes):
            for module in GENERIC.get(len(view.axes), []):
                yield from module.draw(view)
