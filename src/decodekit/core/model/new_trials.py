"""Brings new data into the layout that a model was fitted on, or says why it does not fit."""

from copy import copy
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.basics.fingerprint import jsonable
from decodekit.core.data.conform import conform
from decodekit.core.data.info import TargetKind
from decodekit.core.data.recording import Recording
from decodekit.core.data.request import Request
from decodekit.core.data.trials import Trials
from decodekit.core.model.value_profile import ValueProfile, as_stretches
from decodekit.core.registry.document import as_typed
from decodekit.core.registry.source import Source
from decodekit.core.spec.loading import trials_of
from decodekit.core.stages.guards import as_trials
from decodekit.errors import DecodekitError, listing

SAME_CHANNELS = "If equal ids are the same channels, add --same-channels (same_channels=True)"


@dataclass
class Layout:
    """A model's input. It is stored with the model, and older files lack the optional fields."""

    channels: list  # ids, in the order of the model's input
    n_bins: int
    bin: float | None
    start: float
    kind: str
    dataset: dict[str, Any]  # the dataset plugin's keys, with which the training file was read
    request: dict[str, Any] = field(default_factory=dict)  # its label and filters
    n_recorded: int | None = None  # channels, with those that were excluded
    n_samples: int | None = None  # of a trial in the file, before it was cut and binned
    subject: str | None = None
    values: dict[str, Any] | None = None  # the fields of a `ValueProfile`
    target: TargetKind = "classes"
    outputs: list[str] = field(default_factory=list)  # of a continuous target

    @classmethod
    def of(cls, source: Source, trials: Trials) -> "Layout":
        choice = source.choice
        request = {name: value for name, value in source.request if value}
        if "channel_table" in request:
            request["channel_table"] = request["channel_table"].resolve()
        target = trials.info().target
        sample = as_stretches(trials.data) if target == "series" else trials.data
        profile = replace(ValueProfile.of(sample), signed=trials.signed)
        return cls(
            trials.channels.index.tolist(),
            trials.data.shape[2],
            trials.bin,
            trials.start,
            trials.kind,
            {"type": choice.plugin.name} | jsonable(choice.params) if choice else {},
            jsonable(as_typed(request)),
            _n_recorded(trials),
            source.n_samples,
            trials.subject,
            asdict(profile),
            target,
            list(trials.outputs),
        )

    @cached_property
    def profile(self) -> ValueProfile:
        if self.values is not None:
            return ValueProfile(**self.values)
        return ValueProfile(signed=False, whole=True) if self.kind == "counts" else ValueProfile()

    @property
    def time_keys(self) -> dict[str, Any]:
        """The dataset keys that cut and bin data as the training trials were."""
        if self.bin is None:
            return {"kind": self.kind}
        if self.target == "series":  # of any length
            return {"bin": self.bin, "kind": self.kind}
        window = [self.start, self.start + self.n_bins * self.bin]
        return {"window": window, "bin": self.bin, "kind": self.kind}

    def array(self, X: Any, *, same_channels: bool = False) -> Any:
        """Of trials, the model's channels, window and bins; an array keeps its own."""
        if isinstance(X, Trials) or hasattr(X, "event_id"):
            given = trials_of(X)
            trials = self.matched(given, same_channels=same_channels)
            if len(trials) < len(given):
                lost = given.table.index.difference(trials.table.index, sort=False)
                raise DecodekitError(f"the data is not finite in trials {listing(lost)}")
            self.profile.check(trials.data, are_counts=given.kind == "counts")
            return trials.data
        X = as_trials(X)
        self.profile.check(X)
        return X

    def bare_series(self, X: Any) -> Trials | Recording:
        """Of channels x time, or trials x channels x time, in the model's channels and bins."""
        X = np.asanyarray(X)
        if X.ndim not in (2, 3) or X.shape[-2] != len(self.channels):
            raise DecodekitError(
                f"the model takes {len(self.channels)} channels x time; got shape {X.shape}"
            )
        channels = pd.DataFrame(index=self.channels)
        facts: dict[str, Any] = {"bin": self.bin, "kind": self.kind, "channels": channels}
        return (Recording if X.ndim == 2 else Trials)(X, numbered=False, **facts)

    def matched(self, data: Trials | Recording, *, same_channels: bool) -> Any:
        """The model's channels, window and bins. What is not finite there is excluded."""
        if not same_channels:
            self._check_ids_mean_the_same(data)
        if isinstance(data, Recording) and self.target != "series":
            raise DecodekitError("the model predicts trials, and the data is not cut into any")
        unlabelled = copy(data)
        vars(unlabelled).update(labels=None, target=None, period=None)
        cut = conform(
            unlabelled, Request(**self.time_keys) if data.bin else Request(), self.channels
        )
        order = cut.channels.index.astype(str).get_indexer(pd.Index(self.channels).astype(str))
        if (np.diff(order) < 0).any():
            cut.data, cut.channels = cut.data.take(order, axis=-2), cut.channels.iloc[order]
        return cut

    def _check_ids_mean_the_same(self, trials: Trials | Recording) -> None:
        if self.subject and trials.subject and trials.subject != self.subject:
            raise DecodekitError(
                f"the model was fitted on subject {self.subject}, but the data is from subject "
                f"{trials.subject}, in whom the same ids are other channels. {SAME_CHANNELS}"
            )
        count = len(self.channels)
        expected = self.n_recorded or (count if self.channels == list(range(count)) else None)
        if trials.numbered and expected and _n_recorded(trials) not in (expected, count):
            raise DecodekitError(
                f"the model was fitted on a recording of {expected} channels, but this one has "
                f"{_n_recorded(trials)}, and its ids only number them, so they cannot be matched. "
                f"Give both recordings channel ids. {SAME_CHANNELS}"
            )


def _n_recorded(trials: Trials | Recording) -> int:
    return len(trials.channels) + int((trials.excluded["what"] == "channel").sum())
