"""Which kind of model some fitted stages make."""

from os import PathLike
from pathlib import Path
from typing import Any

from decodekit.core.model.files import read_model
from decodekit.core.model.model import Model
from decodekit.core.model.new_trials import Layout
from decodekit.core.model.series import SeriesModel


def model_of(stages: list, decoder: Any, entries: list[dict[str, Any]], layout: Layout) -> Model:
    return (SeriesModel if layout.target == "series" else Model)(stages, decoder, entries, layout)


def load_model(path: str | PathLike) -> Model:
    """A model that `Model.save` wrote. Its plugins must be installed: the files hold no code."""
    (*stages, decoder), entries, layout = read_model(Path(path))
    return model_of(stages, decoder, entries, Layout(**layout))
