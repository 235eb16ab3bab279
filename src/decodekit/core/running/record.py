"""What `run.json` holds: enough to repeat the run, and to write its methods."""

import sys
from collections import defaultdict
from typing import Any

import numpy as np

from decodekit.core.basics.fingerprint import jsonable
from decodekit.core.basics.parameters import summary_line
from decodekit.core.data.selection import is_by_filter
from decodekit.core.evaluation.study import Study
from decodekit.core.registry.choice import Choice
from decodekit.core.registry.code import LIBRARIES, library_version
from decodekit.core.running.plan import Plan, Row
from decodekit.core.running.runner import Done
from decodekit.core.running.ties import on_tied_columns
from decodekit.core.spec.resolved import resolved
from decodekit.core.stages.adapters import Adapter
from decodekit.errors import listing
from decodekit.numerics.saturation import saturated


def run_record(
    plan: Plan, rows: list[Row], failures: list[tuple[Row, Done]], timings: dict[str, Any]
) -> dict[str, Any]:
    choices = list(
        {
            c: None
            for row in rows
            for c in (*row.pipeline.choices, row.analysis, *row.metrics)
            if c.location
        }
    )
    versions = {"python": sys.version.split()[0]}
    versions |= {
        name: library_version(name) for module, name in LIBRARIES.items() if module in sys.modules
    }
    return jsonable(
        {
            "name": plan.spec.document.path.stem if plan.spec.document.path else "decodekit run",
            "spec": resolved(plan.spec),
            "as_written": plan.spec.document.content,
            "entries": _entries(plan, choices),
            "versions": versions | plan.versions,
            "datasets": [describe(study, plan) for study in plan.studies],
            "methods": list({(m := _method(c))["label"] + m["kind"]: m for c in choices}.values()),
            "skipped": [{"row": row, "reason": why} for row, why in plan.left_out],
            "empty": list(plan.empty),
            "failed": [{"row": str(row), "error": done.error} for row, done in failures],
            "each": list({name: None for row in rows for name in row.varied}),
            "rows": [row.identity for row in rows],
            "timings": timings,
        }
    )


def describe(study: Study, plan: Plan) -> dict[str, Any]:
    """One dataset: its size, classes, exclusions, and what to know about its folds."""
    trials, source = study.trials, study.source
    is_split = "splits" in vars(study.splitter)
    rows = (row for row in plan.rows if row.study is study)
    notes = [*trials.notes, *_copies(study), *on_tied_columns(study), *plan.notes[study]]
    is_series = study.target_kind == "series"
    if not is_series and len(wild := trials.table.index[saturated(trials.data)]):
        notes.append(
            f"Saturated trials in {source.label}, far outside the others' range on many "
            f"channels: {listing(wild)}. They can cost a method much; "
            "leave them out with `dataset.trials`, or set them to NaN"
        )
    tables = {
        "trial": [*trials.table, *source.request.trials],
        "channel": trials.channels,
        "span": source.request.during,
    }
    exclusions: dict[tuple, list] = {}
    for what, id_, reason in trials.excluded.to_numpy():
        exclusions.setdefault((what, reason), []).append(id_)
    return {
        "dataset": source.label,
        "each": study.varied,
        "fingerprint": study.fingerprint,
        "simulated": trials.simulated,
        "simultaneous": trials.simultaneous,
        "subject": trials.subject,
        "citation": source.citation,
        "shape": trials.data.shape,
        "kind": trials.kind,
        "bin": trials.bin,
        "window": [trials.start, trials.stop] if trials.bin and not is_series else None,
        "period": trials.period,
        **_decoded(study),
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
        "follows_time": study.splitter.follows_time,
        "leaves_stretches_out": study.splitter.leaves_stretches_out,
        "gap": study.splitter.pace and study.splitter.pace.gap_in_words,
        "shifts": study.splitter.shifts,
        "confound": next(filter(None, (row.confound for row in rows)), ""),
        "sessions": plan.sessions.family[study],
        "notes": list(dict.fromkeys(map(_sentence, notes))),
    }


def _decoded(study: Study) -> dict[str, Any]:
    target = study.target
    if not target.is_continuous:
        sizes = zip(target.classes.tolist(), np.bincount(target.encoded).tolist(), strict=True)
        return {"classes": [{"label": label, "trials": size} for label, size in sizes]}
    known = target.encoded[target.rows]
    outputs = [
        {"name": name, "lowest": values.min(), "highest": values.max()}
        for name, values in zip(target.outputs, known.T, strict=True)
    ]
    facts = {"kind": study.target_kind, "values": len(known), "outputs": outputs}
    return {"classes": [], "target": facts}


def _copies(study: Study) -> list[str]:
    if not len(ids := study.trials.table.index[study.splitter.copies]):
        return []
    return [
        f"{len(ids)} trials of {study.source.label} are copies of others, and count once: "
        f"{listing(ids)}"
    ]


def _sentence(note: str) -> str:
    return note[:1].upper() + note[1:].removesuffix(".") + "."


def _entries(plan: Plan, choices: list[Choice]) -> dict[str, list]:
    """By key of the spec, each variant that ran, with all of its parameters."""
    entries: dict[str, list] = defaultdict(list)
    for source in plan.spec.sources:
        own = source.choice.resolved() if source.choice else {}
        common = source.request.model_dump(exclude_defaults=True)
        entries["dataset"].append(own | {"name": source.label} | common)
    for choice in choices:
        entries[str(choice.location[0])].append(choice.resolved() | {"name": choice.label})
    return entries


def _described(choice: Choice) -> type:
    """Of a decoder with a form for each kind of target, the one that ran."""
    ran = getattr(choice.example, "inner", choice.example)
    return choice.cls if choice.target == "classes" or isinstance(ran, Adapter) else type(ran)


def _method(choice: Choice) -> dict[str, Any]:
    return {
        "kind": str(choice.location[0]),
        "label": choice.label,
        "type": choice.plugin.name,
        "package": choice.plugin.package,
        "summary": summary_line(_described(choice)),
        "citation": choice.example.citation,
    }
