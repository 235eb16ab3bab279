"""Logistic regression."""

from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat

from decodekit import LikelihoodDecoder, LinearDecoder, LinearReadout, Size, Stack, plugin
from decodekit.plugins._numerics.design import Design, Downdated, transposed
from decodekit.plugins._numerics.hinge import inverse_cholesky
from decodekit.plugins._numerics.logistic import Features, Loss, fit_logistic
from decodekit.plugins._numerics.stack import Designs, unscaled_readout

# Folds and labelings are solved together up to about this many classes in all.
COLUMNS = 128
# Windows are solved together up to about this many values, which then stay in the cache.
BATCH_ENTRIES = 2**20


@plugin
class Logistic(LinearDecoder, LikelihoodDecoder):
    """Multinomial logistic regression on standardised features, with an L2 penalty.

    C: The inverse of the penalty, as in scikit-learn. Smaller values regularise more.
    """

    C: PositiveFloat = 1.0

    def gram_memory(self, size: Size) -> int:
        """Only wide input is solved through the trials' kernel, in double precision."""
        return 10 * size.gram_bytes * (size.features > 2 * size.trials)

    def fit_stack(
        self, stack: Stack, labelings: np.ndarray, n_classes: int
    ) -> Iterator[LinearReadout]:
        _, n_trials, n_features = stack.X.shape
        columns = len(labelings) * n_classes
        # Forming a kernel matrix costs as much as some tens of steps for a few columns.
        in_span = n_features > 2 * n_trials and 64 * columns > n_trials
        together = 1 if in_span else max(1, COLUMNS // columns)
        for start in range(0, len(stack.trains), together):
            folds = range(len(stack.trains))[start : start + together]
            if len(folds) > 2:
                designs = [
                    Downdated(Designs.of(stack).totals, stack.trains[fold]) for fold in folds
                ]
                if all(design.is_accurate for design in designs):
                    yield from self._fit_together(designs, labelings, n_classes)
                    continue
            for fold in folds:
                yield self._fit_fold(Designs.of(stack)[fold], labelings, n_classes, in_span)

    def _fit_together(
        self, designs: list[Downdated], labelings: np.ndarray, n_classes: int
    ) -> Iterator[LinearReadout]:
        codes = np.full((len(designs), *labelings.shape), -1)
        for own, design in zip(codes, designs, strict=True):
            own[:, design.train] = labelings[:, design.train]
        scaling = np.stack([(design.centre, design.gain) for design in designs], axis=2)
        centre, gain = scaling.repeat(len(labelings), axis=2)[..., None, :]
        features = Features(designs[0].totals.U, centre, gain, _constant(designs[0]))
        solved = self._solve(features, np.concatenate(codes), n_classes)
        for design, own in zip(designs, np.split(solved, len(designs), axis=1), strict=True):
            yield unscaled_readout(design, np.moveaxis(own[..., :-1], 3, 1), own[..., -1])

    def _fit_fold(
        self, design: Design, labelings: np.ndarray, n_classes: int, in_span: bool
    ) -> LinearReadout:
        if in_span:  # the weights lie in the span of the trials: work in an orthonormal basis of it
            basis = transposed(inverse_cholesky(_definite(design.kernel)))
            U = (design.kernel @ basis).astype(design.dtype)
        else:
            U = design.Z
        one = np.ones_like(U[:, :1, None])
        features = Features(U, 0 * one, one, _constant(design))
        codes, size = labelings[:, design.train], max(1, COLUMNS // n_classes)
        groups = np.split(codes, range(size, len(codes), size))
        solved = np.hstack([self._solve(features, group, n_classes) for group in groups])
        weights = np.moveaxis(solved[..., :-1], 3, 1)
        if in_span:
            duals = basis @ weights.reshape(*weights.shape[:2], -1)
            duals -= duals.mean(axis=1, keepdims=True)
            weights = design.transposed_times(duals.astype(design.dtype))
            weights = weights.reshape(*weights.shape[:2], len(labelings), n_classes)
        return unscaled_readout(design, weights, solved[..., -1])

    def _solve(self, features: Features, codes: np.ndarray, n_classes: int) -> np.ndarray:
        """W x N x K x (d + 1), the offset last."""
        loss = Loss(codes, n_classes, features.U.dtype)
        n_windows, n_trials, n_features = features.U.shape
        state = 8 * loss.targets[..., 0].size * (n_trials + n_features)
        size = 1 + BATCH_ENTRIES // (state + n_trials * n_features)
        batches = (features.of(slice(start, start + size)) for start in range(0, n_windows, size))
        solved = np.concatenate([fit_logistic(batch, loss, self.C) for batch in batches])
        if loss.is_binary:
            solved = np.concatenate([-solved / 2, solved / 2], axis=2)
        solved[:, loss.counts == 0, -1] = -np.inf
        return solved


def _constant(design: Design) -> float:
    """The size of the standardised trials along a typical direction that they span."""
    return max(1, design.mean.shape[1] / len(design.train)) ** 0.5


def _definite(kernel: np.ndarray) -> np.ndarray:
    """The kernel matrices in double precision, with just enough added to outweigh rounding."""
    rounding = 4 * np.finfo(kernel.dtype).eps * np.einsum("wmm->w", kernel).clip(min=1)
    return kernel + rounding[:, None, None] * np.eye(kernel.shape[1])
