"""The checks of a decoder's forms for continuous targets."""

import tempfile
from dataclasses import replace
from typing import Any

import numpy as np

from decodekit import api
from decodekit.core.data.recording import Recording
from decodekit.core.data.trials import Trials
from decodekit.core.model.kinds import load_model
from decodekit.core.registry.choice import Choice
from decodekit.core.stages.regressors import Regressor
from decodekit.core.stages.series import Lookahead, SeriesDecoder
from decodekit.testing._closeness import assert_same

BIN = 0.05
MOST_R2_ON_NOISE = 0.15
CUT = 150  # the bin at which checks part a recording


def example_values(signal: float = 1.0, seed: int = 0) -> Trials:
    """Simulated counts in 4 bins, with one number a trial; with `signal=0`, pure noise."""
    rng = np.random.default_rng(seed)
    values, slopes = rng.uniform(-1, 1, 90), np.linspace(-0.6, 0.6, 8)
    rates = 3 * np.exp(signal * np.outer(values, slopes))[:, :, None]
    return Trials(rng.poisson(rates, (90, 8, 4)), target=10 + values, bin=BIN, simulated=True)


def example_recording(signal: float = 1.0, seed: int = 0) -> Recording:
    """Simulated counts of 8 channels in 600 bins, which follow two smooth outputs."""
    rng = np.random.default_rng(seed)
    target = np.array([np.convolve(rng.normal(size=611), np.hanning(12), "valid") for _ in "xy"])
    turns = np.arange(8) * np.pi / 4
    drive = np.column_stack([np.cos(turns), np.sin(turns)]) @ target
    return Recording(rng.poisson(2 * np.exp(0.3 * signal * drive)), target, bin=BIN, simulated=True)


def has_times(choice: Choice) -> bool:
    """Whether it was given parameters that only a series can take."""
    return issubclass(choice.cls, Lookahead) and any(
        map(choice.params.get, ("history", "lookahead"))
    )


def check_numbers(entry: dict[str, Any], choice: Choice) -> None:
    """Of whichever forms the decoder has."""
    spec = {"decoder": entry, "cv": {"folds": 3}}
    for_values, for_series = (choice.for_target(kind).example for kind in ("values", "series"))
    is_for_series = has_times(choice)
    if (
        isinstance(for_values, Regressor)
        and not isinstance(for_values, SeriesDecoder)
        and not is_for_series
    ):
        model = _checked_model(spec, example_values(), example_values(0))
        X = example_values(seed=1).data
        alone = np.concatenate([model.predict(X[[trial]]) for trial in range(6)])
        assert_same(alone, model.predict(X)[:6], "a trial's output depends on the other trials")
    if isinstance(for_series, SeriesDecoder):
        model = _checked_model(spec, example_recording(), example_recording(0))
        for check in (check_causality, check_breaks, check_stream):
            check(model, example_recording(seed=1).data)


def _checked_model(spec: dict[str, Any], data: Any, noise: Any) -> Any:
    """It finds nothing in noise, spares its input, and is the same when refitted or saved."""
    summary = api.run(spec, data=noise, jobs=1).summary
    r2 = summary.loc[summary["metric"] == "r2", "mean"].iloc[0]
    assert r2 < MOST_R2_ON_NOISE, f"it decodes pure noise with an R² of {r2:.2f}"

    given = replace(data, data=data.data.astype(np.float32))
    model, again = (api.fit(spec, data=given) for _ in range(2))
    predicted = model.predict(given.data)
    assert np.array_equal(given.data, data.data), "the input was changed in place"
    assert np.isfinite(predicted).all(), "its predictions are not finite"
    assert_same(again.predict(given.data), predicted, "a refit gave another output")
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        loaded = load_model(folder)
    assert_same(loaded.predict(given.data), predicted, "a saved model gives another output")
    return model


def check_causality(model: Any, X: np.ndarray) -> None:
    changed, known = np.hstack([X[:, :CUT], X[::-1, CUT:]]), CUT - model.decoder.delay_
    for other in (changed, X[:, :CUT]):
        assert_same(
            model.predict(other)[:, :known],
            model.predict(X)[:, :known],
            "it is not causal: an estimate depends on later bins than `lookahead` allows",
        )


def check_breaks(model: Any, X: np.ndarray) -> None:
    pieces = np.split(X, [CUT, 2 * CUT, 2 * CUT + 3], axis=1)
    segments = np.repeat(range(len(pieces)), [piece.shape[1] for piece in pieces])
    assert_same(
        model.predict(Recording(X, bin=BIN, segments=segments)),
        np.hstack([model.predict(piece) for piece in pieces]),
        "an estimate depends on another segment: keep the tracker's lanes apart",
    )


def check_stream(model: Any, X: np.ndarray) -> None:
    stream = model.stream()
    pushed = [stream.push(piece) for piece in np.split(X, [1, 2, 3, 10, 11, CUT], axis=1)]
    assert_same(
        np.hstack([*pushed, stream.finish()]), model.predict(X), "a stream differs from `predict`"
    )
