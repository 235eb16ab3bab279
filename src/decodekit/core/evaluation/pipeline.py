"""One row's stages, from selector to decoder, and how they are fitted in order."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, product
from typing import Any

import numpy as np

from decodekit.core.basics.seeds import Purpose, derived_seed
from decodekit.core.data.info import Info, TargetKind, feature_table
from decodekit.core.data.prediction import Output
from decodekit.core.data.size import Size
from decodekit.core.registry.choice import Choice
from decodekit.core.stages.regressors import Regressor
from decodekit.core.stages.series import Lookahead, SeriesDecoder
from decodekit.core.stages.stacked import Stacking
from decodekit.core.stages.transformers import Selector, Transformer
from decodekit.errors import DecodekitError, Unsuitable


class UnsuitableStage(Unsuitable):
    """Remembers which entry of the spec could not work."""

    def __init__(self, choice: Choice, reason: Exception) -> None:
        super().__init__(f"{choice.label}: {reason}")
        self.location = choice.location


@dataclass(frozen=True, eq=False)
class Pipeline:
    selector: Choice | None = None
    preprocess: tuple[Choice, ...] = ()
    denoiser: Choice | None = None
    decoder: Choice | None = None
    varied: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def upstream(self) -> list[Choice]:
        """The stages before the decoder."""
        return list(filter(None, [self.selector, *self.preprocess, self.denoiser]))

    @cached_property
    def choices(self) -> list[Choice]:
        return [*self.upstream, *filter(None, [self.decoder])]

    @cached_property
    def identity(self) -> str:
        return " > ".join(choice.identity for choice in self.choices)

    @cached_property
    def columns(self) -> dict[str, Any]:
        """What names this pipeline in the results."""
        named = {"selector": self.selector, "denoiser": self.denoiser, "decoder": self.decoder}
        return {kind: choice.label if choice else "none" for kind, choice in named.items()}

    @property
    def all_varied(self) -> dict[str, Any]:
        return self.varied | {k: v for choice in self.choices for k, v in choice.varied.items()}

    @property
    def is_tuned(self) -> bool:
        return any(choice.tuned for choice in self.choices)

    @property
    def draws(self) -> int:
        return self.selector.example.draws if self.selector else 1

    @property
    def upstream_uses_labels(self) -> bool:
        return any(choice.example.uses_labels for choice in self.upstream)

    @property
    def uses_test_labels(self) -> bool:
        stages = (option.example for choice in self.upstream for option in choice.candidates())
        return any(stage.uses_test_labels for stage in stages)

    @cached_property
    def first_fitted(self) -> Choice | None:
        """The first stage before the decoder that learns from the training trials."""
        for choice in self.upstream:
            if not choice.example.stateless or choice.example.has_own_fit_transform:
                return choice
        return None

    @cached_property
    def given_outputs(self) -> frozenset[Output]:
        """What the decoder gives besides values, whichever candidate is chosen."""
        assert self.decoder
        if self.decoder.target != "classes":
            return frozenset()
        if self.has_stacked_decoder and not self.decoder.example.is_likelihood:
            return frozenset(["scores"])  # which is all that a readout gives
        return frozenset.intersection(*(c.example.given_outputs for c in self.decoder.candidates()))

    @property
    def has_stacked_decoder(self) -> bool:
        return self.decoder is not None and isinstance(self.decoder.example, Stacking)

    @property
    def stacks_labelings(self) -> bool:
        """Whether one fit of the stages, and one stack of the decoder, serve many labelings."""
        return self.has_stacked_decoder and not self.upstream_uses_labels

    @property
    def is_stacked(self) -> bool:
        """Whether all windows and folds can be fitted as one stack."""
        tuned_upstream = any(choice.tuned for choice in self.upstream)
        return self.has_stacked_decoder and self.first_fitted is None and not tuned_upstream

    @property
    def is_threadsafe(self) -> bool:
        decoder: Any = self.decoder and self.decoder.example
        is_plain_series = isinstance(decoder, SeriesDecoder) and self.first_fitted is None
        return self.is_stacked or (is_plain_series and decoder.threadsafe)

    def for_target(self, target: TargetKind) -> "Pipeline":
        """With the decoder in its form for this kind of target."""
        if self.decoder is None or target == "classes":
            return self
        return replace(self, decoder=self.decoder.for_target(target))

    def candidates(self) -> list["Pipeline"]:
        """One untuned pipeline for each combination of the tuned values."""

        def options(choice: Choice | None) -> Iterator[Choice | None]:
            return choice.candidates() if choice else iter([None])

        chains = product(*(choice.candidates() for choice in self.preprocess))
        parts = options(self.selector), chains, options(self.denoiser), options(self.decoder)
        return [Pipeline(*combination) for combination in product(*parts)]

    def check(self, info: Info) -> Info:
        """Raise `Unsuitable` if a stage cannot take its input; return what the decoder gets."""
        for candidate in self.candidates() if self.is_tuned else [self]:
            passed = info
            for choice in candidate.choices:
                try:
                    if choice is candidate.decoder:
                        _check_target(choice, passed.target)
                    choice.example.check(passed)
                    if isinstance(choice.example, Transformer):
                        passed = choice.example.output_info(passed)
                except DecodekitError as error:
                    raise UnsuitableStage(choice, error) from error
        return passed

    def memory(self, size: Size, info: Info) -> int:
        """Bytes at the peak of fitting it: the most that one stage and its input take."""
        if self.is_tuned:
            return max(candidate.memory(size, info) for candidate in self.candidates())
        peak, is_view = 0, True
        for stage, given in self._sizes(size, info):
            is_view &= stage.reads_lazily
            peak = max(peak, stage.memory(given) + (0 if is_view else given.bytes))
        return peak

    def fitted_memory(self, size: Size, info: Info) -> int:
        """Bytes that the stages before the decoder hold once they are fitted."""
        sizes = islice(self._sizes(size, info), len(self.upstream))
        return sum(
            stage.fitted_memory(given) + given.bytes * stage.has_own_fit_transform
            for stage, given in sizes
        )

    def _sizes(self, size: Size, info: Info) -> Iterator[tuple[Any, Size]]:
        """Each stage, with the size of its input."""
        for choice in self.choices:
            yield choice.example, size
            if isinstance(choice.example, Transformer):
                info = choice.example.output_info(info)
                size = replace(size, channels=info.n_channels, bins=info.n_bins)

    def fit_upstream(
        self, X: Any, y: np.ndarray | None, info: Info, seeds: "Seeds", shared: dict | None = None
    ) -> tuple["Chain", Any]:
        """Fit the stages before the decoder; return them, and the trials to train a decoder on.

        `shared` holds stages that other rows fitted on the same trials, and receives these.
        """
        stages, history = [], ""
        shared = {} if shared is None else shared
        for choice in self.upstream:
            key = history + choice.fit_identity
            if key not in shared:
                shared[key] = _fitted(choice.build(seeds.of(choice)), X, y, info)
            stage, own_output = shared[key]
            if isinstance(stage, Selector) and stage.k != choice.example.k:
                stage = copy(stage)
                stage.k = choice.example.k
            X = _passed_on(stage, X, y) if own_output is None else own_output
            info = _true_to(stage.output_info(info), X.shape)
            stages.append(stage)
            history += choice.identity
        return Chain(stages, info), X


@dataclass(frozen=True)
class Seeds:
    """Seeds for one fit. They do not depend on the row, so adding a row changes no other."""

    seed: int
    draw: int = 0
    repeat: int = 0
    fold: int = 0

    def of(self, choice: Choice) -> int:
        if choice.plugin.kind == "selector":  # a random draw is one population in all folds
            return derived_seed(self.seed, self.draw)
        return derived_seed(self.seed, self.draw, self.repeat, self.fold, Purpose.STAGE)


@dataclass(frozen=True)
class Chain:
    """Fitted stages before the decoder, and the description of their output."""

    stages: list[Transformer]
    info: Info

    def for_groups(self, groups: np.ndarray | None) -> "Chain":
        """The same stages, ahead of a decoder that trains on other trials than they did."""
        return Chain(self.stages, replace(self.info, groups=groups))

    def transform(self, X: Any, y: np.ndarray | None = None) -> Any:
        """Pass test trials through. Only a control (`uses_test_labels`) is shown their labels."""
        for stage in self.stages:
            X = _passed_on(stage, X, y if stage.uses_test_labels else None)
        return X

    def transform_training(self, X: Any, y: np.ndarray) -> Any:
        """Pass through trials that the decoder is to be trained on."""
        for stage in self.stages:
            X = _passed_on(stage, X, y)
        return X


def _check_target(decoder: Choice, target: TargetKind) -> None:
    if isinstance(decoder.example, SeriesDecoder) and target != "series":
        raise Unsuitable("needs a `target` that is a series, with a value in every bin")
    if isinstance(decoder.example, Regressor) and target == "classes":
        raise Unsuitable("decodes numbers: give `target` in place of `label`")
    if not isinstance(decoder.example, Regressor) and target != "classes":
        raise Unsuitable("decodes classes, and the target is continuous")
    for key in ("history", "lookahead") if issubclass(decoder.cls, Lookahead) else ():
        if decoder.params.get(key) and target != "series":
            raise Unsuitable(f"`{key}` needs a `target` that is a series")


def _fitted(stage: Transformer, X: Any, y: np.ndarray | None, info: Info) -> tuple[Any, Any]:
    """The fitted stage, and its output for `X` if only its own `fit_transform` can give that."""
    if stage.has_own_fit_transform and not isinstance(stage, Selector):  # which serves every k
        return stage, stage.fit_transform(X, y, info)
    return stage.fit(X, y, info), None


def _passed_on(stage: Transformer, X: Any, y: np.ndarray | None) -> Any:
    X = stage.transform(X)
    return stage.resample(X, y) if y is not None else X


def _true_to(info: Info, shape: tuple[int, ...]) -> Info:
    """Forget what a stage's output shape contradicts, where it did not say so itself."""
    if info.n_channels != shape[1]:
        info = replace(info, channels=feature_table(shape[1]))
    if info.n_bins != shape[2]:
        info = replace(info, n_bins=shape[2], bin=None, times=None)
    return info
