"""The JSON Schema of a spec, from the installed plugins' constructors."""

import warnings
from typing import Any

from pydantic.errors import PydanticUserError
from pydantic.json_schema import PydanticJsonSchemaWarning

from decodekit.core.basics.parameters import descriptions, parameter_model, summary_line
from decodekit.core.data.request import Request
from decodekit.core.registry.choice import STAGES
from decodekit.core.registry.discovery import installed
from decodekit.core.splitting.cv import Cv
from decodekit.errors import DecodekitError

Schema = dict[str, Any]


def spec_schema() -> Schema:
    definitions: Schema = {}
    kinds = ("dataset", *STAGES, "analysis")
    for kind in kinds:
        definitions[kind] = _entry(kind, definitions)
    entries = {kind: _one_or_many({"$ref": f"#/$defs/{kind}"}) for kind in kinds}
    definitions["metric"] = _entry("metric", definitions)
    others = {
        "metrics": _one_or_many({"$ref": "#/$defs/metric"}),
        "seed": _or_alternatives({"type": "integer", "minimum": 0}, ["each"]),
        "preprocess": _or_alternatives(entries["denoiser"], ["each"]),
        "cv": _mapping(_properties(Cv, ["each"], definitions)),
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "decodekit spec",
        **_mapping(entries | others),
        "$defs": definitions,
    }


def _entry(kind: str, definitions: Schema) -> Schema:
    words = ["each", "tune"] if kind in STAGES else ["each"]
    common = _properties(Request, words, definitions) if kind == "dataset" else {}
    names, mappings = ["none"], []
    for plugin in installed().of_kind(kind):
        try:
            cls = plugin.load()
            own = _properties(cls, words, definitions)
        except (DecodekitError, PydanticUserError):
            continue  # `decodekit plugins` reports a broken one
        names += [plugin.name, plugin.full_name]
        naming = {"type": {"enum": [plugin.name, plugin.full_name]}, "name": {"type": "string"}}
        required = {} if "path" in own else {"required": ["type"]}
        summary = summary_line(cls)
        mappings.append(_mapping(naming | own | common) | required | {"description": summary})
    by_name = [
        {"enum": names},
        *([{"type": "string", "pattern": "[./]"}] if kind == "dataset" else []),
    ]
    return {"anyOf": [*by_name, *mappings]}


def _properties(cls: type, words: list[str], definitions: Schema) -> Schema:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PydanticJsonSchemaWarning)
        schema = parameter_model(cls).model_json_schema()
    definitions |= schema.get("$defs", {})
    meanings = descriptions(cls)
    return {
        name: _or_alternatives(value, words) | {"description": meanings.get(name, "")}
        for name, value in schema["properties"].items()
    }


def _mapping(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _or_alternatives(value: Schema, words: list[str]) -> Schema:
    lists = [_mapping({word: {"type": "array"}}) | {"required": [word]} for word in words]
    return {"anyOf": [value, *lists]}


def _one_or_many(entry: Schema) -> Schema:
    return _or_alternatives({"anyOf": [entry, {"type": "array", "items": entry}]}, ["each"])
