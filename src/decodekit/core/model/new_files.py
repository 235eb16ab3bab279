"""Reads the file that a model is to predict."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from decodekit.core.data.conform import conform
from decodekit.core.data.request import Request
from decodekit.core.data.trials import Trials
from decodekit.core.model.new_trials import Layout
from decodekit.core.registry.discovery import installed
from decodekit.core.registry.document import Document
from decodekit.core.registry.inspection import type_for
from decodekit.core.registry.source import Source
from decodekit.core.spec.loading import Loader
from decodekit.core.spec.spec import Spec
from decodekit.errors import DecodekitError

USE_A_SPEC = "To read it otherwise, give `predict` a spec (.yaml) that describes it"


def read_new(path: Path, layout: Layout, *, same_channels: bool) -> Any:
    """Trials in the model's layout, from a spec's dataset, a bare .npy, or a file like its own."""
    if not path.exists():
        raise DecodekitError(f"{path} does not exist")
    if path.suffix in (".yaml", ".yml"):
        trials = _load(_with_times(Document.read(path), layout), layout)[1]
    elif path.suffix == ".npy" and Path(layout.dataset.get("path", "")).suffix != ".npy":
        array = _bare(path)
        return (
            layout.matched(layout.bare_series(array), same_channels=True)
            if layout.target == "series"
            else Trials(array)
        )
    else:
        try:
            trials = _like_training_file(path, layout)
        except DecodekitError as error:
            cause = error.__cause__ if isinstance(error.__cause__, DecodekitError) else error
            raise DecodekitError(
                f"{path}, read with the training spec's keys: {cause}. {USE_A_SPEC}"
            ) from error
    return layout.matched(trials, same_channels=same_channels)


def _like_training_file(path: Path, layout: Layout) -> Trials:
    """New trials need no labels, so filters on the label apply only if the file has them."""
    if "path" not in layout.dataset:
        keys = {"type": type_for(path), "path": str(path)} | _time_keys(layout)
        return _load(Document({"dataset": keys}), layout)[1]
    request, filters = layout.request, layout.request.get("trials", {})
    filters = {} if "intervals" in _time_keys(layout) else filters
    labels = ["label", *np.ravel(request.get("label") or request.get("target", [])).tolist()]
    on_label = {name: wanted for name, wanted in filters.items() if name in labels}
    others = {name: wanted for name, wanted in filters.items() if name not in labels}
    keys = layout.dataset | _time_keys(layout) | _channel_keys(request)
    keys |= {"path": str(path), "trials": others}
    reader: Any = installed().find("dataset", keys["type"]).load()

    def needing(*columns: str) -> dict[str, Any]:
        define, needed = _definitions(request.get("define", {}), columns)
        return reader.keys_for_new_file(keys, needed) | ({"define": define} if define else {})

    # From the most that the file may offer to the least that it must.
    attempts = [needing(*others, "id"), needing(*others)]
    if on_label and layout.target == "classes":
        label_keys = {name: request[name] for name in ("label", "period") if name in request}
        attempts.insert(0, needing(*others, "id", *labels) | label_keys)
    source, trials = _first_that_loads(attempts, layout)

    is_cut = layout.target != "series"
    if (
        is_cut
        and "dt" in keys
        and layout.n_samples
        and source.n_samples not in (None, layout.n_samples)
    ):
        raise DecodekitError(
            f"its trials have {source.n_samples} samples where the training file's had "
            f"{layout.n_samples}, so its bins may not be `dt`, {keys['dt']:g} s, wide"
        )
    if on_label and layout.target == "classes" and trials.labels is not None:
        return conform(trials, Request(trials=on_label))
    return trials


def _definitions(define: dict[str, dict], columns: Sequence[str]) -> tuple[dict, list[str]]:
    """Those of `define` that these columns rest on, and all the columns that are then needed."""
    needed = list(columns)
    for name, cases in reversed(define.items()):
        if name in needed:
            needed += [key for case in cases.values() for one in np.ravel(case) for key in one]
    return {name: cases for name, cases in define.items() if name in needed}, needed


def _with_times(document: Document, layout: Layout) -> Document:
    """For a series, a spec need not name the bin or the time, and its target plays no part."""
    keys = document.content.get("dataset")
    if layout.target == "series" and isinstance(keys, dict):
        for key in ("target", "during", "frozen_after", "period"):
            keys.pop(key, None)
        keys.setdefault("bin", layout.bin)
        if "window" not in keys and not layout.n_samples:
            keys.setdefault("intervals", "all")
    return document


def _time_keys(layout: Layout) -> dict[str, Any]:
    """A series is followed through the same window of each trial, or else through all the time."""
    if layout.target != "series":
        return layout.time_keys
    if "window" in layout.request:
        return layout.time_keys | {"window": layout.request["window"]}
    return layout.time_keys | ({} if layout.n_samples else {"intervals": "all"})


def _first_that_loads(attempts: list[dict[str, Any]], layout: Layout) -> tuple[Source, Trials]:
    """Of these dataset keys. If none does, the error is the last one's."""
    *optional, last = attempts
    for keys in (keys for keys in optional if keys != last):
        with suppress(DecodekitError):
            return _load(Document({"dataset": keys}), layout)
    return _load(Document({"dataset": last}), layout)


def _channel_keys(request: dict[str, Any]) -> dict[str, Any]:
    """Without their table, as on another machine, the model's ids alone pick the channels."""
    if "channel_table" in request and not Path(request["channel_table"]).is_file():
        return {}
    return {name: request[name] for name in ("channels", "channel_table") if name in request}


def _load(document: Document, layout: Layout) -> tuple[Source, Trials]:
    seed = document.content.get("seed", 0)
    loaded, *others = Loader(Spec(document), None, layout.channels).sources(seed)
    if others:
        raise DecodekitError(f"that is {1 + len(others)} datasets; predict one at a time")
    return loaded


def _bare(path: Path) -> np.ndarray:
    """An array that is already in the model's layout."""
    try:
        return np.load(path, allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise DecodekitError(f"{path} is not an array of numbers: {error}") from error
