"""Fits pipelines on folds and windows and predicts the test trials: stacked, or one by one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from decodekit.core.estimators import Decoder, ScoringDecoder
from decodekit.core.evaluation.folds import Fold
from decodekit.core.fingerprint import digest
from decodekit.core.pipeline import Chain, Pipeline, Seeds
from decodekit.core.study import Study, Window
from decodekit.core.trials import CACHE_BYTES, plain_labels, trial_chunks
from decodekit.core.view import TrialView, as_float
from decodekit.errors import DecodekitError, listing
from decodekit.numerics.stack import Stack


@dataclass
class Fitted:
    """One window's fitted pipeline, for the tables that describe it."""

    chain: Chain
    decoder: Decoder | None  # None if it was fitted in a stack
    weights: np.ndarray | None = None  # features x classes
    training_scores: np.ndarray | None = None


@dataclass
class Outcome:
    """One fold's test trials, for W training windows, V test windows and P labelings."""

    predicted: np.ndarray  # W x V x P x m class positions
    scores: np.ndarray | None = None  # W x V x P x m x K
    angles: np.ndarray | None = None  # W x V x P x m
    fitted: list[Fitted | None] = field(default_factory=list)  # per window, if P is 1


@dataclass
class Fitter:
    """What stays the same while pipelines, windows, folds and labels vary."""

    study: Study
    repeat: int
    draw: int
    shared: dict
    calibration: np.ndarray | None = None
    test_windows: Sequence[Window] = ()  # none: each window is tested on itself
    keep_scores: bool = False
    keep_weights: bool = False

    def __post_init__(self) -> None:
        self.data = self.study.data(self.repeat)

    def outcomes(
        self,
        pipelines: list[Pipeline],
        windows: Sequence[Window],
        folds: Sequence[Fold],
        labelings: np.ndarray,
    ) -> Iterator[list[Outcome]]:
        """For each fold, each pipeline's outcome. Several pipelines are one's tuning candidates."""
        first = pipelines[0]
        if first.is_stacked and all(p.upstream == first.upstream for p in pipelines):
            yield from self._stacked(pipelines, windows, folds, labelings)
            return
        for fold in folds:
            yield [
                joined([self._one_window(pipeline, w, fold, labelings) for w in windows], axis=0)
                for pipeline in pipelines
            ]

    def _stacked(
        self,
        pipelines: list[Pipeline],
        windows: Sequence[Window],
        folds: Sequence[Fold],
        labelings: np.ndarray,
    ) -> Iterator[list[Outcome]]:
        X, chain = self._features(pipelines[0], windows)
        stack = Stack(X, [fold.train for fold in folds])
        tested = self._features(pipelines[0], self.test_windows)[0] if self.test_windows else X
        fits = [
            self._decoder(pipeline, folds[0]).fit_stack(stack, labelings, len(self.study.classes))
            for pipeline in pipelines
        ]
        # In step, so that the candidates share each fold's products.
        for fold, *readouts in zip(folds, *fits, strict=True):
            X_test = tested.take(fold.test, axis=1)
            if self.test_windows:
                X_test = X_test.reshape(1, -1, X_test.shape[2])
            X_train = X.take(fold.train, axis=1) if self.keep_weights else None
            yield [
                self._read(readout, X_test, len(fold.test), chain, X_train) for readout in readouts
            ]

    def _features(self, pipeline: Pipeline, windows: Sequence[Window]) -> tuple[np.ndarray, Chain]:
        """W x trials x features, after the stages that need no fitting."""
        assert pipeline.decoder
        X = _cut(self.data, windows)
        chain, trials = pipeline.fit_upstream(
            X.reshape(-1, *X.shape[2:]), None, self.study.info(windows[0]), Seeds(self.study.seed)
        )
        return pipeline.decoder.example.features(
            trials.reshape(*X.shape[:2], *trials.shape[1:])
        ), chain

    def _read(
        self, readout: Any, X_test: np.ndarray, m: int, chain: Chain, X_train: np.ndarray | None
    ) -> Outcome:
        scores = readout.decide(X_test)
        scores = scores.reshape(len(scores), -1, m, *scores.shape[2:])
        outcome = Outcome(best_classes(scores).swapaxes(2, 3))
        outcome.scores = scores.swapaxes(2, 3) if self.keep_scores else None
        outcome.fitted = [Fitted(chain, None) if chain.stages else None] * len(scores)
        if X_train is not None and hasattr(readout, "weights"):
            weights = readout.weights[:, :, 0].astype(X_train.dtype)
            outcome.fitted = [
                Fitted(chain, None, w, X @ w) for w, X in zip(weights, X_train, strict=True)
            ]
        return outcome

    def _one_window(
        self, pipeline: Pipeline, window: Window, fold: Fold, labelings: np.ndarray
    ) -> Outcome:
        if len(labelings) > 1 and not pipeline.stacks_labelings:
            parts = [self._one_window(pipeline, window, fold, one[None]) for one in labelings]
            return joined(parts, axis=2)
        y = self.study.classes[labelings[0]]
        chain, X_train = self._upstream(pipeline, window, fold, y)
        tested = [
            chain.transform(self._view(w, fold.test), y[fold.test])[:]
            for w in self.test_windows or [window]
        ]
        X_test = np.concatenate(tested) if len(tested) > 1 else tested[0]
        decoder = self._decoder(pipeline, fold)
        if pipeline.has_stacked_decoder:
            features = decoder.features(X_train[:])[None]
            stack = Stack(features, [np.arange(len(fold.train))])
            readout = next(
                decoder.fit_stack(stack, labelings[:, fold.train], len(self.study.classes))
            )
            X_test, kept = decoder.features(X_test)[None], features if self.keep_weights else None
            return self._read(readout, X_test, len(fold.test), chain, kept)
        decoder.fit(X_train, y[fold.train], chain.info)
        return self._predict(decoder, X_test, len(fold.test), chain, X_train)

    def _upstream(
        self, pipeline: Pipeline, window: Window, fold: Fold, y: np.ndarray
    ) -> tuple[Chain, Any]:
        rows = fold.train if self.calibration is None else self.calibration
        seeds = self._seeds(fold if self.calibration is None else None)
        site = window, digest(rows, y[rows] if pipeline.upstream_uses_labels else None)
        chain, X = pipeline.fit_upstream(
            self._view(window, rows),
            y[rows],
            self.study.info(window, rows),
            seeds,
            self.shared.setdefault(site, {}) if pipeline.first_fitted else None,
        )
        if self.calibration is None:
            return chain, X
        chain = chain.for_groups(self.study.info(window, fold.train).groups)
        return chain, chain.transform_training(self._view(window, fold.train), y[fold.train])

    def _predict(self, decoder: Any, X_test: Any, m: int, chain: Chain, X_train: Any) -> Outcome:
        shape, classes = (1, -1, 1, m), self.study.classes
        known = np.searchsorted(classes, decoder.classes_)
        outcome = Outcome(np.empty(0), fitted=[Fitted(chain, decoder)])
        if self.keep_scores and isinstance(decoder, ScoringDecoder):
            scores = np.full((len(X_test), len(classes)), -np.inf)
            scores[:, known] = decoder.class_scores(X_test)
            outcome.scores = scores.reshape(*shape, len(classes))
        if self.keep_scores and hasattr(decoder, "predict_angle"):
            outcome.angles = decoder.predict_angle(X_test).reshape(shape)
        outcome.predicted = _positions(decoder.predict(X_test), classes, len(X_test)).reshape(shape)
        if self.keep_weights and np.shape(getattr(decoder, "coef_", ()))[:1] == (len(classes),):
            X, weights = X_train[:], decoder.coef_.reshape(len(classes), -1).T
            X = X.sum(axis=2) if len(weights) == X.shape[1] else X.reshape(len(X), -1)
            if len(weights) == X.shape[1] and isinstance(decoder, ScoringDecoder):
                outcome.fitted = [Fitted(chain, decoder, weights, X @ weights)]
        return outcome

    def _view(self, window: Window, rows: np.ndarray) -> TrialView:
        return TrialView(self.data[:, :, slice(*window)], rows)

    def _seeds(self, fold: Fold | None) -> Seeds:
        return Seeds(self.study.seed, self.draw, self.repeat, fold.index if fold else 0)

    def _decoder(self, pipeline: Pipeline, fold: Fold) -> Any:
        assert pipeline.decoder
        return pipeline.decoder.build(self._seeds(fold).of(pipeline.decoder))


def joined(parts: list[Outcome], axis: int) -> Outcome:
    """Outcomes side by side along windows (axis 0) or labelings (axis 2)."""
    if len(parts) == 1:
        return parts[0]
    arrays = ([getattr(part, name) for part in parts] for name in ("predicted", "scores", "angles"))
    fitted = [one for part in parts for one in part.fitted] if axis == 0 else []
    together = [None if a[0] is None else np.concatenate(a, axis=axis) for a in arrays]
    return Outcome(*together, fitted)  # type: ignore[arg-type, call-arg]


def _cut(data: np.ndarray, windows: Sequence[Window]) -> np.ndarray:
    """Equally wide windows as W x trials x channels x bins, in floats."""
    starts, width = np.array([start for start, _ in windows]), windows[0][1] - windows[0][0]
    if len(windows) == 1:
        return as_float(data[None, :, :, slice(*windows[0])])
    every = sliding_window_view(data, width, axis=2).transpose(2, 0, 1, 3)
    X = np.empty((len(starts), *every.shape[1:]), np.result_type(data.dtype, np.float32))
    # A few trials at a time stay in the cache while all of their windows are copied.
    for chunk in trial_chunks(data, CACHE_BYTES):
        X[:, chunk] = every[starts, chunk]
    return X


def best_classes(scores: np.ndarray) -> np.ndarray:
    if np.isnan(scores.max()):
        raise FloatingPointError("the decoder's scores hold NaN")
    if scores.shape[-1] == 2:  # many times faster than argmax over so short an axis
        return (scores[..., 1] > scores[..., 0]).astype(np.int16)
    return scores.argmax(axis=-1).astype(np.int16)


def _positions(predicted: Any, classes: np.ndarray, n_trials: int) -> np.ndarray:
    predicted = plain_labels(predicted)
    if predicted.shape != (n_trials,) or not np.isin(predicted, classes).all():
        raise DecodekitError(
            f"`predict` must return one of the labels ({listing(classes)}) for each of {n_trials} "
            f"trials, but returned shape {predicted.shape}: {listing(np.unique(predicted))}"
        )
    return np.searchsorted(classes, predicted).astype(np.int16)
