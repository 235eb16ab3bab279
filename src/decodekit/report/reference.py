"""Plugins described from their signatures: for `decodekit plugins`, and the manual."""

import inspect
import re
from typing import Any

import pandas as pd

from decodekit.core.basics.parameters import descriptions, parameter_model, signature
from decodekit.core.registry.choice import FACTORY
from decodekit.core.registry.discovery import HOOKS, OWN_PACKAGE, Plugin, installed
from decodekit.errors import DecodekitError, unknown

TAGS = (
    "needs_counts",
    "needs_nonnegative",
    "needs_period",
    "needs_simultaneous",
    "needs_trials",
    "simulated",
)


def plugin_list() -> pd.DataFrame:
    registry, lines = installed(), []
    for plugin in registry.plugins:
        try:
            about = introduction(plugin.load()).split("\n")[0]
        except DecodekitError as error:
            about = f"BROKEN: {error}"
        lines.append((plugin.kind, plugin.name, f"{plugin.package} {plugin.version}", about))
    lines.sort(key=lambda line: list(HOOKS).index(line[0]))
    lines += [("", "", package, f"BROKEN: {why}") for package, why in registry.broken.items()]
    return pd.DataFrame(lines, columns=["kind", "name", "package", "summary"])


def plugins_named(name: str) -> list[Plugin]:
    plugins = installed().plugins
    if found := [plugin for plugin in plugins if name in (plugin.name, plugin.full_name)]:
        return found
    raise DecodekitError(unknown("plugin", name, [plugin.name for plugin in plugins]))


def introduction(cls: type) -> str:
    """The docstring up to its parameter lines."""
    text = inspect.cleandoc(cls.__doc__ or "")
    names = "|".join(signature(cls)) or "$^"
    return re.split(rf"\n(?:{names})(?:, \w+)*: |\n\w+\n-{{3,}}", text)[0].strip()


def facts(cls: type) -> list[str]:
    tags = [tag for tag in TAGS if getattr(cls, tag, False) is True]
    citation = getattr(cls, "citation", "")
    return [f"Tags: {', '.join(tags)}."] * bool(tags) + [f"Source: {citation}."] * bool(citation)


def parameter_table(cls: type) -> pd.DataFrame:
    fields = {field.alias: field for field in parameter_model(cls).model_fields.values()}
    lines = [
        (
            name,
            "required" if fields[name].is_required() else _as_yaml(fields[name].default),
            meaning,
        )
        for name, meaning in descriptions(cls).items()
    ]
    return pd.DataFrame(lines, columns=["parameter", "default", "meaning"])


def manual_page() -> str:
    """The built-in plugins, in Markdown."""
    lines = [
        "# Plugin reference",
        "",
        "Generated from the plugins' signatures by `make reference`.",
    ]
    for kind in HOOKS:
        lines += ["", f"## {HOOKS[kind].removeprefix('decodekit_').capitalize()}"]
        for plugin in (p for p in installed().of_kind(kind) if p.package == OWN_PACKAGE):
            cls = plugin.load()
            lines += ["", f"### {plugin.name}", "", introduction(cls), *facts(cls)]
            if len(table := parameter_table(cls)):
                lines += ["", "| parameter | default | meaning |", "|---|---|---|"]
                lines += [
                    f"| `{n}` | {d} | {m.replace('|', '&#124;')} |" for n, d, m in table.to_numpy()
                ]
    return "\n".join(lines) + "\n"


def _as_yaml(default: Any) -> str:
    if default is None or isinstance(default, bool):
        return {None: "null", True: "true", False: "false"}[default]
    return (
        "{}"
        if repr(default) == FACTORY
        else str(list(default) if isinstance(default, tuple) else default)
    )
