"""One entry of a spec: a plugin with validated parameters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from inspect import Parameter
from itertools import product
from math import isfinite
from typing import Any

from sklearn.base import BaseEstimator, RegressorMixin, clone, is_regressor

from decodekit.core.basics.fingerprint import canonical, digest
from decodekit.core.basics.parameters import signature, validated
from decodekit.core.data.info import TargetKind
from decodekit.core.registry.discovery import Plugin, installed
from decodekit.core.registry.document import Location
from decodekit.core.registry.expansion import Varied, alternatives
from decodekit.core.stages.adapters import (
    ClassifierAdapter,
    RegressorAdapter,
    SelectorAdapter,
    TransformerAdapter,
)
from decodekit.core.stages.decoders import Decoder
from decodekit.core.stages.metric import Metric
from decodekit.core.stages.regressors import Regressor
from decodekit.core.stages.series import SeriesDecoder
from decodekit.core.stages.transformers import Denoiser, Selector
from decodekit.core.stages.windowed import Windowed
from decodekit.errors import DecodekitError, unknown

STAGES = ("selector", "denoiser", "decoder")
FACTORY = "<factory>"  # how a dataclass shows a default that it makes anew
SEEDS = ("seed", "random_state")  # parameters that the run sets


@dataclass(frozen=True, eq=False)
class Choice:
    plugin: Plugin
    cls: type
    label: str
    params: dict[str, Any]
    tuned: dict[str, list] = field(default_factory=dict)
    varied: Varied = field(default_factory=dict)
    location: Location = ()
    target: TargetKind = "classes"  # of a decoder: what it is to decode
    estimator: Any = None  # an unfitted object to copy, in place of calling the class

    @classmethod
    def of(cls, kind: str, name: str, given: dict[str, Any], also: Sequence[str] = ()) -> "Choice":
        """Look the plugin up and validate `given`, which may hold `{tune: [...]}` values.

        `also` lists the entry's other keys, which a misspelt key may have been meant as.
        """
        plugin = installed().find(kind, name)
        target = plugin.load()
        if odd := [key for key in given if key not in signature(target)]:
            raise DecodekitError(unknown("key", odd[0], [*signature(target), *also]), key=odd[0])
        given = {k: v for k, v in given.items() if not _stands_for_default(target, k, v)}
        tuned = _tuned(given)
        if tuned and kind not in STAGES:
            raise DecodekitError(
                "only a selector, denoiser or decoder can be tuned; use `each` here",
                key=next(iter(tuned)),
            )
        first = given | {key: options[0] for key, options in tuned.items()}
        checked = {
            key: [validated(target, first | {key: option})[key] for option in options]
            for key, options in tuned.items()
        }
        return cls(plugin, target, name, validated(target, first), checked)

    @classmethod
    def of_estimator(cls, kind: str, estimator: Any, given: dict[str, Any]) -> "Choice":
        """Of an object. `given` changes its parameters, those of its parts too, as `set_params`."""
        known = estimator.get_params()
        if odd := [key for key in given if key not in known]:
            raise DecodekitError(unknown("key", odd[0], known), key=odd[0])
        if not hasattr(estimator, needed := "predict" if kind == "decoder" else "transform"):
            raise DecodekitError(f"{type(estimator).__name__} has no `{needed}`, so is no {kind}")
        plugin, tuned = installed().stand_in(kind, type(estimator)), _tuned(given)
        first = given | {key: options[0] for key, options in tuned.items()}
        return cls(plugin, type(estimator), plugin.name, first, tuned, estimator=clone(estimator))

    def parameters(self, seed: int | None = None) -> dict[str, Any]:
        """The constructor's arguments. `seed` applies unless the spec gave one."""
        if self.estimator is not None:
            unset = (name for name, value in self.estimator.get_params().items() if value is None)
            return {name: seed for name in unset if name.endswith("random_state")} | self.params
        seed_name = "seed" if self.plugin.kind == "dataset" else "random_state"
        takes_seed = seed is not None and seed_name in signature(self.cls)
        return ({seed_name: seed} if takes_seed else {}) | self.params

    def build(self, seed: int | None = None) -> Any:
        """A new, unfitted instance."""
        make = self.cls if self.estimator is None else clone(self.estimator).set_params
        instance = _adapted(self.plugin, make(**self.parameters(seed)))
        return instance if self.target == "classes" else _for_numbers(instance, self.target)

    @cached_property
    def example(self) -> Any:
        """An instance to ask for tags and checks. It is never fitted."""
        return self.build()

    def for_target(self, target: TargetKind) -> "Choice":
        """The same one each time, since rows are compared by the choices that they share."""
        return self._by_target.setdefault(target, replace(self, target=target))

    @cached_property
    def _by_target(self) -> dict[str, "Choice"]:
        return {}

    def candidates(self) -> Iterator["Choice"]:
        """One untuned choice for each combination of the tuned values."""
        for values in product(*self.tuned.values()):
            params = self.params | dict(zip(self.tuned, values, strict=True))
            yield replace(self, params=params, tuned={}) if self.tuned else self

    def resolved(self) -> dict[str, Any]:
        """The entry with every default written out."""
        defaults = {
            name: parameter.default
            for name, parameter in signature(self.cls).items()
            if name not in SEEDS and repr(parameter.default) != FACTORY
        }
        if self.estimator is not None:
            defaults = self.estimator.get_params(deep=False)
        tuned = {key: {"tune": options} for key, options in self.tuned.items()}
        return {"type": self.plugin.name} | defaults | self.params | tuned

    @cached_property
    def identity(self) -> str:
        """Equal for two choices that compute the same."""
        return canonical([self.plugin.package, self.plugin.version, self.resolved()]) + self._mark

    @cached_property
    def fit_identity(self) -> str:
        """Equal for two choices that can share a fit: a selector's ranking serves every k."""
        if self.plugin.kind != "selector" or isinstance(self.example, SelectorAdapter):
            return self.identity
        return canonical([self.plugin.full_name, self.resolved() | {"k": None}]) + self._mark

    @cached_property
    def _mark(self) -> str:
        """Of an object, whose printed form may leave out parts, or the code of a lambda."""
        if self.estimator is None:
            return ""
        import cloudpickle

        return digest(cloudpickle.dumps((self.estimator, self.params)))


def _tuned(given: dict[str, Any]) -> dict[str, list]:
    return {k: o for k, value in given.items() if (o := alternatives(value, "tune", (k,)))}


def _adapted(plugin: Plugin, instance: Any) -> Any:
    """`instance`, adapted if it is not built on the base class of its kind."""
    if plugin.kind == "decoder" and not isinstance(instance, Decoder | Regressor):
        regresses = isinstance(instance, RegressorMixin) or (
            isinstance(instance, BaseEstimator) and is_regressor(instance)  # a pipeline, say
        )
        return (RegressorAdapter if regresses else ClassifierAdapter)(instance)
    if plugin.kind == "denoiser" and not isinstance(instance, Denoiser):
        return TransformerAdapter(instance)
    if plugin.kind == "selector" and not isinstance(instance, Selector):
        if hasattr(instance, "get_support"):
            return SelectorAdapter(instance)
        raise DecodekitError(
            f"the selector {plugin.full_name} must subclass dk.Selector, or have `get_support`"
        )
    if plugin.kind == "metric" and not isinstance(instance, Metric):
        raise DecodekitError(f"the metric {plugin.full_name} must subclass dk.Metric")
    return instance


def _for_numbers(decoder: Any, target: TargetKind) -> Any:
    """Its regressor. A decoder that has none stays as it is, and the pipeline refuses it."""
    regressor = decoder.regressor(target) or decoder
    if target == "values" or isinstance(regressor, Decoder | SeriesDecoder):
        return regressor
    return Windowed(
        regressor, getattr(decoder, "history", None), getattr(decoder, "lookahead", 0.0)
    )


def is_plain(value: Any) -> bool:
    """Whether it is a number or text that JSON keeps as it is."""
    return isinstance(value, int | str) or (isinstance(value, float) and isfinite(value))


def _stands_for_default(cls: type, name: str, value: Any) -> bool:
    """Whether it is how `run.json` writes a default that JSON lacks, such as a function or inf."""
    default = signature(cls)[name].default
    if is_plain(default) or name in SEEDS or default is Parameter.empty:
        return False
    return canonical(value) == canonical(default)
