"""Finds plugins through entry points, and imports one only when it is asked for."""

import os
import sys
import time
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from types import ModuleType
from weakref import WeakKeyDictionary

import pluggy

from decodekit.core.registry import hookspecs
from decodekit.errors import DecodekitError, listing, unknown

HOOKS = {
    "dataset": "decodekit_datasets",
    "selector": "decodekit_selectors",
    "denoiser": "decodekit_denoisers",
    "decoder": "decodekit_decoders",
    "analysis": "decodekit_analyses",
    "metric": "decodekit_metrics",
}
OWN_PACKAGE = "decodekit"
RESERVED = ("none", "type", "name", "each", "tune")
_imported_at: WeakKeyDictionary[ModuleType, int] = WeakKeyDictionary()


@dataclass(frozen=True)
class Plugin:
    """One registered name."""

    kind: str
    name: str
    package: str
    version: str
    target: type | str
    module: str = field(compare=False)  # the top-level module of its entry point
    imported_at: int = field(compare=False)  # when this process first saw that, in nanoseconds

    @property
    def full_name(self) -> str:
        return f"{self.package}:{self.name}"

    def load(self) -> type:
        """The plugin's class."""
        if self.name in RESERVED:
            raise DecodekitError(f"{self.package} registers the reserved name {self.name!r}")
        try:
            return resolve_name(self.target) if isinstance(self.target, str) else self.target
        except Exception as error:  # importing a stranger's module can raise anything
            raise DecodekitError(
                f"the {self.kind} {self.full_name} is broken: {type(error).__name__}: {error}"
            ) from error


@dataclass(eq=False)
class Registry:
    """All registered plugins, and the packages whose hooks failed."""

    plugins: list[Plugin] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)
    # By kind, the names that serve where a spec gives none. Only decodekit's own entry point says
    # which, so that installing a package changes no result.
    defaults: dict[str, list[str]] = field(default_factory=dict)

    def add(self, entry_point: EntryPoint) -> None:
        """Call one package's hooks. A failure is recorded, and affects no other package."""
        assert entry_point.dist is not None
        package, version = entry_point.dist.name, entry_point.dist.version
        manager = pluggy.PluginManager("decodekit")
        manager.add_hookspecs(hookspecs)
        try:
            manager.register(loaded := entry_point.load())
            manager.check_pending()
            module = entry_point.module.partition(".")[0]
            imported_at = _imported_at.setdefault(sys.modules[module], time.time_ns())
            found = [
                Plugin(kind, name, package, version, target, module, imported_at)
                for kind, hook in HOOKS.items()
                for targets in getattr(manager.hook, hook)()
                for name, target in targets.items()
            ]
        except Exception as error:
            self.broken[f"{package} ({entry_point.name})"] = f"{type(error).__name__}: {error}"
        else:
            self.plugins += [plugin for plugin in found if plugin not in self.plugins]
            if package == OWN_PACKAGE:
                self.defaults = loaded.DEFAULTS

    def of_kind(self, kind: str) -> list[Plugin]:
        return [plugin for plugin in self.plugins if plugin.kind == kind]

    def name_of(self, plugin: Plugin) -> str:
        """Its name, behind its package if another has the same."""
        namesakes = sum(other.name == plugin.name for other in self.of_kind(plugin.kind))
        return plugin.full_name if namesakes > 1 else plugin.name

    def default_names(self, kind: str) -> list[str]:
        """As a spec would have to write them."""
        own = {p.name: p for p in self.of_kind(kind) if p.package == OWN_PACKAGE}
        return [self.name_of(own[name]) for name in self.defaults[kind]]

    @property
    def built_in(self) -> Plugin:
        """Any plugin of decodekit's own, which stands for the package."""
        return next(plugin for plugin in self.plugins if plugin.package == OWN_PACKAGE)

    def stand_in(self, kind: str, cls: type) -> Plugin:
        """For a class that no package registers. Its code is found through the class."""
        package = cls.__module__.partition(".")[0]
        version = str(getattr(sys.modules.get(package), "__version__", "unversioned"))
        return replace(
            self.built_in,
            kind=kind,
            name=cls.__name__,
            package=package,
            version=version,
            target=cls,
        )

    def find(self, kind: str, name: str) -> Plugin:
        """The plugin called `name`, or `package:name`."""
        package, _, bare = name.rpartition(":")
        matches = [
            plugin
            for plugin in self.of_kind(kind)
            if plugin.name == bare and _normal(package) in ("", _normal(plugin.package))
        ]
        if len(matches) > 1:
            raise DecodekitError(
                f"several packages register the {kind} {name!r}; "
                f"write one of: {listing(plugin.full_name for plugin in matches)}"
            )
        if not matches:
            choices = sorted({p.full_name if package else p.name for p in self.of_kind(kind)})
            failures = "".join(f"\n{p} failed to load: {why}" for p, why in self.broken.items())
            raise DecodekitError(unknown(kind, name, choices) + failures, key="type")
        return matches[0]


def installed() -> Registry:
    """The plugins on `sys.path` now; a package installed since the last call is picked up."""
    return _discover(tuple((path, _modified(path)) for path in sys.path))


@lru_cache(maxsize=1)
def _discover(state_of_path: tuple) -> Registry:
    registry = Registry()
    for entry_point in entry_points(group="decodekit"):
        registry.add(entry_point)
    return registry


def _modified(path: str) -> int:
    return os.stat(path).st_mtime_ns if os.path.exists(path) else 0  # noqa: PTH110, PTH116


def _normal(package: str) -> str:
    return package.lower().replace("_", "-")


def suggested_decoder() -> str:
    """The line of a spec that messages and starter specs propose."""
    return f"decoder: {installed().default_names('decoder')[0]}"
