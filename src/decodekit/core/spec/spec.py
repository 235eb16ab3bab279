"""The spec's own keys, and their expansion into datasets, pipelines and analyses."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from decodekit.core.basics.parameters import STRICT, signature, validated
from decodekit.core.data.request import Request
from decodekit.core.evaluation.pipeline import Pipeline
from decodekit.core.evaluation.scoring import Metrics
from decodekit.core.registry.choice import Choice
from decodekit.core.registry.discovery import installed
from decodekit.core.registry.document import Document, GivenEstimator, Location, as_mapping
from decodekit.core.registry.expansion import (
    MOST_ROWS,
    Varied,
    alternatives,
    refuse_too_many,
    variants,
)
from decodekit.core.registry.inspection import type_for
from decodekit.core.registry.source import Source
from decodekit.core.spec.paths import files_of
from decodekit.core.splitting.cv import Cv
from decodekit.errors import DecodekitError, unknown

# A reader may well use these names for keys of its own, such as `subject: 3` for which to read.
CLAIMABLE = {"subject", "define", "pseudo_population"}


class TopLevel(BaseModel):
    """The keys of a spec. Entries are validated against their plugins."""

    model_config = STRICT

    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    dataset: Any = None
    selector: Any = None
    preprocess: Any = None
    denoiser: Any = None
    decoder: Any = None
    cv: Any = None
    analysis: Any = None
    metrics: Any = None


class Spec:
    """A validated spec."""

    def __init__(self, document: Document, *, has_data: bool = False) -> None:
        self.document, self._has_data = document, has_data
        with document.at(()):
            validated(TopLevel, document.content | {"seed": 0})
            if not has_data and not document.content.get("dataset"):
                raise DecodekitError("the key 'dataset' is required")
        self.settings = self._settings()
        self.sources = self._sources()
        (usual,) = installed().default_names("analysis")
        self.analyses = [choice for choice in self._choices("analysis", usual) if choice]
        self.metrics = self._metrics()
        stages: list[list] = [
            self._choices("selector"),
            self._chains(),
            self._choices("denoiser"),
            self._choices("decoder"),
        ]
        with document.at(()):
            if not self.analyses:
                raise DecodekitError("`none` leaves nothing to do", key="analysis")
            count = len(self.settings) * len(self.sources) * len(self.analyses)
            for choices in stages:
                refuse_too_many(count := count * len(choices))
        self.pipelines = [
            Pipeline(selector, chain, denoiser, decoder, varied)
            for selector, (chain, varied), denoiser, decoder in product(*stages)
        ]
        for pipeline in self.pipelines:
            tuned = [values for choice in pipeline.choices for values in choice.tuned.values()]
            if (count := prod(map(len, tuned))) > MOST_ROWS:
                with document.at(()):
                    raise DecodekitError(
                        f"`tune` asks for {count:,} combinations; the limit is {MOST_ROWS:,}"
                    )

    def _settings(self) -> list[tuple[int, Cv, Varied]]:
        """Each combination of `seed` and `cv`."""
        content, settings = self.document.content, []
        with self.document.at(()):
            found = variants({"seed": content.get("seed", 0), "cv": content.get("cv") or {}}, ())
        for given, varied in found:
            with self.document.at(()):
                seed = validated(TopLevel, {"seed": given["seed"]})["seed"]
            with self.document.at(("cv",)):
                if not isinstance(given["cv"], dict):
                    raise DecodekitError(f"write a mapping such as {{folds: 5}}, not {given['cv']}")
                settings.append((seed, Cv(**validated(Cv, given["cv"])), varied))
        return settings

    def _entries(self, key: str, default: Any) -> Iterator[tuple[dict, Varied, Location]]:
        """Every variant of every entry under `key`, as a mapping."""
        value = self.document.content.get(key)
        value, location = default if value is None else value, (key,)
        with self.document.at(location):
            if options := alternatives(value, "each"):
                value, location = options, (key, "each")  # type: ignore[assignment]
            if value == []:
                raise DecodekitError("the list is empty")
        listed = isinstance(value, list)
        for position, entry in enumerate(value if listed else [value]):
            place = (*location, position) if listed else location
            with self.document.at(place):
                found = [(as_mapping(v, key), varied) for v, varied in variants(entry, (key,))]
            yield from ((mapping, varied, place) for mapping, varied in found)

    def _choices(self, kind: str, default: str = "none") -> list[Choice | None]:
        choices: list[Choice | None] = []
        seen: dict = {}
        for entry, varied, location in self._entries(kind, default):
            with self.document.at(location):
                choice = _choice(kind, entry, varied, location)
                _refuse_repeat(seen, choice.label if choice else "none", varied, location)
            choices.append(choice)
        return choices

    def _metrics(self) -> Metrics:
        listed: dict[str, Choice] = {}
        entries = self._entries("metrics", None) if self.document.content.get("metrics") else ()
        for entry, varied, location in entries:
            with self.document.at(location):
                choice = _choice("metric", entry, varied, location)
                if choice is None or varied:
                    raise DecodekitError("list metrics one by one, without `none` or `each`")
                if choice.label in listed:
                    raise DecodekitError(
                        f"two metrics are called {choice.label!r}; give one a `name`"
                    )
            listed[choice.label] = choice
        metrics = Metrics.with_defaults(list(listed.values()))
        for default in metrics.defaults:
            if (rival := listed.get(default.label, default)).plugin != default.plugin:
                with self.document.at(rival.location):
                    raise DecodekitError(f"the name {rival.label!r} is taken by a default metric")
        return metrics

    def _chains(self) -> list[tuple[tuple[Choice, ...], Varied]]:
        with self.document.at(("preprocess",)):
            found = variants(self.document.content.get("preprocess") or [], ("preprocess",))
        chains = []
        for entries, varied in found:
            chain = []
            for position, entry in enumerate(entries if isinstance(entries, list) else [entries]):
                location = ("preprocess", position)
                with self.document.at(location):
                    chain.append(_choice("denoiser", as_mapping(entry, "denoiser"), {}, location))
            chains.append((tuple(filter(None, chain)), varied))
        return chains

    def _sources(self) -> list[Source]:
        sources: list[Source] = []
        seen: dict = {}
        for entry, varied, location in self._entries("dataset", {}):
            with self.document.at(location):
                for source in self._files(entry, varied, location):
                    _refuse_repeat(seen, source.label, varied, location)
                    sources.append(source)
        return sources

    def _files(self, entry: dict, varied: Varied, location: Location) -> Iterator[Source]:
        own = {key: value for key, value in entry.items() if key not in Request.model_fields}
        if self._has_data:
            request = self._request(entry, own)
            if extra := [key for key in own if key != "name"]:
                message = unknown("key", extra[0], Request.model_fields)
                raise DecodekitError(f"with `data=`, no file is read: {message}", key=extra[0])
            yield Source(None, request, _name(own, "data"), varied, location)
            return
        paths: list = [None]
        is_glob = False
        if "path" in own:
            paths, is_glob = files_of(own["path"], self.document.folder)
        stems = [path.stem for path in paths if path]
        for path in paths:
            given = own | ({"path": str(path)} if path else {})
            if path and "type" not in given:
                given["type"] = type_for(path, given.keys() - {"name"})
            given |= claimed(given.get("type"), entry)
            request = self._request(entry, given)
            choice = _choice("dataset", given, varied, location, also=list(Request.model_fields))
            if choice is None:
                raise DecodekitError("`none` is not a dataset")
            label = choice.label
            if path and is_glob:
                tail = path.stem if stems.count(path.stem) == 1 else path.as_posix()
                label = f"{label}/{tail}" if "name" in own else tail
            source = Source(choice, request, label, varied, location)
            has_several = is_glob or any(map(source.varies_recording, varied.keys() - {"dataset"}))
            yield replace(source, group=_name(own, "")) if has_several else source

    def _request(self, entry: dict, own: dict) -> Request:
        common = {key: value for key, value in entry.items() if key not in own}
        if isinstance(table := common.get("channel_table"), str | Path):
            common["channel_table"] = self.document.folder / Path(table).expanduser()
        return Request(**validated(Request, common))


def claimed(type_: Any, entry: dict) -> dict:
    """The keys of every dataset that this plugin has a parameter for, and may keep."""
    if not isinstance(type_, str) or not entry.keys() & CLAIMABLE:
        return {}
    parameters = signature(installed().find("dataset", type_).load())
    return {key: entry[key] for key in entry.keys() & CLAIMABLE if key in parameters}


def _name(entry: dict, default: str) -> str:
    if entry.get("name") == "none":
        raise DecodekitError("the name `none` is reserved", key="name")
    return default if entry.get("name") is None else str(entry["name"])


def _choice(
    kind: str, entry: dict, varied: Varied, location: Location, also: list[str] | None = None
) -> Choice | None:
    given = {key: value for key, value in entry.items() if key not in ("type", "name")}
    if isinstance(type_ := entry.get("type"), GivenEstimator):
        choice = Choice.of_estimator(kind, type_.estimator, given)
        return replace(choice, label=_name(entry, type_.name), varied=varied, location=location)
    if not isinstance(type_, str):
        raise DecodekitError(f"`type` must name a {kind}; got {entry}", key="type")
    if type_ == "none":
        if len(entry) > 1:
            raise DecodekitError("`none` takes no parameters and no name")
        return None
    choice = Choice.of(kind, type_, given, also=["name", *(also or [])])
    return replace(choice, label=_name(entry, type_), varied=varied, location=location)


def _refuse_repeat(seen: dict, label: str, varied: Varied, location: Location) -> None:
    """Rows may share a label only if one entry's `each` tells them apart."""
    entry, taken = seen.setdefault(label, (location, []))
    if entry != location or varied in taken:
        raise DecodekitError(f"two rows are labelled {label!r}; give one of them a `name`")
    taken.append(varied)
