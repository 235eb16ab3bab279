"""What the benchmarks share: timing, printing, and where the real recordings are."""

import os
import sys
import time
from pathlib import Path

from rich.console import Console
from rich.table import Table


def timed(work, repeats=3, budget=10.0):
    """The best wall time of up to `repeats` calls within `budget` seconds, and the last result."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def show(rows):
    """Print dicts with the same keys as a Markdown table."""
    from rich.box import MARKDOWN

    table = Table(*rows[0], box=MARKDOWN)
    for row in rows:
        table.add_row(*(f"{v:.3g}" if isinstance(v, float) else str(v) for v in row.values()))
    Console(width=200).print(table)


def real_data():
    """The folder of real recordings."""
    return Path(os.environ.get("DECODEKIT_TEST_DATA") or sys.exit("set DECODEKIT_TEST_DATA"))


def is_for_classes(plugin):
    """The others are in the continuous_*.py scripts."""
    cls = plugin.load()
    is_for_numbers = getattr(cls, "only_for", None) == "numbers" or hasattr(cls, "fit_points")
    return not is_for_numbers and plugin.name != "sim_navigation"
