"""From a spec's dataset entries to trials."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from decodekit.core.data.conform import conform
from decodekit.core.data.dataset import Dataset, Request
from decodekit.core.fingerprint import canonical
from decodekit.core.spec.model import Source, Spec
from decodekit.core.trials import Trials
from decodekit.errors import DecodekitError
from decodekit.io.limits import require


@dataclass(eq=False)
class Loaded:
    source: Source
    label: str
    trials: Trials
    recording: str  # equal for datasets cut from the same recording
    citation: str = ""
    n_samples: int | None = None  # of a trial in the file, if that holds trials
    memory: int = 0  # bytes at the peak of loading, if the dataset says


def load_sources(
    spec: Spec, data: Any, seed: int, channel_ids: Sequence | None = None
) -> Iterator[Loaded]:
    """Every dataset of the spec; `data`, if given, stands in for its file.

    With a model's `channel_ids`, each has exactly those channels.
    """
    several_entries = len({source.location for source in spec.sources}) > 1
    for source in spec.sources:
        if source.choice is None:
            with spec.document.at(source.location):
                yield Loaded(source, source.label, conform(as_trials(data), source.request), "data")
            continue
        several = sum(other.location == source.location for other in spec.sources) > 1
        with spec.document.at(source.location, source.label if several else ""):
            dataset = source.choice.build(seed)
            members = dataset.members() or {"": dataset}
        for name, member in members.items():
            with spec.document.at(source.location, name or (source.label if several else "")):
                needed = member.memory(source.request)
                require(needed, "this dataset", "Ask for fewer trials, channels or bins")
                trials, n_samples = _load(member, source.request, channel_ids)
            trials.simulated |= member.simulated
            plain = source.label == source.choice.plugin.name and not several_entries
            label = "/".join(filter(None, [source.label if not (name and plain) else "", name]))
            recording = canonical([source.choice.identity, name])
            yield Loaded(source, label, trials, recording, member.citation, n_samples, needed)


def _load(dataset: Dataset, request: Request, ids: Sequence | None) -> tuple[Trials, int | None]:
    stored = dataset.load(request)
    n_samples = stored.data.shape[2] if isinstance(stored, Trials) else None
    return conform(stored, request, ids), n_samples


def as_trials(data: Any) -> Trials:
    """`data` as `dk.run` and `dk.fit` accept it: Trials, or MNE Epochs."""
    if isinstance(data, Trials):
        return data
    if not hasattr(data, "event_id"):
        raise DecodekitError(
            f"`data` must be dk.Trials or MNE Epochs, not {type(data).__name__}; "
            "wrap arrays as dk.Trials(X, y, bin=...)"
        )
    from decodekit.core.data.epochs import from_epochs

    return from_epochs(data)
