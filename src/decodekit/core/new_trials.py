"""Brings new data into the layout that a model was fitted on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.data.conform import conform
from decodekit.core.data.dataset import Request
from decodekit.core.data.inspection import type_for
from decodekit.core.fingerprint import jsonable
from decodekit.core.running.loading import Loaded, as_trials, load_sources
from decodekit.core.spec.document import Document
from decodekit.core.spec.model import Spec
from decodekit.core.trials import Trials
from decodekit.errors import DecodekitError, listing


@dataclass
class Layout:
    channels: list  # ids, in the order of the model's input
    n_bins: int
    bin: float | None
    start: float
    kind: str
    dataset: dict[str, Any]  # the keys with which the training file was read

    @classmethod
    def of(cls, loaded: Loaded) -> "Layout":
        trials, choice = loaded.trials, loaded.source.choice
        keys = {"type": choice.plugin.name} | jsonable(choice.params) if choice else {}
        ids = trials.channels.index.tolist()
        return cls(ids, trials.data.shape[2], trials.bin, trials.start, trials.kind, keys)

    def array(self, X: Any) -> Any:
        """An array as it is; of trials, the model's channels, window and bins."""
        return (
            self.matched(as_trials(X)).data
            if isinstance(X, Trials) or hasattr(X, "event_id")
            else X
        )

    def matched(self, trials: Trials, *, may_exclude: bool = False) -> Trials:
        wanted = pd.Index(self.channels).astype(str)
        positions = trials.channels.index.astype(str).get_indexer(wanted)
        if (positions < 0).any():
            raise DecodekitError(
                f"the data lacks {(positions < 0).sum()} of the model's channels: "
                f"{listing(wanted[positions < 0])}. It has: {listing(trials.channels.index)}"
            )
        picked = Trials(
            trials.data[:, positions],
            bin=trials.bin,
            start=trials.start,
            kind=trials.kind,
            table=trials.table,
            channels=trials.channels.iloc[positions],
            excluded=trials.excluded,
        )
        matched = conform(picked, Request(**self._time_keys()) if trials.bin else Request())
        if matched.data.shape[1] < len(wanted) or (len(matched) < len(trials) and not may_exclude):
            raise DecodekitError(
                f"the data is not finite: {listing(matched.excluded['reason'].unique())}"
            )
        return matched

    def read(self, path: Path) -> Trials:
        """Trials from a file like the training file, from a spec's dataset, or from a bare .npy."""
        if not path.exists():
            raise DecodekitError(f"{path} does not exist")
        if path.suffix in (".yaml", ".yml"):
            document = Document.read(path)
        elif path.suffix == ".npy" and Path(self.dataset.get("path", "")).suffix != ".npy":
            return self._bare(path)
        else:
            keys: dict = self.dataset if "path" in self.dataset else {"type": type_for(path)}
            if isinstance(keys.get("columns"), dict):  # new trials need no labels
                keys = keys | {"columns": {"channel": keys["columns"].get("channel", {})}}
            document = Document({"dataset": keys | self._time_keys() | {"path": str(path)}})
        loaded, *others = load_sources(Spec(document), None, document.content.get("seed", 0))
        if others:
            raise DecodekitError(f"{path} holds {1 + len(others)} datasets; predict one at a time")
        return self.matched(loaded.trials, may_exclude=True)

    def _bare(self, path: Path) -> Trials:
        """Trials x channels x time, already in the model's layout."""
        try:
            data = np.load(path, allow_pickle=False)
        except (ValueError, EOFError) as error:
            raise DecodekitError(f"{path} is not an array of numbers: {error}") from error
        return Trials(data)

    def _time_keys(self) -> dict[str, Any]:
        if self.bin is None:
            return {"kind": self.kind}
        window = [self.start, self.start + self.n_bins * self.bin]
        return {"window": window, "bin": self.bin, "kind": self.kind}
