"""A spec as plain data that remembers the line of every key."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from decodekit.errors import DecodekitError

Location = tuple[str | int, ...]
MOST_VALUES = 100_000  # aliases can multiply a small file without bound
MOST_LEVELS = 30
STAGE_KEYS = ("selector", "preprocess", "denoiser", "decoder")
TOO_DEEP = f"the spec is nested more than {MOST_LEVELS} levels deep, or contains itself"
# Parts of YAML's messages, and what they usually mean in a spec.
_HINTS = {
    "mapping values": "check the indent, and that each colon has a plain space after it",
    "undefined alias": "put a value that starts with * in quotes",
    "escape": "put a path with backslashes in single quotes, or write it with /",
}
_PADDED_OR_GROUPED = re.compile(r"[-+]?0\d+|.*_.*")
_TAG = "tag:yaml.org,2002:"


class Spelled(float):
    """A number that may be an identifier, such as 1.10: `str` gives it back as it was typed."""

    text: str

    def __str__(self) -> str:
        return self.text


class GivenEstimator:
    """An estimator object in a spec, under its class's name."""

    def __init__(self, estimator: Any, name: str) -> None:
        self.estimator, self.name = estimator, name

    def __repr__(self) -> str:
        return self.name


class LocatedError(DecodekitError):
    """An error that already names its place in the spec."""


@dataclass
class Document:
    """The content of a spec, and where it came from."""

    content: Any
    path: Path | None = None
    places: dict[Location, str] = field(default_factory=dict)

    @classmethod
    def read(cls, spec: str | PathLike | Mapping, overrides: Sequence[str] = ()) -> "Document":
        """From a file or a mapping; each override is `dotted.path=YAML value`."""
        if isinstance(spec, Mapping):
            content = _copied(spec)
            document = cls(
                content | {k: _wrapped(content[k], []) for k in STAGE_KEYS if k in content}
            )
        else:
            path = Path(spec)
            if not path.is_file():
                raise DecodekitError(f"the spec file {path} does not exist")
            document = cls(None, path)
            with path.open("rb") as stream:
                document.content = document._parse(stream, (), f"{path}, line {{}}".format)
        if not isinstance(document.content, dict):
            raise DecodekitError(f"{spec}: a spec is a mapping with keys such as `dataset`")
        for override in overrides:
            document._override(override)
        return document

    @property
    def folder(self) -> Path:
        """What relative paths start from."""
        return self.path.parent if self.path else Path()

    @contextmanager
    def at(self, location: Location, subject: str = "") -> Iterator[None]:
        """Give errors raised inside the file and line of `location`, or of their key below it."""
        try:
            yield
        except LocatedError:
            raise
        except DecodekitError as error:
            full = (*location, *error.key)
            known = next((full[:n] for n in range(len(full), 0, -1) if full[:n] in self.places), ())
            place = self.places.get(known, str(self.path or "spec"))
            entry = ".".join(map(str, location)) + (f" ({subject})" if subject else "")
            raise LocatedError(": ".join(filter(None, [place, entry, str(error)]))) from error

    def _parse(self, source: Any, root: Location, name_line: Any) -> Any:
        yaml = YAML(typ="safe", pure=True)
        yaml.max_depth = MOST_LEVELS

        def build(node: Node, location: Location, place: str) -> Any:
            self.places[location] = place
            if len(location) > MOST_LEVELS:
                raise DecodekitError(f"{place}: {TOO_DEEP}")
            if len(self.places) > MOST_VALUES:
                raise DecodekitError(
                    f"{place}: the spec is too large, at over {MOST_VALUES:,} values"
                )
            if isinstance(node, SequenceNode):
                return [build(n, (*location, i), line(n)) for i, n in enumerate(node.value)]
            if not isinstance(node, MappingNode):
                return _scalar(node, yaml, place)
            own = [key.value for key, _ in node.value]
            for position, (key, _) in enumerate(node.value):
                if not isinstance(key.value, str):
                    raise DecodekitError(f"{line(key)}: a key must be text")
                if key.value in own[:position]:
                    raise DecodekitError(f"{line(key)}: duplicate key {key.value!r}")
            # Merging (<<) edits the node, which an alias may bring here again.
            merged = MappingNode(node.tag, list(node.value))
            yaml.constructor.flatten_mapping(merged)
            return {k.value: build(v, (*location, k.value), line(k)) for k, v in merged.value}

        def line(node: Node) -> str:
            return name_line(node.start_mark.line + 1)

        try:
            tree = yaml.compose(source)
            return None if tree is None else build(tree, root, line(tree))
        except MaxDepthExceededError as error:
            raise DecodekitError(f"{name_line(error.problem_mark.line + 1)}: {TOO_DEEP}") from None
        except MarkedYAMLError as error:
            place = name_line(error.problem_mark.line + 1)
            problem = str(error.problem).replace("'\\t'", "tab (indent with spaces)")
            problem += "".join(f"; {hint}" for part, hint in _HINTS.items() if part in problem)
            raise DecodekitError(f"{place}: not valid YAML: {problem}") from error
        except YAMLError as error:
            raise DecodekitError(f"{self.path}: not UTF-8 text; save it as UTF-8") from error

    def _override(self, override: str) -> None:
        dotted, equals, text = override.partition("=")
        if not equals or not dotted.strip():
            raise DecodekitError(f"--set {override}: write KEY=VALUE, such as dataset.bin=0.02")
        parent, location = self.content, ()
        steps = dotted.strip().split(".")
        for depth, step in enumerate(steps, start=1):
            key: Any = step
            if isinstance(parent, list):
                if not step.isdigit() or int(step) >= len(parent):
                    raise DecodekitError(
                        f"--set {override}: {'.'.join(steps[: depth - 1])} is a list; "
                        f"pick an item by its number, from 0 to {len(parent) - 1}"
                    )
                key = int(step)
            location += (key,)  # type: ignore[assignment]
            if depth == len(steps):
                self.places = {k: v for k, v in self.places.items() if k[:depth] != location}
                parent[key] = self._parse(text, location, lambda _: f"--set {override}")
                return
            child = parent[key] if isinstance(parent, list) else parent.get(key)
            if not isinstance(child, dict | list):
                parent[key] = {} if child is None else as_mapping(str(child), steps[0])
            parent = parent[key]


def as_mapping(entry: Any, kind: str) -> dict:
    """An entry written as a name, or as a dataset's path, in its long form."""
    if entry is None or isinstance(entry, str):
        is_file = kind == "dataset" and entry and ("." in entry or "/" in entry)
        return {"path": entry} if is_file else {"type": entry or "none"}
    if isinstance(entry, GivenEstimator):
        return {"type": entry}
    if not isinstance(entry, dict):
        raise DecodekitError(f"an entry is a name or a mapping with `type`, not {entry!r}")
    return entry


def _scalar(node: Node, yaml: YAML, place: str) -> Any:
    kind = str(node.tag).removeprefix(_TAG)
    if kind in ("str", "timestamp", "value"):
        return node.value
    if kind not in ("int", "float", "bool", "null"):
        raise DecodekitError(f"{place}: the tag {node.tag} is not allowed in a spec")
    if _PADDED_OR_GROUPED.fullmatch(node.value):  # 010 and 1_2 are names more often than numbers
        return node.value
    try:
        value = yaml.constructor.construct_object(node)
    except (ValueError, KeyError, IndexError):
        raise DecodekitError(f"{place}: {node.value!r} is not a valid {kind}") from None
    if kind == "float" and repr(value) != node.value:
        value = Spelled(value)
        value.text = node.value
    return value


def _copied(value: Any, level: int = 0) -> Any:
    """The caller's containers as new dicts and lists, with NumPy values as Python's."""
    if level > MOST_LEVELS:
        raise DecodekitError(TOO_DEEP)
    if isinstance(value, Mapping):
        return {key: _copied(item, level + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_copied(item, level + 1) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _wrapped(entry: Any, names: list[str]) -> Any:
    """With each estimator object that stands for a plugin's name as a `GivenEstimator`."""
    if isinstance(entry, list):
        return [_wrapped(item, names) for item in entry]
    if isinstance(entry, dict):
        return entry | {key: _wrapped(entry[key], names) for key in entry.keys() & {"each", "type"}}
    if not hasattr(entry, "get_params"):
        return entry
    if isinstance(entry, type):
        raise DecodekitError(f"give an estimator, not its class: {entry.__name__}()")
    names.append(name := type(entry).__name__)
    return GivenEstimator(entry, name + f"#{names.count(name)}" * (names.count(name) > 1))


def as_typed(value: Any, *, exponents: bool = True) -> Any:
    """With a number such as 1.10 as its text, which a filter matches as number and as name.

    exponents: false leaves those such as 1e-3 numbers, for a mapping that may be no filter.
    """
    if isinstance(value, dict):
        return {key: as_typed(item, exponents=exponents) for key, item in value.items()}
    if isinstance(value, list):
        return [as_typed(item, exponents=exponents) for item in value]
    is_text = isinstance(value, Spelled) and (exponents or "e" not in str(value).lower())
    return str(value) if is_text else value
