"""Brings the record of older results to the current format. Their tables need no change."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from decodekit.core.registry.discovery import installed
from decodekit.core.results.metric_facts import MetricFacts

# Version 1 showed the second default metric once the first one's chance was this many times its.
UNEQUAL_CHANCE = 1.25


def upgraded(record: dict[str, Any], summary: pd.DataFrame) -> dict[str, Any]:
    """The record with what its version lacked. Nothing that it had is changed."""
    if record["format_version"] > 1:
        return record
    entries = {kind: value for kind, value in record["spec"].items() if kind != "as_written"}
    metrics = {label: _metrics(lines) for label, lines in summary.groupby("analysis", sort=False)}
    return record | {"entries": entries, "metrics": metrics}


def _metrics(lines: pd.DataFrame) -> dict[str, Any]:
    chance = lines.groupby("metric", sort=False)["chance"].max()
    first, second, *others = installed().defaults["metric"]
    shown = []
    if first in chance and second in chance:
        primary = second if chance[first] > UNEQUAL_CHANCE * chance[second] else first
        shown = [primary, *(name for name in others if name in chance)]
    facts = [asdict(MetricFacts.named(name)) for name in chance.index]
    return {"shown": shown, "listed": [], "facts": facts}
