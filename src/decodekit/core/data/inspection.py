"""Says what a data file holds, and writes a starter spec for it."""

from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from decodekit.core.data.dataset import Dataset, Description
from decodekit.core.registry import installed
from decodekit.errors import DecodekitError, listing

TYPE_OF_SUFFIX = {
    ".nwb": "nwb",
    **dict.fromkeys((".npy", ".npz", ".mat"), "arrays"),
    **dict.fromkeys((".fif", ".fif.gz", ".set"), "mne"),
}


@dataclass(frozen=True, repr=False)
class Inspection:
    """What a file holds. Printed, it is itself a spec: the description is in comments."""

    type: str
    description: str
    spec: str

    def __repr__(self) -> str:
        comments = "".join(f"# {line}".rstrip() + "\n" for line in self.description.splitlines())
        return f"{comments}\n{self.spec}"


def type_for(path: Path | str) -> str:
    """The dataset type that a path's suffix implies. A folder holds rasters."""
    path = Path(path)
    for suffix, name in TYPE_OF_SUFFIX.items():
        if path.name.lower().endswith(suffix):
            return name
    if path.is_dir():
        return "rasters"
    if not path.exists():
        raise DecodekitError(f"there is no file {path}", key="path")
    raise DecodekitError(
        f"cannot tell the format of {path} from its suffix; give the dataset's `type`, "
        f"or use one of {listing(TYPE_OF_SUFFIX)}",
        key="path",
    )


def inspect_file(path: Path | str) -> Inspection:
    """Describe a file or folder with the plugin that knows its layout, or else its format."""
    path = Path(path)
    if not path.exists():
        raise DecodekitError(f"there is no file {path}", key="path")
    name, reader = _reader(path)
    found = reader.describe(path)
    return Inspection(name, "\n".join([f"{path} ({name})", *found.lines]), _spec(name, path, found))


def _reader(path: Path) -> tuple[str, type[Dataset]]:
    registry = installed()
    for plugin in registry.of_kind("dataset"):
        with suppress(DecodekitError):
            reader = plugin.load()
            if issubclass(reader, Dataset) and reader.recognises(path):
                return plugin.name, reader
    name = type_for(path)
    return name, registry.find("dataset", name).load()


def _spec(name: str, path: Path, found: Description) -> str:
    # The path is absolute so that the spec works wherever it is saved.
    keys = {"type": name, "path": str(path.absolute()), **found.keys}
    guesses = [key for key in ("label", "align", "window") if key in keys]
    todos = found.todo or [f"check {', '.join(guesses)}, which the file does not say"] * bool(
        guesses
    )
    lines = [
        "dataset:",
        *(f"  {_entry(key, value)}" for key, value in keys.items()),
        *(f"  # To do: {todo}" for todo in todos),
        "decoder: auto",
    ]
    return "\n".join(lines) + "\n"


def _entry(key: str, value: Any) -> str:
    """`key: value` on one line, quoted where YAML needs it."""
    yaml, text = YAML(), StringIO()
    yaml.default_flow_style, yaml.width = True, 10_000
    yaml.dump({key: value}, text)
    return text.getvalue().strip()[1:-1]
