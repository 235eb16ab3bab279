"""`inspect`: one file in full, and a line for each of the others that a glob or folder holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from decodekit.core.registry.document import Document
from decodekit.core.registry.inspection import Inspection, inspect_file, is_dataset, known_suffixes
from decodekit.core.spec.loading import Loader
from decodekit.core.spec.paths import files_of
from decodekit.core.spec.spec import Spec
from decodekit.core.splitting.cv import Cv
from decodekit.errors import DecodekitError, listing

QUICK_TO_LOAD = 2**27  # bytes of one file
USUAL_FOLDS = int(Cv().folds)
MOST_LOADED = 2**30  # bytes of all


def survey(given: str | PathLike | Sequence) -> Inspection:
    patterns = [Path(given)] if isinstance(given, str | PathLike) else list(map(Path, given))
    if len(patterns) == 1 and patterns[0].is_dir():
        patterns = [_pattern_for(patterns[0])]
    if len(patterns) == 1 and not any(mark in str(patterns[0]) for mark in "*?["):
        files, written = patterns, None
    else:
        files = files_of(patterns, Path())[0]
        absolute = [str(pattern.absolute()) for pattern in patterns]
        written = absolute[0] if len(absolute) == 1 else absolute
    found = inspect_file(files[0], written)
    starter, lines, fewest, budget = YAML(typ="safe").load(found.spec), [], USUAL_FOLDS, MOST_LOADED
    if not isinstance(starter["dataset"]["path"], list) and starter["dataset"]["path"] != written:
        files = files[:1]  # they are the parts of one dataset
    for file in files:
        size = file.stat().st_size
        line = f"{size / 1e6:,.0f} MB, not opened"
        if size < min(QUICK_TO_LOAD, budget) and not found.has_target:
            own = {"path": str(file)} if len(files) > 1 else {}
            line, smallest = _in_brief(starter["dataset"] | own)
            fewest, budget = min(fewest, smallest) if smallest > 1 else fewest, budget - size
        lines.append(f"  {file.name}: {line}")
    if len(files) > 1:
        heading = f"{len(files)} files. Each, with the starter spec's keys:"
        found = replace(found, description="\n".join([found.description, heading, *lines]))
    if fewest < USUAL_FOLDS:
        found = replace(found, spec=f"{found.spec}cv: {{folds: {fewest}}}  # the smallest class\n")
    return found


def _pattern_for(folder: Path) -> Path:
    """A glob of its commonest kind of data file, unless the folder is itself one dataset."""
    if is_dataset(folder):
        return folder
    suffixes = known_suffixes()
    for depth in ("", "**/"):
        names = (file.name for file in folder.glob(f"{depth}[!.]*") if file.is_file())
        found = Counter(s for name in names for s in suffixes if name.endswith(s))
        if found:
            return folder / f"{depth}*{found.most_common(1)[0][0]}"
    return folder


def _in_brief(keys: dict[str, Any]) -> tuple[str, int]:
    """A file's line, and the size of its smallest class; 0 if it does not load."""
    try:
        loaded = [one for _, one in Loader(Spec(Document.read({"dataset": keys}))).sources(0)]
    except DecodekitError as error:  # the spec may still lack what only the user knows
        return str(error.__cause__ or error), 0
    first, counts = loaded[0], [one.class_counts() for one in loaded]
    facts = [f"subject {first.subject}"] * bool(first.subject)
    facts.append("{} trials x {} channels".format(*first.data.shape))
    facts.append(listing(f"{label} ({n})" for label, n in counts[0].items()))
    return "; ".join(facts), min(min(sizes, default=0) for sizes in counts)
