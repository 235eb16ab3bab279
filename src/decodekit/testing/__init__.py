"""The conformance kit: `check_plugin("decoder", "centroid")` in a plugin's own tests.

Every check runs on small simulated data, and raises AssertionError with what went wrong.
"""

import tempfile
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom

from decodekit import api
from decodekit.core.data.conform import conform
from decodekit.core.data.request import Request
from decodekit.core.data.trials import Trials
from decodekit.core.model.kinds import load_model
from decodekit.core.registry.choice import Choice
from decodekit.core.spec.spec import claimed
from decodekit.core.stages.decoders import Decoder
from decodekit.core.stages.regressors import Regressor
from decodekit.errors import DecodekitError, FigureWarning
from decodekit.testing._closeness import assert_same
from decodekit.testing._numbers import check_numbers, example_recording, example_values, has_times

__all__ = [
    "CHECKS",
    "Subject",
    "check_plugin",
    "example_recording",
    "example_trials",
    "example_values",
]

ANGLES = np.array([0.0, 22.5, 90.0])
FALSE_ALARM = 1e-4  # of the check for chance on noise


def example_trials(
    repeats: int = 12, n_channels: int = 8, signal: float = 1.0, seed: int = 0
) -> Trials:
    """Simulated Poisson counts in 8 bins for three angles; with `signal=0`, pure noise."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.arange(len(ANGLES)).repeat(repeats))
    rates = 3 * np.exp(0.5 * signal * rng.normal(size=(len(ANGLES), n_channels, 1)))
    return Trials(
        rng.poisson(rates[codes], (len(codes), n_channels, 8)).astype(float),
        ANGLES[codes],
        bin=0.05,
        period=180,
        table={"day": np.arange(len(codes)) % 2},
        channels={"rf_overlap": np.ones(n_channels)},
        simulated=True,
    )


class Subject:
    """A plugin under test: its kind, its registered name, and parameters that make it quick."""

    def __init__(self, kind: str, name: str, **parameters: Any) -> None:
        self.kind, self.entry = kind, {"type": name, **parameters}
        common = parameters.keys() & Request.model_fields.keys() if kind == "dataset" else set()
        common -= claimed(name, parameters).keys() if common else set()
        self.request = Request(**{key: parameters.pop(key) for key in common})
        self.choice = Choice.of(kind, name, parameters)
        self.trials = example_trials()

    def fitted(self, trials: Trials | None = None, stage: Any = None) -> Any:
        trials = trials or self.trials
        stage = self.choice.build() if stage is None else stage
        return stage.fit(trials.data, trials.labels, trials.info())

    def spec(self, **more: Any) -> dict[str, Any]:
        key = "metrics" if self.kind == "metric" else self.kind
        return {"decoder": "lda", "cv": {"folds": 3}, key: self.entry} | more


def output(stage: Any, X: np.ndarray) -> np.ndarray:
    """The most exact thing that a fitted stage says about trials."""
    if not isinstance(stage, Decoder):
        return stage.transform(X)
    decoder: Any = stage
    if decoder.gives_angles:
        return decoder.predict_angle(X)
    if decoder.gives_probabilities:
        return decoder.predict_proba(X)
    return decoder.decision_function(X) if decoder.gives_scores else decoder.predict(X)


def check_refit_is_deterministic(subject: Subject) -> None:
    """Fitting again gives the same output, whatever the estimator was fitted on in between."""
    stage, X = subject.fitted(), subject.trials.data
    first = output(stage, X)
    other = example_trials(seed=1)
    output(subject.fitted(other, stage), other.data)
    assert_same(output(subject.fitted(stage=stage), X), first, "a refit gave another output")


def check_batch_independence(subject: Subject) -> None:
    stage, X = subject.fitted(), example_trials(seed=2).data
    together = output(stage, X)
    assert_same(
        output(stage, X[::-1])[::-1], together, "a trial's output depends on the batch's order"
    )
    alone = np.concatenate([output(stage, X[[i]]) for i in range(6)])
    assert_same(alone, together[:6], "a trial's output depends on the other trials in its batch")


def check_input_is_unchanged(subject: Subject) -> None:
    trials = example_trials()
    output(subject.fitted(trials), trials.data)
    assert np.array_equal(trials.data, subject.trials.data), "the input was changed in place"
    assert np.array_equal(trials.labels, subject.trials.labels), "the labels were changed in place"


def check_label_types(subject: Subject) -> None:
    """Fractional labels work, and so does text unless the plugin needs angles."""
    variants = [subject.trials]
    if not subject.choice.example.needs_period:
        texts = np.char.add("class ", subject.trials.labels.astype(str))
        variants.append(replace(subject.trials, labels=texts, period=None))
    for trials in variants:
        stage = subject.fitted(trials)
        if isinstance(stage, Decoder):
            assert np.isin(stage.predict(trials.data), trials.labels).all(), (
                "it predicts unknown labels"
            )
        else:
            assert np.isfinite(stage.transform(trials.data)).all(), "its output is not finite"


def check_label_tag(subject: Subject) -> None:
    """A stage that declares `uses_labels = False` is not refitted for permutations."""
    if not subject.choice.example.uses_labels:
        relabelled = replace(subject.trials, labels=np.roll(subject.trials.labels, 1))
        outputs = [output(subject.fitted(t), t.data) for t in (subject.trials, relabelled)]
        assert_same(outputs[0], outputs[1], "it declares `uses_labels = False`, but uses them")


def check_chance_on_noise(subject: Subject) -> None:
    noise = example_trials(repeats=30, n_channels=24, signal=0)
    predictions = api.run(subject.spec(), data=noise, jobs=1).predictions
    accuracy = (predictions["label"] == predictions["predicted"]).mean()
    limit = binom.isf(FALSE_ALARM, len(noise), 1 / len(ANGLES)) / len(noise)
    assert accuracy <= limit, f"it decodes pure noise at {accuracy:.2f}"


def check_save_and_load(subject: Subject) -> None:
    model, X = api.fit(subject.spec(), data=subject.trials), example_trials(seed=2).data
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        loaded = load_model(folder)
    outputs = [output(one.decoder, one.transform(X)) for one in (model, loaded)]
    assert_same(outputs[1], outputs[0], "a saved model gives another output")


def check_fast_path(subject: Subject) -> None:
    """A run, which may stack windows and folds, predicts as `fit` and `predict` do."""
    if "random_state" in subject.choice.resolved() | subject.choice.parameters(seed=0):
        return  # the run gives each fold its own seed
    trials, width = subject.trials, 4
    sliding = {"type": "sliding", "width": width * 0.05, "stride": width * 0.05}
    predictions = api.run(subject.spec(analysis=sliding), data=trials, jobs=1).predictions
    differing = 0
    for (start, _), part in predictions.groupby(["t_start", "fold"]):
        window = slice(first := round(start / 0.05), first + width)
        X, train = trials.data[:, :, window], np.setdiff1d(range(len(trials)), part["trial"])
        decoder = subject.choice.build().fit(X[train], trials.labels[train], trials.info(window))
        differing += (decoder.predict(X[part["trial"]]) != part["predicted"]).sum()
    # One near-tie may fall the other way in single precision.
    assert differing <= 1, f"{differing} predictions differ between a run and plain fits"


def check_dataset(subject: Subject) -> None:
    """It gives labels or a target, and the same data each time."""
    request = subject.request
    first, second = (conform(subject.choice.build().load(request), request) for _ in range(2))
    decoded = [one.labels if one.target is None else one.target for one in (first, second)]
    assert decoded[0] is not None, "it gives no labels or target by default"
    np.testing.assert_array_equal(decoded[0], decoded[1], err_msg="two loads gave different labels")
    assert np.array_equal(first.data, second.data), "two loads gave different data"


def check_analysis(subject: Subject) -> None:
    """It gives a summary, the same each time and after saving; draws; and spares the data."""
    trials = example_trials(repeats=20)
    with tempfile.TemporaryDirectory() as folder:
        first = api.run(subject.spec(), data=trials, jobs=1).summary
        for _ in range(2):  # the second run reads the saved jobs
            api.run(subject.spec(), folder, data=trials, jobs=1, report=False)
        saved = api.read_results(folder)
    again = saved.summary
    with warnings.catch_warnings():
        warnings.simplefilter("error", FigureWarning)
        saved.plot()
    assert len(first) and first["mean"].notna().any(), "its summary holds no result"
    pd.testing.assert_frame_equal(
        again, first, check_dtype=False, obj="the summary of a second run"
    )
    assert np.array_equal(trials.data, example_trials(repeats=20).data), "it changed the data"


def check_metric(subject: Subject) -> None:
    """In its own direction and within its bounds, a signal beats noise and chance."""
    metric, lines = subject.choice.example, []
    for signal in (2, 0):
        data, spec = example_trials(20, signal=signal), subject.spec()
        if metric.only_for == "numbers":
            data, spec = example_values(signal), subject.spec(decoder="ridge")
        summary = api.run(spec, data=data, jobs=1).summary
        lines.append(summary[summary["metric"] == subject.entry["type"]].iloc[0])
    (good, poor), (lowest, highest) = lines, metric.bounds
    assert all(lowest <= line["mean"] <= highest for line in lines), "it leaves its `bounds`"
    sign = 1 if metric.greater_is_better else -1
    assert sign * (good["mean"] - poor["mean"]) > 0, "noise scores best: check `greater_is_better`"
    assert sign * (good["mean"] - good["chance"]) > 0, "a strong signal does not beat its `chance`"


_STAGE_CHECKS: list[Callable[[Subject], None]] = [
    check_refit_is_deterministic,
    check_batch_independence,
    check_input_is_unchanged,
    check_label_types,
    check_label_tag,
    check_chance_on_noise,
    check_save_and_load,
]
CHECKS: dict[str, list[Callable[[Subject], None]]] = {
    "dataset": [check_dataset],
    "selector": _STAGE_CHECKS,
    "denoiser": _STAGE_CHECKS,
    "decoder": [*_STAGE_CHECKS, check_fast_path],
    "analysis": [check_analysis],
    "metric": [check_metric],
}


def check_plugin(kind: str, name: str, /, **parameters: Any) -> None:
    """Run every check for an installed plugin of this kind."""
    if kind not in CHECKS:
        raise DecodekitError(f"kind must be one of {', '.join(CHECKS)}, not {kind!r}")
    subject = Subject(kind, name, **parameters)
    has_no_classes = isinstance(subject.choice.example, Regressor) or has_times(subject.choice)
    for check in [] if has_no_classes else CHECKS[kind]:
        check(subject)
    if kind == "decoder":
        check_numbers(subject.entry, subject.choice)
