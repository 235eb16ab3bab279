"""A plugin's constructor is the one source of its validation, schema and documentation."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any, TypeVar, dataclass_transform, get_type_hints

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from decodekit.errors import DecodekitError, unknown

T = TypeVar("T")
STRICT = ConfigDict(extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True)


@dataclass_transform(eq_default=False, kw_only_default=True)
def plugin(cls: type[T]) -> type[T]:
    """Make a class's annotated attributes its constructor's parameters."""
    return dataclass(eq=False, repr=False, kw_only=True)(cls)


@cache
def signature(cls: type) -> dict[str, inspect.Parameter]:
    """The named parameters of a class's constructor."""
    parameters = inspect.signature(cls).parameters.items()
    return {name: p for name, p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


@cache
def parameter_model(cls: Any) -> type[BaseModel]:
    """The pydantic model of a class's constructor."""
    if issubclass(cls, BaseModel):
        return cls
    # Aliases let a parameter be called `copy` or `json` without shadowing BaseModel's methods.
    fields: dict[str, Any] = {
        f"p_{name}": (
            _hint(cls, name),
            Field(... if p.default is p.empty else p.default, alias=name, title=name),
        )
        for name, p in signature(cls).items()
    }
    return create_model(cls.__name__, __config__=STRICT, **fields)


def _hint(cls: Any, name: str) -> Any:
    """A parameter's type; Any if it has none, or names what only a type checker imports."""
    written = {name: getattr(cls.__init__, "__annotations__", {}).get(name, Any)}
    scope = getattr(inspect.unwrap(cls.__init__), "__globals__", {})
    try:
        return get_type_hints(SimpleNamespace(__annotations__=written), scope, include_extras=True)[
            name
        ]
    except NameError:
        return Any


def validated(cls: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The given constructor arguments, checked and converted."""
    model = parameter_model(cls)
    field_of = {field.alias or name: name for name, field in model.model_fields.items()}
    try:
        checked = model.model_validate(dict(given))
    except ValidationError as failure:
        raise _explained(failure, given, list(field_of)) from None
    values = {name: getattr(checked, field_of[name]) for name in given}
    for name, value in values.items():
        if isinstance(given[name], bool) and type(value) in (int, float):
            raise DecodekitError(f"{name}: expected a number, got {given[name]}", key=name)
    return values


def check_arguments(cls: Any, held: Mapping[str, Any]) -> None:
    """Refuse what an instance was given behind validation's back, as by `set_params`."""
    defaults = {name: parameter.default for name, parameter in signature(cls).items()}
    given = {
        name: value.tolist() if isinstance(value, np.generic) else value
        for name, value in held.items()
        if not _is_same(value, defaults[name])
    }
    if not given or held.keys() != defaults.keys():  # or it keeps them under other names
        return
    are_plain = all(isinstance(value, int | float | str) for value in given.values())
    (_check_plain_arguments if are_plain else _check_arguments)(cls, **given)


def _check_arguments(cls: Any, /, **given: Any) -> None:
    for name, value in validated(cls, given).items():
        # Nothing converts the instance's own value, as a spec's "250 ms" or 2.0 would be.
        if isinstance(value, int | float) and not isinstance(given[name], int | type(value)):
            raise DecodekitError(f"{name}: write {value!r}, not {given[name]!r}", key=name)


# Every fold fits with the same few numbers, and the smallest fits take little longer than this.
_check_plain_arguments = lru_cache(maxsize=256, typed=True)(_check_arguments)


def _is_same(value: Any, default: Any) -> bool:
    is_plain = type(value) is type(default) and isinstance(value, int | float | str | tuple)
    return value is default or (is_plain and value == default)


def summary_line(cls: type) -> str:
    """The first line of a class's docstring."""
    return (cls.__doc__ or "").strip().split("\n")[0]


def descriptions(cls: type) -> dict[str, str]:
    """The `name: meaning` lines in the docstrings of a class and its bases."""
    found: dict[str, str] = {}
    for base in reversed(cls.__mro__):
        text = inspect.cleandoc(base.__doc__ or "")
        for names, meaning in re.findall(r"^([\w, ]+): (.+(?:\n +.+)*)", text, re.MULTILINE):
            found |= dict.fromkeys(names.split(", "), " ".join(meaning.split()))
    return {name: found.get(name, "") for name in signature(cls)}


def _explained(failure: ValidationError, given: Mapping, names: list[str]) -> DecodekitError:
    # A misspelt key also shows up as a missing one; the misspelling is the cause.
    errors = sorted(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    kind, location = errors[0]["type"], errors[0]["loc"]
    if not location:
        return DecodekitError(errors[0]["msg"].removeprefix("Value error, "))
    name = str(location[0])
    if kind == "missing" and len(location) == 1:
        return DecodekitError(f"the key {name!r} is required")
    if kind == "extra_forbidden" and len(location) == 1:
        return DecodekitError(unknown("key", name, names), key=name)
    reasons = dict.fromkeys(
        (f"{error['loc'][-1]}: " if error["type"] in ("missing", "extra_forbidden") else "")
        + error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        for error in errors
        if error["loc"][:1] == location[:1]
    )
    hint = ""
    if kind == "tuple_type":
        hint = "; write a list, such as [0, 0.5]"
    elif isinstance(given.get(name), list) and kind.endswith("_type") and len(location) <= 2:
        hint = (
            "; for one row per value, write {each: [...]}"
            if not isinstance(location[-1], int)
            else ""
        )
    elif kind == "string_type" and len(reasons) == 1:
        hint = "; put it in quotes"
    return DecodekitError(f"{name}: {given.get(name)!r}: {', or '.join(reasons)}{hint}", key=name)
