"""What `run.json` holds: enough to repeat the run, and to write its methods."""

import sys
from collections import Counter
from typing import Any

from decodekit.core.code import LIBRARIES, library_version
from decodekit.core.data.selection import is_by_filter
from decodekit.core.fingerprint import jsonable
from decodekit.core.parameters import summary_line
from decodekit.core.running.plan import Case, Job, Plan, Row
from decodekit.core.running.runner import Done
from decodekit.core.spec.choice import Choice
from decodekit.errors import listing
from decodekit.numerics.saturation import saturated


def run_record(
    plan: Plan, rows: list[Row], failures: list[tuple[Job, Done]], timings: dict[str, Any]
) -> dict[str, Any]:
    choices = list({c: None for row in rows for c in (*row.pipeline.choices, row.analysis)})
    versions = {"python": sys.version.split()[0]}
    versions |= {
        name: library_version(name) for module, name in LIBRARIES.items() if module in sys.modules
    }
    return jsonable(
        {
            "name": plan.spec.document.path.stem if plan.spec.document.path else "decodekit run",
            "spec": _resolved(plan, choices),
            "versions": versions | plan.versions,
            "datasets": [describe(case) for case in plan.cases],
            "methods": list({(m := _method(c))["label"] + m["kind"]: m for c in choices}.values()),
            "skipped": [{"row": str(row), "reason": str(why)} for row, why in plan.skipped],
            "failed": [{"row": str(job.row), "error": done.error} for job, done in failures],
            "each": list({name: None for row in rows for name in row.varied}),
            "rows": [row.identity for row in rows],
            "timings": timings,
        }
    )


def describe(case: Case) -> dict[str, Any]:
    """One dataset: its size, classes, exclusions, and what to know about its folds."""
    study, trials = case.study, case.study.trials
    is_split = "splits" in vars(study.splitter)
    notes = [*trials.notes, *case.notes]
    if len(wild := trials.table.index[saturated(trials.data)]):
        notes.append(
            f"Saturated trials in {case.loaded.label}, far outside the others' range on many "
            f"channels: {listing(wild)}. `auto` does not train on them, but they can cost other "
            "methods much; leave them out with `dataset.trials`, or set them to NaN"
        )
    tables = {"trial": trials.table, "channel": trials.channels}
    sizes = Counter(study.codes.tolist())
    exclusions: dict[tuple, list] = {}
    for what, id_, reason in trials.excluded.to_numpy():
        exclusions.setdefault((what, reason), []).append(id_)
    return {
        "dataset": case.loaded.label,
        "each": case.varied,
        "fingerprint": study.fingerprint,
        "simulated": trials.simulated,
        "simultaneous": trials.simultaneous,
        "citation": case.loaded.citation,
        "shape": trials.data.shape,
        "kind": trials.kind,
        "bin": trials.bin,
        "window": [trials.start, trials.stop] if trials.bin else None,
        "period": trials.period,
        "classes": [
            {"label": label, "trials": sizes[i]} for i, label in enumerate(study.classes.tolist())
        ],
        "exclusions": [
            {
                "what": what,
                "reason": reason,
                "ids": ids,
                "by_filter": is_by_filter(reason, tables[what]),
            }
            for (what, reason), ids in exclusions.items()
        ],
        "seed": study.seed,
        "cv": study.cv,
        "folds": len(study.splitter.splits[0].folds) if is_split else None,
        "contiguous": study.splitter.is_contiguous,
        "notes": list(dict.fromkeys(map(_sentence, notes))),
    }


def _sentence(note: str) -> str:
    return note[:1].upper() + note[1:].removesuffix(".") + "."


def _resolved(plan: Plan, choices: list[Choice]) -> dict[str, Any]:
    """The spec with `each` expanded and every default written out."""
    resolved: dict[str, Any] = {
        "seed": list({setting.seed: None for setting in plan.spec.settings}),
        "dataset": [
            (source.choice.resolved() if source.choice else {})
            | {"name": source.label}
            | source.request.model_dump(exclude_defaults=True)
            for source in plan.spec.sources
        ],
        "cv": [setting.cv for setting in plan.spec.settings],
    }
    for key in ("seed", "cv"):
        resolved[key] = resolved[key][0] if len(resolved[key]) == 1 else {"each": resolved[key]}
    for choice in choices:
        entry = choice.resolved() | {"name": choice.label}
        resolved.setdefault(str(choice.location[0]), []).append(entry)
    return resolved | {"as_written": plan.spec.document.content}


def _method(choice: Choice) -> dict[str, Any]:
    return {
        "kind": str(choice.location[0]),
        "label": choice.label,
        "type": choice.plugin.name,
        "summary": summary_line(choice.cls),
        "citation": choice.example.citation,
    }
