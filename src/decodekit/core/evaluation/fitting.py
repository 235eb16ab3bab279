"""Fits pipelines on folds and windows and predicts the test trials: stacked, or one by one.

Each fold gives a stack of predictions, W x V x P x m: training windows, test windows, labelings
and test trials.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from decodekit.core.basics.chunks import CACHE_BYTES, trial_chunks
from decodekit.core.basics.fingerprint import digest
from decodekit.core.data.prediction import Output, Prediction, side_by_side
from decodekit.core.data.recording import Bins
from decodekit.core.data.view import TrialView, as_float
from decodekit.core.evaluation.following import followed, posterior_excerpt
from decodekit.core.evaluation.pipeline import Chain, Pipeline, Seeds
from decodekit.core.evaluation.study import Study, Window
from decodekit.core.evaluation.turning import Turning
from decodekit.core.splitting.folds import Fold
from decodekit.core.stages.decoders import Decoder
from decodekit.core.stages.stack import Readout, Stack
from decodekit.errors import DecodekitError
from decodekit.numerics.runs import run_starts

MOST_BINS_FOR_STAGES = 20_000  # evenly spaced; neighbouring bins add little


@dataclass
class Fitted:
    """One window's fitted pipeline, for the tables that describe it."""

    chain: Chain
    decoder: Any  # None if it was fitted in a stack
    weights: np.ndarray | None = None  # features x classes
    training_scores: np.ndarray | None = None
    posterior: Callable[[], dict[str, np.ndarray]] | None = None  # makes an excerpt


@dataclass
class Fitter:
    """What stays the same while pipelines, windows, folds and labels vary."""

    study: Study
    data: np.ndarray  # the study's, as they are in this repeat
    seeds: Seeds
    shared: dict = field(default_factory=dict)
    calibration: np.ndarray | None = None
    test_windows: Sequence[Window] = ()  # none: each window is tested on itself
    outputs: frozenset[Output] = frozenset()  # to keep, where the decoder gives them
    keeps_weights: bool = False
    on_fit: Callable[[Fold, Window, Fitted], None] = lambda *_: None
    turning: Turning | None = None  # its draws take the place of test windows

    def predictions(
        self,
        pipelines: list[Pipeline],
        windows: Sequence[Window],
        folds: Sequence[Fold],
        labelings: np.ndarray,
    ) -> Iterator[list[Prediction]]:
        """For each fold, each pipeline's. Several pipelines are one's tuning candidates."""
        first = pipelines[0]
        if first.is_stacked and all(p.upstream == first.upstream for p in pipelines):
            yield from self._stacked(pipelines, windows, folds, labelings)
            return
        for fold in folds:
            yield [
                side_by_side(
                    [self._one_window(pipeline, w, fold, labelings) for w in windows], axis=0
                )
                for pipeline in pipelines
            ]

    def _stacked(
        self,
        pipelines: list[Pipeline],
        windows: Sequence[Window],
        folds: Sequence[Fold],
        labelings: np.ndarray,
    ) -> Iterator[list[Prediction]]:
        X, chain = self._features(pipelines[0], windows)
        stack = Stack(X, [fold.train for fold in folds])
        tested = self._features(pipelines[0], self.test_windows)[0] if self.test_windows else X
        decoders = [self._decoder(pipeline, folds[0]) for pipeline in pipelines]
        fits = [one.readouts(stack, labelings, self.study.target) for one in decoders]
        # In step, so that the candidates share each fold's products.
        for fold, *readouts in zip(folds, *fits, strict=True):
            X_test = tested.take(fold.test, axis=1)
            if self.test_windows:
                X_test = X_test.reshape(1, -1, X_test.shape[2])
            X_train = X.take(fold.train, axis=1) if self.keeps_weights else None
            self._show_stack(decoders[0], readouts[0], fold, windows, chain, X_train)
            versions = partial(self._versions, X_test, partial(X.take, axis=1), fold, chain)
            yield [
                side_by_side(
                    [self._read(decoder, readout, one, fold) for one in versions()], axis=1
                )
                for decoder, readout in zip(decoders, readouts, strict=True)
            ]

    def _versions(
        self, X_test: np.ndarray, read: Callable, fold: Fold, chain: Chain
    ) -> Iterable[np.ndarray]:
        """The test trials, W x trials x ..., or in their place the pieces of the geometric null."""
        if not self.turning:
            return [X_test]
        return self.turning.tested(read, fold.test, chain.info.n_channels)

    def _features(self, pipeline: Pipeline, windows: Sequence[Window]) -> tuple[np.ndarray, Chain]:
        """W x trials x features, after the stages that need no fitting."""
        assert pipeline.decoder
        X = _cut(self.data, windows)
        chain, trials = pipeline.fit_upstream(
            X.reshape(-1, *X.shape[2:]), None, self.study.info(windows[0]), Seeds(self.study.seed)
        )
        by_window = trials.reshape(*X.shape[:2], *trials.shape[1:])
        return pipeline.decoder.example.features(by_window), chain

    def _read(
        self, decoder: Decoder, readout: Readout, X_test: np.ndarray, fold: Fold
    ) -> Prediction:
        scores = readout.decide(X_test)
        scores = scores.reshape(len(scores), -1, len(fold.test), *scores.shape[2:])
        return Prediction(
            self.study.target.decide(scores).swapaxes(2, 3),
            scores.swapaxes(2, 3) if "scores" in self.outputs else None,
            is_likelihood=decoder.is_likelihood,
            is_continuous=self.study.target.is_continuous,
            classes=self.study.target.classes,
        )

    def _show_stack(
        self,
        decoder: Decoder,
        readout: Any,
        fold: Fold,
        windows: Sequence[Window],
        chain: Chain,
        X_train: Any,
    ) -> None:
        if self.keeps_weights and decoder.is_linear:
            weights = readout.weights[:, :, 0].astype(X_train.dtype)
            for window, own, X in zip(windows, weights, X_train, strict=True):
                self.on_fit(fold, window, Fitted(chain, None, own, X @ own))
        elif chain.stages:
            for window in windows:
                self.on_fit(fold, window, Fitted(chain, None))

    def _one_window(
        self, pipeline: Pipeline, window: Window, fold: Fold, labelings: np.ndarray
    ) -> Prediction:
        if isinstance(self.study.trials, Bins):
            return self._over_time(pipeline, fold, labelings, self.study.trials)
        if len(labelings) > 1 and not pipeline.stacks_labelings:
            parts = [self._one_window(pipeline, window, fold, one[None]) for one in labelings]
            return side_by_side(parts, axis=2)
        y = self.study.target.decode(labelings[0])
        chain, X_train = self.upstream(pipeline, window, fold, y)

        def passed(rows: np.ndarray, bins: Window = window) -> np.ndarray:
            return chain.transform(self._view(bins, rows), y[rows])[:][None]

        tested = [passed(fold.test, w) for w in self.test_windows or [window]]
        X_test = np.concatenate(tested, axis=1) if len(tested) > 1 else tested[0]
        versions = self._versions(X_test, passed, fold, chain)
        decoder = self._decoder(pipeline, fold)
        if pipeline.has_stacked_decoder:
            features = decoder.features(X_train[:])[None]
            stack = Stack(features, [np.arange(len(fold.train))])
            readout = next(decoder.readouts(stack, labelings[:, fold.train], self.study.target))
            self._show_stack(decoder, readout, fold, [window], chain, features)
            parts = [
                self._read(decoder, readout, decoder.features(X[0])[None], fold) for X in versions
            ]
            return side_by_side(parts, axis=1)
        decoder.fit(X_train, y[fold.train], chain.info)
        self.on_fit(fold, window, Fitted(chain, decoder, *self._weights(decoder, X_train)))
        if self.turning and chain.info.signed is False:  # the decoder may take roots or logarithms
            versions = (X.clip(min=0) for X in versions)
        return side_by_side(
            [self._predict(decoder, X[0], len(fold.test)) for X in versions], axis=1
        )

    def _over_time(
        self, pipeline: Pipeline, fold: Fold, labelings: np.ndarray, bins: Bins
    ) -> Prediction:
        shared: dict = {}
        estimates = []
        for y in labelings:
            shared = {} if pipeline.upstream_uses_labels else shared
            chain, decoder, X = self.fit_series(pipeline, fold, y, shared)
            excerpt = partial(posterior_excerpt, decoder, X, bins, fold.test)
            fitted = Fitted(chain, decoder, posterior=excerpt if decoder.gives_posteriors else None)
            self.on_fit(fold, self.study.whole, fitted)
            estimate = followed(decoder, X, bins, fold.test)
            estimates.append(self.study.target.encode(estimate, len(fold.test)))
        return Prediction(np.array(estimates)[None, None], is_continuous=True)

    def fit_series(
        self, pipeline: Pipeline, fold: Fold, y: np.ndarray, shared: dict
    ) -> tuple[Chain, Any, Any]:
        """The fitted stages and decoder, and the decoder's input for the whole recording.

        The decoder gets the targets of the training bins alone.
        """
        if "input" not in shared:
            chain, _ = self.upstream(pipeline, self.study.whole, fold, y)
            everything = self._view(self.study.whole, np.arange(len(y)))
            shared["input"] = chain, chain.transform(everything)
        (chain, X), known = shared["input"], np.full(y.shape, np.nan)
        known[fold.train] = y[fold.train]
        # A test stretch is a break, so that its activity is no training bin's history either.
        is_tested = np.isin(np.arange(len(y)), fold.test) & np.isnan(known[:, 0])
        info = replace(chain.info, starts=np.union1d(chain.info.starts, run_starts(is_tested)))
        return chain, self._decoder(pipeline, fold).fit(X, known, info, shared=shared), X

    def upstream(
        self, pipeline: Pipeline, window: Window, fold: Fold, y: np.ndarray
    ) -> tuple[Chain, Any]:
        """The fitted stages before the decoder, and the trials to train that on."""
        rows, seeds = fold.train, replace(self.seeds, fold=fold.index)
        if self.calibration is not None:
            rows, seeds = self.calibration, self.seeds
        if isinstance(self.study.trials, Bins):
            rows = rows[:: -(-len(rows) // MOST_BINS_FOR_STAGES)]
        labels = self.study.target.for_stages(y[rows]) if pipeline.upstream else None
        site = window, digest(rows, labels if pipeline.upstream_uses_labels else None)
        chain, X = pipeline.fit_upstream(
            self._view(window, rows),
            labels,
            self.study.info(window, rows),
            seeds,
            self.shared.setdefault(site, {}) if pipeline.first_fitted else None,
        )
        if self.calibration is None:
            return chain, X
        chain = chain.for_groups(self.study.info(window, fold.train).groups)
        return chain, chain.transform_training(self._view(window, fold.train), y[fold.train])

    def _predict(self, decoder: Any, X: Any, m: int) -> Prediction:
        """Of a decoder that was fitted alone, and may not have seen every class."""
        target, kept = self.study.target, self.outputs & decoder.given_outputs
        if target.is_continuous:
            values = target.encode(decoder.predict(X), len(X))
            return Prediction(values.reshape(1, -1, 1, m, values.shape[1]), is_continuous=True)
        known = Prediction(
            np.zeros(len(X), int), is_likelihood=decoder.is_likelihood, classes=decoder.classes_
        )
        if "scores" in kept:
            known.scores = _by_class(decoder.class_scores(X), len(X), decoder)
        if "probabilities" in kept and not decoder.is_likelihood:
            known.probabilities = _by_class(decoder.predict_proba(X), len(X), decoder)
        if "angles" in kept:
            known.angles = decoder.predict_angle(X)
        flat = replace(target.completed(known), values=target.encode(decoder.predict(X), len(X)))
        shaped = {name: a.reshape(1, -1, 1, m, *a.shape[1:]) for name, a in flat.arrays.items()}
        return replace(flat, **shaped)

    def _weights(self, decoder: Decoder, X_train: Any) -> tuple:
        """A linear decoder's weights and its scores of the training trials, if they are wanted."""
        is_wanted = self.keeps_weights and decoder.is_linear
        if not is_wanted or len(decoder.classes_) < self.study.target.n_outputs:
            return ()
        X, weights = X_train[:], decoder.class_coef().T
        X = X.sum(axis=2) if len(weights) == X.shape[1] else X.reshape(len(X), -1)
        return weights, X @ weights

    def _view(self, window: Window, rows: np.ndarray) -> TrialView:
        return TrialView(self.data[:, :, slice(*window)], rows)

    def _decoder(self, pipeline: Pipeline, fold: Fold) -> Any:
        assert pipeline.decoder
        return pipeline.decoder.build(replace(self.seeds, fold=fold.index).of(pipeline.decoder))


def _by_class(values: Any, n_trials: int, decoder: Decoder) -> np.ndarray:
    values, shape = np.asarray(values, float), (n_trials, len(decoder.classes_))
    if values.shape != shape or np.isnan(values).any():
        raise DecodekitError(
            f"scores and probabilities must be trials x classes, {shape}, without NaN; the "
            f"decoder's have shape {values.shape} and {np.isnan(values).sum()} NaN"
        )
    return values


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
