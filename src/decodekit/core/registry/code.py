"""Fingerprints of the code behind a plugin, so that an edit never resumes older results."""

import re
import sys
import time
import uuid
from collections.abc import Collection
from functools import cache
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from pathlib import Path

from decodekit.core.basics.fingerprint import digest
from decodekit.core.registry.discovery import Plugin, installed

# From a top-level module's name to a hash of its files, or to its version if it is a library.
Code = dict[str, str]

LIBRARIES = {"numpy": "numpy", "scipy": "scipy", "sklearn": "scikit-learn", "torch": "torch"}
CODE_SUFFIXES = (".py", ".so", ".pyd")
_IMPORT = re.compile(rb"(?:^|[;:])[ \t]*(?:from +(\w+)[\w.]* +import|import +([\w., ]+))", re.M)
library_version = cache(version)


class Codebase:
    """The code as it is on disk now. Each module is read once, however many plugins use it."""

    def __init__(self) -> None:
        self._modules: dict[str, tuple[str, set[str]]] = {}

    def behind(self, plugins: Collection[Plugin]) -> Code:
        """decodekit, the plugins' packages, and whatever those import."""
        code = {module: library_version(name) for module, name in LIBRARIES.items()}
        code |= self.of_packages(plugins)
        for plugin in plugins:
            waiting = {plugin.load().__module__.partition(".")[0], *self._modules[plugin.module][1]}
            while waiting := waiting - code.keys() - sys.stdlib_module_names:
                name = waiting.pop()
                code[name], imports = self._read(name, plugin, is_library=_is_installed(name))
                waiting |= imports
        return {name: mark for name, mark in sorted(code.items()) if mark}

    def of_packages(self, plugins: Collection[Plugin]) -> Code:
        """decodekit and the plugins' own packages, which are read however they were installed."""
        return {
            plugin.module: self._read(plugin.module, plugin, is_library=False)[0]
            for plugin in [installed().built_in, *plugins]
        }

    def _read(self, name: str, plugin: Plugin, *, is_library: bool) -> tuple[str, set[str]]:
        """A module's mark, and the modules that it imports."""
        if name not in self._modules:
            releases = _distributions().get(name) if is_library else None
            self._modules[name] = (
                (library_version(releases[0]), set()) if releases else _scan(name, plugin)
            )
        return self._modules[name]


def changed(old: Code, new: Code) -> list[str]:
    """The modules that both use, and that differ."""
    return [name for name in new if old.get(name, new[name]) != new[name]]


def _scan(name: str, plugin: Plugin) -> tuple[str, set[str]]:
    files = sorted(file for root in _roots(name) for file in _code_files(root))
    if not files:
        return "", set()
    # Without carriage returns, so that a checkout on Windows matches one elsewhere.
    contents = [file.read_bytes().replace(b"\r\n", b"\n") for file in files]
    mark = digest(
        *(part for f, text in zip(files, contents, strict=True) for part in (f.name, text))
    )
    if any(plugin.imported_at < file.stat().st_mtime_ns <= time.time_ns() for file in files):
        # This process may still run what the files held before, so it matches no other run.
        mark = f"edited after import {uuid.uuid4().hex}"
    return mark, set() if name == installed().built_in.module else _imports(b"\n".join(contents))


def _imports(source: bytes) -> set[str]:
    listed = b",".join(first or second for first, second in _IMPORT.findall(source)).decode()
    return set(re.findall(r"(?:^|,) *(\w+)", listed))


def _roots(name: str) -> list[Path]:
    """A package's folders, or a module's file. Nothing is imported to find them."""
    try:
        spec = find_spec(name)
    except ValueError:  # a module that was made in memory
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or filter(None, [spec.origin])
    return [Path(place) for place in places]


def _code_files(root: Path) -> list[Path]:
    found = root.rglob("*") if root.is_dir() else [root]
    return [file for file in found if file.suffix in CODE_SUFFIXES and file.is_file()]


def _is_installed(name: str) -> bool:
    """As opposed to an editable install, or a file on the path."""
    return any({"site-packages", "dist-packages"} & set(root.parts) for root in _roots(name))


_distributions = cache(packages_distributions)
