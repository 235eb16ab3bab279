"""Support vector machines, one for each pair of classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from decodekit import (
    DecodekitError,
    History,
    Info,
    LinearReadout,
    Regressor,
    Size,
    Stack,
    StackedDecoder,
    plugin,
)
from decodekit.plugins._numerics.design import Design
from decodekit.plugins._numerics.kernels import Kernel
from decodekit.plugins._numerics.pairs import Pairs, contrasts, expand, votes
from decodekit.plugins._numerics.stack import Designs, unscaled_readout

# Labelings are fitted and read out in groups of about this many machines.
MACHINES_PER_GROUP = 1024
# The full kernel matrix is formed, and shared, while it is at most this many times the data's size.
KERNEL_SIZE_LIMIT = 4


@dataclass(frozen=True)
class KernelMargins:
    """Machines kept as sums over their training trials."""

    kernel: Kernel
    trials: np.ndarray  # W x m x d, standardised
    mean: np.ndarray  # W x d
    inverse_sd: np.ndarray  # W x d
    members: np.ndarray  # PQ x s
    duals: np.ndarray  # W x PQ x s
    offsets: np.ndarray  # W x P x Q

    def decide(self, X: np.ndarray) -> np.ndarray:
        Z = ((X - self.mean[:, None]) * self.inverse_sd[:, None]).astype(self.trials.dtype)
        sums = expand(self.members, self.duals, self.kernel(self.trials, Z))
        return sums.reshape(*Z.shape[:2], *self.offsets.shape[1:]) + self.offsets[:, None]


@dataclass(frozen=True)
class Duels:
    """For each group of labelings: the margins of all pairs, and which classes were trained."""

    groups: list[tuple[Any, np.ndarray]]

    def decide(self, X: np.ndarray) -> np.ndarray:
        scores = [votes(margins.decide(X), present) for margins, present in self.groups]
        return np.concatenate(scores, axis=2)


class LinearDuels(Duels):
    """Duels whose margins are `LinearReadout`s."""

    @property
    def weights(self) -> np.ndarray:
        """W x d x P x K: each class's mean weights against the others."""
        parts = [_per_class(margins.weights, present.shape[1]) for margins, present in self.groups]
        return np.concatenate(parts, axis=2)


def _per_class(of_pairs: np.ndarray, n_classes: int) -> np.ndarray:
    return of_pairs @ contrasts(n_classes) / n_classes


@plugin
class Svm(History, StackedDecoder):
    """Support vector machine on standardised features.

    It minimises the hinge loss for each pair of classes, and the pairs vote; their summed margins
    break ties. With the linear kernel, `coef_` holds each class's mean weights against the others.
    For a continuous target it is support vector regression.

    C: The cost of a margin violation, as in scikit-learn. Smaller values regularise more.
    kernel: `linear`; `polynomial` (or `poly`), (1 + gamma x.y)^degree; or `gaussian` (or `rbf`),
        exp(-gamma |x - y|^2).
    degree: The degree of the polynomial kernel.
    gamma: For nonlinear kernels: a number; `scale`, 1 / the number of features that vary; or
        `mean_distance`, 1 / the square of the mean distance between training trials.
    """

    citation = "Cortes and Vapnik (1995), Machine Learning 20:273"
    weight_copies = 1
    state_version = 2

    C: PositiveFloat = 1.0
    kernel: Literal["linear", "polynomial", "poly", "gaussian", "rbf"] = "linear"
    degree: PositiveInt = 3
    gamma: PositiveFloat | Literal["scale", "mean_distance"] = "scale"

    @property
    def is_linear(self) -> bool:  # type: ignore[override]
        return self.kernel == "linear"

    def check(self, info: Info) -> None:
        super().check(info)
        if self.kernel == "linear" and self.gamma != "scale":
            raise DecodekitError("gamma needs a `kernel` other than linear", key="gamma")

    def regressor(self, target: str) -> Regressor:
        from decodekit.plugins.decoders._svr import Svr

        self.check(Info())
        return Svr(C=self.C, kernel=self._shape, degree=self.degree, gamma=self.gamma)

    def gram_memory(self, size: Size) -> int:
        """The kernel of all trials, the matrices of one pair of classes, and all multipliers."""
        in_pair = 2 * size.trials // size.classes
        multipliers = 48 * size.windows * size.labelings * size.trials * (size.classes - 1)
        if self.kernel == "linear" and size.trials > KERNEL_SIZE_LIMIT * size.features:
            return multipliers + 48 * in_pair * min(in_pair, size.features)
        copies = 1 if self.kernel == "linear" else 3
        return multipliers + 4 * copies * size.windows * size.trials**2 + 32 * in_pair**2

    def fit_stack(self, stack: Stack, labelings: np.ndarray, n_classes: int) -> Iterator[Duels]:
        first, second = np.triu_indices(n_classes, 1)
        n_groups = min(len(labelings), 1 + len(labelings) * len(first) // MACHINES_PER_GROUP)
        for fold, train in enumerate(stack.trains):
            design = Designs.of(stack)[fold]
            kernel = self._kernel(design)
            is_kernel = not self.is_linear or len(train) <= KERNEL_SIZE_LIMIT * stack.X.shape[2]
            data = kernel.of_products(design.kernel) if is_kernel else design.Z
            # Many labelings of many classes take less room as multipliers than as weights.
            as_weights = self.is_linear and (len(labelings) - 1) * len(first) <= len(train)
            groups: list[tuple[LinearReadout | KernelMargins, np.ndarray]] = []
            for codes in np.array_split(labelings[:, train], n_groups):
                pairs = Pairs.between(codes, first, second)
                (duals,), (offsets,) = pairs.fit(data, [self.C], is_kernel=is_kernel)
                offsets = offsets.reshape(len(data), len(codes), -1)
                margins: LinearReadout | KernelMargins
                if as_weights:
                    weights = expand(pairs.members, duals, design.Z)
                    weights = weights.reshape(*weights.shape[:2], len(codes), -1)
                    margins = unscaled_readout(design, weights, offsets)
                else:
                    scaling = design.Z, design.mean, design.inverse_sd
                    margins = KernelMargins(kernel, *scaling, pairs.members, duals, offsets)
                groups.append((margins, (codes[:, :, None] == np.arange(n_classes)).any(axis=1)))
            yield LinearDuels(groups) if as_weights else Duels(groups)

    def fit(self, X: Any, y: Any, info: Any = None) -> Self:
        [(margins, _)] = self.fit_alone(X, y).groups
        self.machines_ = dict(vars(margins))
        if self.is_linear:
            self.set_coef(
                _per_class(margins.weights[0, :, 0], len(self.classes_)).T,
                _per_class(margins.offsets[0, 0], len(self.classes_)),
            )
        else:
            self.machines_["kernel"] = vars(margins.kernel)
        return self

    def class_scores(self, X: Any) -> np.ndarray:
        margins: LinearReadout | KernelMargins
        if "kernel" in self.machines_:
            state: dict[str, Any] = self.machines_ | {"kernel": Kernel(**self.machines_["kernel"])}
            margins = KernelMargins(**state)
        else:
            margins = LinearReadout(**self.machines_)
        features = self.features(X).astype(float)[None]
        return votes(margins.decide(features)[0, :, 0], np.ones(len(self.classes_), bool))

    @property
    def _shape(self) -> str:
        return {"poly": "polynomial", "rbf": "gaussian"}.get(self.kernel, self.kernel)

    def _kernel(self, design: Design) -> Kernel:
        return Kernel.fitted(design, self._shape, self.gamma, self.degree)
