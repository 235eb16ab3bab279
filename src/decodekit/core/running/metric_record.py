"""What a run knows of the metrics in each analysis's summary."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

from decodekit.core.analysis.analysis import Findings
from decodekit.core.analysis.decoding import Decoding
from decodekit.core.basics.fingerprint import jsonable
from decodekit.core.results.metric_facts import MetricFacts
from decodekit.core.running.plan import Row

Facts = dict[str, dict[str, MetricFacts]]  # by the analysis's label and the metric's name


def metric_facts(findings: dict[Row, Findings]) -> Facts:
    facts: Facts = defaultdict(dict)
    for row, found in findings.items():
        known = facts[row.analysis.label]
        known |= {n: _facts(row, n) for n in found.summary["metric"].unique() if n not in known}
    return facts


def _facts(row: Row, name: str) -> MetricFacts:
    """The analysis's own word counts first, then a metric plugin of that name."""
    if name in (declared := row.analysis.example.greater_is_better):
        return MetricFacts(name, declared[name])
    if (own := getattr(row.analysis.example, "own_metric", None)) and own[0] == name:
        return MetricFacts.of(*own)
    if choice := row.study.metrics.by_label.get(name):
        return MetricFacts.of(name, choice.example)
    return MetricFacts.named(str(name))


def metrics_record(rows: list[Row], facts: Facts) -> dict[str, Any]:
    record = {}
    for label, known in facts.items():
        scored = [
            r
            for r in rows
            if r.analysis.label == label and isinstance(r.analysis.example, Decoding)
        ]
        listed = [
            one.label for one in rows[0].study.metrics.listed if scored and one.label in known
        ]
        by_scorers = {
            n for r in scored for n in r.analysis.example.scorer(r.study, r.pipeline).choices
        }
        nulls = (words for row in scored for words in row.analysis.example.nulls_in_words())
        record[label] = {
            "shown": _shown(scored, listed, known) if scored else [],
            "listed": listed,
            "own": [name for name in known if scored and name not in by_scorers],
            "nulls": list(dict.fromkeys(nulls)) or [""],
            "two_sided": any(row.analysis.example.two_sided for row in scored),
            "facts": [asdict(one) for one in known.values()],
        }
    return jsonable(record)


def _shown(rows: list[Row], listed: list[str], known: dict[str, MetricFacts]) -> list[str]:
    """The primary metric, then those that say something else: two shares of trials do not."""
    primaries = {row.analysis.example.scorer(row.study, row.pipeline).primary for row in rows}
    # Where datasets differ, the later default is the one that misleads for none of them.
    primary = [name for name in known if name in primaries][-1]
    others = [name for name, facts in known.items() if not facts.is_share]
    return list(dict.fromkeys([primary, *listed, *others]))
