"""A fitted pipeline, to predict new trials."""

from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.data.prediction import Output
from decodekit.core.model.files import write_model
from decodekit.core.model.new_files import read_new
from decodekit.core.model.new_trials import Layout
from decodekit.core.model.stream import Stream, passed_through
from decodekit.core.stages.decoders import Decoder, as_decision_function
from decodekit.core.stages.transformers import Transformer
from decodekit.errors import DecodekitError


@dataclass(eq=False)
class Model:
    """Made by `dk.fit` or `dk.load_model`."""

    stages: list[Transformer]
    decoder: Any  # a `Decoder` or a `Regressor`
    entries: list[dict[str, Any]]  # each stage's `kind`, `package`, `type` and parameters
    layout: Layout

    @property
    def classes_(self) -> np.ndarray:
        return self.decoder.classes_

    def predict(self, X: Any, *, same_channels: bool = False) -> np.ndarray:
        """Labels or values of new `Trials` or MNE Epochs, matched by channel id, or of an array.

        same_channels: equal ids are the same channels, though the subject or their number differs.
        """
        X = self.layout.array(X, same_channels=same_channels)
        return self.decoder.predict(self.transform(X))

    def predict_proba(self, X: Any, *, same_channels: bool = False) -> np.ndarray:
        """Trials x `classes_`, if the decoder gives probabilities."""
        decoder: Any = self._decoder_with("probabilities")
        X = self.layout.array(X, same_channels=same_channels)
        return decoder.predict_proba(self.transform(X))

    def decision_function(self, X: Any, *, same_channels: bool = False) -> np.ndarray:
        """Scores, trials x `classes_`; of two classes, one per trial, positive for the second."""
        decoder = self._decoder_with("scores")
        X = self.layout.array(X, same_channels=same_channels)
        return as_decision_function(decoder.class_scores(self.transform(X)))

    def _decoder_with(self, output: Output) -> Decoder:
        if output not in self.decoder.given_outputs:
            raise DecodekitError(f"{self.entries[-1]['type']} gives no {output}")
        return self.decoder

    def predict_file(
        self, path: str | PathLike, *, same_channels: bool = False
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A table of `trial` and `predicted` for a data file, and the trials that were excluded."""
        trials = read_new(Path(path), self.layout, same_channels=same_channels)
        predicted = self.predict(trials.data)
        titles = (
            ["predicted"]
            if predicted.ndim == 1
            else [f"predicted_{n}" for n in self.layout.outputs]
        )
        columns = zip(titles, predicted.reshape(len(trials), -1).T, strict=True)
        table = pd.DataFrame({"trial": trials.table.index} | dict(columns))
        return table, trials.excluded[trials.excluded["what"] == "trial"]

    def transform(self, X: np.ndarray) -> np.ndarray:
        return passed_through(self.stages, X)

    def stream(self) -> Stream:
        """A new stream, which decodes the latest window as samples arrive."""
        return Stream(self.stages, self.decoder, self.layout)

    def save(self, path: str | PathLike, *, overwrite: bool = False) -> None:
        """Write a folder with `model.json` and `arrays.npz`; `overwrite` replaces another model."""
        stages, layout = [*self.stages, self.decoder], asdict(self.layout)
        write_model(Path(path), stages, self.entries, layout, overwrite=overwrite)
