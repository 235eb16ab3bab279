"""A run's notes, each said once, with the sessions that it concerns."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from decodekit.errors import listing

_NUMBERS = re.compile(r"(?<![^ (])-?\d+(?:[.,] ?\d+)*\b")  # but not those within a name


def notes_of(record: dict[str, Any]) -> list[str]:
    datasets, empty = record["datasets"], record.get("empty")
    skipped = [f"Skipped, with too little left to decode: {listing(empty)}."] if empty else []
    return [*skipped, *_exclusion_notes(datasets), *_once_each(datasets)]


def _once_each(datasets: list[dict[str, Any]]) -> Iterator[str]:
    """Notes that differ between sessions only in numbers are given as the first session's."""
    found: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, dataset in enumerate(datasets):
        for note in dataset["notes"]:
            found[_NUMBERS.sub("#", note.replace(dataset["dataset"], ""))][note].append(position)
    for wordings in found.values():
        (note, own), *others = wordings.items()
        alike = [position for _, some in others for position in some]
        if not alike or len(set(own + alike)) < len(own + alike):  # or a session has several
            yield from (_with_names(*wording, datasets) for wording in wordings.items())
        else:
            is_all = len(own + alike) == len(datasets)
            where = "all others" if is_all else listing(_names(alike, datasets))
            yield f"{_with_names(note, own, datasets)} With other numbers, also in {where}."


def _with_names(note: str, positions: list[int], datasets: list[dict[str, Any]]) -> str:
    names = _names(positions, datasets)
    is_clear = len(positions) == len(datasets) or all(f" {name}" in note for name in names)
    return note if is_clear else f"In {listing(names)}: {note}"


def _names(positions: list[int], datasets: list[dict[str, Any]]) -> list[str]:
    """With the alternatives of `each` only where a session's others are not meant."""
    others = {one["dataset"] for i, one in enumerate(datasets) if i not in positions}
    meant = (datasets[position] for position in positions)
    return list({_name(one) if one["dataset"] in others else one["dataset"]: 0 for one in meant})


def _name(dataset: dict[str, Any]) -> str:
    return " ".join([dataset["dataset"], *(f"{k}={v}" for k, v in dataset["each"].items())])


def _exclusion_notes(datasets: list[dict[str, Any]]) -> Iterator[str]:
    """One for each reason other than a filter: with the ids, or with each dataset's count."""
    found: dict[tuple[str, str], dict[tuple, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, dataset in enumerate(datasets):
        for one in dataset["exclusions"]:
            if not one.get("by_filter", True):  # a session's alternatives may lose the same ones
                found[one["what"], one["reason"]][dataset["dataset"], *map(str, one["ids"])].append(
                    position
                )
    for (what, reason), losses in found.items():
        ids = [id_ for _, *some in losses for id_ in some]
        counts = [
            f"{len(some)} in {' and '.join(_names(at, datasets))}"
            for (_, *some), at in losses.items()
        ]
        which = listing(ids if len(datasets) == 1 else counts)
        yield f"Excluded {len(ids)} {what}{'s' * (len(ids) > 1)} ({which}): {reason}."
