"""Each module here has `ORDER`, its place in the report, and `draw(results)`, which yields a
`Plot` for whatever it finds to draw."""

import re
from importlib import import_module
from pkgutil import iter_modules

from matplotlib import rc_context
from matplotlib.figure import Figure

from decodekit.core.results import Results
from decodekit.errors import DecodekitError, unknown
from decodekit.report.style import RC, Plot


def all_plots(results: Results) -> list[Plot]:
    """Every figure, under distinct names that are safe for files."""
    names = [info.name for info in iter_modules(__path__) if not info.name.startswith("_")]
    modules = sorted((import_module(f"{__name__}.{name}") for name in names), key=lambda m: m.ORDER)
    with rc_context(RC):
        plots = [plot for module in modules for plot in module.draw(results)]
    taken: list[str] = []
    for plot in plots:
        stem = re.sub(r"[^\w.=-]+", "-", plot.name).strip("-.").lower()[:80] or "figure"
        plot.name = f"{stem}-{taken.count(stem) + 1}" if stem in taken else stem
        taken.append(stem)
    return plots


def figures_named(results: Results, prefix: str) -> list[Figure]:
    plots = all_plots(results)
    figures = [plot.figure for plot in plots if plot.name.startswith(prefix.lower())]
    if prefix and not figures:
        raise DecodekitError(unknown("figure", prefix, [plot.name for plot in plots]))
    return figures
