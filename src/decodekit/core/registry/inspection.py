"""Finds the dataset plugin that claims a file, and writes a starter spec for it."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from itertools import chain
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from decodekit.core.basics.parameters import signature
from decodekit.core.data.dataset import Dataset
from decodekit.core.data.description import Description
from decodekit.core.registry.discovery import OWN_PACKAGE, Plugin, installed, suggested_decoder
from decodekit.errors import DecodekitError, listing


@dataclass(frozen=True, repr=False)
class Inspection:
    """What a file holds. Printed, it is itself a spec: the description is in comments."""

    type: str
    description: str
    spec: str
    has_target: bool = False  # the spec decodes numbers

    def __repr__(self) -> str:
        comments = "".join(f"# {line}".rstrip() + "\n" for line in self.description.splitlines())
        return f"{comments}\n{self.spec}"


def type_for(path: Path | str, keys: Collection[str] = ()) -> str:
    """The dataset type of a file for which a spec gives these keys, but no `type`.

    Other packages come first, since a lab's layout says more than the format that holds it.
    """
    path, registry = Path(path), installed()
    ours = [plugin for plugin in registry.of_kind("dataset") if plugin.package == OWN_PACKAGE]
    others = [plugin for plugin in registry.of_kind("dataset") if plugin not in ours]
    fitting = [plugin for plugin, reader in _readers(others) if {*keys} <= {*signature(reader)}]
    claims = chain(
        _recognising(fitting, path),
        _with_suffix([*ours, *others], path.name.lower()),
        _recognising([*ours, *others], path),
        _with_suffix([*ours, *others], "/" if path.is_dir() else ""),
    )
    if plugin := next(claims, None):
        return registry.name_of(plugin)
    if not path.exists():
        raise DecodekitError(f"there is no file {path}", key="path")
    raise DecodekitError(
        f"cannot tell the format of {path} from its suffix; give the dataset's `type`, "
        f"or use one of {listing(known_suffixes())}",
        key="path",
    )


def known_suffixes() -> list[str]:
    readers = _readers(installed().of_kind("dataset"))
    return list(dict.fromkeys(s for _, reader in readers for s in reader.suffixes if s != "/"))


def is_dataset(folder: Path) -> bool:
    """Whether a plugin knows this folder's layout."""
    return any(_recognising(installed().of_kind("dataset"), folder))


def _readers(plugins: list[Plugin]) -> Iterator[tuple[Plugin, Any]]:
    """Imported one at a time, and without the broken ones."""
    for plugin in plugins:
        with suppress(DecodekitError):
            if issubclass(reader := plugin.load(), Dataset):
                yield plugin, reader


def _with_suffix(plugins: list[Plugin], name: str) -> Iterator[Plugin]:
    return (plugin for plugin, reader in _readers(plugins) if name.endswith(tuple(reader.suffixes)))


def _recognising(plugins: list[Plugin], path: Path) -> Iterator[Plugin]:
    for plugin, reader in _readers(plugins):
        with suppress(Exception):  # a stranger's test, on a file of any kind
            if reader.recognises(path):
                yield plugin


def inspect_file(path: Path | str, written: Any = None) -> Inspection:
    """Describe a file or folder with the plugin that knows its layout, or else its format.

    written: the starter spec's `path`, if the file stands for several.
    """
    path = Path(path)
    if not path.exists():
        raise DecodekitError(f"there is no file {path}", key="path")
    registry = installed()
    plugin = next(_recognising(registry.of_kind("dataset"), path), None)
    name = registry.name_of(plugin) if plugin else type_for(path)
    reader: Any = registry.find("dataset", name).load()
    found = reader.describe(path)
    lines = [f"{path} ({name})", *found.lines]
    return Inspection(
        name,
        "\n".join(lines),
        # The path is absolute so that the spec works wherever it is saved.
        _spec(name, written or str(path.absolute()), found),
        "label" not in found.keys and "target" in found.keys,
    )


def _spec(name: str, path: Any, found: Description) -> str:
    keys = {"type": name, "path": path, **found.keys}
    guesses = [key for key in ("label", "target", "align", "window") if key in keys]
    todos = found.todo or [f"check {', '.join(guesses)}, which the file does not say"] * bool(
        guesses
    )
    lines = [
        "dataset:",
        *(f"  {_entry(key, value)}" for key, value in keys.items()),
        *(f"  # To do: {todo}" for todo in todos),
        suggested_decoder(),
    ]
    return "\n".join(lines) + "\n"


def _entry(key: str, value: Any) -> str:
    """`key: value` on one line, quoted where YAML needs it."""
    yaml, text = YAML(), StringIO()
    yaml.default_flow_style, yaml.width = True, 10_000
    yaml.dump({key: value}, text)
    return text.getvalue().strip()[1:-1]
