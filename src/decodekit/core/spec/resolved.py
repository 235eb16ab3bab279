"""The spec as `run.json` keeps it: the same rows, from any folder and under later defaults.

It has the shape of the spec as written, `each` included, so that its rows get the same names.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any

from decodekit.core.basics.fingerprint import canonical, jsonable
from decodekit.core.registry.choice import Choice
from decodekit.core.registry.discovery import installed
from decodekit.core.registry.document import Document, Location, as_mapping, as_typed
from decodekit.core.registry.expansion import variants
from decodekit.core.spec.spec import Spec
from decodekit.core.splitting.cv import Cv

PATH_KEYS = ("path", "channel_table")


def resolved(spec: Spec) -> dict[str, Any]:
    """With defaults written out and paths made absolute."""
    content = spec.document.content
    choices = [source.choice for source in spec.sources if source.choice] + spec.analyses
    choices += [choice for pipeline in spec.pipelines for choice in pipeline.choices]
    at: dict[Location, dict[Choice, None]] = defaultdict(dict)
    for choice in (*choices, *spec.metrics.listed):
        at[choice.location][choice] = None
    written = {"seed": content.get("seed", 0), "cv": _cv(content.get("cv") or {})}
    written["dataset"] = _absolute(_entries("dataset", content.get("dataset"), at), spec.document)
    for key in ("selector", "preprocess", "denoiser", "decoder", "analysis", "metrics"):
        if entries := _entries(key, content.get(key), at):
            written[key] = entries
    return jsonable(written)


def _cv(given: dict[str, Any]) -> dict[str, Any]:
    if "each" in given:  # its alternatives are the text of a results column
        return given
    defaults = Cv().model_dump()
    if given.get("group_by"):  # the default adapts to the groups, and 10 would not
        del defaults["folds"]
    return defaults | given


def _entries(key: str, value: Any, at: dict[Location, dict[Choice, None]]) -> Any:
    """`at` has the choices that were made of each entry."""
    if key == "preprocess" and _has_each(value):
        return value  # whole chains may be alternatives, so an entry has no one place
    if not value and not at[key,]:
        return [{}] if key == "dataset" else None
    place: Location = (key,)
    if isinstance(value, dict) and "each" in value:
        place, value = (key, "each"), value["each"]
    elif not isinstance(value, list):
        return [_entry(key, value, list(at[(key, 0) if key == "preprocess" else place]))]
    return [_entry(key, entry, list(at[*place, i])) for i, entry in enumerate(value)]


def _entry(key: str, entry: Any, choices: list[Choice]) -> Any:
    """With the type and the defaults that all of its variants share."""
    if isinstance(entry, dict) and "each" in entry:
        if key != "dataset":
            return entry
        return {"each": [as_mapping(option, key) for option in entry["each"]]}  # for their paths
    given = {} if entry is None and choices else as_mapping(entry, key)
    given = {name: _filters_as_typed(key, value) for name, value in given.items()}
    if not choices or choices[0].estimator is not None:
        return given
    first, *others = map(_implicit, choices)
    shared = {
        name: value for name, value in first.items() if all(_has(o, name, value) for o in others)
    }
    if key == "dataset":  # a name would change the labels of a glob's files
        shared.pop("name", None)
    return shared | given


def _implicit(choice: Choice) -> dict[str, Any]:
    defaults = {k: v for k, v in choice.resolved().items() if k not in choice.params}
    return defaults | {"type": installed().name_of(choice.plugin), "name": choice.label}


def _has(values: dict[str, Any], name: str, value: Any) -> bool:
    return name in values and canonical(values[name]) == canonical(value)


def _has_each(value: Any) -> bool:
    return bool(value) and any(varied for _, varied in variants(value, ()))


def _filters_as_typed(key: str, value: Any) -> Any:
    is_filter = isinstance(value, dict) and not value.keys() & {"each", "tune"}
    return as_typed(value, exponents=key == "dataset") if is_filter else value


def _absolute(value: Any, document: Document, is_path: bool = False) -> Any:
    if isinstance(value, list):
        return [_absolute(item, document, is_path) for item in value]
    if isinstance(value, dict):
        keys = value.keys() & {"each", *PATH_KEYS}
        return value | {k: _absolute(value[k], document, is_path or k != "each") for k in keys}
    return (document.folder / Path(value).expanduser()).absolute() if is_path and value else value
