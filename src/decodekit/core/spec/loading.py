"""From a spec's dataset entries to trials."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from decodekit.core.basics.fingerprint import canonical
from decodekit.core.data.conform import conform
from decodekit.core.data.dataset import Dataset
from decodekit.core.data.recording import Recording, as_rows
from decodekit.core.data.request import Request
from decodekit.core.data.trials import Trials
from decodekit.core.evaluation.study import Study
from decodekit.core.registry.source import Source
from decodekit.core.spec.spec import Spec
from decodekit.errors import DecodekitError
from decodekit.io.limits import require


def load_studies(spec: Spec, data: Any, device: str) -> Iterator[Study]:
    """Every dataset under every `seed` and `cv`."""
    loads: dict[int, list[tuple[Source, Any]]] = {}
    for seed, cv, varied in spec.settings:
        if seed not in loads:
            loads[seed] = list(load_sources(spec, data, seed))
        for source, trials in loads[seed]:
            with spec.document.at(source.location):
                study = Study(
                    as_rows(trials), source, spec.metrics, cv, seed, source.varied | varied, device
                )
            with spec.document.at(("cv",)):
                study.splitter  # noqa: B018 - checks `group_by`
            yield study


def load_sources(
    spec: Spec, data: Any, seed: int, channel_ids: Sequence | None = None
) -> Iterator[tuple[Source, Any]]:
    """Every dataset of the spec; `data`, if given, stands in for its file.

    With a model's `channel_ids`, each has exactly those channels.
    """
    several_entries = len({source.location for source in spec.sources}) > 1
    for source in spec.sources:
        if source.choice is None:
            with spec.document.at(source.location):
                yield replace(source, recording="data"), conform(trials_of(data), source.request)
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
            which = {k: v for k, v in source.choice.params.items() if source.names_recording(k)}
            recording = canonical([source.choice.plugin.name, which, name])
            facts = {"citation": member.citation, "n_samples": n_samples, "memory": needed}
            yield replace(source, label=label, recording=recording, **facts), trials


def _load(dataset: Dataset, request: Request, ids: Sequence | None) -> tuple[Any, int | None]:
    stored = dataset.load(request)
    n_samples = stored.data.shape[2] if isinstance(stored, Trials) else None
    return conform(stored, request, ids), n_samples


def trials_of(data: Any) -> Any:
    """`data` as `dk.run` and `dk.fit` accept it: Trials, a Recording, or MNE Epochs."""
    if isinstance(data, Trials | Recording):
        return data
    if not hasattr(data, "event_id"):
        raise DecodekitError(
            f"`data` must be dk.Trials, dk.Recording or MNE Epochs, not {type(data).__name__}; "
            "wrap arrays as dk.Trials(X, y, bin=...)"
        )
    return Trials.from_mne(data)
