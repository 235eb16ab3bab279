"""From a spec's dataset entries to trials."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from decodekit.core.basics.fingerprint import canonical
from decodekit.core.basics.seeds import Purpose, derived_seed
from decodekit.core.data.conform import conform
from decodekit.core.data.dataset import Dataset
from decodekit.core.data.filters import in_some_table
from decodekit.core.data.recording import Recording, as_rows
from decodekit.core.data.request import FromPath
from decodekit.core.data.trials import Trials
from decodekit.core.evaluation.study import Study
from decodekit.core.registry.document import LocatedError, Location
from decodekit.core.registry.source import Source
from decodekit.core.spec.pseudo_population import pseudo_population
from decodekit.core.spec.spec import Spec
from decodekit.errors import DecodekitError, TooFew
from decodekit.io.limits import require

Loaded = tuple[Source, Any]


class Empty(NamedTuple):
    source: Source
    reason: str
    located: str  # with its place in the spec


@dataclass
class Loader:
    """Reads a spec's datasets. `data`, if given, stands in for its files.

    channel_ids: a model's, which each dataset must have. Its filters need match nothing.
    empty: the sessions that had too little left, and why. Each entry keeps at least one.
    """

    spec: Spec
    data: Any = None
    channel_ids: Sequence | None = None
    empty: list[Empty] = field(default_factory=list)

    def studies(self, device: str) -> list[Study]:
        """Every dataset under every `seed` and `cv`."""
        spec, studies, loads = self.spec, [], {}
        for seed, cv, varied in spec.settings:
            if seed not in loads:
                loads[seed] = self.sources(seed)
            for source, trials in loads[seed]:
                which = source.label * (len(loads[seed]) > 1)
                with self._skipping(source):
                    with spec.document.at(source.location, which):
                        rows, taken = as_rows(trials), source.varied | varied
                        labels = source.request.labels
                        study = Study(rows, source, spec.metrics, cv, seed, taken, device, labels)
                    with spec.document.at(("cv",), which):
                        study.splitter  # noqa: B018 - checks `group_by` and `balance`
                    studies.append(study)
        self._refuse_lost_entries([study.source for study in studies])
        return studies

    def sources(self, seed: int) -> list[Loaded]:
        entries: dict[Location, list[Source]] = defaultdict(list)
        for source in self.spec.sources:
            entries[source.location].append(source)
        loaded = []
        for location, sources in entries.items():
            is_new = self.channel_ids is not None
            with self.spec.document.at(location), in_some_table(is_required=not is_new):
                sessions = list(self._of_entry(sources, seed, is_alone=len(entries) == 1))
            with self.spec.document.at((*location, "pseudo_population")):
                loaded += _pooled(sessions, seed)
        self._refuse_lost_entries([source for source, _ in loaded])
        return loaded

    def _of_entry(self, sources: list[Source], seed: int, *, is_alone: bool) -> Iterator[Loaded]:
        for source in sources:
            with self.spec.document.at(source.location, source.label * (len(sources) > 1)):
                members = list(
                    _members(source, seed, is_alone) if source.choice else _given(source, self.data)
                )
            for own, member in members:
                which = own.label * (len(sources) > 1 or len(members) > 1)
                with self._skipping(own), self.spec.document.at(source.location, which):
                    yield self._load(own, member)

    def _load(self, source: Source, member: Any) -> Loaded:
        request = source.request
        if source.choice is None:
            trials = conform(trials_of(member), request)
        else:
            needed = member.memory(request)
            require(needed, "this dataset", "Ask for fewer trials, channels or bins")
            stored = member.load(request)
            n_samples = stored.data.shape[2] if isinstance(stored, Trials) else None
            trials = conform(stored, request, self.channel_ids)
            trials.simulated |= member.simulated
            source = replace(source, citation=member.citation, n_samples=n_samples, memory=needed)
        trials.subject = _subject(source) or trials.subject
        return source, trials

    @contextmanager
    def _skipping(self, source: Source) -> Iterator[None]:
        try:
            yield
        except LocatedError as error:
            if not isinstance(error.__cause__, TooFew):
                raise
            # Only its words are kept, since the error itself would hold the file open.
            self.empty.append(Empty(source, str(error.__cause__), str(error)))

    def _refuse_lost_entries(self, kept: list[Source]) -> None:
        """A session may be empty, but not all that an entry, or one of its alternatives, reads."""
        asked = {(source.location, source.asked(source.varied)) for source in kept}
        for source, reason, located in self.empty:
            if (source.location, source.asked(source.varied)) not in asked:
                raise LocatedError(located) from TooFew(reason)


def _members(source: Source, seed: int, is_alone: bool) -> Iterator[tuple[Source, Dataset]]:
    assert source.choice
    dataset, type_ = source.choice.build(seed), source.choice.plugin.name
    which = {k: v for k, v in source.choice.params.items() if source.names_recording(k)}
    is_named = source.label != type_ and source.choice.label == source.label
    for name, member in (dataset.members() or {"": dataset}).items():
        is_plain = name and source.label == type_ and is_alone
        label = name if is_plain else "/".join(filter(None, [source.label, name]))
        group = source.group or source.label * bool(name and is_named)
        recording = canonical([type_, which, name])
        yield replace(source, label=label, recording=recording, group=group), member


def _given(source: Source, data: Any, name: str = "") -> Iterator[tuple[Source, Any]]:
    """Sessions in a dict are called by their keys. A dict or list within one is a named group."""
    if not isinstance(data, Mapping | list | tuple):
        label = f"{source.label}/{name}" if name and source.label != "data" else name
        yield replace(source, label=label or source.label, recording=name or "data"), data
        return
    if not data:
        raise DecodekitError(f"`data` holds no session{f' under {name}' * bool(name)}")
    numbered = ((f"session {number}", one) for number, one in enumerate(data, start=1))
    group = name or source.label * (source.label != "data")
    for key, one in data.items() if isinstance(data, Mapping) else numbered:
        own = replace(source, group=group)
        yield from _given(own, one, f"{name}/{key}" if name else str(key))


def _subject(source: Source) -> str | None:
    subject = source.request.subject
    if not isinstance(subject, FromPath):
        return None if subject is None else str(subject)
    path = source.choice and source.choice.params.get("path")
    text = str(path or source.label).replace("\\", "/")
    if not (found := subject.from_path.search(text)):
        message = f"from_path: {subject.from_path.pattern} matches no part of {text}"
        raise DecodekitError(message, key="subject")
    return found[min(1, subject.from_path.groups)]


def _pooled(sessions: list[Loaded], seed: int) -> list[Loaded]:
    """With one pseudo-population for each group, and each alternative of `each`, that asks."""
    loaded = [one for one in sessions if not one[0].request.pseudo_population]
    alike: dict[tuple, list[Loaded]] = defaultdict(list)
    for source, trials in sessions:
        if source.request.pseudo_population:
            alike[source.group, source.asked(source.varied)].append((source, trials))
    for members in alike.values():
        first = members[0][0]
        pooling = first.request.pseudo_population
        assert pooling
        named = {}
        for source, trials in members:
            own = [str(v) for k, v in source.varied.items() if source.varies_recording(k)]
            name = "/".join([source.label.removeprefix(f"{source.group}/"), *own])
            ids = [f"{name}/{id_}" for id_ in trials.channels.index]
            named[name] = replace(trials, channels=trials.channels.set_axis(ids))
        seeded = derived_seed(seed, Purpose.PAIRING)
        pooled = replace(
            first,
            label=first.group or "pseudo-population",
            varied={k: v for k, v in first.varied.items() if not first.varies_recording(k)},
            recording=canonical([source.recording for source, _ in members]),
            memory=sum(trials.data.nbytes for _, trials in members),
        )
        loaded.append((pooled, pseudo_population(named, pooling.match, pooling.repeats, seeded)))
    return loaded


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
