"""A pipeline fitted on all trials, to predict new ones."""

from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.estimators import Decoder, Transformer
from decodekit.core.evaluation.fitting import Fitter
from decodekit.core.evaluation.tuning import best_candidates
from decodekit.core.fingerprint import jsonable
from decodekit.core.model_files import read_model, write_model
from decodekit.core.new_files import read_new
from decodekit.core.new_trials import Layout
from decodekit.core.pipeline import Seeds
from decodekit.core.running.loading import load_sources
from decodekit.core.running.plan import SMALLER
from decodekit.core.spec.choice import Choice
from decodekit.core.spec.model import Spec
from decodekit.core.stream import Stream
from decodekit.core.study import Study
from decodekit.core.view import TrialView
from decodekit.errors import DecodekitError
from decodekit.io.limits import require


@dataclass(eq=False)
class Model:
    """Made by `dk.fit` or `dk.load_model`."""

    stages: list[Transformer]
    decoder: Decoder
    entries: list[dict[str, Any]]  # each stage's `kind`, `package`, `type` and parameters
    layout: Layout

    @property
    def classes_(self) -> np.ndarray:
        return self.decoder.classes_

    def predict(self, X: Any, *, same_channels: bool = False) -> np.ndarray:
        """Labels of new trials: `Trials` or MNE Epochs, matched by channel id, or a bare array.

        same_channels: equal ids are the same channels, though the subject or their number differs.
        """
        X = self.layout.array(X, same_channels=same_channels)
        return self.decoder.predict(self.transform(X))

    def predict_proba(self, X: Any, *, same_channels: bool = False) -> np.ndarray:
        """Trials x `classes_`, if the decoder gives probabilities."""
        if not hasattr(self.decoder, "predict_proba"):
            raise DecodekitError(f"{self.entries[-1]['type']} gives no probabilities")
        X = self.layout.array(X, same_channels=same_channels)
        return self.decoder.predict_proba(self.transform(X))

    def predict_file(
        self, path: str | PathLike, *, same_channels: bool = False
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A table of `trial` and `predicted` for a data file, and the trials that were excluded."""
        trials = read_new(Path(path), self.layout, same_channels=same_channels)
        table = pd.DataFrame({"trial": trials.table.index, "predicted": self.predict(trials.data)})
        return table, trials.excluded[trials.excluded["what"] == "trial"]

    def transform(self, X: np.ndarray) -> np.ndarray:
        for stage in self.stages:
            X = stage.transform(X)
        return X

    def stream(self) -> Stream:
        """A new stream, which decodes the latest window as samples arrive."""
        return Stream(self)

    def save(self, path: str | PathLike, *, overwrite: bool = False) -> None:
        """Write a folder with `model.json` and `arrays.npz`; `overwrite` replaces another model."""
        stages, layout = [*self.stages, self.decoder], asdict(self.layout)
        write_model(Path(path), stages, self.entries, layout, overwrite=overwrite)


def load_model(path: str | PathLike) -> Model:
    """A model that `Model.save` wrote. Its plugins must be installed: the files hold no code."""
    (*stages, decoder), entries, layout = read_model(Path(path))
    return Model(stages, decoder, entries, Layout(**layout))


def fit_model(spec: Spec, data: Any, device: str) -> Model:
    setting, pipeline = spec.settings[0], spec.pipelines[0]
    with spec.document.at(()):
        _expect_one(len(spec.settings) * len(spec.pipelines) * len(spec.sources))
        if pipeline.decoder is None:
            raise DecodekitError("a model needs a decoder, such as `decoder: auto`")
        if pipeline.uses_test_labels:
            raise DecodekitError("this row uses test labels: it is a control, and cannot predict")
        loaded, *others = load_sources(spec, data, setting.seed)
        _expect_one(1 + len(others))
        study = Study(loaded.trials, setting.cv, setting.seed, device)
        pipeline.check(study.info(study.whole))
        require(
            pipeline.memory(study.size(study.whole), study.info(study.whole)), "the fit", SMALLER
        )
    trials, seeds = study.trials, Seeds(study.seed)
    rows = study.splitter.balanced(np.arange(len(trials)), study.codes)
    if pipeline.is_tuned:
        fitter = Fitter(study, repeat=0, draw=0, shared={})
        (pipeline,) = best_candidates(fitter, pipeline, [study.whole], rows, study.codes)
    assert pipeline.decoder
    labels, info = trials.labels[rows], study.info(study.whole, rows)
    chain, X = pipeline.fit_upstream(TrialView(trials.data, rows), labels, info, seeds)
    decoder = pipeline.decoder.build(seeds.of(pipeline.decoder)).fit(X, labels, chain.info)
    entries = [
        {"kind": c.plugin.kind, "package": c.plugin.package, "version": c.plugin.version}
        | {"type": c.plugin.name, "parameters": _stored(c, seeds)}
        for c in pipeline.choices
    ]
    return Model(chain.stages, decoder, entries, Layout.of(loaded))


def _stored(choice: Choice, seeds: Seeds) -> dict[str, Any]:
    """With the plain defaults written out, so that a later change to one leaves the model alone."""
    defaults = {
        name: value
        for name, value in choice.resolved().items()
        if isinstance(value, int | str) or (isinstance(value, float) and np.isfinite(value))
    }
    del defaults["type"]
    return jsonable(defaults | choice.parameters(seeds.of(choice)))


def _expect_one(rows: int) -> None:
    if rows > 1:
        raise DecodekitError(
            f"a model is one row, but this spec has {rows}; choose one dataset, selector, "
            "denoiser and decoder, with no `each`"
        )
